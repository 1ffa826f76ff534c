#include "factor.cl"
#include "patches.cl"

// As implicit_gemm, for groups too narrow to fill a tile, such as a depthwise convolution's. A work-item makes one result, and its
// neighbours make those of the next channels.
KERNEL void direct_convolution(GLOBAL T* c, GLOBAL const T* a, GLOBAL const T* b, GLOBAL const i64* phases, idx phase_count,
    idx most_rows, idx n, idx groups, idx row_box[], idx depth_box[], idx images[], idx a_group, idx b_column, idx b_group,
    idx piece_depth, idx piece_stride, idx pieces, GLOBAL const T* b_scales, GLOBAL const u8* b_zero_points, idx b_sizes[])
{
    idx piece = GLOBAL_ID;
    const idx column = take_digit(&piece, n);
    const idx group = take_digit(&piece, groups);
    const idx row = take_digit(&piece, most_rows);
    const Phase phase = phase_of(phases, take_digit(&piece, phase_count), row_box, depth_box);
    if (piece >= pieces || row >= phase.m) return;

    const idx start = piece * piece_depth, end = MIN(start + piece_depth, phase.k);
    const Cell cell = cell_at(phase.rows, row), patch = patch_of(phase, cell, group * a_group), step = cell_at(phase.depth, 1);
    const Factor right = factor_of(b, b_scales, b_zero_points, b_sizes);
    const idx in_b = phase.b + group * b_group + column * b_column;
    Cell k = cell_at(phase.depth, start);
    T sum = 0;
    for (idx depth = start; depth < end; depth++) {
        const T weight = value_of(element_of(right, in_b, matrix_offset(phase.depth, k)));
        sum = multiply_add(patch_element(a, images, patch, phase.depth, k), weight, sum);
        k = cell_after(phase.depth, k, step);
    }

    STORE(c, piece * piece_stride + phase.c + matrix_offset(phase.rows, cell) + group * n + column, sum);
}
