"""Norms of vectors and of matrices."""

from __future__ import annotations

from typing import Literal, TypeAlias

from .ndarray import ArrayLike, Axes, NDarray, compute

__all__ = ["matrix_norm", "norm", "vector_norm"]

Order: TypeAlias = float | Literal["fro", "nuc"]

_KINDS = {"fro": "frobenius", "nuc": "nuclear"}


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> NDarray:
    """Returns (Σ |x|^ord)^(1/ord) along some axes, without overflow on the way.

    ±inf gives the largest or the smallest magnitude, and 0 counts the elements that are not zero.
    Where the norm is zero, so is its gradient.
    """
    return compute("Linalg.VectorNorm", x, axis, keepdims, ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Order | None = "fro") -> NDarray:
    """Returns a norm of each matrix.

    1 is the largest sum of magnitudes in a column, inf that in a row, and 2 the largest singular
    value; their negatives give the smallest. "nuc" is the sum of the singular values.
    """
    order = _order("matrix_norm", "fro" if ord is None else ord)
    return compute("Linalg.MatrixNorm", x, order, keepdims)


def norm(
    x: ArrayLike, ord: Order | None = None, axis: Axes = None, keepdims: bool = False
) -> NDarray:
    """Returns `vector_norm` along one axis, or `matrix_norm` along two.

    Without `ord`, it is the root of the sum of squares along any axes.
    """
    return compute("Linalg.Norm", x, _order("norm", ord), axis, keepdims)


def _order(function: str, ord: Order | None) -> float | str | None:
    if not isinstance(ord, str):
        return ord
    if ord not in _KINDS:
        raise ValueError(f"{function}: ord must be a number, 'fro' or 'nuc', got {ord!r}.")
    return _KINDS[ord]
