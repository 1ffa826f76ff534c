// A product for each group of channels, whose A is the patches of some images, read where they lie. A row and a k each stand for a
// cell (plane, y, x) of a box: one of them for (image, output pixel), the other for (channel, tap). Together they give a place in
// the images, and A is zero where that is outside. PatchProduct.cs lays out the numbers that are read here.

#include "multiply_add.cl"

typedef struct { idx plane, y, x; } Cell;

// How the cells of a box are counted: along x first, or along the planes first. A step along each axis moves by in_images in the
// images, that is by an offset, some rows and some columns, and by the offsets in_matrix in C for rows, or in B for k.
typedef struct { Cell size, in_images, in_matrix; i32 planes_first; } Box;

// One of several products that share a launch, and each make a part of C.
typedef struct { Box rows, depth; idx m, k, y, x, b, c; } Phase;

FUNCTION Box box_of(const idx* numbers, idx height, idx width)
{
    const Box box = {
        {numbers[0], MAX(height, 1), MAX(width, 1)}, {numbers[1], numbers[2], numbers[3]}, {numbers[4], numbers[5], numbers[6]},
        (i32)numbers[7]};
    return box;
}

FUNCTION Phase phase_of(GLOBAL const i64* phases, idx index, const idx* rows, const idx* depth)
{
    GLOBAL const i64* p = phases + 8 * index;
    Phase phase;
    phase.rows = box_of(rows, (idx)p[0], (idx)p[1]);
    phase.depth = box_of(depth, (idx)p[2], (idx)p[3]);
    phase.m = rows[0] * (idx)p[0] * (idx)p[1];
    phase.k = depth[0] * (idx)p[2] * (idx)p[3];
    phase.y = (idx)p[4];
    phase.x = (idx)p[5];
    phase.b = (idx)p[6];
    phase.c = (idx)p[7];
    return phase;
}

FUNCTION Cell cell_at(Box box, idx index)
{
    Cell cell;
    const idx inner_plane = take_digit(&index, box.planes_first ? box.size.plane : 1);
    cell.x = take_digit(&index, box.size.x);
    cell.y = take_digit(&index, box.size.y);
    cell.plane = box.planes_first ? inner_plane : index;
    return cell;
}

// Adds two cells digit by digit, which spares the loop over K its divisions. Past the last cell, the sum means nothing.
FUNCTION Cell cell_after(Box box, Cell cell, Cell step)
{
    cell.plane += step.plane;
    const i32 plane_carries = box.planes_first && cell.plane >= box.size.plane;
    cell.plane -= plane_carries ? box.size.plane : 0;
    cell.x += step.x + plane_carries;
    const i32 x_carries = cell.x >= box.size.x;
    cell.x -= x_carries ? box.size.x : 0;
    cell.y += step.y + x_carries;
    const i32 y_carries = !box.planes_first && cell.y >= box.size.y;
    cell.y -= y_carries ? box.size.y : 0;
    cell.plane += y_carries;
    return cell;
}

FUNCTION idx matrix_offset(Box box, Cell cell)
{
    return cell.plane * box.in_matrix.plane + cell.y * box.in_matrix.y + cell.x * box.in_matrix.x;
}

// Where a row's patch starts: at an offset, and at a pixel that may be outside.
FUNCTION Cell patch_of(Phase phase, Cell row, idx offset)
{
    const Cell step = phase.rows.in_images;
    const Cell patch = {offset + row.plane * step.plane, phase.y + row.y * step.y, phase.x + row.x * step.x};
    return patch;
}

// images has their height and width, and the strides of those axes.
FUNCTION T patch_element(GLOBAL const T* a, const idx* images, Cell patch, Box depth, Cell k)
{
    const idx y = patch.y + k.y * depth.in_images.y, x = patch.x + k.x * depth.in_images.x;
    const i32 is_inside = (y >= 0) & (y < images[0]) & (x >= 0) & (x < images[1]);
    return is_inside ? a[patch.plane + k.plane * depth.in_images.plane + y * images[2] + x * images[3]] : (T)0;
}
