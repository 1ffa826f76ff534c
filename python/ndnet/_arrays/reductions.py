"""Functions that fold axes away; by default, all of them."""

from __future__ import annotations

from numpy.typing import DTypeLike

from ndnet._bridge.dtypes import as_dtype

from .ndarray import ArrayLike, Axes, NDarray, Out, compute, target

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "sum_axis",
    "var",
]


def sum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Out = None,
) -> NDarray:
    """Returns the sum, added pairwise. By default, bools and integers give 64-bit integers."""
    return compute("Sum", x, axis, keepdims, target(out), as_dtype(dtype))


def prod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Out = None,
) -> NDarray:
    """Returns the product. By default, bools and integers give 64-bit integers."""
    return compute("Prod", x, axis, keepdims, target(out), as_dtype(dtype))


def mean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Out = None,
) -> NDarray:
    """Returns the mean. By default, bools and integers give float64."""
    return compute("Mean", x, axis, keepdims, target(out), as_dtype(dtype))


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
    out: Out = None,
) -> NDarray:
    """Returns Σ(x - mean)² / (n - correction); NaN unless n > correction.

    `ddof` is NumPy's name for `correction`.
    """
    correction = _either(correction, ddof)
    return compute("Var", x, axis, correction, keepdims, target(out), as_dtype(dtype))


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
    out: Out = None,
) -> NDarray:
    """Returns the standard deviation: the square root of `var`."""
    correction = _either(correction, ddof)
    return compute("Std", x, axis, correction, keepdims, target(out), as_dtype(dtype))


def logsumexp(
    x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None
) -> NDarray:
    """Returns log Σ exp x, without overflow; -inf for no elements."""
    return compute("LogSumExp", x, axis, keepdims, target(out))


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None) -> NDarray:
    """Returns whether every element is other than zero."""
    return compute("All", x, axis, keepdims, target(out))


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None) -> NDarray:
    """Returns whether some element is other than zero."""
    return compute("Any", x, axis, keepdims, target(out))


def count_nonzero(
    x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None
) -> NDarray:
    """Returns how many elements are other than zero."""
    return compute("CountNonzero", x, axis, keepdims, target(out))


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None) -> NDarray:
    """Returns the largest element; NaN if there is one."""
    return compute("Max", x, axis, keepdims, target(out))


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None) -> NDarray:
    """Returns the smallest element; NaN if there is one."""
    return compute("Min", x, axis, keepdims, target(out))


def argmax(
    x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False, out: Out = None
) -> NDarray:
    """Returns the first position of the largest element."""
    return compute("ArgMax", x, axis, keepdims, target(out))


def argmin(
    x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False, out: Out = None
) -> NDarray:
    """Returns the first position of the smallest element."""
    return compute("ArgMin", x, axis, keepdims, target(out))


def sum_axis(a: ArrayLike, axis: int, keepdims: bool = False, *, out: Out = None) -> NDarray:
    """Returns the sum along one axis."""
    return compute("SumAxis", a, axis, keepdims, target(out))


def _either(correction: float, ddof: float) -> float:
    if correction and ddof:
        raise ValueError("correction and ddof are two names for one setting: give only one.")
    return correction or ddof
