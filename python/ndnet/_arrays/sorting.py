"""Sorting, and what rests on it: searches, quantiles and the distinct elements."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ndnet._bridge import call

from .ndarray import ArrayLike, Axes, NDarray, along, compute

__all__ = [
    "argsort",
    "median",
    "quantile",
    "searchsorted",
    "sort",
    "topk",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


class TopKResult(NamedTuple):
    """What `topk` returns."""

    values: NDarray
    indices: NDarray


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns."""

    values: NDarray
    indices: NDarray
    inverse_indices: NDarray
    counts: NDarray


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns."""

    values: NDarray
    counts: NDarray


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns."""

    values: NDarray
    inverse_indices: NDarray


def sort(
    x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> NDarray:
    """Returns a sorted copy; flattened, if the axis is None.

    In either direction NaN comes last. The sort is stable whatever `stable` says.
    """
    return compute("Sort", *along(x, axis), descending)


def argsort(
    x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> NDarray:
    """Returns the positions from which `sort` takes its elements."""
    return compute("ArgSort", *along(x, axis), descending)


def topk(
    x: ArrayLike, /, k: int, axis: int = -1, largest: bool = True, sorted: bool = True
) -> TopKResult:
    """Returns the k largest or smallest elements along an axis, and their positions.

    The most extreme comes first, whatever `sorted` says. NaN counts as the largest, and equal
    elements keep their order.
    """
    return TopKResult(*call("ND.TopK", x, k, axis, largest))


def median(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> NDarray:
    """Returns the middle element along some axes, or the mean of the two; NaN if there is one."""
    return compute("Median", x, axis, keepdims)


def quantile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    *,
    method: Literal["linear", "lower", "higher", "nearest", "midpoint"] = "linear",
    keepdims: bool = False,
) -> NDarray:
    """Returns the values below which the shares q of the elements lie; NaN if there is one.

    The axes of q come first. `method` says what to do between two elements, as in NumPy.
    """
    return compute("Quantile", x, q, axis, method, keepdims)


def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> NDarray:
    """Returns where each element of x2 belongs in the ascending vector x1, or in x1[sorter]."""
    return compute("SearchSorted", x1, x2, side, sorter)


def unique_values(x: ArrayLike, /) -> NDarray:
    """Returns the distinct elements in ascending order. Each NaN is distinct."""
    return compute("UniqueValues", x)


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """Returns the distinct elements, and how often each occurs."""
    return UniqueCountsResult(*call("ND.UniqueCounts", x))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """Returns the distinct elements, and the positions in them that rebuild x."""
    return UniqueInverseResult(*call("ND.UniqueInverse", x))


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """Returns the distinct elements, their first positions, the inverse and the counts."""
    return UniqueAllResult(*call("ND.UniqueAll", x))
