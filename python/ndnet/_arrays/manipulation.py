"""Functions that rearrange, join or repeat an array's elements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from ndnet._bridge import array_like, call

from .ndarray import ArrayLike, Axes, NDarray, compute

__all__ = [
    "broadcast_arrays",
    "broadcast_to",
    "concat",
    "concatenate",
    "expand_dims",
    "flip",
    "moveaxis",
    "pad",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "tile",
    "transpose",
    "unstack",
]


def reshape(x: ArrayLike, /, shape: int | Sequence[int], *, copy: bool | None = None) -> NDarray:
    """Returns the elements under another shape, in which one length may be −1.

    It is a view if the strides allow one. `copy=True` always copies, and `copy=False` never does.
    """
    x = array_like(x)
    y = compute("Reshape", compute("Copy", x) if copy else x, shape)
    if copy is False and y.size and not call("ArrayFacade.SharesMemory", x, y):
        raise ValueError(f"reshape: copy=False, but these strides need a copy for shape {y.shape}.")
    return y


def permute_dims(x: ArrayLike, /, axes: Sequence[int] | None = None) -> NDarray:
    """Returns a view with the axes in another order; reversed, if none is given."""
    return compute("Transpose", x, axes)


transpose = permute_dims


def squeeze(x: ArrayLike, /, axis: Axes = None) -> NDarray:
    """Returns a view without the given axes of length 1; by default, without any."""
    return compute("Squeeze", x, axis)


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> NDarray:
    """Returns a view with new axes of length 1, at the given places of the result."""
    return compute("ExpandDims", x, axis)


def broadcast_to(x: ArrayLike, /, shape: int | Sequence[int]) -> NDarray:
    """Returns a read-only view that repeats the array to a larger shape."""
    return compute("BroadcastTo", x, shape)


def broadcast_arrays(*arrays: ArrayLike) -> list[NDarray]:
    """Returns read-only views of the arrays, all of the shape that they broadcast to."""
    return list(call("ND.BroadcastArrays", [array_like(x) for x in arrays]))


def concat(arrays: Iterable[ArrayLike], /, axis: int | None = 0) -> NDarray:
    """Joins arrays along an axis that they have. With None, each is flattened first."""
    if axis is None:
        return concat([compute("Flatten", x) for x in arrays])
    return compute("Concat", [array_like(x) for x in arrays], axis)


concatenate = concat


def stack(arrays: Iterable[ArrayLike], /, axis: int = 0) -> NDarray:
    """Joins arrays of one shape along a new axis."""
    return compute("Stack", [array_like(x) for x in arrays], axis)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[NDarray, ...]:
    """Returns a view for each position along an axis, without that axis."""
    return tuple(call("ND.Unstack", x, axis))


def split(
    x: ArrayLike, indices_or_sections: int | Sequence[int], /, axis: int = 0
) -> list[NDarray]:
    """Returns views that cover an axis: a number of equal ones, or cut at the given positions."""
    return list(call("ND.Split", x, indices_or_sections, axis))


def flip(x: ArrayLike, /, axis: Axes = None) -> NDarray:
    """Returns a view in reverse order along the given axes; by default, along all."""
    return compute("Flip", x, axis)


def swapaxes(x: ArrayLike, axis1: int, axis2: int, /) -> NDarray:
    """Returns a view with two axes exchanged."""
    return compute("SwapAxes", x, axis1, axis2)


def moveaxis(
    x: ArrayLike, /, source: int | Sequence[int], destination: int | Sequence[int]
) -> NDarray:
    """Returns a view with some axes moved to new places. The others keep their order."""
    return compute("MoveAxis", x, source, destination)


def roll(x: ArrayLike, /, shift: int | Sequence[int], axis: Axes = None) -> NDarray:
    """Shifts the elements round along some axes; by default, in row-major order."""
    return compute("Roll", x, shift, axis)


def repeat(x: ArrayLike, /, repeats: ArrayLike, axis: int | None = None) -> NDarray:
    """Repeats each element, a number of times or by an array of counts, which cannot be traced."""
    return compute("Repeat", x, int(repeats) if isinstance(repeats, np.integer) else repeats, axis)


def tile(x: ArrayLike, repetitions: int | Sequence[int], /) -> NDarray:
    """Lays whole copies side by side, so many along each of the last axes."""
    return compute("Tile", x, repetitions)


def pad(
    x: ArrayLike,
    /,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    *,
    constant_values: ArrayLike | None = None,
) -> NDarray:
    """Adds elements before and after along each axis.

    Args:
        x: The array.
        pad_width: How many: a number, a pair (before, after), or such a pair for each axis.
        mode: A constant, the nearest element, the mirror image about that, or the other end.
        constant_values: 0 by default. It takes the same forms as `pad_width`.
    """
    widths = np.atleast_2d(pad_width)
    if widths.ndim > 2 or widths.shape[1] not in (1, 2):
        raise ValueError(f"pad: expected a width, a pair or a pair for each axis, got {pad_width}.")
    return compute("Pad", x, [(row[0], row[-1]) for row in widths.tolist()], mode, constant_values)
