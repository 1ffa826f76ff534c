import math

import numpy as np


def _moving(function):
    """An op that only moves elements: each gradient goes back to where its element came from."""

    def op(x, *indices, **options):
        def backward(g):
            origins = function(np.arange(x.size).reshape(x.shape), *indices, **options)
            sums = np.bincount(np.ravel(origins), g.ravel(), x.size).astype(float)
            return [sums.reshape(x.shape), *[None] * len(indices)]

        return function(x, *indices, **options), backward

    return op


def _flatten(x, start=0, end=-1):
    stop = end % x.ndim + 1
    return x.reshape(*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:])


copy = _moving(np.copy)
reshape = _moving(lambda x, shape: x.reshape(shape))
flatten = _moving(_flatten)
squeeze = _moving(np.squeeze)
expand_dims = _moving(np.expand_dims)
permute_dims = _moving(np.transpose)
broadcast_to = _moving(np.broadcast_to)
index = _moving(lambda x, key: x[key])
take = _moving(np.take)
take_along_axis = _moving(np.take_along_axis)


def concat(*arrays, axis):
    cuts = np.cumsum([array.shape[axis] for array in arrays])[:-1]
    return np.concatenate(arrays, axis), lambda g: np.split(g, cuts, axis)


def astype(x, dtype):
    return x.astype(dtype), None


def times_detached(x):
    """x·x, with no gradient through the second factor."""
    return x * x, lambda g: [g * x]


def plus_full(x, value):
    return x + value, lambda g: [g]


def moving_all(function):
    """As `_moving`, for any number of float inputs. Zeros in the result come from none of them."""

    def op(*arrays):
        def gradient(g, i):
            numbered = [x * 0 if x.dtype.kind == "f" else x for x in arrays]
            numbered[i] = np.arange(1.0, arrays[i].size + 1).reshape(arrays[i].shape)
            origins = np.ravel(function(*numbered)).astype(int)
            return np.bincount(origins, g.ravel(), arrays[i].size + 1)[1:].reshape(arrays[i].shape)

        return function(*arrays), lambda g: [
            gradient(g, i) if x.dtype.kind == "f" else None for i, x in enumerate(arrays)
        ]

    return op


def one_hot(labels, num_classes):
    return np.eye(num_classes, dtype=np.int64)[labels], None
