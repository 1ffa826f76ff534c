#include "lines.cl"
#include "pixels.cl"

// Each line is one output, whose lanes share out its terms. Along each axis, output o has the terms from starts[o] up to
// starts[o + 1], each a source and a weight. The lists have the rows first, and then the columns.
KERNEL void resample(GLOBAL T* y, GLOBAL const T* x, GLOBAL const i32* starts[], GLOBAL const i32* sources[], GLOBAL const T* weights[],
    idx inputs[], idx outputs[], idx channels, idx lines[])
{
    SHARED T shares[GROUP_SIZE];
    const Line line = own_line(lines);
    const Pixel to = pixel_at(line.number, outputs[0], outputs[1], channels);
    const idx top = starts[0][to.row], height = starts[0][to.row + 1] - top;
    const idx left = starts[1][to.column], width = starts[1][to.column + 1] - left;
    Sum sum = {0, 0};
    for (idx term = line.lane; line.exists && term < height * width; term += line.lanes) {
        const idx down = top + term / width, across = left + term % width;
        const idx cell = (to.image * inputs[0] + sources[0][down]) * inputs[1] + sources[1][across];
        add_term(&sum, x[cell * channels + to.channel] * weights[0][down] * weights[1][across]);
    }

    const T total = line_sum(line, shares, sum.total);
    if (LEADS(line)) STORE(y, line.number, total);
}
