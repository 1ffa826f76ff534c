"""Functions that make arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import DTypeLike

from ndnet._bridge import array_like, call, from_nested
from ndnet._bridge.devices import CPU, resolve
from ndnet._bridge.dtypes import as_dtype
from ndnet._bridge.loans import can_lend

from .ndarray import ArrayLike, NDarray, compute, placed

__all__ = [
    "arange",
    "array",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "one_hot",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def asarray(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    copy: bool | None = None,
    requires_grad: bool = False,
    *,
    device: str | None = None,
) -> NDarray:
    """Makes an array that shares a NumPy array's memory, whatever its strides.

    A read-only array stays read-only, and so is one that repeats its elements by a stride of zero.
    One that is misaligned or byte-swapped is copied.

    Args:
        x: An array, a number, nested lists, or anything else that NumPy can read. NDarrays in
            lists keep their gradients.
        dtype: By default, that of `x`.
        copy: True always copies. False raises `ValueError` where a copy would be needed.
        requires_grad: Whether `backward` collects the result's gradient.
        device: Where the result lies: see `ndnet.devices`. By default, where `x` does.
    """
    listed = isinstance(x, (list, tuple, range))
    source: Any = from_nested(x, as_dtype(dtype)) if listed else array_like(x)
    shares = isinstance(source, NDarray) or (isinstance(source, np.ndarray) and can_lend(source))
    if copy is False and (listed or not shares):
        raise ValueError(f"asarray: copy=False, but this {type(x).__name__} needs a copy.")
    moves = device is not None and resolve(device) != getattr(source, "device", CPU)
    if copy is False and moves:
        raise ValueError(f"asarray: copy=False, but moving to {device} needs a copy.")
    array = call("ArrayFacade.From", source, as_dtype(dtype), copy)
    array = placed(array, device) if moves else array
    return cast("NDarray", call("ArrayFacade.Leaf", array) if requires_grad else array)


def array(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    requires_grad: bool = False,
    device: str | None = None,
) -> NDarray:
    """As `asarray`, but copies by default."""
    return asarray(x, dtype, copy, requires_grad, device=device)


def full(
    shape: int | Sequence[int],
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> NDarray:
    """Returns an array filled with a value, by default of that value's dtype."""
    if device is None:
        return compute("Full", shape, fill_value, as_dtype(dtype))
    filled: NDarray = call("DeviceFacade.Full", shape, fill_value, as_dtype(dtype), resolve(device))
    return filled


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> NDarray:
    """Returns an array of the shape of `x`, and by default of its dtype, filled with a value."""
    x = asarray(x)
    if device is None and x.device != CPU:
        device = x.device
    return full(x.shape, fill_value, x.dtype if dtype is None else dtype, device=device)


def zeros(
    shape: int | Sequence[int], dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDarray:
    """Returns an array of zeros; float64 by default."""
    if device is None:
        return compute("Zeros", shape, np.dtype(dtype))
    return full(shape, False, np.dtype(dtype), device=device)


def zeros_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDarray:
    """Returns zeros of the shape of `x`, and by default of its dtype."""
    return full_like(x, False, dtype, device=device)


def ones(
    shape: int | Sequence[int], dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDarray:
    """Returns an array of ones; float64 by default."""
    if device is None:
        return compute("Ones", shape, np.dtype(dtype))
    return full(shape, True, np.dtype(dtype), device=device)


def ones_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDarray:
    """Returns ones of the shape of `x`, and by default of its dtype."""
    return full_like(x, True, dtype, device=device)


# Memory from the pool would show what earlier arrays held.
empty = zeros
empty_like = zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> NDarray:
    """Returns start, start + step, … while they come before `stop`. One bound alone is `stop`."""
    bounds = (0, start, step) if stop is None else (start, stop, step)
    return placed(compute("Arange", *bounds, *([] if dtype is None else [np.dtype(dtype)])), device)


def linspace(
    start: float,
    stop: float,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> NDarray:
    """Returns `num` evenly spaced numbers. For an integer dtype, they are rounded down."""
    return placed(compute("Linspace", start, stop, num, endpoint, np.dtype(dtype)), device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> NDarray:
    """Returns a matrix with ones on diagonal `k`. Those above the main one are positive."""
    return placed(compute("Eye", n_rows, n_cols, k, np.dtype(dtype)), device)


def tril(x: ArrayLike, /, k: int = 0) -> NDarray:
    """Returns a copy of each matrix in the last two axes, with zeros above diagonal `k`."""
    return compute("Tril", x, k)


def triu(x: ArrayLike, /, k: int = 0) -> NDarray:
    """Returns a copy of each matrix in the last two axes, with zeros below diagonal `k`."""
    return compute("Triu", x, k)


def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy") -> list[NDarray]:
    """Returns each coordinate of every point of a grid. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', got {indexing!r}.")
    return list(call("ND.Meshgrid", [array_like(x) for x in arrays], indexing == "xy"))


def one_hot(labels: ArrayLike, /, num_classes: int, *, dtype: DTypeLike = np.int64) -> NDarray:
    """Returns rows along a new last axis, each with a one at its label and zeros elsewhere."""
    return compute("OneHot", labels, num_classes, np.dtype(dtype))
