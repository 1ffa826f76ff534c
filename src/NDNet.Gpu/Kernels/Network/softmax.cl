#include "lines.cl"

DEFINE_FOLD(line_max, T, fmax)

// The largest element is taken out, so that nothing overflows. A NaN reaches its whole line through the sum.
KERNEL void softmax(GLOBAL T* y, GLOBAL const T* x, idx lines[], i32 logarithm)
{
    SHARED T maxima[GROUP_SIZE], sums[GROUP_SIZE];
    const Line line = own_line(lines);
    T largest = -INFINITY;
    FOR_SHARE(at, line) largest = fmax(largest, LOAD(x, at));
    largest = line_max(line, maxima, largest);

    Sum sum = {0, 0};
    FOR_SHARE(at, line) add_term(&sum, exp(LOAD(x, at) - largest));
    const T total = line_sum(line, sums, sum.total), log_total = log(total);

    FOR_SHARE(at, line) {
        const T shifted = LOAD(x, at) - largest;
        STORE(y, at, logarithm ? shifted - log_total : exp(shifted) / total);
    }
}
