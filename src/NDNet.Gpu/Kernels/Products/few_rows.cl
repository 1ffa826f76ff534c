#include "matrices.cl"

// A product whose time goes into reading B. A strip is ROWS results of one column. Its sum over K is dealt out to some lanes,
// a power of two of work-items, and added up as a tree. Whichever of lanes and strips are neighbours in B are so in the group.
KERNEL void few_rows(GLOBAL T* c, GLOBAL const T* a, GLOBAL const T* b, idx m, idx n, idx k, idx c_row, idx c_column, idx a_row,
    idx a_depth, idx b_depth, idx b_column, idx batch[], idx piece_depth, idx piece_stride, idx strips, i32 lanes, i32 b_along_k)
{
    SHARED T partial[ROWS * GROUP_SIZE];
    const i32 across = GROUP_SIZE / lanes, lane_step = b_along_k ? 1 : across;
    const i32 lane = LOCAL_ID / lane_step % lanes;
    const idx strip = GROUP_ID * across + (b_along_k ? LOCAL_ID / lanes : LOCAL_ID % across);
    idx piece = MIN(strip, strips - 1);
    const idx column = take_digit(&piece, n);
    const idx top = take_digit(&piece, (m + ROWS - 1) / ROWS) * ROWS;
    const Origins at = take_origins(&piece, batch, COUNT_OF(batch));
    const idx start = piece * piece_depth, end = strip < strips ? MIN(start + piece_depth, k) : start;

    T sums[ROWS] = {0};
    for (idx depth = start + lane; depth < end; depth += lanes) {
        const T right = b[at.b + depth * b_depth + column * b_column];
        UNROLL for (i32 i = 0; i < ROWS; i++) {
            sums[i] = multiply_add(a[at.a + MIN(top + i, m - 1) * a_row + depth * a_depth], right, sums[i]);
        }
    }

    UNROLL for (i32 i = 0; i < ROWS; i++) {
        partial[i * GROUP_SIZE + LOCAL_ID] = sums[i];
    }

    for (i32 reach = lanes / 2; reach > 0; reach /= 2) {
        BARRIER;
        if (lane < reach) {
            UNROLL for (i32 i = 0; i < ROWS; i++) {
                LOCAL T* own = partial + i * GROUP_SIZE + LOCAL_ID;
                *own = multiply_add(own[reach * lane_step], (T)1, *own);
            }
        }
    }

    const idx height = lane == 0 && strip < strips ? MIN(m - top, ROWS) : 0;
    ROLLED for (i32 i = 0; i < height; i++) {
        STORE(c, piece * piece_stride + at.c + (top + i) * c_row + column * c_column, partial[i * GROUP_SIZE + LOCAL_ID]);
    }
}
