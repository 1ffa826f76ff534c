"""Functions that work element by element, on broadcast arrays."""

from __future__ import annotations

from .ndarray import ArrayLike, NDarray, Out, compute, target

__all__ = [
    "abs",
    "add",
    "add_ndarray",
    "clip",
    "conj",
    "divide",
    "equal",
    "exp",
    "floor_divide",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "log",
    "maximum",
    "minimum",
    "mul_ndarray",
    "multiply",
    "negative",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "sign",
    "sqrt",
    "square",
    "sub_ndarray",
    "subtract",
    "tanh",
    "where",
]


def add(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 + x2."""
    return compute("Add", x1, x2, target(out))


def subtract(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 − x2."""
    return compute("Subtract", x1, x2, target(out))


def multiply(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1·x2."""
    return compute("Multiply", x1, x2, target(out))


def divide(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 / x2; integers give float64."""
    return compute("Divide", x1, x2, target(out))


def pow(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 to the power x2. Integers give integers, and refuse a negative exponent."""
    return compute("Pow", x1, x2, target(out))


def maximum(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the larger of each pair; NaN if either is."""
    return compute("Maximum", x1, x2, target(out))


def minimum(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the smaller of each pair; NaN if either is."""
    return compute("Minimum", x1, x2, target(out))


def equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 == x2."""
    return compute("Equal", x1, x2, target(out))


def not_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 != x2."""
    return compute("NotEqual", x1, x2, target(out))


def less(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 < x2."""
    return compute("Less", x1, x2, target(out))


def less_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 <= x2."""
    return compute("LessEqual", x1, x2, target(out))


def greater(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 > x2."""
    return compute("Greater", x1, x2, target(out))


def greater_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 >= x2."""
    return compute("GreaterEqual", x1, x2, target(out))


def negative(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns −x."""
    return compute("Negative", x, target(out))


def abs(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns |x|."""
    return compute("Abs", x, target(out))


def sign(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns −1, 0 or 1 by the sign of x; NaN for NaN."""
    return compute("Sign", x, target(out))


def square(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x²."""
    return compute("Square", x, target(out))


def sqrt(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns √x."""
    return compute("Sqrt", x, target(out))


def exp(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns eˣ."""
    return compute("Exp", x, target(out))


def log(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the natural logarithm."""
    return compute("Log", x, target(out))


def tanh(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the hyperbolic tangent."""
    return compute("Tanh", x, target(out))


def add_ndarray(
    a: ArrayLike, b: ArrayLike, ca: float = 1, cb: float = 1, *, out: Out = None
) -> NDarray:
    """Returns (ca·a) + (cb·b), broadcast, in one pass."""
    return compute("AddNDarray", a, b, ca, cb, target(out))


def sub_ndarray(
    a: ArrayLike, b: ArrayLike, ca: float = 1, cb: float = 1, *, out: Out = None
) -> NDarray:
    """Returns (ca·a) − (cb·b), broadcast, in one pass."""
    return compute("SubNDarray", a, b, ca, cb, target(out))


def mul_ndarray(
    a: ArrayLike, b: ArrayLike, ca: float = 1, cb: float = 1, *, out: Out = None
) -> NDarray:
    """Returns (ca·a) · (cb·b), broadcast, in one pass."""
    return compute("MulNDarray", a, b, ca, cb, target(out))


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 where the condition holds, and x2 elsewhere."""
    return compute("Where", condition, x1, x2, target(out))


def floor_divide(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 / x2 rounded down; an integer divided by zero gives 0."""
    return compute("FloorDivide", x1, x2, target(out))


def remainder(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 − x2·⌊x1 / x2⌋, which has the sign of x2; 0 for integers if x2 is 0."""
    return compute("Remainder", x1, x2, target(out))


def reciprocal(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns 1 / x; integers give float64."""
    return compute("Reciprocal", x, target(out))


def positive(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns +x, in new memory."""
    return compute("Positive", x, target(out))


def real(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the real part, which for these dtypes is a copy of x."""
    return compute("Real", x, target(out))


def conj(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the complex conjugate, which for these dtypes is a copy of x."""
    return compute("Conj", x, target(out))


def clip(
    x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None, *, out: Out = None
) -> NDarray:
    """Returns x held between the bounds; NaN if any of the three is. Where they cross, max wins."""
    return compute("Clip", x, min, max, target(out))
