// Values of shape (batch, picks, features) are added into (batch, rows, features). Places, of shape (batch, picks), name the rows.
#include "compensated.cl"

// Each element of the result looks through all the picks.
KERNEL void sum_few_picks(GLOBAL T* y, GLOBAL const T* values, GLOBAL const i64* places, idx count, idx picks, idx rows, idx features)
{
    if (GLOBAL_ID >= count) return;

    const idx feature = GLOBAL_ID % features, row = GLOBAL_ID / features % rows, first = GLOBAL_ID / features / rows * picks;
    Sum sum = {0, 0};
    for (idx pick = first; pick < first + picks; pick++) {
        if (LOAD(places, pick) == row) add_term(&sum, LOAD(values, pick * features + feature));
    }

    STORE(y, GLOBAL_ID, sum.total);
}

// The parts of a key that sort_picks.cl makes.
#define ROW_OF(key) ((idx)((key) >> 32))
#define PICK_OF(key) ((idx)(u32)(key))

// Sums each whole block of the sorted keys that belongs to one row, so that no work-item has all the picks of a frequent row.
KERNEL void sum_pick_blocks(GLOBAL T* blocks, GLOBAL const T* values, GLOBAL const u64* keys, idx count, idx block_length, idx features)
{
    if (GLOBAL_ID >= count) return;

    const idx feature = GLOBAL_ID % features, first = GLOBAL_ID / features * block_length, last = first + block_length - 1;
    if (ROW_OF(keys[first]) != ROW_OF(keys[last])) return;

    Sum sum = {0, 0};
    for (idx at = first; at <= last; at++) add_term(&sum, values[PICK_OF(keys[at]) * features + feature]);
    blocks[GLOBAL_ID] = sum.total;
}

// The first key of each row sums them all. Rows that nothing picks are left alone.
KERNEL void sum_sorted_picks(GLOBAL T* y, GLOBAL const T* values, GLOBAL const T* blocks, GLOBAL const u64* keys, idx count,
    idx block_length, idx features)
{
    const idx feature = GLOBAL_ID % features, first = GLOBAL_ID / features;
    if (first >= count) return;

    const idx row = ROW_OF(keys[first]);
    if (first > 0 && ROW_OF(keys[first - 1]) == row) return;

    Sum sum = {0, 0};
    idx at = first;
    while (at < count && ROW_OF(keys[at]) == row) {
        const bool is_block = at % block_length == 0 && at + block_length <= count && ROW_OF(keys[at + block_length - 1]) == row;
        add_term(&sum, is_block ? blocks[at / block_length * features + feature] : values[PICK_OF(keys[at]) * features + feature]);
        at += is_block ? block_length : 1;
    }

    y[row * features + feature] = sum.total;
}
