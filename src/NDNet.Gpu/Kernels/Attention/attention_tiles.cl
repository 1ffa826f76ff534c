// The products of attention. A group is a square of SIDE by SIDE work-items. It keeps OWN rows of one array, queries or keys, and
// passes along the other, OTHER rows at a time. A work-item holds BLOCK_ROWS by 4 of a tile's scores in registers, and BLOCK_ROWS by
// BLOCK_COLUMNS of a slab of results. Heads wider than a slab take a group for each.

#include "multiply_add.cl"

#define OWN (SIDE * BLOCK_ROWS)
#define OTHER (SIDE * 4)
#define SCORES (BLOCK_ROWS * 4)
#define SLAB (SIDE * BLOCK_COLUMNS)
#define RESULTS (BLOCK_ROWS * BLOCK_COLUMNS)
#define ACROSS (LOCAL_ID % SIDE)

// The padding keeps rows aligned for wide loads, and starts them in different banks.
#define CHUNK_PITCH (CHUNK + 4)
#define WEIGHT_PITCH (OTHER + 4)
#define LANE_PITCH (SIDE + 4)
#define PANEL_SIZE ((OWN + OTHER) * CHUNK_PITCH)

#define EACH(i, count) UNROLL for (i32 i = 0; i < (count); i++)

// A matrix with contiguous rows. Beyond its edges it reads as zeros.
typedef struct { GLOBAL const T* first; idx stride, rows, columns; } Matrix;

FUNCTION i32 own_row(i32 i) { return LOCAL_ID / SIDE * BLOCK_ROWS + i; }
FUNCTION i32 other_row(i32 j) { return j * SIDE + ACROSS; }

// Columns come in runs of up to four. One load reads a run, and neighbours read runs side by side.
FUNCTION i32 slab_column(i32 j)
{
    const i32 run = MIN(BLOCK_COLUMNS, 4);
    return (j / run * SIDE + ACROSS) * run + j % run;
}

// A work-item's share of a block of a matrix, on its way to local memory. Neighbours fetch neighbours.
FUNCTION void fetch_block(T* share, const Matrix* from, idx top, idx left, i32 height, i32 width)
{
    EACH(i, height * width / GROUP_SIZE) {
        const i32 place = i * GROUP_SIZE + LOCAL_ID;
        const idx row = top + place / width, column = left + place % width;
        share[i] = row < from->rows && column < from->columns ? from->first[row * from->stride + column] : (T)0;
    }
}

FUNCTION void stash_block(LOCAL T* panel, i32 pitch, const T* share, i32 height, i32 width)
{
    EACH(i, height * width / GROUP_SIZE) {
        const i32 place = i * GROUP_SIZE + LOCAL_ID;
        panel[place / width * pitch + place % width] = share[i];
    }
}

// The dot products of OWN rows of a with OTHER rows of b, CHUNK features at a time. It has at least one barrier.
FUNCTION void dot_rows(T* sums, LOCAL T* panel, const Matrix* a, idx a_top, const Matrix* b, idx b_top)
{
    EACH(i, SCORES) sums[i] = 0;
    idx left = 0;
    ROLLED do {
        T from_a[OWN * CHUNK / GROUP_SIZE], from_b[OTHER * CHUNK / GROUP_SIZE];
        fetch_block(from_a, a, a_top, left, OWN, CHUNK);
        fetch_block(from_b, b, b_top, left, OTHER, CHUNK);
        BARRIER;
        stash_block(panel, CHUNK_PITCH, from_a, OWN, CHUNK);
        stash_block(panel + OWN * CHUNK_PITCH, CHUNK_PITCH, from_b, OTHER, CHUNK);
        BARRIER;
        EACH(quad, CHUNK / 4) {
            T others[4 * 4];
            EACH(j, 4) EACH(k, 4) others[j * 4 + k] = panel[(OWN + other_row(j)) * CHUNK_PITCH + 4 * quad + k];
            EACH(i, BLOCK_ROWS) EACH(k, 4) {
                const T own = panel[own_row(i) * CHUNK_PITCH + 4 * quad + k];
                EACH(j, 4) sums[i * 4 + j] = fma(own, others[j * 4 + k], sums[i * 4 + j]);
            }
        }

        left += CHUNK;
    } while (left < a->columns);
}

// Adds the product of a tile of weights with a slab of OTHER rows of b, STEP rows at a time. It has at least one barrier.
FUNCTION void weigh_rows(T* results, LOCAL T* panel, LOCAL T* tile, const T* weights, const Matrix* b, idx top, idx left)
{
    ROLLED for (i32 start = 0; start < OTHER; start += STEP) {
        T from_b[STEP * SLAB / GROUP_SIZE];
        fetch_block(from_b, b, top + start, left, STEP, SLAB);
        BARRIER;
        stash_block(panel, SLAB, from_b, STEP, SLAB);
        if (start == 0) {
            EACH(i, BLOCK_ROWS) EACH(j, 4) tile[own_row(i) * WEIGHT_PITCH + other_row(j)] = weights[i * 4 + j];
        }

        BARRIER;
        ROLLED for (i32 octet = 0; octet < STEP / 8; octet++) EACH(quad, 2) {
            const i32 first = 8 * octet + 4 * quad;
            T own[BLOCK_ROWS * 4];
            EACH(i, BLOCK_ROWS) EACH(k, 4) own[i * 4 + k] = tile[own_row(i) * WEIGHT_PITCH + start + first + k];
            EACH(k, 4) EACH(j, BLOCK_COLUMNS) {
                const T other = panel[(first + k) * SLAB + slab_column(j)];
                EACH(i, BLOCK_ROWS) results[i * BLOCK_COLUMNS + j] = fma(own[i * 4 + k], other, results[i * BLOCK_COLUMNS + j]);
            }
        }
    }
}

// Lets the work-items that share rows see what each holds for them.
FUNCTION void share_lanes(LOCAL T* lanes, const T* own)
{
    EACH(i, BLOCK_ROWS) lanes[own_row(i) * LANE_PITCH + ACROSS] = own[i];
    BARRIER;
}

FUNCTION T sum_of_lanes(LOCAL const T* lanes, i32 i)
{
    T sum = 0;
    EACH(lane, SIDE) sum += lanes[own_row(i) * LANE_PITCH + lane];
    return sum;
}

// Writes row i of a work-item's results, times a factor.
FUNCTION void store_row(GLOBAL T* row, idx left, idx columns, const T* results, i32 i, T factor)
{
    EACH(j, BLOCK_COLUMNS) {
        if (left + slab_column(j) < columns) row[left + slab_column(j)] = results[i * BLOCK_COLUMNS + j] * factor;
    }
}
