// What the loops over time share. A launch takes some turns, in each of which it multiplies by the recurrent weight and then works
// the cells. A group has ROWS rows of the batch, and goes through its share of their units a tile at a time. Rows never meet, so a
// group that has all the units needs only a barrier between two turns. Groups that share rows need a launch for each turn.
//
// A unit has up to BLOCKS sums, one for each gate. Neighbouring work-items take neighbouring units, and so read neighbouring weights,
// each of which serves all the rows. Where a tile has fewer units than the group has work-items, lanes share out the terms.

#define PANEL_DEPTH (SCRATCH_PER_ROW * GROUP_SIZE)
#define SCRATCH_SIZE (ROWS * PANEL_DEPTH)

// A work-item asks for this many rows of the weight before it waits for any.
#define RUN (BLOCKS == 1 ? 32 : 8)

typedef struct { GLOBAL const T* data; idx row, column; } Matrix;

FUNCTION Matrix matrix_of(GLOBAL const T* data, idx row, idx column)
{
    const Matrix matrix = {data, row, column};
    return matrix;
}

FUNCTION T element_of(Matrix matrix, idx row, idx column) { return matrix.data[row * matrix.row + column * matrix.column]; }

typedef struct { idx top, left, hidden; i32 height, units; } Tile;

FUNCTION Tile first_tile(idx batch, idx hidden, i32 units, idx unit_groups)
{
    const idx top = GROUP_ID / unit_groups * ROWS;
    const Tile tile = {top, GROUP_ID % unit_groups * units, hidden, (i32)MIN(batch - top, ROWS), units};
    return tile;
}

#define FOR_EACH_TILE(tile) \
    for (Tile tile = first_tile(batch, hidden, units, unit_groups); tile.left < hidden; tile.left += unit_groups * units)

// A work-item has the same cells in every turn.
#define FOR_EACH_CELL(i, tile) ROLLED for (i32 i = LOCAL_ID; i < tile.height * tile.units && has_unit(tile); i += GROUP_SIZE)

FUNCTION idx own_unit(Tile tile) { return tile.left + (LOCAL_ID & (tile.units - 1)); }
FUNCTION bool has_unit(Tile tile) { return own_unit(tile) < tile.hidden; }
FUNCTION idx row_of(Tile tile, i32 cell) { return tile.top + cell / tile.units; }

// The product of depth columns of a matrix with a weight, which has a row for each of those and hidden columns for each block.
// From the term gap_at on, the columns lie one block further. A DIAGONAL weight is just its diagonals, end to end.
typedef struct { Matrix from; idx depth, gap_at; GLOBAL const T* weight; idx weight_row; i32 blocks; } Product;

FUNCTION T factor_of(Product product, Tile tile, idx row, idx k)
{
    return element_of(product.from, row, k < product.gap_at ? k : k + tile.hidden);
}

#if DIAGONAL
FUNCTION void multiply(LOCAL T* scratch, Product product, Tile tile) { }

FUNCTION T sum_of(LOCAL const T* scratch, Product product, Tile tile, i32 cell, i32 block)
{
    T sum = 0;
    for (idx k = own_unit(tile); k < product.depth; k += tile.hidden) {
        sum = fma(factor_of(product, tile, row_of(tile, cell), k), product.weight[block * tile.hidden + k], sum);
    }

    return sum;
}
#else
// Zeros fill the rows past the batch's last, and the last run.
FUNCTION void fill_panel(LOCAL T* panel, Product product, Tile tile, idx start, i32 count)
{
    for (i32 k = LOCAL_ID; k < (count + RUN - 1) / RUN * RUN; k += GROUP_SIZE) {
        UNROLL for (i32 i = 0; i < ROWS; i++) {
            panel[i * PANEL_DEPTH + k] = i < tile.height && k < count ? factor_of(product, tile, tile.top + i, start + k) : (T)0;
        }
    }
}

FUNCTION void multiply_panel(T* sums, LOCAL const T* panel, Product product, Tile tile, idx start, i32 count)
{
    const i32 lane = LOCAL_ID / tile.units, lanes = GROUP_SIZE / tile.units;
    ROLLED for (i32 k = lane * RUN; k < count && has_unit(tile); k += lanes * RUN) {
        GLOBAL const T* first = product.weight + (start + k) * product.weight_row + own_unit(tile);
        T weights[RUN * BLOCKS];
        UNROLL for (i32 j = 0; j < RUN * BLOCKS; j++) {
            const bool exists = k + j / BLOCKS < count && j % BLOCKS < product.blocks;
            weights[j] = exists ? first[j / BLOCKS * product.weight_row + j % BLOCKS * tile.hidden] : (T)0;
        }

        UNROLL for (i32 j = 0; j < RUN * BLOCKS; j++) {
            UNROLL for (i32 i = 0; i < ROWS; i++) {
                T* sum = sums + i * BLOCKS + j % BLOCKS;
                *sum = fma(panel[i * PANEL_DEPTH + k + j / BLOCKS], weights[j], *sum);
            }
        }
    }
}

// For the whole group to call. The scratch memory holds a panel of the rows at a time, and is left with each lane's sums.
FUNCTION void multiply(LOCAL T* scratch, Product product, Tile tile)
{
    T sums[ROWS * BLOCKS] = {0};
    for (idx start = 0; start < product.depth; start += PANEL_DEPTH) {
        const i32 count = (i32)MIN(product.depth - start, PANEL_DEPTH);
        fill_panel(scratch, product, tile, start, count);
        BARRIER;
        multiply_panel(sums, scratch, product, tile, start, count);
        BARRIER;
    }

    UNROLL for (i32 i = 0; i < ROWS * BLOCKS; i++) {
        scratch[i * GROUP_SIZE + LOCAL_ID] = sums[i];
    }

    BARRIER;
}

FUNCTION T sum_of(LOCAL const T* scratch, Product product, Tile tile, i32 cell, i32 block)
{
    T sum = 0;
    for (i32 item = cell % tile.units; item < GROUP_SIZE; item += tile.units) {
        sum += scratch[(cell / tile.units * BLOCKS + block) * GROUP_SIZE + item];
    }

    return sum;
}
#endif
