"""Layers that slide over or resize signals, images and volumes, as the C# classes so named do."""

from __future__ import annotations

from ndnet._arrays.products import Padding, Pair

from ._layer import Layer
from ._layers import _Affine
from ._spatial_functions import (
    Conv1DPadding,
    Mode,
    OutputSize,
    Padding1D,
    Padding3D,
    Scale,
    Triple,
    as_pair,
    upsample_options,
)


class Conv1D(_Affine):
    """Cross-correlates (N, in, L) signals with a `weight` of shape (out, in/groups, k).

    `padding="same"` gives ⌈L/stride⌉ outputs at any stride, an odd cell of padding going after.
    `"causal"` gives as many with all the padding before, so that no output sees a later step.

    With `stateful`, a causal layer of stride 1 goes on from the last steps of its previous call,
    in place of the zeros. So a signal can come in pieces, as it can for a stateful `LSTM`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: Conv1DPadding = 0,
        dilation: int = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        stateful: bool = False,
    ) -> None:
        options = {
            "stride": stride,
            "padding": padding,
            "dilation": dilation,
            "groups": groups,
            "bias": bias,
            "stateful": stateful,
        }
        self._build("Conv1D", in_channels, out_channels, kernel_size, options)


class Conv2D(_Affine):
    """Cross-correlates (N, in, H, W) images with a `weight` of shape (out, in/groups, kh, kw).

    `padding="same"` gives ⌈size/stride⌉ outputs at any stride, an odd cell of padding going after.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        window = {"stride": stride, "padding": padding, "dilation": dilation}
        options = {**window, "groups": groups, "bias": bias}
        self._build("Conv2D", in_channels, out_channels, kernel_size, options)


class Conv3D(_Affine):
    """As `Conv2D`, for (N, in, D, H, W) volumes. The `weight` is (out, in/groups, kd, kh, kw)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Triple,
        stride: Triple = 1,
        padding: Padding3D = 0,
        dilation: Triple = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        window = {"stride": stride, "padding": padding, "dilation": dilation}
        options = {**window, "groups": groups, "bias": bias}
        self._build("Conv3D", in_channels, out_channels, kernel_size, options)


class ConvTranspose2D(_Affine):
    """The adjoint of `Conv2D`, with a `weight` of shape (in, out/groups, kh, kw), plus a bias.

    The output's height is (H − 1)·stride − 2·padding + dilation·(kh − 1) + output_padding + 1,
    or H·stride with `padding="same"`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Padding = 0,
        output_padding: Pair = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Pair = 1,
    ) -> None:
        window = {"stride": stride, "padding": padding, "output_padding": output_padding}
        options = {**window, "groups": groups, "bias": bias, "dilation": dilation}
        self._build("ConvTranspose2D", in_channels, out_channels, kernel_size, options)


class MaxPool1D(Layer):
    """As `MaxPool2D`, for (N, C, L) signals."""

    def __init__(
        self,
        kernel_size: int,
        stride: int | None = None,
        padding: Padding1D = 0,
        dilation: int = 1,
        *,
        ceil_mode: bool = False,
    ) -> None:
        window = {"stride": stride, "padding": padding, "dilation": dilation}
        self._build("MaxPool1D", kernel_size, {**window, "ceil_mode": ceil_mode})


class MaxPool2D(Layer):
    """The largest value in each window of (N, C, H, W) images. Padding never wins.

    The default stride is the window's size. `ceil_mode` keeps a last window that sticks out of
    the image.
    """

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        dilation: Pair = 1,
        *,
        ceil_mode: bool = False,
    ) -> None:
        options = {"stride": stride, "padding": padding, "dilation": dilation}
        self._build("MaxPool2D", kernel_size, {**options, "ceil_mode": ceil_mode})


class MaxPool3D(Layer):
    """As `MaxPool2D`, for (N, C, D, H, W) volumes."""

    def __init__(
        self,
        kernel_size: Triple,
        stride: Triple | None = None,
        padding: Padding3D = 0,
        dilation: Triple = 1,
        *,
        ceil_mode: bool = False,
    ) -> None:
        options = {"stride": stride, "padding": padding, "dilation": dilation}
        self._build("MaxPool3D", kernel_size, {**options, "ceil_mode": ceil_mode})


class AvgPool2D(Layer):
    """The mean of each window of (N, C, H, W) images. The default stride is the window's size.

    `ceil_mode` keeps a last window that sticks out of the image. With `count_include_pad`, the
    padding's zeros count towards the mean.
    """

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        window = {"stride": stride, "padding": padding, "ceil_mode": ceil_mode}
        self._build("AvgPool2D", kernel_size, {**window, "count_include_pad": count_include_pad})


class AvgPool3D(Layer):
    """As `AvgPool2D`, for (N, C, D, H, W) volumes."""

    def __init__(
        self,
        kernel_size: Triple,
        stride: Triple | None = None,
        padding: Padding3D = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        window = {"stride": stride, "padding": padding, "ceil_mode": ceil_mode}
        self._build("AvgPool3D", kernel_size, {**window, "count_include_pad": count_include_pad})


class AdaptiveAvgPool2D(Layer):
    """Averages (N, C, H, W) images of any size down to `output_size`. None keeps an axis as it is.

    Of m outputs from n cells, number i is the mean of those from ⌊i·n/m⌋ up to ⌈(i + 1)·n/m⌉.
    """

    def __init__(self, output_size: OutputSize) -> None:
        self._build("AdaptiveAvgPool2D", as_pair(output_size))


class GlobalAvgPool(Layer):
    """Each channel's mean: (N, C, …) becomes (N, C), or (N, C, 1, …) with `keepdims`."""

    def __init__(self, *, keepdims: bool = False) -> None:
        self._build("GlobalAvgPool", keepdims)


class Upsample2D(Layer):
    """Resizes (N, C, H, W) images, by `scale_factor` or to `size`.

    For "bilinear", `align_corners` lines up the centres of the corner cells, and not their edges.
    """

    def __init__(
        self,
        scale_factor: Scale | None = None,
        mode: Mode = "nearest",
        align_corners: bool | None = False,
        *,
        size: Pair | None = None,
    ) -> None:
        self._build("Upsample2D", upsample_options(scale_factor, mode, align_corners, size))
