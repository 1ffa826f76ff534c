// One head's problem, as all the attention kernels see it. They start with the same parameters, which AttentionLowerings.cs lists.

#include "attention_dropout.cl"
#include "attention_tiles.cl"

#define BATCH sizes[0]
#define HEADS sizes[1]
#define HEADS_PER_KEY sizes[2]
#define QUERIES sizes[3]
#define KEYS sizes[4]
#define FEATURES sizes[5]
#define VALUE_FEATURES sizes[6]

// Dropout's bits for a tile.
#define KEPT_SIZE (DROPS ? OWN * OTHER / 4 : 1)

typedef struct {
    // The keys and values end with the last one that any query sees.
    Matrix queries, keys, values;
    GLOBAL const MASK_TYPE* mask;
    idx mask_row, mask_column;

    // The first query's position among the keys. Without a causal mask, it lies past them all.
    idx offset;
    T scale;

    GLOBAL const u64* draw;
    i64 first_row;
    idx all_keys;
    u32 threshold;
} Head;

// Where a head starts in an array whose strides are those of its batch, heads and rows.
#define HEAD_OF(array, strides, batch, head) ((array) + (batch) * (strides)[0] + (head) * (strides)[1])

#define OPEN_MATRIX(matrix, array, strides, batch, head, height, width) \
    matrix.first = HEAD_OF(array, strides, batch, head); \
    matrix.stride = (strides)[2]; \
    matrix.rows = height; \
    matrix.columns = width

#define OPEN_HEAD(h, batch, head) \
    h.offset = !causal ? KEYS : offsets ? (idx)MIN(MAX(offsets[batch], -(i64)QUERIES), (i64)KEYS) : 0; \
    const idx length = lengths ? (idx)MIN(MAX(lengths[batch], (i64)0), (i64)KEYS) : KEYS; \
    OPEN_MATRIX(h.queries, q, strides, batch, head, QUERIES, FEATURES); \
    OPEN_MATRIX(h.keys, k, strides + 3, batch, head / HEADS_PER_KEY, MIN(length, h.offset + QUERIES), FEATURES); \
    OPEN_MATRIX(h.values, v, strides + 6, batch, head / HEADS_PER_KEY, h.keys.rows, VALUE_FEATURES); \
    h.mask = HAS_MASK ? HEAD_OF(mask, strides + 9, batch, head) : mask; \
    h.mask_row = strides[11]; \
    h.mask_column = strides[12]; \
    h.scale = scale; \
    h.draw = draw; \
    h.first_row = (i64)(batch * HEADS + head) * QUERIES; \
    h.all_keys = KEYS; \
    h.threshold = threshold

// From a dot product to a masked score. Past the edges it is −∞.
FUNCTION T score_of(const Head* h, T product, idx query, idx key)
{
    if (query >= h->queries.rows || key >= h->keys.rows || key > h->offset + query) return -INFINITY;
    if (!HAS_MASK) return product * h->scale;

    const MASK_TYPE element = h->mask[query * h->mask_row + key * h->mask_column];
    return product * h->scale + (sizeof(MASK_TYPE) > 1 ? (T)element : element != 0 ? (T)0 : (T)-INFINITY);
}

// Draws a tile of queries by keys, of the given width. A barrier must come before it is read.
FUNCTION void draw_tile(LOCAL u8* kept, const Head* h, idx top, idx left, i32 width)
{
    ROLLED for (i32 place = LOCAL_ID; DROPS && place < KEPT_SIZE; place += GROUP_SIZE) {
        kept[place] = (u8)kept_keys(h->draw, h->first_row + top + 4 * place / width, left + 4 * place % width, h->all_keys, h->threshold);
    }
}

FUNCTION T dropout_factor(LOCAL const u8* kept, i32 query, i32 key, i32 width, T gain)
{
    return !DROPS ? (T)1 : kept[(query * width + key) / 4] >> key % 4 & 1 ? gain : (T)0;
}
