"""Rounding, and the functions that look at the form of a floating-point number."""

from __future__ import annotations

from .ndarray import ArrayLike, NDarray, Out, compute, target

__all__ = [
    "ceil",
    "copysign",
    "floor",
    "isfinite",
    "isinf",
    "isnan",
    "nan_to_num",
    "nextafter",
    "round",
    "signbit",
    "trunc",
]


def ceil(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the least whole number that is not below x."""
    return compute("Ceil", x, target(out))


def floor(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the greatest whole number that is not above x."""
    return compute("Floor", x, target(out))


def trunc(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the whole part of x, cut towards zero."""
    return compute("Trunc", x, target(out))


def isnan(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns whether x is NaN."""
    return compute("IsNaN", x, target(out))


def isinf(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns whether x is infinite."""
    return compute("IsInf", x, target(out))


def isfinite(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns whether x is neither infinite nor NaN."""
    return compute("IsFinite", x, target(out))


def signbit(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns whether the sign bit is set, as it is for negative numbers and −0.0."""
    return compute("SignBit", x, target(out))


def copysign(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the magnitude of x1 with the sign of x2."""
    return compute("CopySign", x1, x2, target(out))


def nextafter(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the float next to x1 in the direction of x2."""
    return compute("NextAfter", x1, x2, target(out))


def round(x: ArrayLike, /, decimals: int = 0, *, out: Out = None) -> NDarray:
    """Returns the nearest multiple of 10**-decimals; at a tie, the even one."""
    return compute("Round", x, decimals, target(out))


def nan_to_num(
    x: ArrayLike, /, *, nan: float = 0, posinf: float | None = None, neginf: float | None = None
) -> NDarray:
    """Returns a copy with NaN and ±inf replaced; by default, with 0 and the dtype's extremes."""
    return compute("NanToNum", x, nan, posinf, neginf)
