// The parts of a tiled product. A group makes TILE_M by TILE_N results, and each work-item keeps BLOCK_M by BLOCK_N of those in
// registers. The group goes through K in steps of TILE_K, for each of which it holds a panel of A and one of B in local memory.
// There are two such pairs, so the next is fetched while this one is multiplied, and a step needs one barrier.

#include "factor.cl"
#include "multiply_add.cl"

#define ITEMS_M (TILE_M / BLOCK_M)
#define ITEMS_N (TILE_N / BLOCK_N)

// A panel has a line for each k. The padding keeps lines aligned for wide loads, and starts them in different banks.
#define PITCH_A (TILE_M + 4)
#define PITCH_B (TILE_N + 4)
#define PAIR_SIZE (TILE_K * (PITCH_A + PITCH_B))
#define PANELS_SIZE MAX(2 * PAIR_SIZE, ITEMS_M * TILE_N)

// A work-item fetches elements of one k: those of every FETCH_STEP-th row of A, and column of B.
#define FETCH_STEP (GROUP_SIZE / TILE_K)
#define FETCHES_A (TILE_M / FETCH_STEP)
#define FETCHES_B (TILE_N / FETCH_STEP)
#define FETCH_RUN MIN(TILE_K, 8)

typedef struct { i32 k, first; } Share;

// Neighbouring work-items fetch neighbours in memory, whichever way the matrix lies. Nothing else depends on a transposition.
FUNCTION Share share_of(i32 lies_along_k)
{
    Share share;
    share.k = lies_along_k ? LOCAL_ID % FETCH_RUN + LOCAL_ID / (FETCH_RUN * FETCH_STEP) * FETCH_RUN : LOCAL_ID / FETCH_STEP;
    share.first = (lies_along_k ? LOCAL_ID / FETCH_RUN : LOCAL_ID) % FETCH_STEP;
    return share;
}

FUNCTION void fill_panels(LOCAL T* pair, Share of_a, const T* from_a, Share of_b, const Element* from_b)
{
    UNROLL for (i32 i = 0; i < FETCHES_A; i++) {
        pair[of_a.k * PITCH_A + of_a.first + i * FETCH_STEP] = from_a[i];
    }

    UNROLL for (i32 j = 0; j < FETCHES_B; j++) {
        pair[TILE_K * PITCH_A + of_b.k * PITCH_B + of_b.first + j * FETCH_STEP] = value_of(from_b[j]);
    }
}

// A block's rows and columns come in runs of up to four. One load reads a run, and neighbours read runs side by side.
FUNCTION i32 place_in_tile(i32 item, i32 items, i32 index, i32 block)
{
    const i32 run = MIN(block, 4);
    return (index / run * items + item) * run + index % run;
}

FUNCTION i32 block_row(i32 i) { return place_in_tile(LOCAL_ID / ITEMS_N, ITEMS_M, i, BLOCK_M); }
FUNCTION i32 block_column(i32 j) { return place_in_tile(LOCAL_ID % ITEMS_N, ITEMS_N, j, BLOCK_N); }

FUNCTION void multiply_panels(T* sums, LOCAL const T* pair)
{
    UNROLL for (i32 k = 0; k < TILE_K; k++) {
        T right[BLOCK_N];
        UNROLL for (i32 j = 0; j < BLOCK_N; j++) {
            right[j] = pair[TILE_K * PITCH_A + k * PITCH_B + block_column(j)];
        }

        UNROLL for (i32 i = 0; i < BLOCK_M; i++) {
            const T left = pair[k * PITCH_A + block_row(i)];
            UNROLL for (i32 j = 0; j < BLOCK_N; j++) {
                sums[i * BLOCK_N + j] = multiply_add(left, right[j], sums[i * BLOCK_N + j]);
            }
        }
    }
}

// Results leave through local memory, one row of each block at a time. Neighbours then write neighbours, and an epilogue is
// compiled once, not once for each sum. Registers cannot be indexed, hence the search for the row.
FUNCTION LOCAL T* staged_row(LOCAL T* panels) { return panels + LOCAL_ID / ITEMS_N * TILE_N; }

FUNCTION void stage_row(LOCAL T* panels, const T* sums, i32 row)
{
    UNROLL for (i32 j = 0; j < BLOCK_N; j++) {
        T sum = sums[j];
        UNROLL for (i32 i = 1; i < BLOCK_M; i++) {
            const T other = sums[i * BLOCK_N + j];
            sum = i == row ? other : sum;
        }

        staged_row(panels)[block_column(j)] = sum;
    }
}
