"""Fills weights in place."""

from __future__ import annotations

from typing import Any, Literal, cast

from ndnet._arrays.ndarray import NDarray
from ndnet._bridge import call

_Mode = Literal["fan_in", "fan_out"]


def glorot_uniform(array: NDarray, gain: float = 1) -> NDarray:
    """Uniform, with variance gain²·2 / (fan-in + fan-out)."""
    return _fill("GlorotUniform", array, gain)


def glorot_normal(array: NDarray, gain: float = 1) -> NDarray:
    """Normal, with variance gain²·2 / (fan-in + fan-out)."""
    return _fill("GlorotNormal", array, gain)


def he_uniform(
    array: NDarray, a: float = 0, mode: _Mode = "fan_in", nonlinearity: str = "leaky_relu"
) -> NDarray:
    """Uniform, with variance gain² / fan, which is 2 / fan-in by default.

    Args:
        array: What to fill.
        a: The negative slope of "leaky_relu".
        mode: "fan_in" keeps the variance of the forward pass, and "fan_out" of the backward pass.
        nonlinearity: The activation that follows, whose gain `calculate_gain` gives.
    """
    return _fill("HeUniform", array, a, mode, nonlinearity)


def he_normal(
    array: NDarray, a: float = 0, mode: _Mode = "fan_in", nonlinearity: str = "leaky_relu"
) -> NDarray:
    """Normal, with the arguments and the variance of `he_uniform`."""
    return _fill("HeNormal", array, a, mode, nonlinearity)


def lecun_uniform(array: NDarray, gain: float = 1) -> NDarray:
    """Uniform, with variance gain² / fan-in."""
    return _fill("LeCunUniform", array, gain)


def lecun_normal(array: NDarray, gain: float = 1) -> NDarray:
    """Normal, with variance gain² / fan-in."""
    return _fill("LeCunNormal", array, gain)


def orthogonal(array: NDarray, gain: float = 1) -> NDarray:
    """A random matrix with orthonormal rows, or columns if those are fewer, times the gain.

    The axes after the first count as one.
    """
    return _fill("Orthogonal", array, gain)


def constant(array: NDarray, value: float) -> NDarray:
    """The same value everywhere."""
    return _fill("Constant", array, value)


def calculate_gain(nonlinearity: str, slope: float = 0.01) -> float:
    """Returns the gain that keeps the variance through an activation, as PyTorch has it.

    Args:
        nonlinearity: "linear", "identity", "sigmoid", "tanh", "relu", "leaky_relu" or "selu".
        slope: The negative slope of "leaky_relu".
    """
    return float(call("Init.CalculateGain", nonlinearity, slope))


def _fill(name: str, *arguments: Any) -> NDarray:
    return cast("NDarray", call("Init." + name, *arguments))
