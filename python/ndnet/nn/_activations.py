"""The activations, as functions and as layers."""

from __future__ import annotations

from typing import Literal, TypeAlias

from ndnet._arrays.ndarray import ArrayLike, NDarray, Out, compute, target

from ._layer import Layer

Approximation: TypeAlias = Literal["none", "tanh"]

_SELU_ALPHA = 1.6732632423543772
_SELU_GAMMA = 1.0507009873554805


def relu(x: ArrayLike, *, out: Out = None) -> NDarray:
    """Returns max(x, 0); NaN stays."""
    return compute("Relu", x, target(out))


class ReLU(Layer):
    """max(x, 0)."""

    def __init__(self) -> None:
        self._build("ReLU")


def sigmoid(x: ArrayLike, *, out: Out = None) -> NDarray:
    """Returns 1 / (1 + e⁻ˣ)."""
    return compute("Sigmoid", x, target(out))


class Sigmoid(Layer):
    """1 / (1 + e⁻ˣ)."""

    def __init__(self) -> None:
        self._build("Sigmoid")


class Tanh(Layer):
    """The hyperbolic tangent."""

    def __init__(self) -> None:
        self._build("Tanh")


def clipped_relu(
    x: ArrayLike, slope: float = 0.0, cut: float = 20.0, *, out: Out = None
) -> NDarray:
    """Returns min(max(x, 0) + slope·min(x, 0), cut)."""
    return compute("ClippedRelu", x, slope, cut, target(out))


class ClippedReLU(Layer):
    """min(max(x, 0) + slope·min(x, 0), cut)."""

    def __init__(self, slope: float = 0.0, cut: float = 20.0) -> None:
        self._build("ClippedReLU", slope, cut)


def leaky_relu(x: ArrayLike, negative_slope: float = 0.01, *, out: Out = None) -> NDarray:
    """Returns x above 0, else negative_slope·x."""
    return compute("LeakyRelu", x, negative_slope, target(out))


class LeakyReLU(Layer):
    """x above 0, else negative_slope·x."""

    def __init__(self, negative_slope: float = 0.01) -> None:
        self._build("LeakyReLU", negative_slope)


def elu(x: ArrayLike, alpha: float = 1.0, *, out: Out = None) -> NDarray:
    """Returns x above 0, else alpha·(eˣ − 1)."""
    return compute("Elu", x, alpha, target(out))


class ELU(Layer):
    """x above 0, else alpha·(eˣ − 1)."""

    def __init__(self, alpha: float = 1.0) -> None:
        self._build("ELU", alpha)


def selu(
    x: ArrayLike, alpha: float = _SELU_ALPHA, gamma: float = _SELU_GAMMA, *, out: Out = None
) -> NDarray:
    """Returns gamma·x above 0, else gamma·alpha·(eˣ − 1)."""
    return compute("Selu", x, alpha, gamma, target(out))


class SELU(Layer):
    """gamma·x above 0, else gamma·alpha·(eˣ − 1)."""

    def __init__(self, alpha: float = _SELU_ALPHA, gamma: float = _SELU_GAMMA) -> None:
        self._build("SELU", alpha, gamma)


def gelu(x: ArrayLike, approximate: Approximation = "none", *, out: Out = None) -> NDarray:
    """Returns x·Φ(x), where Φ is the standard normal distribution.

    `approximate="tanh"` takes ½(1 + tanh(√(2/π)·(x + 0.044715·x³))) for Φ.
    """
    return compute("Gelu", x, approximate, target(out))


class GELU(Layer):
    """x·Φ(x), where Φ is the standard normal distribution.

    `approximate="tanh"` takes ½(1 + tanh(√(2/π)·(x + 0.044715·x³))) for Φ.
    """

    def __init__(self, approximate: Approximation = "none") -> None:
        self._build("GELU", approximate)


def silu(x: ArrayLike, *, out: Out = None) -> NDarray:
    """Returns x·sigmoid(x)."""
    return compute("Silu", x, target(out))


class SiLU(Layer):
    """x·sigmoid(x)."""

    def __init__(self) -> None:
        self._build("SiLU")


def hard_sigmoid(
    x: ArrayLike, alpha: float = 1 / 6, beta: float = 0.5, *, out: Out = None
) -> NDarray:
    """Returns min(max(alpha·x + beta, 0), 1)."""
    return compute("HardSigmoid", x, alpha, beta, target(out))


class HardSigmoid(Layer):
    """min(max(alpha·x + beta, 0), 1)."""

    def __init__(self, alpha: float = 1 / 6, beta: float = 0.5) -> None:
        self._build("HardSigmoid", alpha, beta)


def hard_swish(x: ArrayLike, *, out: Out = None) -> NDarray:
    """Returns x·min(max(x/6 + ½, 0), 1)."""
    return compute("HardSwish", x, target(out))


class HardSwish(Layer):
    """x·min(max(x/6 + ½, 0), 1)."""

    def __init__(self) -> None:
        self._build("HardSwish")


def softplus(
    x: ArrayLike, beta: float = 1.0, threshold: float = 20.0, *, out: Out = None
) -> NDarray:
    """Returns log(1 + exp(beta·x)) / beta, or x where beta·x is above the threshold."""
    return compute("Softplus", x, beta, threshold, target(out))


class Softplus(Layer):
    """log(1 + exp(beta·x)) / beta, or x where beta·x is above the threshold."""

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self._build("Softplus", beta, threshold)


def softmax(x: ArrayLike, axis: int = -1, *, dim: int | None = None) -> NDarray:
    """Returns eˣ / Σeˣ along an axis, without overflow. `dim` is PyTorch's name for `axis`."""
    return compute("Softmax", x, _axis_or_dim("softmax", axis, dim))


class Softmax(Layer):
    """eˣ / Σeˣ along an axis. Leave it out before `cross_entropy`, which takes logits.

    `dim` is PyTorch's name for `axis`.
    """

    def __init__(self, axis: int = -1, *, dim: int | None = None) -> None:
        self._build("Softmax", _axis_or_dim("Softmax", axis, dim))


def log_softmax(x: ArrayLike, axis: int = -1, *, dim: int | None = None) -> NDarray:
    """Returns x − log Σeˣ along an axis, without overflow. `dim` is PyTorch's name for `axis`."""
    return compute("LogSoftmax", x, _axis_or_dim("log_softmax", axis, dim))


def _axis_or_dim(name: str, axis: int, dim: int | None) -> int:
    """Returns the axis, under whichever of its two names it was given."""
    if dim is not None and axis != -1:
        raise ValueError(f"{name}: give axis or dim, not both, got {axis} and {dim}.")
    return axis if dim is None else dim
