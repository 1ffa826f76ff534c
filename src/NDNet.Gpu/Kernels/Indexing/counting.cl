KERNEL void count_from(GLOBAL i64* y, GLOBAL const i64* first, idx count)
{
    if (GLOBAL_ID < count) STORE(y, GLOBAL_ID, (i64)((u64)first[0] + (u64)GLOBAL_ID));
}

KERNEL void one_hot(GLOBAL u8* y, GLOBAL const i64* labels, idx count, idx classes)
{
    if (GLOBAL_ID < count) STORE(y, GLOBAL_ID, (u8)(LOAD(labels, GLOBAL_ID / classes) == GLOBAL_ID % classes));
}
