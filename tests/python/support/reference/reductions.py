import numpy as np


def _fold(function, share):
    """A reduction from each element's share in its result."""

    def op(x, axis=None, keepdims=False):
        kept = function(x, axis, keepdims=True)
        y = function(x, axis, keepdims=keepdims)
        return y, lambda g: [g.reshape(kept.shape) * share(x, kept, axis)]

    return op


def _among_ties(x, y, axis):
    return (x == y) / (x == y).sum(axis, keepdims=True)


def _product_of_others(x, y, axis):
    others = np.empty_like(x)
    for index in np.ndindex(x.shape):
        rest = x.copy()
        rest[index] = 1
        others[index] = np.broadcast_to(rest.prod(axis, keepdims=True), x.shape)[index]
    return others


def _log_sum_exp(x, axis, keepdims):
    return np.logaddexp.reduce(x, axis, keepdims=keepdims)


def _constant(function):
    return lambda *arrays, **options: (function(*arrays, **options), None)


sum = _fold(np.sum, lambda x, y, axis: np.ones_like(x))
mean = _fold(np.mean, lambda x, y, axis: np.full_like(x, y.size / x.size))
max = _fold(np.max, _among_ties)
min = _fold(np.min, _among_ties)
prod = _fold(np.prod, _product_of_others)
logsumexp = _fold(_log_sum_exp, lambda x, y, axis: np.exp(x - y))
argmax, argmin = _constant(np.argmax), _constant(np.argmin)
all, any, count_nonzero = _constant(np.all), _constant(np.any), _constant(np.count_nonzero)


def var(x, axis=None, correction=0, keepdims=False):
    centred = x - x.mean(axis, keepdims=True)
    kept = x.var(axis, ddof=correction, keepdims=True)
    slope = 2 * centred / (x.size / kept.size - correction)
    return x.var(axis, ddof=correction, keepdims=keepdims), lambda g: [
        g.reshape(kept.shape) * slope
    ]


def std(x, **options):
    variance, backward = var(x, **options)
    y = np.sqrt(variance)
    return y, lambda g: backward(g / np.where(y == 0, np.inf, 2 * y))


def cumulative_sum(x, axis=0, include_initial=False):
    def backward(g):
        g = np.delete(g, 0, axis) if include_initial else g
        return [np.flip(np.flip(g, axis).cumsum(axis), axis)]

    return np.cumulative_sum(x, axis=axis, include_initial=include_initial), backward


def cumulative_prod(x, axis=0, include_initial=False):
    def backward(g):
        g = np.moveaxis(np.delete(g, 0, axis) if include_initial else g, axis, 0)
        gradient = np.empty_like(g)
        for i in range(len(g)):
            rest = np.moveaxis(x, axis, 0).copy()
            rest[i] = 1
            gradient[i] = (g * rest.cumprod(0))[i:].sum(0)
        return [np.moveaxis(gradient, 0, axis)]

    return np.cumulative_prod(x, axis=axis, include_initial=include_initial), backward


def diff(x, n=1, axis=-1):
    def backward(g):
        matrix = np.diff(np.eye(x.shape[axis]), n)
        return [np.moveaxis(np.tensordot(matrix, g, (1, axis)), 0, axis)]

    return np.diff(x, n, axis), backward


def argsort(x, axis=-1, descending=False):
    return np.argsort(-x if descending else x, axis, stable=True), None


def sort(x, axis=-1, descending=False):
    order = argsort(x, axis, descending)[0]
    inverse = order.argsort(axis)
    return np.take_along_axis(x, order, axis), lambda g: [np.take_along_axis(g, inverse, axis)]


def places(x, values, side):
    return np.searchsorted(np.sort(x), values, side), None
