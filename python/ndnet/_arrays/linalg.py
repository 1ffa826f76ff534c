"""Factorizations, linear systems and the other functions of stacks of matrices."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ndnet._bridge import call
from ndnet._bridge.dtypes import as_dtype

from .creation import asarray
from .ndarray import ArrayLike, DType, NDarray, compute

__all__ = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eigh",
    "eigvalsh",
    "inv",
    "matrix_power",
    "matrix_rank",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "trace",
]


class EighResult(NamedTuple):
    """What `eigh` returns."""

    eigenvalues: NDarray
    eigenvectors: NDarray


class QRResult(NamedTuple):
    """What `qr` returns."""

    Q: NDarray
    R: NDarray


class SlogdetResult(NamedTuple):
    """What `slogdet` returns."""

    sign: NDarray
    logabsdet: NDarray


class SVDResult(NamedTuple):
    """What `svd` returns."""

    U: NDarray
    S: NDarray
    Vh: NDarray


def solve(x1: ArrayLike, x2: ArrayLike, /) -> NDarray:
    """Returns the x for which x1 @ x = x2. A singular matrix raises `LinAlgError`.

    An x2 of one axis is a vector. Otherwise it holds matrices, which broadcast with those of x1.
    """
    return compute("Linalg.Solve", x1, x2)


def inv(x: ArrayLike, /) -> NDarray:
    """Returns the inverse. A singular matrix raises `LinAlgError`."""
    return compute("Linalg.Inv", x)


def det(x: ArrayLike, /) -> NDarray:
    """Returns the determinant."""
    return compute("Linalg.Det", x)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """Returns the determinant as a sign and the logarithm of its magnitude."""
    return SlogdetResult(*call("ND.Linalg.SlogDet", x))


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> NDarray:
    """Returns the lower triangular L for which x = L @ L.mT, or its transpose.

    Only the same triangle of x is read. Unless it is positive definite, `LinAlgError` is raised.
    """
    return compute("Linalg.Cholesky", x, upper)


def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Returns Q, with orthonormal columns, and upper triangular R. A complete Q is square."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr: mode must be 'reduced' or 'complete', got {mode!r}.")
    return QRResult(*call("ND.Linalg.Qr", x, mode == "complete"))


def eigh(x: ArrayLike, /) -> EighResult:
    """Returns a symmetric matrix's ascending eigenvalues, and its eigenvectors as columns.

    Only the lower triangle is read. Each vector's largest element is positive.
    """
    return EighResult(*call("ND.Linalg.Eigh", x))


def eigvalsh(x: ArrayLike, /) -> NDarray:
    """Returns the eigenvalues that `eigh` finds."""
    return compute("Linalg.EigValsh", x)


def svd(x: ArrayLike, /, full_matrices: bool = True) -> SVDResult:
    """Returns U, descending S and Vh, for which x = U @ diag(S) @ Vh.

    With `full_matrices`, U and Vh are square. Each row of Vh has its largest element positive.
    """
    return SVDResult(*call("ND.Linalg.Svd", x, full_matrices))


def svdvals(x: ArrayLike, /) -> NDarray:
    """Returns the singular values that `svd` finds."""
    return compute("Linalg.SvdVals", x)


def pinv(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> NDarray:
    """Returns the Moore–Penrose inverse.

    Singular values up to `rtol` times the largest count as zero. It is a number or one for each
    matrix; by default, the longer side times the dtype's epsilon.
    """
    return compute("Linalg.PInv", x, rtol)


def matrix_rank(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> NDarray:
    """Returns how many singular values `pinv` would not count as zero."""
    return compute("Linalg.MatrixRank", x, rtol)


def matrix_power(x: ArrayLike, n: int, /) -> NDarray:
    """Returns the product of n copies of a matrix; for a negative n, of its inverse."""
    return compute("Linalg.MatrixPower", x, n)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> NDarray:
    """Returns a copy of each matrix's diagonal. Those above the main one have a positive offset."""
    return compute("Linalg.Diagonal", x, offset)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DType = None) -> NDarray:
    """Returns the sum of each matrix's `diagonal`."""
    return compute("Linalg.Trace", x, offset, as_dtype(dtype))


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> NDarray:
    """Returns the cross products of the vectors of 3 elements along an axis."""
    return compute("Linalg.Cross", x1, x2, axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> NDarray:
    """Returns the matrix of x1[i]·x2[j]. Unlike `ndnet.outer`, it takes only vectors."""
    a, b = asarray(x1), asarray(x2)
    if (a.ndim, b.ndim) != (1, 1):
        raise ValueError(f"outer: expected two vectors, got shapes {a.shape} and {b.shape}.")
    return compute("Outer", a, b)
