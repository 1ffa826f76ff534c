#include "lines.cl"

// A row has three statistics: a value near the mean, the mean's offset from it, and 1/sigma.
FUNCTION T standardized(T x, GLOBAL const T* statistics) { return (x - statistics[0] - statistics[1]) * statistics[2]; }

// The sum of a share's deviations, and that of their squares.
FUNCTION Pair deviations_from(T origin, Line row, GLOBAL const T* x)
{
    Sum deviations = {0, 0}, squares = {0, 0};
    FOR_SHARE(at, row) {
        const T deviation = x[at] - origin;
        add_term(&deviations, deviation);
        add_term(&squares, deviation * deviation);
    }

    return pair_of(deviations.total, squares.total);
}

// The weight and the bias may be null.
KERNEL void layer_norm(GLOBAL T* y, GLOBAL T* statistics, GLOBAL const T* x, GLOBAL const T* weight, GLOBAL const T* bias,
    idx lines[], T length, T eps)
{
    SHARED T rough[GROUP_SIZE];
    SHARED Pair shares[GROUP_SIZE];
    const Line row = own_line(lines);

    // The origin moves to the mean first, so that the mean does not cancel the variance.
    const T first = x[row.start], origin = first + line_sum(row, rough, deviations_from(first, row, x).first) / length;
    const Pair sums = line_sums(row, shares, deviations_from(origin, row, x));
    const T offset = sums.first / length, variance = sums.second / length - offset * offset;
    const T inverse = 1 / sqrt((variance < 0 ? 0 : variance) + eps);
    if (LEADS(row)) {
        statistics[3 * row.number] = origin;
        statistics[3 * row.number + 1] = offset;
        statistics[3 * row.number + 2] = inverse;
    }

    FOR_SHARE(at, row) {
        const idx column = at - row.start;
        STORE(y, at, fma((x[at] - origin - offset) * inverse, weight ? weight[column] : (T)1, bias ? bias[column] : (T)0));
    }
}

KERNEL void layer_norm_input_gradient(GLOBAL T* dx, GLOBAL const T* g, GLOBAL const T* x, GLOBAL const T* statistics,
    GLOBAL const T* weight, idx lines[], T length)
{
    SHARED Pair shares[GROUP_SIZE];
    const Line row = own_line(lines);
    GLOBAL const T* own = statistics + 3 * row.number;

    // Measured from its first element, a constant gradient cancels exactly, however large 1/sigma is.
    const T origin = g[row.start] * (weight ? weight[0] : 1);
    Sum levels = {0, 0}, slopes = {0, 0};
    FOR_SHARE(at, row) {
        const T scaled = g[at] * (weight ? weight[at - row.start] : 1) - origin;
        add_term(&levels, scaled);
        add_term(&slopes, scaled * standardized(x[at], own));
    }

    const Pair sums = line_sums(row, shares, pair_of(levels.total, slopes.total));
    const T level = origin + sums.first / length, slope = sums.second / length;
    FOR_SHARE(at, row) {
        const T scaled = g[at] * (weight ? weight[at - row.start] : 1);
        STORE(dx, at, (scaled - level - standardized(x[at], own) * slope) * own[2]);
    }
}

// The weight's gradient and the bias's from each piece of the rows, in shape (pieces, 2, columns).
KERNEL void layer_norm_parameter_gradients(GLOBAL T* pieces, GLOBAL const T* g, GLOBAL const T* x, GLOBAL const T* statistics,
    idx lines[], idx columns)
{
    SHARED Pair shares[GROUP_SIZE];
    const Line line = own_line(lines);
    Sum weights = {0, 0}, biases = {0, 0};
    idx row = line.first / columns;
    FOR_SHARE(at, line) {
        add_term(&weights, g[at] * standardized(x[at], statistics + 3 * row));
        add_term(&biases, g[at]);
        row += line.lanes;
    }

    const Pair sums = line_sums(line, shares, pair_of(weights.total, biases.total));
    if (LEADS(line)) {
        const idx at = line.number + line.number / columns * columns;
        pieces[at] = sums.first;
        pieces[at + columns] = sums.second;
    }
}
