// Each channel's sums of g and of g·(x − mean), over a (rows, channels) matrix.
#include "lines.cl"
#include "normalized.cl"

FUNCTION Pair sums_of_elements(Line line, GLOBAL const T* g, GLOBAL const T* x, GLOBAL const T* column, idx channels, i32 relu)
{
    const T mean = column[0], scale = column[channels], bias = column[2 * channels];
    Sum sum = {0, 0}, product = {0, 0};
    FOR_SHARE(at, line) {
        const T centred = x[at] - mean, passed = relu ? rectified_gradient(g[at], centred, scale, bias) : g[at];
        add_term(&sum, passed);
        add_term(&product, passed * centred);
    }

    return pair_of(sum.total, product.total);
}

FUNCTION Pair sums_of_pieces(Line line, GLOBAL const T* pieces)
{
    Sum sum = {0, 0}, product = {0, 0};
    FOR_SHARE(at, line) {
        add_term(&sum, pieces[2 * at]);
        add_term(&product, pieces[2 * at + 1]);
    }

    return pair_of(sum.total, product.total);
}

// Writes shape (pieces, channels, 2).
KERNEL void piece_gradient_sums(GLOBAL T* pieces, GLOBAL const T* g, GLOBAL const T* x, GLOBAL const T* table, idx lines[],
    idx channels, i32 relu)
{
    SHARED Pair shares[GROUP_SIZE];
    const Line line = own_line(lines);
    const Pair sums = line_sums(line, shares, sums_of_elements(line, g, x, table + line.number % channels, channels, relu));
    if (LEADS(line)) {
        pieces[2 * line.number] = sums.first;
        pieces[2 * line.number + 1] = sums.second;
    }
}

// The lines are those of the pieces, or of x itself if the pieces are null. The corrections, of shape (2, channels), are the level
// and the slope that the batch's own statistics take from the input's gradient.
KERNEL void batch_norm_parameter_gradients(GLOBAL T* dweight, GLOBAL T* dbias, GLOBAL T* corrections, GLOBAL const T* g,
    GLOBAL const T* x, GLOBAL const T* pieces, GLOBAL const T* table, idx lines[], idx channels, i32 relu, i32 training, T rows)
{
    SHARED Pair shares[GROUP_SIZE];
    const Line line = own_line(lines);
    const idx c = line.number;
    const Pair own = pieces ? sums_of_pieces(line, pieces) : sums_of_elements(line, g, x, table + c, channels, relu);
    const Pair sums = line_sums(line, shares, own);
    if (LEADS(line)) {
        const T inverse = table[3 * channels + c], lost = table[4 * channels + c];
        const T projection = (sums.second - lost * sums.first) * inverse, slope = projection / rows * inverse;
        dweight[c] = projection;
        dbias[c] = sums.first;
        corrections[c] = training ? sums.first / rows - lost * slope : 0;
        corrections[channels + c] = training ? slope : 0;
    }
}
