"""What the layers for signals, images and volumes compute, as plain functions."""

from __future__ import annotations

from typing import Literal, TypeAlias

from ndnet._arrays.ndarray import ArrayLike, NDarray, compute
from ndnet._arrays.products import Padding, Pair

Padding1D: TypeAlias = int | Literal["same", "valid"]
Conv1DPadding: TypeAlias = Padding1D | Literal["causal"]
Triple: TypeAlias = int | tuple[int, int, int]
Padding3D: TypeAlias = Triple | Literal["same", "valid"]
OutputSize: TypeAlias = int | tuple[int | None, int | None]
Scale: TypeAlias = float | tuple[float, float]
Mode: TypeAlias = Literal["nearest", "bilinear"]


def conv1d(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: int = 1,
    padding: Conv1DPadding = 0,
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


def conv3d(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Triple = 1,
    padding: Padding3D = 0,
    dilation: Triple = 1,
    groups: int = 1,
) -> NDarray:
    """Returns what `Conv3D` computes with this weight and bias, in the weight's dtype."""
    return compute("Conv3D", x, weight, bias, stride, padding, dilation, groups)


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


def max_pool3d(
    x: ArrayLike,
    kernel_size: Triple,
    stride: Triple | None = None,
    padding: Padding3D = 0,
    dilation: Triple = 1,
    ceil_mode: bool = False,
) -> NDarray:
    """Returns the largest value in each window of (N, C, D, H, W) float volumes."""
    return compute("MaxPool3D", x, kernel_size, stride, padding, dilation, ceil_mode)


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


def avg_pool3d(
    x: ArrayLike,
    kernel_size: Triple,
    stride: Triple | None = None,
    padding: Padding3D = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> NDarray:
    """Returns the mean of each window of (N, C, D, H, W) float volumes."""
    return compute("AvgPool3D", x, kernel_size, stride, padding, ceil_mode, count_include_pad)


def adaptive_avg_pool2d(x: ArrayLike, output_size: OutputSize) -> NDarray:
    """Returns (N, C, H, W) float images averaged down to a size, as `AdaptiveAvgPool2D` does."""
    return compute("AdaptiveAvgPool2D", x, as_pair(output_size))


def grid_sample(
    x: ArrayLike,
    grid: ArrayLike,
    mode: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
    align_corners: bool | None = False,
) -> NDarray:
    """Returns images or volumes read at the places that a grid names. Gradients flow to both.

    Args:
        x: Floats of shape (N, C, H, W) or (N, C, D, H, W).
        grid: Of shape (N, H′, W′, 2) or (N, D′, H′, W′, 3). Each place is (x, y) or (x, y, z),
            from −1 at the start of an axis to 1 at its end.
        mode: How to read between cells. "bicubic" is for images only.
        padding_mode: What lies outside.
        align_corners: Whether −1 and 1 are the centres of the corner cells, and not their edges.
    """
    corners = False if align_corners is None else align_corners
    return compute("GridSample", x, grid, mode, padding_mode, corners)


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


def as_pair(given: Scale | OutputSize | None) -> object:
    return given if given is None or isinstance(given, tuple | list) else (given, given)


def upsample_options(
    scale: Scale | None, mode: Mode, align_corners: bool | None, size: Pair | None
) -> dict[str, object]:
    corners = False if align_corners is None else align_corners
    return {"scale_factor": as_pair(scale), "size": size, "mode": mode, "align_corners": corners}
