"""Draws random arrays. A seed gives the same numbers on every device."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ndnet._bridge import array_like
from ndnet._bridge.dtypes import as_dtype

from .creation import asarray
from .ndarray import ArrayLike, NDarray, compute, placed

Size: TypeAlias = "int | Sequence[int] | None"


def uniform(
    low: float = 0,
    high: float = 1,
    size: Size = None,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> NDarray:
    """Returns numbers that are uniform from `low` up to, but not including, `high`."""
    return placed(compute("Random.Uniform", _shape(size), low, high, np.dtype(dtype)), device)


def normal(
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    size: Size = None,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> NDarray:
    """Returns normal numbers with mean `loc` and standard deviation `scale`.

    Either may be an array, which gets its gradient and sets the default shape and dtype.
    """
    if np.isscalar(loc) and np.isscalar(scale):
        return placed(compute("Random.Normal", _shape(size), loc, scale, np.dtype(dtype)), device)
    mean, std = array_like(loc), array_like(scale)
    return placed(compute("Random.Normal", size, mean, std, as_dtype(dtype)), device)


def integers(
    low: int,
    high: int | None = None,
    size: Size = None,
    dtype: DTypeLike = np.int64,
    endpoint: bool = False,
    *,
    device: str | None = None,
) -> NDarray:
    """Returns whole numbers from `low` up to `high`, which only `endpoint` includes.

    One bound alone is `high`. The bounds must fit int64.
    """
    first, last = (0, low) if high is None else (low, high)
    stop = operator.index(last) + endpoint
    return placed(compute("Random.Integers", _shape(size), first, stop, np.dtype(dtype)), device)


def bernoulli(
    p: ArrayLike = 0.5, size: Size = None, *, dtype: DTypeLike = np.bool, device: str | None = None
) -> NDarray:
    """Returns ones with probability `p`, and zeros otherwise; by default, in the shape of `p`."""
    drawn = compute("Random.Bernoulli", asarray(p).shape if size is None else size, p)
    return placed(drawn.astype(dtype, copy=False), device)


def categorical(logits: ArrayLike, size: Size = None, *, axis: int = -1) -> NDarray:
    """Returns class numbers, each drawn with the probabilities softmax(logits) along an axis.

    The other axes broadcast to `size`, and by default are the result's. −inf rules a class out.
    """
    return compute("Random.Categorical", logits, size, axis)


def permutation(x: int | ArrayLike, axis: int = 0, *, device: str | None = None) -> NDarray:
    """Returns a copy of an array shuffled along one axis, or the numbers below `x` shuffled."""
    array = asarray(x)
    if array.ndim == 0:
        return placed(compute("Random.Permutation", operator.index(array)), device)
    return placed(compute("Random.Permutation", array, axis), device)


def _shape(size: Size) -> int | Sequence[int]:
    return () if size is None else size
