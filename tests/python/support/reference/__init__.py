"""Ops and layers in plain float64 NumPy, with a backward pass derived by hand, or `by_pytorch`.

An op returns `(y, backward)`. `backward(g)` gives one gradient for each input, None for one that is
not a float; an op whose result is not a float has None in its place. A gradient may be left at the
broadcast shape, for `unbroadcast` to sum away.
"""


def unbroadcast(gradient, shape):
    """Sums a gradient over the axes along which an input of the given shape was repeated."""
    gradient = gradient.sum(tuple(range(gradient.ndim - len(shape))))
    return gradient.sum(tuple(i for i, n in enumerate(shape) if n == 1), keepdims=True)
