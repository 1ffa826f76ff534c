// The statistics of a (rows, channels) matrix. The table of coefficients is that of the processor's BatchNormKernels.
#include "lines.cl"

// The mean is measured from the channel's first element, so that it keeps its digits when it is far larger than sigma.
typedef struct { T count, mean, variance; } Moments;

// The update of Chan, Golub and LeVeque, which is Welford's if b is one element.
FUNCTION Moments pooled(Moments a, Moments b)
{
    if (a.count == 0) return b;
    if (b.count == 0) return a;

    const T count = a.count + b.count, share = b.count / count, rest = 1 - share, apart = b.mean - a.mean;
    const Moments both = {count, a.mean + apart * share, a.variance * rest + (b.variance + apart * rest * apart) * share};
    return both;
}

DEFINE_FOLD(line_moments, Moments, pooled)

// Pools a share of the pieces, or of x itself if the pieces are null. Oclgrind cannot load this if it returns the structure.
FUNCTION void pool_share(Moments* moments, Line line, GLOBAL const T* x, GLOBAL const T* pieces, T origin)
{
    FOR_SHARE(at, line) {
        const Moments part = {pieces ? pieces[3 * at] : 1, pieces ? pieces[3 * at + 1] : x[at] - origin, pieces ? pieces[3 * at + 2] : 0};
        *moments = pooled(*moments, part);
    }
}

FUNCTION void write_coefficients(GLOBAL T* column, idx channels, T origin, T offset, T variance, T weight, T bias, T eps)
{
    const T mean = origin + offset, lost = origin - mean + offset, inverse = 1 / sqrt(variance + eps), scale = inverse * weight;
    column[0] = mean;
    column[channels] = scale;
    column[2 * channels] = bias - lost * scale;
    column[3 * channels] = inverse;
    column[4 * channels] = lost;
}

KERNEL void running_coefficients(GLOBAL T* table, GLOBAL const T* weight, GLOBAL const T* bias, GLOBAL const T* means,
    GLOBAL const T* variances, idx channels, T eps)
{
    const idx c = GLOBAL_ID;
    if (c < channels) write_coefficients(table + c, channels, means[c], 0, variances[c], weight[c], bias[c], eps);
}

// Writes shape (pieces, channels, 3).
KERNEL void piece_moments(GLOBAL T* pieces, GLOBAL const T* x, idx lines[], idx channels)
{
    SHARED Moments shares[GROUP_SIZE];
    const Line line = own_line(lines);
    Moments own = {0, 0, 0};
    pool_share(&own, line, x, 0, x[line.number % channels]);
    const Moments moments = line_moments(line, shares, own);
    if (LEADS(line)) {
        pieces[3 * line.number] = moments.count;
        pieces[3 * line.number + 1] = moments.mean;
        pieces[3 * line.number + 2] = moments.variance;
    }
}

KERNEL void batch_coefficients(GLOBAL T* table, GLOBAL T* variances, GLOBAL const T* x, GLOBAL const T* pieces,
    GLOBAL const T* weight, GLOBAL const T* bias, idx lines[], idx channels, T eps)
{
    SHARED Moments shares[GROUP_SIZE];
    const Line line = own_line(lines);
    const idx c = line.number;
    Moments own = {0, 0, 0};
    pool_share(&own, line, x, pieces, x[c]);
    const Moments moments = line_moments(line, shares, own);
    if (LEADS(line)) {
        write_coefficients(table + c, channels, x[c], moments.mean, moments.variance, weight[c], bias[c], eps);
        variances[c] = moments.variance;
    }
}

// One group. A batch that would make any statistic infinite or NaN, which no later batch could undo, leaves them all as they were.
KERNEL void running_statistics(GLOBAL T* next_means, GLOBAL T* next_variances, GLOBAL i64* next_count, GLOBAL const T* means,
    GLOBAL const T* variances, GLOBAL const i64* count, GLOBAL const T* batch_means, GLOBAL const T* batch_variances, idx channels,
    wide momentum, wide bessel)
{
    SHARED i32 spoiled;
    if (LOCAL_ID == 0) {
        spoiled = 0;
        next_count[0] = count[0] + 1;
    }

    BARRIER;
    for (idx c = LOCAL_ID; c < channels; c += GROUP_SIZE) {
        if (!isfinite((T)(bessel * batch_variances[c]))) atomic_max_i32(&spoiled, 1);
    }

    BARRIER;
    for (idx c = LOCAL_ID; c < channels; c += GROUP_SIZE) {
        next_means[c] = spoiled ? means[c] : (T)((1 - momentum) * means[c] + momentum * batch_means[c]);
        next_variances[c] = spoiled ? variances[c] : (T)((1 - momentum) * variances[c] + momentum * bessel * batch_variances[c]);
    }
}
