"""Matrix products, and the rearrangements that turn a convolution into one."""

from __future__ import annotations

import operator
import string
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, cast

from ndnet._bridge import array_like, call

from .ndarray import ArrayLike, NDarray, Out, compute, target

__all__ = [
    "col2img",
    "dot",
    "einsum",
    "gemm",
    "gemm_atb",
    "gemm_tab",
    "img2col",
    "matmul",
    "matrix_transpose",
    "outer",
    "tensordot",
    "vecdot",
]

Pair: TypeAlias = int | tuple[int, int]
Padding: TypeAlias = Pair | Literal["same", "valid"]


def matmul(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> NDarray:
    """Returns the matrix product of the last two axes; those before them broadcast."""
    return compute("MatMul", x1, x2, target(out))


def matrix_transpose(x: ArrayLike, /) -> NDarray:
    """Returns a view with the last two axes swapped."""
    return compute("MatrixTranspose", x)


def tensordot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    axes: int | Sequence[int | Sequence[int]] = 2,
    *,
    out: Out = None,
) -> NDarray:
    """Sums products over pairs of axes. The result has the other axes of x1, then those of x2.

    `axes` lists the paired axes of each array. A number n pairs the last n of x1 with the first n
    of x2.
    """
    if not isinstance(axes, Iterable):
        return compute("TensorDot", x1, x2, axes, target(out))
    if len(axes) != 2:
        raise ValueError(f"tensordot: axes must be a number or a pair, got {axes}.")
    return compute("TensorDot", x1, x2, tuple(axes), target(out))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1, out: Out = None) -> NDarray:
    """Returns the dot products of the vectors along one axis; the other axes broadcast."""
    return compute("VecDot", x1, x2, axis, target(out))


def dot(a: ArrayLike, b: ArrayLike, /, out: Out = None) -> NDarray:
    """Sums products over a's last axis and b's last but one, or only. A scalar multiplies."""
    return compute("Dot", a, b, target(out))


def outer(a: ArrayLike, b: ArrayLike, /, out: Out = None) -> NDarray:
    """Returns the matrix of a[i]·b[j], for flattened a and b."""
    return compute("Outer", a, b, target(out))


def einsum(*operands: Any, out: Out = None, optimize: Any = True) -> NDarray:
    """Returns a sum of products in Einstein's notation: `einsum("bij,bjk->bik", a, b)`.

    It takes all of NumPy's notation, also `einsum(a, [0, 1], b, [1, 2], [0, 2])`. It runs as
    matrix products, in the order that suits the lengths, whatever `optimize` says.
    """
    if operands and isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        paired = len(operands) // 2 * 2
        inputs = ",".join(map(_letters, operands[1:paired:2]))
        subscripts = "->".join([inputs, *map(_letters, operands[paired:])])
        arrays = operands[:paired:2]
    given = [array_like(x) for x in arrays]
    return cast("NDarray", call("ArrayFacade.Einsum", subscripts, given, target(out)))


def _letters(indices: Any) -> str:
    """Writes a list of einsum's indices as subscripts that sort in the same order."""
    letters = dict(enumerate(string.ascii_uppercase + string.ascii_lowercase))
    try:
        return "".join("..." if i is ... else letters[operator.index(i)] for i in indices)
    except (KeyError, TypeError):
        raise ValueError(
            "einsum: give the subscripts first, or after each array a list of numbers from 0 to 51."
        ) from None


def gemm(
    a: ArrayLike,
    b: ArrayLike,
    *,
    alpha: float = 1,
    beta: float = 0,
    trans_a: bool = False,
    trans_b: bool = False,
    out: Out = None,
) -> NDarray:
    """Computes out ← α·op(a)·op(b) + β·out. With β = 0, the old contents are not read."""
    return compute("Gemm", a, b, alpha, beta, trans_a, trans_b, target(out))


def gemm_tab(
    a: ArrayLike, b: ArrayLike, bias: ArrayLike | None = None, *, out: Out = None
) -> NDarray:
    """Returns aᵀ·b, plus a bias row."""
    return compute("GemmTAB", a, b, bias, target(out))


def gemm_atb(
    a: ArrayLike, b: ArrayLike, bias: ArrayLike | None = None, *, out: Out = None
) -> NDarray:
    """Returns a·bᵀ, plus a bias row."""
    return compute("GemmATB", a, b, bias, target(out))


def img2col(x: ArrayLike, kernel_size: Pair, stride: Pair = 1, padding: Padding = 0) -> NDarray:
    """Returns the patches of (N, C, H, W) images as (C·kh·kw, OH·OW·N), the batch fastest."""
    return compute("Img2Col", x, kernel_size, stride, padding)


def col2img(
    cols: ArrayLike, shape: Sequence[int], kernel_size: Pair, stride: Pair = 1, padding: Padding = 0
) -> NDarray:
    """The adjoint of `img2col`: images of the given shape, in which overlaps add up."""
    return compute("Col2Img", cols, shape, kernel_size, stride, padding)
