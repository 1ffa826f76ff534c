"""Functions of bits and truth values, element by element."""

from __future__ import annotations

from .ndarray import ArrayLike, NDarray, Out, compute, target

__all__ = [
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
]


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the bits that are set in both."""
    return compute("BitwiseAnd", x1, x2, target(out))


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the bits that are set in either."""
    return compute("BitwiseOr", x1, x2, target(out))


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the bits that are set in exactly one."""
    return compute("BitwiseXor", x1, x2, target(out))


def bitwise_invert(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns each bit flipped; for bools, their negation."""
    return compute("BitwiseInvert", x, target(out))


def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 shifted left by x2 bits; 0 if x2 is negative or reaches the width."""
    return compute("BitwiseLeftShift", x1, x2, target(out))


def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns x1 shifted right by x2 bits, keeping its sign; 0 or −1 if x2 is out of range."""
    return compute("BitwiseRightShift", x1, x2, target(out))


def logical_and(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns whether both are true or not zero."""
    return compute("LogicalAnd", x1, x2, target(out))


def logical_or(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns whether either is true or not zero."""
    return compute("LogicalOr", x1, x2, target(out))


def logical_xor(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns whether exactly one is true or not zero."""
    return compute("LogicalXor", x1, x2, target(out))


def logical_not(x: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns whether x is false or zero."""
    return compute("LogicalNot", x, target(out))
