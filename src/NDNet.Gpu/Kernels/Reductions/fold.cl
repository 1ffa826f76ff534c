#include "extremes.cl"

// Folds the middle axis of a dense (outer, length, inner) block, cut into pieces, into (outer, pieces, inner). TERM(x) is what an
// element counts as, and COMBINE(a, b) joins two. A result's terms are dealt out to some lanes, a power of two of work-items, which
// are then joined as a tree. Whichever of lanes and results are neighbours in x are so in the group.
KERNEL void fold(GLOBAL T* y, GLOBAL const INPUT* x, idx results, idx pieces, idx length, idx inner, idx piece_length, i32 lanes,
    T identity)
{
    SHARED T partial[GROUP_SIZE];
    const i32 across = GROUP_SIZE / lanes, lane_step = inner == 1 ? 1 : across;
    const i32 lane = LOCAL_ID / lane_step % lanes;
    const idx result = GROUP_ID * across + (inner == 1 ? LOCAL_ID / lanes : LOCAL_ID % across);
    const idx row = MIN(result, results - 1) / inner, first = row / pieces * length * inner + result % inner;
    const idx start = row % pieces * piece_length, end = result < results ? MIN(start + piece_length, length) : start;

    T total = identity;
    for (idx at = start + lane; at < end; at += lanes) {
        const T element = (T)LOAD_ONCE(x, first + at * inner), term = TERM(element);
        total = (T)(COMBINE(total, term));
    }

    partial[LOCAL_ID] = total;
    for (i32 reach = lanes / 2; reach > 0; reach /= 2) {
        BARRIER;
        if (lane < reach) {
            const T own = partial[LOCAL_ID], other = partial[LOCAL_ID + reach * lane_step];
            partial[LOCAL_ID] = (T)(COMBINE(own, other));
        }
    }

    if (lane == 0 && result < results) STORE(y, result, partial[LOCAL_ID]);
}
