import numpy as np


def matmul(a, b):
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b

    def backward(g):
        g = g.reshape((left @ right).shape)
        da, db = g @ right.mT, left.mT @ g
        return [da, db[..., 0] if b.ndim == 1 else db]

    return a @ b, backward


def gemm(a, b, bias=0, alpha=1, trans_a=False, trans_b=False):
    left, right = a.T if trans_a else a, b.T if trans_b else b

    def backward(g):
        da, db = alpha * g @ right.T, alpha * left.T @ g
        return [da.T if trans_a else da, db.T if trans_b else db, g]

    return alpha * left @ right + bias, backward


def gemm_tab(a, b, bias=0):
    return gemm(a, b, bias, trans_a=True)


def gemm_atb(a, b, bias=0):
    return gemm(a, b, bias, trans_b=True)


def linear(x, weight, bias=0):
    return x @ weight.T + bias, lambda g: [g @ weight, np.einsum("...o,...i->...oi", g, x), g]


def matrix_transpose(x):
    return x.mT, lambda g: [g.mT]


def contraction(subscripts):
    """The product that `einsum` writes so. It ignores the options that say the same to NDNet."""
    left, right, result = subscripts.replace("->", ",").split(",")

    def op(a, b, **options):
        return np.einsum(subscripts, a, b), lambda g: [
            np.einsum(f"{result},{right}->{left}", g, b),
            np.einsum(f"{result},{left}->{right}", g, a),
        ]

    return op
