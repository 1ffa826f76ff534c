"""The comparisons that all the numerical tests share."""

import json
import warnings

import numpy as np
from safetensors import safe_open

import ndnet as nd

from .inputs import is_float

DTYPES = [np.float32, np.float64]
TOLERANCE = {np.float32: 1e-5, np.float64: 1e-12}


def assert_close(actual, expected, dtype=np.float64, what=""):
    """Floats must have the dtype, and agree to its tolerance times the largest value or 1."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    if not is_float(expected):
        np.testing.assert_array_equal(actual, expected, what, strict=True)
        return
    assert (actual.dtype, actual.shape) == (dtype, expected.shape), what
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(actual, expected, 0, TOLERANCE[dtype] * scale, err_msg=what)


def assert_all_close(actual, expected, dtype=np.float64):
    assert set(actual) == set(expected)
    for name in expected:
        assert_close(actual[name], expected[name], dtype, name)


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)


def noise(shape, dtype=np.float64, seed=2):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32).astype(dtype)


def state_of(owner):
    return {name: np.asarray(array) for name, array in owner.state_dict().items()}


def as_tuple(outputs):
    return outputs if isinstance(outputs, tuple) else (outputs,)


def gradients_of(layer):
    return {name: parameter.grad for name, parameter in layer.named_parameters()}


def planned_gradients(layer, x, g):
    """The gradients of Σ layer(x)·g in a trainer's plan: how far a step of rate 1 moves."""
    before = {name: np.array(parameter) for name, parameter in layer.named_parameters()}
    trainer = nd.Trainer(layer, lambda y, g: (y * g).sum(), nd.optim.SGD(layer.parameters(), lr=1))
    with warnings.catch_warnings():
        # A trainer that cannot make a plan warns, and runs eagerly.
        warnings.simplefilter("error")
        trainer.step(x, g)
    return {name: before[name] - np.asarray(p) for name, p in layer.named_parameters()}


def stored_ops(path):
    """The names of the ops in a model file."""
    names = set()

    def note(fields):
        names.update([fields["op"]] if "op" in fields else [])

    with safe_open(path, "np") as file:
        for text in file.metadata().values():
            if text.startswith(("{", "[")):
                json.loads(text, object_hook=note)
    return names
