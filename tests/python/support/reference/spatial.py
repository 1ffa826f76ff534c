"""Transposed and 1-D convolutions, average pools, resizing, and normalization within a sample."""

import numpy as np

from . import windows
from .windows import pair


def _row(value, first):
    return value if value is None or isinstance(value, str) else (first, value)


def conv1d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    window = (1, stride), _row(padding, 0), (1, dilation)
    y, backward = windows.conv2d(x[:, :, None], weight[:, :, None], bias, *window, groups)
    return y[:, :, 0], lambda g: [d[:, :, 0] if d.ndim == 4 else d for d in backward(g[:, :, None])]


def max_pool1d(x, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False):
    window = (1, kernel_size), _row(stride, 1), _row(padding, 0), (1, dilation)
    y, backward = windows.max_pool2d(x[:, :, None], *window, ceil_mode)
    return y[:, :, 0], lambda g: [backward(g[:, :, None])[0][:, :, 0]]


def conv_transpose2d(
    x, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1
):
    """Scatters each tap onto a canvas, and then cuts the padding off."""
    size, kernel = np.array(x.shape[2:]), weight.shape[2:]
    s, d = np.array(pair(stride)), np.array(pair(dilation))
    full = (size - 1) * s + d * (np.array(kernel) - 1) + 1 + pair(output_padding)
    cuts = np.array(windows.margins(size * s, kernel, stride, padding, dilation))
    out = size * s if padding == "same" else full - cuts.sum(1)
    kept = (..., *[slice(a, a + n) for a, n in zip(cuts[:, 0], out, strict=True)])
    w = weight.reshape(groups, -1, *weight.shape[1:])
    parts = x.reshape(len(x), *w.shape[:2], *size)
    shape = len(x), groups, w.shape[2], *np.maximum(full, out + cuts[:, 0])

    def places(tap):
        return (..., *map(slice, tap * d, tap * d + (size - 1) * s + 1, s))

    canvas = np.zeros(shape)
    for i, j in np.ndindex(kernel):
        canvas[places((i, j))] += np.einsum("ngchw,gco->ngohw", parts, w[..., i, j])
    y = canvas[kept].reshape(len(x), groups * w.shape[2], *out)

    def backward(g):
        wide, dx, dw = np.zeros(shape), np.zeros_like(parts), np.zeros_like(w)
        wide[kept] = g.reshape(wide[kept].shape)
        for i, j in np.ndindex(kernel):
            dx += np.einsum("ngohw,gco->ngchw", wide[places((i, j))], w[..., i, j])
            dw[..., i, j] = np.einsum("ngohw,ngchw->gco", wide[places((i, j))], parts)
        return [dx.reshape(x.shape), dw.reshape(weight.shape), g.sum((0, 2, 3))]

    return y if bias is None else y + bias[:, None, None], backward


def avg_pool2d(x, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True):
    window = kernel_size, stride or kernel_size, padding
    taps, add_back = windows.patches(x, *window, ceil_mode=ceil_mode)
    ones = np.ones((1, 1, *x.shape[2:]))
    counted, _ = windows.patches(ones, *window, 1, count_include_pad, ceil_mode, beyond=0)
    count = counted.sum((2, 3))
    y = taps.sum((2, 3)) / count
    return y, lambda g: [add_back(np.broadcast_to((g / count)[:, :, None, None], taps.shape))]


def global_avg_pool(x, keepdims=False):
    axes, count = tuple(range(2, x.ndim)), np.prod(x.shape[2:])
    kept = x.mean(axes, keepdims=True).shape
    return x.mean(axes, keepdims=keepdims), lambda g: [g.reshape(kept) / count + np.zeros(x.shape)]


def _interpolation(n, scale, size, mode, align_corners):
    """The (outputs, inputs) matrix for one axis."""
    exact = size or n * scale
    cells = np.arange(int(exact))
    if len(cells) == n:
        return np.eye(n)
    if mode == "nearest":
        return np.eye(n)[np.floor(cells * n / exact + 1e-9).astype(int)]
    places = np.linspace(0, n - 1, len(cells)) if align_corners else (cells + 0.5) * n / exact - 0.5
    return np.maximum(1 - np.abs(places.clip(0, n - 1)[:, None] - np.arange(n)), 0)


def upsample2d(x, scale_factor=None, mode="nearest", align_corners=False, size=None):
    axes = zip(x.shape[2:], np.broadcast_to(scale_factor, 2), pair(size or 0), strict=True)
    down, across = (_interpolation(*axis, mode, align_corners) for axis in axes)
    return down @ x @ across.T, lambda g: [down.T @ g @ across]


def layer_norm(x, weight=1, bias=0, *, rank=1, eps=1e-5):
    over = {"axis": tuple(range(-rank, 0)), "keepdims": True}
    deviation = np.sqrt(x.var(**over) + eps)
    normal = (x - x.mean(**over)) / deviation

    def backward(g):
        d = g * weight
        return [
            (d - d.mean(**over) - normal * (d * normal).mean(**over)) / deviation,
            g * normal,
            g,
        ]

    return normal * weight + bias, backward


def rms_norm(x, weight, *, eps):
    root = np.sqrt((x * x).mean(-1, keepdims=True) + eps)
    normal = x / root

    def backward(g):
        d = g * weight
        return [(d - normal * (d * normal).mean(-1, keepdims=True)) / root, g * normal]

    return normal * weight, backward


def local_contrast_norm(x, kernel, eps=0.1):
    kernel = np.outer(kernel, kernel) if kernel.ndim == 1 else kernel
    weight = np.broadcast_to(kernel / x.shape[1], (1, x.shape[1], *kernel.shape))
    mean, back_through_mean = windows.conv2d(x, weight, padding="same")
    v = x - mean
    variance, back_through_variance = windows.conv2d(v * v, weight, padding="same")
    root = np.sqrt(variance)

    def backward(g):
        d_root = -(g * v).sum(1, keepdims=True) / (root + eps) ** 2
        d_variance = np.divide(d_root, 2 * root, np.zeros_like(root), where=root > 0)
        dv = g / (root + eps) + 2 * v * back_through_variance(d_variance)[0]
        return [dv - back_through_mean(dv.sum(1, keepdims=True))[0]]

    return v / (root + eps), backward
