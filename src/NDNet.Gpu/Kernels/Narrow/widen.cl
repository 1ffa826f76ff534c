#include "narrow.cl"

// The whole matrix, transposed, so that neighbours both read and write neighbours.
KERNEL void dequantize(GLOBAL T* y, GLOBAL const T* words, idx count, idx rows, GLOBAL const T* scales, GLOBAL const u8* zero_points,
    idx sizes[])
{
    if (GLOBAL_ID >= count) return;

    STORE(y, GLOBAL_ID, value_of(element_of(factor_of(words, scales, zero_points, sizes), GLOBAL_ID % rows, GLOBAL_ID / rows)));
}

// Some of its rows. The ids have been checked.
KERNEL void narrow_lookup(GLOBAL T* y, GLOBAL const T* words, GLOBAL const i64* ids, idx count, idx depth, GLOBAL const T* scales,
    GLOBAL const u8* zero_points, idx sizes[])
{
    if (GLOBAL_ID >= count) return;

    const idx row = (idx)LOAD(ids, GLOBAL_ID / depth);
    STORE(y, GLOBAL_ID, value_of(element_of(factor_of(words, scales, zero_points, sizes), row, GLOBAL_ID % depth)));
}
