#include "philox.cl"
#include "walk.cl"

#define TWO_TO_53 ((i64)1 << 53)

// An element's number depends on its row-major position, in whatever order the result lies.
KERNEL void random_uniform(GLOBAL T* y, GLOBAL const u64* draw, idx count, idx lengths[], idx row_major[])
{
    if (GLOBAL_ID >= count) return;

    const idx position = OFFSET_OF(GLOBAL_ID, lengths, row_major), per_block = 16 / sizeof(T), part = position % per_block;
    const Block block = block_at(draw, position / per_block);
    const u64 bits = 2 * part < per_block ? block.low : block.high;
    const T narrow = (T)((u32)(bits >> 32 * (part % 2)) >> 8) * (1 / (T)(1 << 24));
    STORE(y, GLOBAL_ID, sizeof(T) == 4 ? narrow : (T)(i64)(bits >> 11) * (1 / (T)TWO_TO_53));
}

// The Box–Muller transform makes two numbers of each block.
KERNEL void random_normal(GLOBAL T* y, GLOBAL const u64* draw, idx count)
{
    if (2 * GLOBAL_ID >= count) return;

    const Block block = block_at(draw, GLOBAL_ID);
    const i64 whole = (i64)(block.low >> 11) + 1;
    const wide unit = 1 / (wide)TWO_TO_53, half_turns = (wide)(i64)(block.high >> 11) * (2 * unit);

    // Near 1, a float32 would round away the digits that the logarithm keeps.
    const wide logarithm = 2 * whole > TWO_TO_53 ? log1p((wide)(whole - TWO_TO_53) * unit) : log((wide)whole * unit);
    const wide radius = sqrt(-2 * logarithm);
    STORE(y, 2 * GLOBAL_ID, (T)(radius * cospi(half_turns)));
    if (2 * GLOBAL_ID + 1 < count) STORE(y, 2 * GLOBAL_ID + 1, (T)(radius * sinpi(half_turns)));
}

KERNEL void random_integers(GLOBAL i64* y, GLOBAL const u64* draw, idx count, i64 low, i64 high)
{
    if (GLOBAL_ID < count) STORE(y, GLOBAL_ID, (i64)((u64)low + whole_below(draw, GLOBAL_ID, (u64)high - (u64)low)));
}
