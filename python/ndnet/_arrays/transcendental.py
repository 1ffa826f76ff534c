"""Circular, hyperbolic and logarithmic functions and the error function, element by element."""

from __future__ import annotations

from .ndarray import ArrayLike, NDarray, Out, compute, target

__all__ = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cos",
    "cosh",
    "erf",
    "expm1",
    "hypot",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "sin",
    "sinh",
    "tan",
]


def sin(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the sine of an angle in radians."""
    return compute("Sin", x, target(out))


def cos(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the cosine of an angle in radians."""
    return compute("Cos", x, target(out))


def tan(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the tangent of an angle in radians."""
    return compute("Tan", x, target(out))


def asin(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the inverse sine, from −π/2 to π/2."""
    return compute("Asin", x, target(out))


def acos(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the inverse cosine, from 0 to π."""
    return compute("Acos", x, target(out))


def atan(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the inverse tangent, from −π/2 to π/2."""
    return compute("Atan", x, target(out))


def sinh(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the hyperbolic sine."""
    return compute("Sinh", x, target(out))


def cosh(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the hyperbolic cosine."""
    return compute("Cosh", x, target(out))


def asinh(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the inverse hyperbolic sine."""
    return compute("Asinh", x, target(out))


def acosh(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the inverse hyperbolic cosine."""
    return compute("Acosh", x, target(out))


def atanh(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the inverse hyperbolic tangent."""
    return compute("Atanh", x, target(out))


def atan2(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the angle of the point whose y is x1 and whose x is x2, from −π to π."""
    return compute("Atan2", x1, x2, target(out))


def hypot(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns √(x1·x1 + x2·x2), without overflow or underflow on the way."""
    return compute("Hypot", x1, x2, target(out))


def expm1(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns eˣ − 1, accurate near 0 too."""
    return compute("ExpM1", x, target(out))


def log1p(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns log(1 + x), accurate near 0 too."""
    return compute("Log1P", x, target(out))


def log2(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the logarithm to base 2."""
    return compute("Log2", x, target(out))


def log10(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the logarithm to base 10."""
    return compute("Log10", x, target(out))


def logaddexp(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns log(exp(x1) + exp(x2)), without overflow on the way."""
    return compute("LogAddExp", x1, x2, target(out))


def erf(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the error function."""
    return compute("Erf", x, target(out))
