#include "matrices.cl"
#include "tiles.cl"

KERNEL void gemm(GLOBAL T* c, GLOBAL const T* a, GLOBAL const T* b, idx m, idx n, idx k, idx c_row, idx c_column, idx a_row,
    idx a_depth, idx b_depth, idx b_column, idx batch[], idx piece_depth, idx piece_stride, i32 a_along_k, i32 b_along_k,
    GLOBAL const T* b_scales, GLOBAL const u8* b_zero_points, idx b_sizes[])
{
    SHARED T panels[PANELS_SIZE] ALIGNED;
    idx piece = GROUP_ID;
    const idx left = take_digit(&piece, (n + TILE_N - 1) / TILE_N) * TILE_N;
    const idx top = take_digit(&piece, (m + TILE_M - 1) / TILE_M) * TILE_M;
    const Origins at = take_origins(&piece, batch, COUNT_OF(batch));
    const idx start = piece * piece_depth, end = MIN(start + piece_depth, k);
    const Share of_a = share_of(a_along_k), of_b = share_of(b_along_k);
    const Factor right = factor_of(b, b_scales, b_zero_points, b_sizes);
    const Element zero = {0};

    // Past the edge, the last row or column is read again. What comes of it is not stored.
    idx rows[FETCHES_A], columns[FETCHES_B];
    UNROLL for (i32 i = 0; i < FETCHES_A; i++) {
        rows[i] = at.a + MIN(top + of_a.first + i * FETCH_STEP, m - 1) * a_row;
    }

    UNROLL for (i32 j = 0; j < FETCHES_B; j++) {
        columns[j] = at.b + MIN(left + of_b.first + j * FETCH_STEP, n - 1) * b_column;
    }

    // The first round only fetches, and the last only multiplies.
    T sums[BLOCK_M * BLOCK_N] = {0};
    i32 filled = 0;
    for (idx depth = start; depth < end + TILE_K; depth += TILE_K) {
        T from_a[FETCHES_A];
        Element from_b[FETCHES_B];
        UNROLL for (i32 i = 0; i < FETCHES_A; i++) {
            from_a[i] = depth + of_a.k < end ? a[rows[i] + (depth + of_a.k) * a_depth] : (T)0;
        }

        UNROLL for (i32 j = 0; j < FETCHES_B; j++) {
            from_b[j] = depth + of_b.k < end ? element_of(right, columns[j], (depth + of_b.k) * b_depth) : zero;
        }

        if (depth > start) {
            multiply_panels(sums, panels + filled * PAIR_SIZE);
        }

        filled ^= 1;
        fill_panels(panels + filled * PAIR_SIZE, of_a, from_a, of_b, from_b);
        BARRIER;
    }

    ROLLED for (i32 i = 0; i < BLOCK_M; i++) {
        stage_row(panels, sums, i);
        BARRIER;
        const idx row = top + block_row(i), width = row < m ? MIN(n - left, TILE_N) : 0;
        ROLLED for (i32 j = LOCAL_ID % ITEMS_N; j < width; j += ITEMS_N) {
            STORE(c, piece * piece_stride + at.c + row * c_row + (left + j) * c_column, staged_row(panels)[j]);
        }

        BARRIER;
    }
}
