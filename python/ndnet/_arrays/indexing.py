"""Functions that select elements by position."""

from __future__ import annotations

from ndnet._bridge import call

from .ndarray import ArrayLike, NDarray, along, compute
from .subscripts import positions

__all__ = ["nonzero", "take", "take_along_axis"]


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None) -> NDarray:
    """Returns the elements at the given positions along an axis; by default, in row-major order."""
    return compute("Take", x, positions(indices), axis)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> NDarray:
    """Returns, for each position, the element that its index names along one axis."""
    x, axis = along(x, axis)
    return compute("TakeAlongAxis", x, indices, axis)


def nonzero(x: ArrayLike, /) -> tuple[NDarray, ...]:
    """Returns, for each axis, the positions of the elements that are not zero."""
    return tuple(call("ND.Nonzero", x))
