import numpy as np
from numpy import s_

import ndnet as nd
from support.reference import manipulation as ref

from .inputs import B, N, integers, mask, normal
from .rows import Op


def index(x, key):
    return x[key]


def concat(*arrays, axis):
    return nd.concat(arrays, axis)


def times_detached(x):
    return x * x.detach()


def plus_full(x, value):
    return x + nd.full(x.shape, value, x.dtype)


def stack(*arrays, xp=nd):
    return xp.stack(arrays, 1)


def nested(a, b, xp=nd):
    return xp.asarray([[a, b], [b, b]])


def halves_swapped(x, xp=nd):
    return xp.concat([*xp.split(x, 2, 1)[::-1], *xp.split(x, [1], 1)], axis=1)


def last_column(x, xp=nd):
    return xp.unstack(x, axis=1)[-1]


def grid(a, b, xp=nd):
    return xp.stack(xp.meshgrid(a, b))


def one_of_each_row(x, columns, xp=nd):
    return x[xp.arange(x.shape[0]), columns]


def picked_apart(x, rows, columns, xp=nd):
    return x[rows, ::-1, None, columns]


def filled(a, b, xp=nd):
    out = xp.zeros((a.shape[0], 3, a.shape[1]), a.dtype)
    early = out[:, 1]
    out[:, 0] = a
    out[:, 1:] = b
    out[::-1, 2, 1:] = out[:, 0, :-1]
    out.T[0][1] = a[:, -1]
    out[:, 0] = early
    return out


def scattered(x, columns, values, xp=nd):
    out = x.copy()
    out[:, columns] = values
    return out


def masked(x, where, xp=nd):
    out = x.copy()
    out[where] = x[0, 0]
    return out


def moved(function, *inputs, **options):
    """A row for a function that only moves elements, and runs on NumPy as well."""
    return Op(
        function, ref.moving_all(lambda *arrays: function(*arrays, xp=np)), *inputs, **options
    )


def like_numpy(name, given, *arguments, **options):
    def function(x, xp=nd):
        return getattr(xp, name)(x, *arguments, **options)

    function.__name__ = f"{name}{arguments}"
    return moved(function, given)


def plus_ranges(x, xp=nd):
    n = x.shape[0]
    ranges = xp.linspace(-1, 2, n, dtype=x.dtype) + xp.arange(1, 2 * n, 2, dtype=x.dtype)
    return x + xp.eye(n, x.shape[1], 1, dtype=x.dtype) + ranges[:, None]


ROWS = [
    moved(stack, (B, N), (B, N)),
    moved(nested, (B, N), (B, N)),
    moved(halves_swapped, (B, 4, N)),
    moved(last_column, (B, 3, N)),
    moved(grid, (B,), (N,)),
    moved(one_of_each_row, (B, 4), integers(B, low=-4, high=4)),
    moved(picked_apart, (3, N, 4), integers(B, 1, high=3), integers(5, low=-4, high=4)),
    moved(filled, (B, N), (N,)),
    moved(scattered, (B, 4), integers(N, low=-4, high=4), (N,)),
    moved(masked, (B, N), mask(B, N)),
    like_numpy("flip", (B, N), 1),
    like_numpy("swapaxes", (B, 2, N), 0, -1),
    like_numpy("moveaxis", (B, 2, N), 0, -1),
    like_numpy("roll", (B, N), (4, -1), (0, 1)),
    like_numpy("roll", (B, N), 2),
    like_numpy("repeat", (B, N), 2, 0),
    like_numpy("tile", (B, N), (2, 1, 3)),
    like_numpy("tril", (B, N), -1),
    like_numpy("triu", (2, B, N), 1),
    *[
        like_numpy("pad", (B, N), ((1, 4), (2, 0)), mode)
        for mode in ("constant", "edge", "reflect", "wrap")
    ],
    Op(plus_ranges, lambda x: (plus_ranges(x, np), lambda g: [g]), (B, N)),
    Op(nd.one_hot, ref.one_hot, integers(B, N, high=4), num_classes=4),
    Op(nd.NDarray.copy, ref.copy, (B, N)),
    Op(nd.NDarray.astype, ref.astype, normal(B, N, deviation=50), dtype="int32"),
    Op(nd.NDarray.flatten, ref.flatten, (B, 2, N, 3), start=1, end=2),
    Op(times_detached, ref.times_detached, (B, N), smooth=False),
    Op(plus_full, ref.plus_full, (B, N), value=2.5),
    Op(nd.reshape, ref.reshape, (B, 6, N), shape=(2, -1, 3)),
    Op(nd.squeeze, ref.squeeze, (B, 1, N, 1), axis=(1, -1)),
    Op(nd.expand_dims, ref.expand_dims, (B, N), axis=(0, -1)),
    Op(nd.permute_dims, ref.permute_dims, (B, 2, N), axes=(2, 0, 1)),
    Op(nd.transpose, ref.permute_dims, (B, 2, N)),
    Op(nd.broadcast_to, ref.broadcast_to, (3, 1), shape=(2, 3, 4)),
    Op(index, ref.index, (B, N), key=...),
    Op(index, ref.index, (B, N), key=s_[1:, ::-2]),
    Op(index, ref.index, (B, 4, N), key=s_[:, -1, None]),
    Op(index, ref.index, (B, N), key=s_[..., 0]),
    Op(index, ref.index, (B, 4), key=s_[:, 3:1]),
    Op(concat, ref.concat, (B, N), (B, 0), (B, 2), axis=-1),
    Op(concat, ref.concat, (B, N), (2, N), axis=0),
    Op(nd.take, ref.take, (4, N), integers(B, 3, low=-4, high=4), axis=0),
    Op(nd.take, ref.take, (B, 4), integers(N, high=4), axis=1),
    Op(nd.take_along_axis, ref.take_along_axis, (B, 4), integers(B, N, high=4), axis=1),
]
