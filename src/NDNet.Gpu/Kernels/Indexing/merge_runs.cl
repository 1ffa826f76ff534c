// order: 0 is ascending and 1 descending, both with NaN last; 2 is descending with NaN first.
FUNCTION bool sorts_before(T a, T b, i32 order)
{
    if (a != a || b != b) return order == 2 ? b == b : a == a;
    return order == 0 ? a < b : b < a;
}

// Merges the sorted runs of each row into longer ones, stably. Each element finds its place by bisecting each of the short runs.
// Only the first `kept` elements of a run are of use, so the rest are neither read nor written. The first pass, of runs of one
// element, has no positions to read, and the last no values to write; its rows are `kept` long.
KERNEL void merge_runs(GLOBAL i64* merged_positions, GLOBAL T* merged, GLOBAL const i64* positions, GLOBAL const T* values,
                       idx count, idx length, idx run, idx merged_run, idx kept, i32 order)
{
    if (GLOBAL_ID >= count) return;

    const idx row = GLOBAL_ID / length, at = GLOBAL_ID % length, own = at / run * run;
    if (at - own >= kept) return;

    const T value = values[GLOBAL_ID];
    const idx start = at / merged_run * merged_run, span = MIN(merged_run, length - start);
    idx place = at - own;
    for (idx other = 0; other <= (span - 1) / run && place < kept; other++) {
        const idx first = start + other * run;
        idx low = 0, high = first == own ? 0 : MIN(MIN(run, kept), length - first);
        while (low < high) {
            const idx middle = low + (high - low) / 2;
            const T found = values[row * length + first + middle];
            if (first < own ? !sorts_before(value, found, order) : sorts_before(found, value, order)) low = middle + 1;
            else high = middle;
        }

        place += low;
    }

    if (place >= kept) return;

    const idx to = row * (merged ? length : kept) + start + place;
    merged_positions[to] = positions ? positions[GLOBAL_ID] : (i64)at;
    if (merged) merged[to] = value;
}
