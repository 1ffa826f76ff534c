// NaN comes last.
FUNCTION bool precedes(T a, T b) { return a < b || (b != b && a == a); }

// How many elements of a sorted vector come before each value; with right, equal ones count too.
KERNEL void search_sorted(GLOBAL i64* y, GLOBAL const T* sorted, GLOBAL const T* values, idx count, idx length, idx stride, i32 right)
{
    if (GLOBAL_ID >= count) return;

    const T value = LOAD(values, GLOBAL_ID);
    idx before = 0;
    for (idx left = length; left > 0; left /= 2) {
        const idx step = left - left / 2;
        const T found = sorted[(before + step - 1) * stride];
        if (right ? !precedes(value, found) : precedes(found, value)) before += step;
    }

    STORE(y, GLOBAL_ID, (i64)before);
}
