"""Arrays print as NumPy's do."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra import numpy as hnp

import ndnet as nd
from ndnet import nn
from ndnet._bridge.dtypes import DTYPES

needs_recent_numpy = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="NumPy 2.3 changed how float32 prints"
)


class NDarray(np.ndarray):
    """NumPy prints a subclass under its own name."""


def assert_prints_alike(values):
    array = nd.asarray(values)
    assert repr(array) == repr(values.view(NDarray))
    assert str(array) == str(values)


@needs_recent_numpy
@settings(max_examples=400)
@given(hnp.arrays(st.sampled_from(DTYPES), hnp.array_shapes(min_dims=0, min_side=0, max_side=9)))
def test_any_array_prints_as_in_numpy(values):
    assert_prints_alike(values)


@needs_recent_numpy
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize("shape", [(), (40,), (1000,), (1001,), (50, 30), (7, 2, 80), (2, 3, 2, 9)])
def test_precision_wrapping_and_summaries_are_numpys(dtype, shape):
    rng = np.random.default_rng(0)
    for scale in [1e-5, 1e-3, 1, 100, 3e3] + [1e6, 1e7, 1e15, 1e30] * (dtype != "i2"):
        values = np.array(rng.uniform(1, 9, shape) * rng.choice([-scale, scale], shape), dtype)
        assert_prints_alike(values)
        assert_prints_alike(np.array(values.round(1)).T)


def test_requiring_a_gradient_shows():
    array = nd.asarray([1, 2.5], nd.float32, requires_grad=True)
    assert repr(array) == "NDarray([1. , 2.5], dtype=float32, requires_grad=True)"
    assert (str(array), f"{array.sum():.2f}", f"{array.sum()}") == ("[1.  2.5]", "3.50", "3.5")


def test_a_vast_array_of_short_axes_prints_at_once():
    assert repr(nd.broadcast_to(1.0, (2,) * 32)).startswith("NDarray([...],")


def test_printing_under_a_trace_shows_the_shape_and_does_not_stop_it():
    seen = []

    class Chatty(nn.Layer):
        def forward(self, x):
            seen.extend([repr(x + 1), str(x + 1)])
            return x + 1

    Chatty().summary(np.ones((2, 3), "f4"))
    assert set(seen) == {"NDarray(<traced>, shape=(2, 3), dtype=float32)"}
