#include "multiply_add.cl"

// Joins attention's dense results for pieces of the keys, each weighted by its share of the softmax's sum.
KERNEL void join_pieces(GLOBAL T* y, idx y_strides[], GLOBAL T* statistics, GLOBAL const T* piece_results, GLOBAL const T* piece_statistics,
    idx pieces, idx count, idx heads, idx queries, idx features)
{
    if (GLOBAL_ID >= count) return;

    idx item = GLOBAL_ID;
    const idx feature = take_digit(&item, features), query = take_digit(&item, queries);
    const idx at = item * 2 * queries + query, apart = count / features * 2;
    T largest = piece_statistics[at];
    for (idx piece = 1; piece < pieces; piece++) largest = fmax(largest, piece_statistics[at + piece * apart]);

    T sum = 0, result = 0;
    for (idx piece = 0; piece < pieces; piece++) {
        const T own_reciprocal = piece_statistics[at + piece * apart + queries];
        const T weight = own_reciprocal == 0 ? (T)0 : exp(piece_statistics[at + piece * apart] - largest) / own_reciprocal;
        sum += weight;
        result = fma(weight, piece_results[piece * count + GLOBAL_ID], result);
    }

    const T reciprocal = sum == 0 ? (T)0 : 1 / sum;
    y[item / heads * y_strides[0] + item % heads * y_strides[1] + query * y_strides[2] + feature] = result * reciprocal;
    if (feature == 0) {
        statistics[at] = largest;
        statistics[at + queries] = reciprocal;
    }
}
