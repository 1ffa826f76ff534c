#include "multiply_add.cl"
#include "narrow.cl"

// A work-item makes ROWS by COLUMNS sums. It reads a word of each of its columns in one load, and each input serves all of them.
#define COLUMNS 4
#define SUMS (ROWS * COLUMNS)
#define ITEMS_IN_LINE (PANEL_ROWS / COLUMNS)

// It takes K in runs of the shortest block, so that it scales once for each run, and has several loads under way.
#define RUN 16
#define WORDS_IN_RUN (RUN / CODES_IN_WORD)

typedef struct ALIGNED { u32 of_column[COLUMNS]; } Words;

FUNCTION void add_run(T* sums, GLOBAL const T* a, const idx* rows, Factor matrix, idx left, idx depth)
{
    GLOBAL const Words* first = (GLOBAL const Words*)(matrix.words + interleaved(left, depth / CODES_IN_WORD, matrix.lines));
    Words words[WORDS_IN_RUN];
    UNROLL for (i32 w = 0; w < WORDS_IN_RUN; w++) {
        words[w] = first[w * ITEMS_IN_LINE];
    }

    UNROLL for (i32 j = 0; j < COLUMNS; j++) {
        const Element block = block_of(matrix, left + j, depth);
        T unscaled[ROWS] = {0};
        UNROLL for (i32 k = 0; k < RUN; k++) {
            const T right = decode(words[k / CODES_IN_WORD].of_column[j] >> shift_of(k), block.zero_point);
            UNROLL for (i32 i = 0; i < ROWS; i++) {
                unscaled[i] = multiply_add((a + rows[i] + depth)[k], right, unscaled[i]);
            }
        }

        UNROLL for (i32 i = 0; i < ROWS; i++) {
            sums[i * COLUMNS + j] = multiply_add(unscaled[i], block.scale, sums[i * COLUMNS + j]);
        }
    }
}

FUNCTION void add_element(T* sums, GLOBAL const T* a, const idx* rows, Factor matrix, idx left, idx depth)
{
    UNROLL for (i32 j = 0; j < COLUMNS; j++) {
        const T right = value_of(element_of(matrix, left + j, depth));
        UNROLL for (i32 i = 0; i < ROWS; i++) {
            sums[i * COLUMNS + j] = multiply_add(a[rows[i] + depth], right, sums[i * COLUMNS + j]);
        }
    }
}

// As few_rows, for a row-major A and C, and a B whose columns are the rows of a narrow matrix. A strip is ROWS results of each
// column of a panel. A lane is the work-items that read a line together.
KERNEL void narrow_few_rows(GLOBAL T* c, GLOBAL const T* a, GLOBAL const T* b, idx m, idx n, idx k, idx piece_depth, idx strips,
    i32 lanes, GLOBAL const T* b_scales, GLOBAL const u8* b_zero_points, idx b_sizes[])
{
    SHARED T partial[SUMS * GROUP_SIZE];
    const Factor matrix = factor_of(b, b_scales, b_zero_points, b_sizes);
    const i32 lane = LOCAL_ID / ITEMS_IN_LINE % lanes;
    const idx strip = GLOBAL_ID / (ITEMS_IN_LINE * lanes);
    idx piece = MIN(strip, strips - 1);
    const idx top = take_digit(&piece, (m + ROWS - 1) / ROWS) * ROWS;
    const idx left = take_digit(&piece, (n + PANEL_ROWS - 1) / PANEL_ROWS) * PANEL_ROWS + LOCAL_ID % ITEMS_IN_LINE * COLUMNS;
    const idx start = piece * piece_depth, end = strip < strips ? MIN(start + piece_depth, k) : start, runs_end = end - end % RUN;

    idx rows[ROWS];
    UNROLL for (i32 i = 0; i < ROWS; i++) {
        rows[i] = MIN(top + i, m - 1) * k;
    }

    T sums[SUMS] = {0};
    ROLLED for (idx depth = start + lane * RUN; depth < runs_end; depth += lanes * RUN) {
        add_run(sums, a, rows, matrix, left, depth);
    }

    ROLLED for (idx depth = runs_end + lane; depth < end; depth += lanes) {
        add_element(sums, a, rows, matrix, left, depth);
    }

    LOCAL T* own = partial + LOCAL_ID;
    UNROLL for (i32 s = 0; s < SUMS; s++) {
        own[s * GROUP_SIZE] = sums[s];
    }

    for (i32 reach = lanes / 2; reach > 0; reach /= 2) {
        BARRIER;
        if (lane < reach) {
            UNROLL for (i32 s = 0; s < SUMS; s++) {
                own[s * GROUP_SIZE] = multiply_add(own[s * GROUP_SIZE + reach * ITEMS_IN_LINE], (T)1, own[s * GROUP_SIZE]);
            }
        }
    }

    const i32 count = lane == 0 && strip < strips ? SUMS : 0;
    ROLLED for (i32 s = 0; s < count; s++) {
        const idx row = top + s / COLUMNS, column = left + s % COLUMNS;
        if (row < m && column < n) STORE(c, (piece * m + row) * n + column, own[s * GROUP_SIZE]);
    }
}
