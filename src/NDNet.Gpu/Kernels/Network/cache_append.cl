// Copies (batch, heads, steps, features) into a row-major cache that is longer in time, each row from a place of its own.
KERNEL void cache_append(GLOBAL T* cache, GLOBAL const T* from, GLOBAL const i64* places, idx count, idx heads, idx steps,
    idx features, idx capacity, idx row_stride, idx head_stride, idx step_stride, idx feature_stride)
{
    if (GLOBAL_ID >= count) return;
    const idx feature = GLOBAL_ID % features, step = GLOBAL_ID / features % steps, head = GLOBAL_ID / features / steps;
    const idx row = head / heads;
    const i64 place = places[row];

    // The host has made room, so this only keeps a fault of its own within the cache.
    if (place < 0 || place > capacity - steps) return;
    cache[(head * capacity + (idx)place + step) * features + feature] =
        from[row * row_stride + head % heads * head_stride + step * step_stride + feature * feature_stride];
}
