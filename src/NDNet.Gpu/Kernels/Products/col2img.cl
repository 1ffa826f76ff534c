#include "multiply_add.cl"

// A window's numbers: inputs, outputs, size, stride, dilation, and the padding before.
// Gives the output whose window has this tap at this position, or -1.
FUNCTION idx output_at(const idx* window, idx position, idx tap)
{
    const idx origin = position + window[5] - tap * window[4];
    return origin >= 0 && origin % window[3] == 0 && origin / window[3] < window[1] ? origin / window[3] : -1;
}

// Each pixel gathers what the windows over it hold. The images lie as (C, H, W, N).
KERNEL void col2img(GLOBAL T* images, GLOBAL const T* columns, idx count, idx batch, idx down[], idx across[], idx row_stride,
    idx column_stride)
{
    if (GLOBAL_ID >= count) return;

    idx channel = GLOBAL_ID;
    const idx image = take_digit(&channel, batch);
    const idx x = take_digit(&channel, across[0]);
    const idx y = take_digit(&channel, down[0]);
    T sum = 0;
    for (idx tap_y = 0; tap_y < down[2]; tap_y++) {
        const idx output_y = output_at(down, y, tap_y);
        for (idx tap_x = 0; output_y >= 0 && tap_x < across[2]; tap_x++) {
            const idx output_x = output_at(across, x, tap_x);
            if (output_x >= 0) {
                const idx row = (channel * down[2] + tap_y) * across[2] + tap_x;
                const idx column = (output_y * across[1] + output_x) * batch + image;
                sum = multiply_add(columns[row * row_stride + column * column_stride], (T)1, sum);
            }
        }
    }

    STORE(images, GLOBAL_ID, sum);
}
