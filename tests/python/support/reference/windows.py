"""Ops that slide a window over (N, C, H, W) images."""

import numpy as np


def pair(value):
    return (value, value) if isinstance(value, int) else tuple(value)


def margins(size, kernel, stride, padding, dilation):
    """The cells of padding (before, after) for the height and for the width."""
    if padding == "causal":
        return [((k - 1) * d, 0) for k, d in zip(pair(kernel), pair(dilation), strict=True)]
    if padding != "same":
        return [(cells, cells) for cells in pair(0 if padding == "valid" else padding)]
    axes = zip(size, pair(kernel), pair(stride), pair(dilation), strict=True)
    totals = [max((-(-n // s) - 1) * s + (k - 1) * d + 1 - n, 0) for n, k, s, d in axes]
    return [(total // 2, total - total // 2) for total in totals]


def _overhang(length, after, kernel, stride, dilation):
    """How far ceil_mode's last window sticks out of a padded axis, if it starts in time."""
    reach = (kernel - 1) * dilation + 1
    extra = -(length - reach) % stride
    return extra if length + extra - reach < length - after else 0


def patches(x, kernel, stride, padding, dilation=1, fill=0, ceil_mode=False, beyond=None):
    """Every tap of every window, as (N, C, kh, kw, OH, OW), and the adjoint of taking them.

    Cells past the padding hold `beyond`, which is `fill` by default.
    """
    (top, _), (left, _) = cells = margins(x.shape[2:], kernel, stride, padding, dilation)
    padded = np.pad(x, [(0, 0), (0, 0), *cells], constant_values=fill)
    if ceil_mode:
        window = pair(kernel), pair(stride), pair(dilation)
        more = map(_overhang, padded.shape[2:], [after for _, after in cells], *window)
        outside = fill if beyond is None else beyond
        padded = np.pad(padded, [(0, n) for n in (0, 0, *more)], constant_values=outside)
    axes = zip(padded.shape[2:], pair(kernel), pair(stride), pair(dilation), strict=True)
    rows, columns = (
        np.arange(k)[:, None] * d + np.arange(0, n - (k - 1) * d, s) for n, k, s, d in axes
    )
    taps = (..., rows[:, None, :, None], columns[None, :, None, :])

    def add_back(g):
        total = np.zeros_like(padded)
        np.add.at(total, taps, g)
        return total[:, :, top : top + x.shape[2], left : left + x.shape[3]]

    return padded[taps], add_back


def img2col(x, kernel_size, stride=1, padding=0):
    taps, add_back = patches(x, kernel_size, stride, padding)
    last = np.moveaxis(taps, 0, -1)
    columns = last.reshape(np.prod(last.shape[:3]), -1)
    return columns, lambda g: [add_back(np.moveaxis(g.reshape(last.shape), -1, 0))]


def col2img(columns, shape, **window):
    return img2col(np.zeros(shape), **window)[1](columns)[0], lambda g: [img2col(g, **window)[0]]


def conv2d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    taps, add_back = patches(x, weight.shape[2:], stride, padding, dilation)
    t = taps.reshape(len(x), groups, weight.shape[1], *taps.shape[2:])
    w = weight.reshape(groups, -1, *weight.shape[1:])
    grouped = np.einsum("ngcijhw,gocij->ngohw", t, w)
    y = grouped.reshape(len(x), len(weight), *taps.shape[4:])

    def backward(g):
        parts = g.reshape(grouped.shape)
        return [
            add_back(np.einsum("ngohw,gocij->ngcijhw", parts, w).reshape(taps.shape)),
            np.einsum("ngohw,ngcijhw->gocij", parts, t).reshape(weight.shape),
            g.sum((0, 2, 3)),
        ]

    return y if bias is None else y + bias[:, None, None], backward


def max_pool2d(x, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False):
    """Of equal values, the first in the window takes the gradient."""
    window = kernel_size, stride or kernel_size, padding, dilation
    taps, add_back = patches(x, *window, -np.inf, ceil_mode)
    count = taps.shape[2] * taps.shape[3]
    flat = taps.reshape(*taps.shape[:2], count, *taps.shape[4:])
    won = np.arange(count)[:, None, None] == flat.argmax(2, keepdims=True)
    return flat.max(2), lambda g: [add_back((won * g[:, :, None]).reshape(taps.shape))]
