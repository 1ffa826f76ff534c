// What is refused becomes 0, so that the kernels which still run after it stay within their arrays.
FUNCTION i64 checked_label(i64 label, i64 count, Check outside)
{
    if ((u64)label < (u64)count) return label;

    refuse(outside, label);
    return 0;
}

// A negative index counts from the end.
FUNCTION i64 checked_index(i64 index, i64 length, Check outside)
{
    return index < 0 && index >= -length ? index + length : checked_label(index, length, outside);
}
