// A key holds a row of the whole result and then a pick's number. No two are equal, so they have just one order.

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
