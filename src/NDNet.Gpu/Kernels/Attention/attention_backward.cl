// Each kernel makes the weights again from the statistics. One owns queries and the other keys, so no two groups add to one number.
// given is the result's gradient, and means holds its dot product with the result for each query.

#include "attention_head.cl"

// What a softmax's gradient needs to know of a query. Past the last one, it is the last one's.
typedef struct { T largest, reciprocal, mean; } Summary;

FUNCTION void read_summary(Summary* summary, GLOBAL const T* statistics, GLOBAL const T* means, idx item, idx queries, idx query)
{
    const idx at = item * queries + MIN(query, queries - 1);
    summary->largest = statistics[at + item * queries];
    summary->reciprocal = statistics[at + (item + 1) * queries];
    summary->mean = means[at];
}

KERNEL void attention_to_queries(GLOBAL const T* q, GLOBAL const T* k, GLOBAL const T* v, GLOBAL const MASK_TYPE* mask,
    GLOBAL const i64* lengths, GLOBAL const i64* offsets, GLOBAL const u64* draw, idx sizes[], idx strides[], i32 causal, T scale,
    u32 threshold, T gain, idx slabs, GLOBAL const T* given, idx given_strides[], GLOBAL const T* statistics, GLOBAL const T* means,
    GLOBAL T* dq, idx dq_strides[])
{
    SHARED T panel[PANEL_SIZE] ALIGNED;
    SHARED T tile[OWN * WEIGHT_PITCH] ALIGNED;
    SHARED u8 kept[KEPT_SIZE];

    const idx blocks = (QUERIES + OWN - 1) / OWN;
    idx item = GROUP_ID;
    const idx left = take_digit(&item, slabs) * SLAB;
    const idx top = (blocks - 1 - take_digit(&item, blocks)) * OWN;
    const idx head = item % HEADS, batch = item / HEADS;
    Head h;
    OPEN_HEAD(h, batch, head);
    Matrix g;
    OPEN_MATRIX(g, given, given_strides, batch, head, QUERIES, VALUE_FEATURES);
    Summary summaries[BLOCK_ROWS];
    EACH(i, BLOCK_ROWS) read_summary(summaries + i, statistics, means, item, QUERIES, top + own_row(i));

    T results[RESULTS] = {0};
    for (idx key = 0; key < MIN(h.keys.rows, h.offset + top + OWN); key += OTHER) {
        T scores[SCORES], slopes[SCORES];
        draw_tile(kept, &h, top, key, OTHER);
        dot_rows(scores, panel, &h.queries, top, &h.keys, key);
        dot_rows(slopes, panel, &g, top, &h.values, key);
        EACH(i, BLOCK_ROWS) EACH(j, 4) {
            const T score = score_of(&h, scores[i * 4 + j], top + own_row(i), key + other_row(j));
            const T weight = exp(score - summaries[i].largest) * summaries[i].reciprocal;
            const T factor = dropout_factor(kept, own_row(i), other_row(j), OTHER, gain);
            slopes[i * 4 + j] = weight * (slopes[i * 4 + j] * factor - summaries[i].mean);
        }

        weigh_rows(results, panel, tile, slopes, &h.keys, key, left);
    }

    EACH(i, BLOCK_ROWS) {
        const idx query = top + own_row(i);
        if (query < QUERIES) store_row(HEAD_OF(dq, dq_strides, batch, head) + query * dq_strides[2], left, FEATURES, results, i, scale);
    }
}

// Each query head gets gradients of its own. The dense gradient of the mask has a row for each query, and must then hold zeros, or
// with SUMS_MASK one row for them all.
KERNEL void attention_to_keys(GLOBAL const T* q, GLOBAL const T* k, GLOBAL const T* v, GLOBAL const MASK_TYPE* mask,
    GLOBAL const i64* lengths, GLOBAL const i64* offsets, GLOBAL const u64* draw, idx sizes[], idx strides[], i32 causal, T scale,
    u32 threshold, T gain, idx slabs, GLOBAL const T* given, idx given_strides[], GLOBAL const T* statistics, GLOBAL const T* means,
    GLOBAL T* dk, idx dk_strides[], GLOBAL T* dv, idx dv_strides[], GLOBAL T* dmask)
{
    SHARED T panel[PANEL_SIZE] ALIGNED;
    SHARED T tile[OWN * WEIGHT_PITCH] ALIGNED;
    SHARED T partial_sums[SUMS_MASK ? OWN * LANE_PITCH : 1] ALIGNED;
    SHARED u8 kept[KEPT_SIZE];

    idx item = GROUP_ID;
    const idx left = take_digit(&item, slabs) * SLAB;
    const idx top = take_digit(&item, (KEYS + OWN - 1) / OWN) * OWN;
    const idx head = item % HEADS, batch = item / HEADS;
    Head h;
    OPEN_HEAD(h, batch, head);
    Matrix g;
    OPEN_MATRIX(g, given, given_strides, batch, head, QUERIES, VALUE_FEATURES);

    T to_keys[RESULTS] = {0}, to_values[RESULTS] = {0}, to_mask[BLOCK_ROWS] = {0};
    for (idx first = top < h.keys.rows ? MAX(top - h.offset, 0) : QUERIES; first < QUERIES; first += OTHER) {
        T scores[SCORES], slopes[SCORES];
        draw_tile(kept, &h, first, top, OWN);
        dot_rows(scores, panel, &h.keys, top, &h.queries, first);
        dot_rows(slopes, panel, &h.values, top, &g, first);
        EACH(j, 4) {
            const idx query = first + other_row(j);
            Summary summary;
            read_summary(&summary, statistics, means, item, QUERIES, query);
            EACH(i, BLOCK_ROWS) {
                const idx key = top + own_row(i);
                const T weight = exp(score_of(&h, scores[i * 4 + j], query, key) - summary.largest) * summary.reciprocal;
                const T factor = dropout_factor(kept, other_row(j), own_row(i), OWN, gain);
                const T slope = weight * (slopes[i * 4 + j] * factor - summary.mean);
                scores[i * 4 + j] = weight * factor;
                slopes[i * 4 + j] = slope;
                to_mask[i] += slope;
                if (dmask && !SUMS_MASK && left == 0 && query < QUERIES && key < KEYS) dmask[(item * QUERIES + query) * KEYS + key] = slope;
            }
        }

        weigh_rows(to_values, panel, tile, scores, &g, first, left);
        weigh_rows(to_keys, panel, tile, slopes, &h.queries, first, left);
    }

#if SUMS_MASK
    share_lanes(partial_sums, to_mask);
#endif
    EACH(i, BLOCK_ROWS) {
        const idx key = top + own_row(i);
        if (key < KEYS) {
            store_row(HEAD_OF(dk, dk_strides, batch, head) + key * dk_strides[2], left, FEATURES, to_keys, i, scale);
            store_row(HEAD_OF(dv, dv_strides, batch, head) + key * dv_strides[2], left, VALUE_FEATURES, to_values, i, 1);
            if (SUMS_MASK && left == 0 && ACROSS == 0) dmask[item * KEYS + key] = sum_of_lanes(partial_sums, i);
        }
    }
}
