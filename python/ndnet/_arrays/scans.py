"""Running totals along an axis, and the differences that undo them."""

from __future__ import annotations

from numpy.typing import DTypeLike

from ndnet._bridge.dtypes import as_dtype

from .ndarray import ArrayLike, NDarray, Out, along, compute, target

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "diff"]


def cumulative_sum(
    x: ArrayLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    include_initial: bool = False,
    out: Out = None,
) -> NDarray:
    """Returns the running sums, after a 0 if asked. Only a vector may leave out the axis."""
    return compute("CumulativeSum", x, axis, include_initial, target(out), as_dtype(dtype))


def cumulative_prod(
    x: ArrayLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    include_initial: bool = False,
    out: Out = None,
) -> NDarray:
    """Returns the running products, after a 1 if asked. Only a vector may leave out the axis."""
    return compute("CumulativeProd", x, axis, include_initial, target(out), as_dtype(dtype))


def cumsum(
    x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> NDarray:
    """Returns the running sums along an axis, or by default of the flattened array."""
    return cumulative_sum(*along(x, axis), dtype, out=out)


def cumprod(
    x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> NDarray:
    """Returns the running products along an axis, or by default of the flattened array."""
    return cumulative_prod(*along(x, axis), dtype, out=out)


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> NDarray:
    """Returns x[i + 1] - x[i], taken n times over, once `prepend` and `append` are joined to x."""
    return compute("Diff", x, n, axis, prepend, append)
