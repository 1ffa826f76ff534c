"""Functions that select elements by position."""

from __future__ import annotations

from ndnet._bridge import call

from .ndarray import ArrayLike, NDarray, along, compute
from .subscripts import positions

__all__ = ["diag", "nonzero", "scatter_add", "take", "take_along_axis"]


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None) -> NDarray:
    """Returns the elements at the given positions along an axis; by default, in row-major order."""
    return compute("Take", x, positions(indices), axis)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> NDarray:
    """Returns, for each position, the element that its index names along one axis."""
    x, axis = along(x, axis)
    return compute("TakeAlongAxis", x, indices, axis)


def scatter_add(x: ArrayLike, /, axis: int, indices: ArrayLike, values: ArrayLike) -> NDarray:
    """Returns a copy of x with values added at positions along an axis. Repeated ones add up.

    `indices` has the position of each value, and x's lengths on the other axes. Or it is a vector,
    with the position of each whole slice. `values` may also be one number.
    """
    return compute("ScatterAdd", x, axis, positions(indices), values)


def diag(x: ArrayLike, /, k: int = 0) -> NDarray:
    """Returns the square matrix with a vector on diagonal k, or a copy of a matrix's diagonal k."""
    return compute("Diag", x, k)


def nonzero(x: ArrayLike, /) -> tuple[NDarray, ...]:
    """Returns, for each axis, the positions of the elements that are not zero."""
    return tuple(call("ND.Nonzero", x))
