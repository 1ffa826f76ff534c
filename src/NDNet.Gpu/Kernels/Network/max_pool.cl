#include "pixels.cl"

// Output o, tap t of a window reads position o·stride + t·dilation − before.
typedef struct { idx inputs, outputs, size, stride, dilation, before; } Window;
typedef struct { idx first, step, end; } Taps;

FUNCTION Window window_of(const idx* numbers)
{
    const Window window = {numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5]};
    return window;
}

// The taps that fall inside the input, of a window that starts at some position.
FUNCTION Taps taps_inside(Window w, idx start)
{
    const idx end = start < w.inputs ? (w.inputs - start - 1) / w.dilation + 1 : 0;
    const Taps taps = {start < 0 ? (-start - 1) / w.dilation + 1 : 0, 1, MIN(end, w.size)};
    return taps;
}

// The taps with which a window may reach a position of the padded input. Without dilation, all of these do.
FUNCTION Taps taps_over(Window w, idx position)
{
    const idx past_last = position - (w.outputs - 1) * w.stride, least = past_last > 0 ? (past_last - 1) / w.dilation + 1 : 0;
    const idx step = w.dilation == 1 ? w.stride : 1;
    const Taps taps = {MAX(least, position % step), step, MIN(position / w.dilation + 1, w.size)};
    return taps;
}

// Padding never wins, the first of equal values does, and NaN propagates. With a scale for each channel, the greatest product
// wins, and the result is the winner's own value; then every window must have a cell inside the image.
KERNEL void max_pool(GLOBAL T* y, GLOBAL T* winners, GLOBAL const T* x, GLOBAL const T* scales, idx count, idx channels, idx rows[],
    idx columns[])
{
    if (GLOBAL_ID >= count) return;

    const Window down = window_of(rows), across = window_of(columns);
    const Pixel to = pixel_at(GLOBAL_ID, down.outputs, across.outputs, channels);
    const idx top = to.row * down.stride - down.before, left = to.column * across.stride - across.before;
    const Taps ys = taps_inside(down, top), xs = taps_inside(across, left);
    const T scale = scales ? scales[to.channel] : 1;
    T best = -INFINITY, picked = -INFINITY;
    idx winner = -1;
    for (idx tap_y = ys.first; tap_y < ys.end; tap_y++) {
        const idx line = (to.image * down.inputs + (top + tap_y * down.dilation)) * across.inputs;
        for (idx tap_x = xs.first; tap_x < xs.end; tap_x++) {
            const T value = x[(line + (left + tap_x * across.dilation)) * channels + to.channel], key = value * scale;
            if (winner < 0 || key > best || key != key) {
                best = key;
                picked = value;
                winner = tap_y * across.size + tap_x;
            }
        }
    }

    winners[GLOBAL_ID] = (T)winner;
    STORE(y, GLOBAL_ID, picked);
}

// Each pixel gathers the gradients of the windows that it has won.
KERNEL void max_pool_gradient(GLOBAL T* dx, GLOBAL const T* g, GLOBAL const T* winners, idx count, idx channels, idx rows[],
    idx columns[])
{
    if (GLOBAL_ID >= count) return;

    const Window down = window_of(rows), across = window_of(columns);
    const Pixel to = pixel_at(GLOBAL_ID, down.inputs, across.inputs, channels);
    const idx y = to.row + down.before, x = to.column + across.before;
    const Taps ys = taps_over(down, y), xs = taps_over(across, x);
    T sum = 0;
    for (idx tap_y = ys.first; tap_y < ys.end; tap_y += ys.step) {
        const idx top = y - tap_y * down.dilation, line = (to.image * down.outputs + top / down.stride) * across.outputs;
        for (idx tap_x = xs.first; top % down.stride == 0 && tap_x < xs.end; tap_x += xs.step) {
            const idx left = x - tap_x * across.dilation, at = (line + left / across.stride) * channels + to.channel;
            if (left % across.stride == 0 && winners[at] == (T)(tap_y * across.size + tap_x)) sum += LOAD(g, at);
        }
    }

    STORE(dx, GLOBAL_ID, sum);
}
