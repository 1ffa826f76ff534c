"""The dense layer, dropout, and the layers that only reshape. Each is the C# class so named."""

from __future__ import annotations

from collections.abc import Sequence

from ndnet._arrays.ndarray import ArrayLike, NDarray, compute

from ._layer import Layer
from ._state import Parameter


class _Affine(Layer):
    weight: Parameter
    bias: Parameter | None

    def _build(self, name: str, *arguments: object) -> None:
        super()._build(name, *arguments)
        self.bias = self._member("bias")


def linear(x: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None) -> NDarray:
    """Returns x·weightᵀ + bias, in the weight's dtype."""
    return compute("Linear", x, weight, bias)


class Dense(_Affine):
    """y = activation(x·Wᵀ + b), for x of shape (…, in) and `weight` of shape (out, in).

    `activation` is a name such as "relu".
    """

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, activation: str | None = None
    ) -> None:
        self._build("Dense", in_features, out_features, bias, activation)


class Flatten(Layer):
    """Merges a run of axes into one; by default, all but the batch."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self._build("Flatten", start_dim, end_dim)


class Reshape(Layer):
    """Gives each sample another shape, in which one length may be −1. The batch axis stays."""

    def __init__(self, shape: int | Sequence[int], *more: int) -> None:
        self._build("Reshape", (shape, *more) if more else shape)


class Identity(Layer):
    """Returns its input: a stand-in for a layer that is left out, such as a head."""

    def __init__(self) -> None:
        self._build("Identity")


def dropout(x: ArrayLike, p: float = 0.5, training: bool = True) -> NDarray:
    """In training, zeroes each element with probability p and scales the rest by 1 / (1 − p)."""
    return compute("Dropout", x, p, training)


class Dropout(Layer):
    """In training, zeroes each element with probability p and scales the rest by 1 / (1 − p)."""

    def __init__(self, p: float = 0.5) -> None:
        self._build("Dropout", p)
