"""What the layers for signals and images compute, as plain functions."""

from __future__ import annotations

from typing import Literal, TypeAlias

from ndnet._arrays.ndarray import ArrayLike, NDarray, compute
from ndnet._arrays.products import Padding, Pair

Padding1D: TypeAlias = int | Literal["same", "valid"]
Scale: TypeAlias = float | tuple[float, float]
Mode: TypeAlias = Literal["nearest", "bilinear"]


def conv1d(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: int = 1,
    padding: Padding1D = 0,
    dilation: int = 1,
    groups: int = 1,
) -> NDarray:
    """Returns what `Conv1D` computes with this weight and bias, in the weight's dtype."""
    return compute("Conv1D", x, weight, bias, stride, padding, dilation, groups)


def conv2d(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> NDarray:
    """Returns what `Conv2D` computes with this weight and bias, in the weight's dtype."""
    return compute("Conv2D", x, weight, bias, stride, padding, dilation, groups)


def conv_transpose2d(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    output_padding: Pair = 0,
    groups: int = 1,
    dilation: Pair = 1,
) -> NDarray:
    """Returns what `ConvTranspose2D` computes with this weight and bias, in the weight's dtype."""
    window = stride, padding, output_padding, groups, dilation
    return compute("ConvTranspose2D", x, weight, bias, *window)


def max_pool1d(
    x: ArrayLike,
    kernel_size: int,
    stride: int | None = None,
    padding: Padding1D = 0,
    dilation: int = 1,
    ceil_mode: bool = False,
) -> NDarray:
    """Returns the largest value in each window of (N, C, L) float signals."""
    return compute("MaxPool1D", x, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool2d(
    x: ArrayLike,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
) -> NDarray:
    """Returns the largest value in each window of (N, C, H, W) float images."""
    return compute("MaxPool2D", x, kernel_size, stride, padding, dilation, ceil_mode)


def avg_pool2d(
    x: ArrayLike,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> NDarray:
    """Returns the mean of each window of (N, C, H, W) float images."""
    return compute("AvgPool2D", x, kernel_size, stride, padding, ceil_mode, count_include_pad)


def upsample2d(
    x: ArrayLike,
    scale_factor: Scale | None = None,
    mode: Mode = "nearest",
    align_corners: bool | None = False,
    *,
    size: Pair | None = None,
) -> NDarray:
    """Returns (N, C, H, W) float images resized, by `scale_factor` or to `size`."""
    return compute("Upsample2D", x, upsample_options(scale_factor, mode, align_corners, size))


def scale_pair(scale: Scale | None) -> object:
    return scale if scale is None or isinstance(scale, tuple | list) else (scale, scale)


def upsample_options(
    scale: Scale | None, mode: Mode, align_corners: bool | None, size: Pair | None
) -> dict[str, object]:
    corners = False if align_corners is None else align_corners
    return {"scale_factor": scale_pair(scale), "size": size, "mode": mode, "align_corners": corners}
