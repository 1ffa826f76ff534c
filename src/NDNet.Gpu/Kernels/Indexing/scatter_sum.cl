// Values of shape (batch, picks, features) are added into (batch, rows, features), at the rows that places of shape (batch, picks) name.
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

// A key holds a row of the whole result and then a pick's number. No two are equal, so they have just one order.
#define ROW_OF(key) ((idx)((key) >> 32))
#define PICK_OF(key) ((idx)(u32)(key))

// Each group sorts its keys: a key's place is the number of smaller ones.
KERNEL void sort_picks(GLOBAL u64* sorted, GLOBAL const i64* places, idx count, idx picks, idx rows)
{
    SHARED u64 keys[GROUP_SIZE];
    const idx pick = GLOBAL_ID;
    const u64 key = pick < count ? (u64)(pick / picks * rows + LOAD(places, pick)) << 32 | (u64)pick : ~(u64)0;
    keys[LOCAL_ID] = key;
    BARRIER;

    i32 smaller = 0;
    for (i32 other = 0; other < GROUP_SIZE; other++) smaller += keys[other] < key;
    if (pick < count) sorted[GROUP_ID * GROUP_SIZE + smaller] = key;
}

// Merges sorted runs of one length into runs of a greater one. Each key finds its place by bisecting each of the short runs.
KERNEL void merge_picks(GLOBAL u64* merged, GLOBAL const u64* keys, idx count, idx length, idx merged_length)
{
    if (GLOBAL_ID >= count) return;

    const u64 key = keys[GLOBAL_ID];
    const idx start = GLOBAL_ID / merged_length * merged_length, end = MIN(start + merged_length, count);
    idx place = start;
    for (idx run = start; run < end; run += length) {
        idx low = run, high = MIN(run + length, end);
        while (low < high) {
            const idx middle = low + (high - low) / 2;
            if (keys[middle] < key) low = middle + 1;
            else high = middle;
        }

        place += low - run;
    }

    merged[place] = key;
}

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
