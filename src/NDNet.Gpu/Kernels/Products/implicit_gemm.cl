#include "patches.cl"
#include "tiles.cl"

// As gemm. The columns of C are contiguous, and go on from group to group. most_rows is the largest m of any phase.
KERNEL void implicit_gemm(GLOBAL T* c, GLOBAL const T* a, GLOBAL const T* b, GLOBAL const i64* phases, idx phase_count, idx most_rows,
    idx n, idx groups, idx row_box[], idx depth_box[], idx images[], idx a_group, idx b_column, idx b_group, idx piece_depth,
    idx piece_stride, i32 a_along_k, i32 b_along_k, GLOBAL const T* b_scales, GLOBAL const u8* b_zero_points, idx b_sizes[])
{
    SHARED T panels[PANELS_SIZE] ALIGNED;
    idx piece = GROUP_ID;
    const idx left = take_digit(&piece, (n + TILE_N - 1) / TILE_N) * TILE_N;
    const idx group = take_digit(&piece, groups);
    const Phase phase = phase_of(phases, take_digit(&piece, phase_count), row_box, depth_box);
    const idx top = take_digit(&piece, (most_rows + TILE_M - 1) / TILE_M) * TILE_M;
    const idx start = piece * piece_depth, end = MAX(start, MIN(start + piece_depth, phase.k));
    const Share of_a = share_of(a_along_k), of_b = share_of(b_along_k);
    const Factor right = factor_of(b, b_scales, b_zero_points, b_sizes);
    const Element zero = {0};

    Cell patches[FETCHES_A];
    UNROLL for (i32 i = 0; i < FETCHES_A; i++) {
        patches[i] = patch_of(phase, cell_at(phase.rows, MIN(top + of_a.first + i * FETCH_STEP, phase.m - 1)), group * a_group);
    }

    idx columns[FETCHES_B];
    UNROLL for (i32 j = 0; j < FETCHES_B; j++) {
        columns[j] = phase.b + group * b_group + MIN(left + of_b.first + j * FETCH_STEP, n - 1) * b_column;
    }

    const Cell step = cell_at(phase.depth, TILE_K);
    Cell k_of_a = cell_at(phase.depth, start + of_a.k), k_of_b = cell_at(phase.depth, start + of_b.k);
    T sums[BLOCK_M * BLOCK_N] = {0};
    i32 filled = 0;
    for (idx depth = start; depth < end + TILE_K; depth += TILE_K) {
        T from_a[FETCHES_A];
        Element from_b[FETCHES_B];
        UNROLL for (i32 i = 0; i < FETCHES_A; i++) {
            from_a[i] = depth + of_a.k < end ? patch_element(a, images, patches[i], phase.depth, k_of_a) : (T)0;
        }

        UNROLL for (i32 j = 0; j < FETCHES_B; j++) {
            from_b[j] = depth + of_b.k < end ? element_of(right, columns[j], matrix_offset(phase.depth, k_of_b)) : zero;
        }

        if (depth > start) {
            multiply_panels(sums, panels + filled * PAIR_SIZE);
        }

        k_of_a = cell_after(phase.depth, k_of_a, step);
        k_of_b = cell_after(phase.depth, k_of_b, step);
        filled ^= 1;
        fill_panels(panels + filled * PAIR_SIZE, of_a, from_a, of_b, from_b);
        BARRIER;
    }

    ROLLED for (i32 i = 0; i < BLOCK_M; i++) {
        stage_row(panels, sums, i);
        BARRIER;
        const idx row = top + block_row(i), width = row < phase.m ? MIN(n - left, TILE_N) : 0;
        const idx first = piece * piece_stride + phase.c + matrix_offset(phase.rows, cell_at(phase.rows, row)) + group * n + left;
        ROLLED for (i32 j = LOCAL_ID % ITEMS_N; j < width; j += ITEMS_N) {
            STORE(c, first + j, staged_row(panels)[j]);
        }

        BARRIER;
    }
}
