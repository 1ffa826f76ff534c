#include "walk.cl"

// The walk goes over the picked elements. The offsets have been checked, and stand for the indexed axes of x.
KERNEL void gather(GLOBAL T* y, GLOBAL const T* x, GLOBAL const i64* offsets, idx count, idx lengths[], idx in_x[], idx in_offsets[])
{
    if (GLOBAL_ID >= count) return;

    const idx pick = OFFSET_OF(GLOBAL_ID, lengths, in_offsets);
    STORE(y, GLOBAL_ID, x[OFFSET_OF(GLOBAL_ID, lengths, in_x) + (idx)LOAD(offsets, pick)]);
}

// Leaves at each place the number of the last pick of it. They start as 0.
KERNEL void find_last_picks(GLOBAL i32* last_picks, GLOBAL const i64* places, idx count)
{
    if (GLOBAL_ID < count) atomic_max_i32(last_picks + places[GLOBAL_ID], (i32)GLOBAL_ID);
}

// The reverse of gather. Of several values for one place, only the last is written.
KERNEL void scatter(GLOBAL T* y, GLOBAL const T* values, GLOBAL const i64* offsets, GLOBAL const i64* places,
    GLOBAL const i32* last_picks, idx count, idx lengths[], idx in_y[], idx in_values[], idx in_offsets[])
{
    if (GLOBAL_ID >= count) return;

    const idx pick = OFFSET_OF(GLOBAL_ID, lengths, in_offsets);
    if (last_picks[places[pick]] == pick) {
        y[OFFSET_OF(GLOBAL_ID, lengths, in_y) + (idx)offsets[pick]] = values[OFFSET_OF(GLOBAL_ID, lengths, in_values)];
    }
}
