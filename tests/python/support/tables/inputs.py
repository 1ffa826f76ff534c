"""How a row describes an input: its shape, and the numbers in it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

B = "B"
"""The batch axis: a saved model is run at another length of it."""

N = "N"
"""An axis that is run at lengths around every vector width."""


class Input(NamedTuple):
    axes: tuple
    sample: Callable

    def draw(self, rng, batch=3, length=5):
        """Floats come as float64 that float32 holds exactly, so both share one reference."""
        values = np.asarray(self.sample(rng, [{B: batch, N: length}.get(a, a) for a in self.axes]))
        return values.astype(np.float32).astype(np.float64) if is_float(values) else values

    def __str__(self):
        return "x".join(map(str, self.axes)) or "scalar"


def is_float(array):
    return array.dtype.kind == "f"


def as_input(given):
    """A plain shape stands for standard normal numbers."""
    return given if isinstance(given, Input) else normal(*given)


def normal(*axes, mean=0, deviation=1):
    return Input(axes, lambda rng, shape: rng.normal(mean, deviation, shape))


def positive(*axes):
    return Input(axes, lambda rng, shape: rng.uniform(0.5, 2, shape))


def probabilities(*axes):
    return Input(axes, lambda rng, shape: rng.uniform(0.02, 0.98, shape))


def tied(*axes):
    """Few distinct floats, so that many are equal."""
    return Input(axes, lambda rng, shape: rng.integers(-1, 2, shape).astype(float))


def integers(*axes, low=0, high):
    return Input(axes, lambda rng, shape: rng.integers(low, high, shape))


def mask(*axes):
    return Input(axes, lambda rng, shape: rng.random(shape) < 0.5)


def _each_axis(x, step):
    return x[(..., *[slice(None, None, step)] * x.ndim)]


def _gapped(x):
    wide = _each_axis(np.zeros([2 * n for n in x.shape], x.dtype), 2)
    wide[...] = x
    return wide


LAYOUTS = {
    "transposed": lambda x: x.T.copy().T,
    "reversed": lambda x: _each_axis(_each_axis(x, -1).copy(), -1),
    "gapped": _gapped,
    "first axis broadcast": lambda x: np.broadcast_to(x[:1], x.shape) if x.ndim else x,
    "last axis broadcast": lambda x: np.broadcast_to(x[..., :1], x.shape) if x.ndim else x,
}
