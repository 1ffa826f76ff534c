"""Linear algebra, einsum and order statistics. Each row's function runs in PyTorch too."""

import numpy as np

import ndnet as nd

from .inputs import B, N, integers, is_float, probabilities
from .rows import Op


def in_pytorch(function):
    """The reference for a function that takes its library as `xp`."""

    def reference(*arrays, **options):
        import torch

        tensors = [torch.tensor(np.array(x), requires_grad=is_float(x)) for x in arrays]
        y = function(*tensors, xp=torch, **options)

        def backward(g):
            y.backward(torch.tensor(np.array(g)))
            return [None if x.grad is None else x.grad.numpy() for x in tensors]

        return y.detach().numpy(), backward

    return reference


def row(function, *inputs, **options):
    return Op(function, in_pytorch(function), *inputs, **options)


def spread(a, xp):
    """Adds a diagonal that keeps eigenvalues and singular values positive and apart."""
    rows, columns = a.shape[-2:]
    like = {"dtype": a.dtype, "device": a.device}
    return a / 4 + xp.eye(rows, columns, **like) * xp.arange(2, 2 * columns + 2, 2, **like)


def symmetric(a, xp):
    return spread((a + a.mT) / 2, xp)


def solve(a, b, xp=nd):
    return xp.linalg.solve(spread(a, xp), b)


def det(a, xp=nd):
    return xp.linalg.det(spread(a, xp))


def slogdet(a, xp=nd):
    sign, logarithm = xp.linalg.slogdet(-spread(a, xp))
    return sign * logarithm


def cholesky(a, xp=nd, **options):
    return xp.linalg.cholesky(symmetric(a, xp), **options)


def qr(a, xp=nd, **options):
    q, r = xp.linalg.qr(spread(a, xp), **options)
    return xp.concat([q.mT, r], -1)


def eigh(a, xp=nd):
    values, vectors = xp.linalg.eigh(symmetric(a, xp))
    return vectors * vectors[..., :1, :] * values[..., None]


def eigvalsh(a, xp=nd):
    return xp.linalg.eigvalsh(symmetric(a, xp))


def svd(a, xp=nd, **options):
    u, s, vh = xp.linalg.svd(spread(a, xp), **options)
    return (u[..., :3] / s[..., None, :]) @ vh[..., :3, :]


def svdvals(a, xp=nd):
    return xp.linalg.svdvals(spread(a, xp))


def pinv(a, xp=nd):
    return xp.linalg.pinv(spread(a, xp))


def matrix_power(a, xp=nd):
    return xp.linalg.matrix_power(a, 3)


def cross(a, b, xp=nd):
    return xp.linalg.cross(a, b)


def diagonal(a, xp=nd, **options):
    return xp.linalg.diagonal(a, **options)


def diag(x, k, xp=nd):
    return xp.diag(x, k)


def vector_norm(x, xp=nd, **options):
    return xp.linalg.vector_norm(x, **options)


def matrix_norm(x, xp=nd, **options):
    return xp.linalg.matrix_norm(x, **options)


def einsum(*operands, subscripts, xp=nd):
    return xp.einsum(subscripts, *operands)


def topk(x, xp=nd):
    # Which of several equal elements PyTorch's topk takes is not defined.
    if xp is nd:
        return nd.topk(x, 2, 1).values
    return xp.sort(x, dim=1, descending=True, stable=True).values[:, :2]


def untied(x, xp):
    """Which of several equal elements PyTorch's quantile takes is not defined."""
    return x + xp.arange(x.shape[-1], dtype=x.dtype, device=x.device) / 64


def median(x, xp=nd):
    x = untied(x, xp)
    return nd.median(x, 1) if xp is nd else xp.quantile(x, 0.5, 1)


def quantile(x, q, xp=nd):
    return xp.quantile(untied(x, xp), q, -1)


def scatter_add(x, indices, values, xp=nd):
    if xp is nd or indices.ndim > 1:
        return xp.scatter_add(x, 0, indices, values)
    return xp.index_add(x, 0, indices, values)


def nan_to_num(x, xp=nd):
    holes = xp.where(x > 1, xp.inf, xp.where(x < -1, xp.nan, x))
    return xp.nan_to_num(holes, nan=3, posinf=4)


ROWS = [
    row(solve, (B, 4, 4), (4, N)),
    row(solve, (3, 3), (B, 3, 2)),
    row(det, (B, 3, 3)),
    row(slogdet, (B, 3, 3)),
    row(cholesky, (B, 4, 4)),
    row(qr, (B, 5, 3)),
    row(qr, (B, 3, 5), mode="complete"),
    row(eigh, (B, 4, 4)),
    row(eigvalsh, (B, 3, 3)),
    row(svd, (B, 7, 3), full_matrices=False),
    row(svd, (B, 3, 4)),
    row(svdvals, (B, 3, 5)),
    row(pinv, (B, 5, 3)),
    row(matrix_power, (B, 3, 3)),
    row(cross, (B, N, 3), (1, N, 3)),
    row(diagonal, (B, 4, N), offset=-1),
    row(diag, (N,), k=-2),
    row(vector_norm, (B, N), axis=-1),
    row(vector_norm, (B, 2, N), axis=(0, 2), ord=3),
    row(matrix_norm, (B, 3, N), ord=1),
    row(einsum, (B, 2, N), (B, N, 3), subscripts="...ij,...jk"),
    row(einsum, (B, N), (N, 4, 4), (B, 4), subscripts="bi,ijj,bj->jb"),
    row(topk, (B, 5, N)),
    row(median, (B, N)),
    row(quantile, (B, N), probabilities(2)),
    row(scatter_add, (3, N), integers(B, N, high=3), (B, N)),
    row(scatter_add, (3, N), integers(B, high=3), (B, N)),
    row(nan_to_num, (B, N)),
]
