#include "attention_head.cl"

// Stands for −∞ as a largest score, whose difference with a hidden score would be NaN.
#define LOWEST (sizeof(T) == 4 ? (T)-0x1.fffffep127f : nextafter((T)-INFINITY, (T)0))

// A group takes OWN queries along a piece of the keys, with an online softmax. Each piece has its own result and statistics, as if it
// were a further batch. The statistics are those of AttentionProblem.cs.
KERNEL void attention(GLOBAL const T* q, GLOBAL const T* k, GLOBAL const T* v, GLOBAL const MASK_TYPE* mask, GLOBAL const i64* lengths,
    GLOBAL const i64* offsets, GLOBAL const u64* draw, idx sizes[], idx strides[], i32 causal, T scale, u32 threshold, T gain, idx slabs,
    GLOBAL T* y, idx y_strides[], GLOBAL T* statistics, idx piece_keys)
{
    SHARED T panel[PANEL_SIZE] ALIGNED;
    SHARED T tile[OWN * WEIGHT_PITCH] ALIGNED;
    SHARED T maxima[OWN * LANE_PITCH] ALIGNED;
    SHARED T partial_sums[OWN * LANE_PITCH] ALIGNED;
    SHARED u8 kept[KEPT_SIZE];

    // The last queries go first, since under a causal mask they take longest.
    const idx blocks = (QUERIES + OWN - 1) / OWN;
    idx item = GROUP_ID;
    const idx left = take_digit(&item, slabs) * SLAB;
    const idx top = (blocks - 1 - take_digit(&item, blocks)) * OWN;
    const idx head = take_digit(&item, HEADS), batch = item % BATCH, start = item / BATCH * piece_keys;
    Head h;
    OPEN_HEAD(h, batch, head);
    const idx end = MIN(MIN(h.keys.rows, h.offset + top + OWN), start + piece_keys);

    T results[RESULTS] = {0}, sums[BLOCK_ROWS] = {0}, largest[BLOCK_ROWS];
    EACH(i, BLOCK_ROWS) largest[i] = LOWEST;
    for (idx key = start; key < end; key += OTHER) {
        T scores[SCORES], own_largest[BLOCK_ROWS];
        draw_tile(kept, &h, top, key, OTHER);
        dot_rows(scores, panel, &h.queries, top, &h.keys, key);
        EACH(i, BLOCK_ROWS) {
            own_largest[i] = largest[i];
            EACH(j, 4) {
                scores[i * 4 + j] = score_of(&h, scores[i * 4 + j], top + own_row(i), key + other_row(j));
                own_largest[i] = fmax(own_largest[i], scores[i * 4 + j]);
            }
        }

        share_lanes(maxima, own_largest);
        EACH(i, BLOCK_ROWS) {
            T next = largest[i];
            EACH(lane, SIDE) next = fmax(next, maxima[own_row(i) * LANE_PITCH + lane]);
            const T decay = exp(largest[i] - next);
            largest[i] = next;
            sums[i] *= decay;
            EACH(j, BLOCK_COLUMNS) results[i * BLOCK_COLUMNS + j] *= decay;
            EACH(j, 4) {
                const T weight = exp(scores[i * 4 + j] - next);
                sums[i] += weight;
                scores[i * 4 + j] = weight * dropout_factor(kept, own_row(i), other_row(j), OTHER, gain);
            }
        }

        weigh_rows(results, panel, tile, scores, &h.values, key, left);
    }

    share_lanes(partial_sums, sums);
    EACH(i, BLOCK_ROWS) {
        const idx query = top + own_row(i), at = (item * HEADS + head) * 2 * QUERIES + query;
        const T sum = sum_of_lanes(partial_sums, i), reciprocal = sum == 0 ? (T)0 : 1 / sum;
        if (query < QUERIES) {
            store_row(HEAD_OF(y, y_strides, item, head) + query * y_strides[2], left, VALUE_FEATURES, results, i, reciprocal);
        }

        if (query < QUERIES && left == 0 && ACROSS == 0) {
            statistics[at] = largest[i];
            statistics[at + QUERIES] = reciprocal;
        }
    }
}
