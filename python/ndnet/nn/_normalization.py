"""Normalization, as layers and as functions."""

from __future__ import annotations

from collections.abc import Sequence

from ndnet._arrays.ndarray import ArrayLike, NDarray, compute

from ._layer import Layer
from ._layers import _Affine
from ._state import Buffer, Parameter


class BatchNorm(_Affine):
    """Normalizes each channel, axis 1, of an input of rank 2 to 5; then scales and shifts it.

    Training uses the batch's mean and variance, and moves the running ones towards them by
    `momentum`. Evaluation, and a frozen layer, use the running ones.
    """

    running_mean: Buffer
    running_var: Buffer

    def __init__(self, num_features: int, eps: float = 1e-5, momentum: float = 0.1) -> None:
        self._build("BatchNorm", num_features, eps, momentum)


class _OptionalAffine(Layer):
    weight: Parameter | None
    bias: Parameter | None

    def _build(self, name: str, *arguments: object) -> None:
        super()._build(name, *arguments)
        self.weight = self._member("weight")
        self.bias = self._member("bias")


class LayerNorm(_OptionalAffine):
    """(x − mean) / √(variance + eps) · weight + bias, over trailing axes of `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
    ) -> None:
        self._build("LayerNorm", normalized_shape, eps, elementwise_affine, bias)


class RMSNorm(Layer):
    """x / √(mean(x²) + eps) · weight, over trailing axes of `normalized_shape`.

    `eps` is by default the dtype's machine epsilon.
    """

    weight: Parameter | None

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
    ) -> None:
        self._build("RMSNorm", normalized_shape, eps, elementwise_affine)
        self.weight = self._member("weight")


class GroupNorm(_OptionalAffine):
    """Normalizes each group of channels of each sample of shape (C, …); then scales and shifts."""

    def __init__(
        self, num_groups: int, num_channels: int, eps: float = 1e-5, affine: bool = True
    ) -> None:
        self._build("GroupNorm", num_groups, num_channels, eps, affine)


class InstanceNorm(_OptionalAffine):
    """Normalizes each channel of each sample of shape (C, L, …); then perhaps scales and shifts.

    With `track_running_stats`, training moves running statistics towards the batch's by
    `momentum`. Evaluation, and a frozen layer, then use those.
    """

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
    ) -> None:
        self._build("InstanceNorm", num_features, eps, momentum, affine, track_running_stats)


class LocalContrastNorm(Layer):
    """v / (√(mean over channels of K∗v²) + eps), where v = x − mean over channels of K∗x.

    The `kernel` K has an odd height and width and no negative weight, and is applied as it is,
    with zero padding. A vector, as from `gaussian_kernel`, stands for its outer product.
    """

    kernel: Buffer

    def __init__(self, kernel: ArrayLike, eps: float = 0.1) -> None:
        self._build("LocalContrastNorm", kernel, eps)


class Standardize(Layer):
    """(x − mean) / std, with fixed values: preprocessing that is saved with the model.

    Both are broadcast against the input, so one value to each channel has the shape (C, 1, 1).
    """

    mean: Buffer
    std: Buffer

    def __init__(self, mean: ArrayLike, std: ArrayLike) -> None:
        self._build("Standardize", mean, std)


def layer_norm(
    x: ArrayLike,
    normalized_shape: int | Sequence[int],
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> NDarray:
    """Returns what `LayerNorm` computes with this weight and bias, in their dtype."""
    return compute("LayerNorm", x, normalized_shape, weight, bias, eps)


def rms_norm(
    x: ArrayLike,
    normalized_shape: int | Sequence[int],
    weight: ArrayLike | None = None,
    eps: float | None = None,
) -> NDarray:
    """Returns what `RMSNorm` computes with this weight, in its dtype."""
    return compute("RmsNorm", x, normalized_shape, weight, eps)


def group_norm(
    x: ArrayLike,
    num_groups: int,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> NDarray:
    """Returns what `GroupNorm` computes with this weight and bias, in their dtype."""
    return compute("GroupNorm", x, num_groups, weight, bias, eps)


def local_contrast_norm(x: ArrayLike, kernel: ArrayLike, eps: float = 0.1) -> NDarray:
    """Returns what `LocalContrastNorm` computes with this kernel, in the kernel's dtype."""
    return compute("LocalContrastNorm", x, kernel, eps)


def gaussian_kernel(sigma: float, size: int | None = None) -> NDarray:
    """Returns Gaussian weights that add up to 1: `size` of them, or 2·⌈3·sigma⌉ + 1."""
    return compute("GaussianKernel", sigma, size)
