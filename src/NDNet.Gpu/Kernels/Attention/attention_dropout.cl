#include "philox.cl"

// A bit for each of four keys of a row, from a multiple of four on, set if dropout keeps its weight. See AttentionDropout.cs.
FUNCTION u32 kept_keys(GLOBAL const u64* draw, i64 row, idx key, idx keys, u32 threshold)
{
    const Block block = block_at(draw, row * ((keys + 3) / 4) + key / 4);
    return (u32)((u32)block.low >> 8 >= threshold) | (u32)(block.low >> 40 >= threshold) << 1
        | (u32)((u32)block.high >> 8 >= threshold) << 2 | (u32)(block.high >> 40 >= threshold) << 3;
}

KERNEL void dropout_factors(GLOBAL T* factors, GLOBAL const u64* draw, idx count, idx keys, u32 threshold, T gain)
{
    if (GLOBAL_ID >= count) return;

    const idx key = GLOBAL_ID % keys;
    STORE(factors, GLOBAL_ID, kept_keys(draw, GLOBAL_ID / keys, key, keys, threshold) >> key % 4 & 1 ? gain : (T)0);
}
