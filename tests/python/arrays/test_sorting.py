"""Sorting, searching and sets, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import ndnet as nd
from support.parity import assert_agrees
from support.strategies import ALL_DTYPES, arrays, assert_same, sample, shapes
from support.tables.models import OfInputs

each_dtype = pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)

PATTERNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "any bits": lambda rng, n: rng.integers(0, 2**32, n, np.uint32).view(np.float32),
    "any integers": lambda rng, n: rng.integers(-(2**63), 2**63, n),
    "nested clusters": lambda rng, n: 2 ** rng.integers(0, 64, n, np.uint64),
    "falling": lambda rng, n: np.arange(n)[::-1],
    "equal": lambda rng, n: np.ones(n),
    "special": lambda rng, n: sample("f8", n),
}


def assert_sorts(x, axis, descending):
    keys = x if not descending else -x if x.dtype.kind == "f" else ~x
    order = np.argsort(keys, axis, stable=True)
    assert_same(nd.argsort(x, axis, descending=descending), order)
    expected = x.ravel()[order] if axis is None else np.take_along_axis(x, order, axis)
    assert_same(nd.sort(x, axis, descending=descending), expected)


@each_dtype
@given(data=st.data(), descending=st.booleans())
def test_sorting_is_stable_with_nan_last(dtype, data, descending):
    x = data.draw(arrays(dtype, shapes(1) | shapes(1, 2, max_side=150)))
    assert_sorts(x, data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1)), descending)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(1, 60_000), (130, 700)])
def test_long_rows_and_many_rows(pattern, shape):
    x = PATTERNS[pattern](np.random.default_rng(0), np.prod(shape)).reshape(shape)
    assert_sorts(x, 1, descending=False)
    assert_sorts(x, 0, descending=True)


@each_dtype
@given(data=st.data(), side=st.sampled_from(["left", "right"]))
def test_searchsorted(dtype, data, side):
    x = data.draw(arrays(dtype, shapes(1, 1, max_side=40)))
    values = data.draw(arrays(dtype) | arrays())
    assert_agrees(nd.searchsorted, np.searchsorted, np.sort(x), values, side=side)
    assert_agrees(nd.searchsorted, np.searchsorted, x, values, side=side, sorter=np.argsort(x))


@each_dtype
@given(data=st.data())
def test_sets(dtype, data):
    x = data.draw(arrays(dtype))
    expected = np.unique_all(x)
    assert_same(nd.unique_values(x), expected.values)
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        found = getattr(nd, name)(x)
        assert found._fields == getattr(np, name)(x)._fields
        for field in found._fields:
            assert_same(getattr(found, field), getattr(expected, field))


def test_a_distinct_element_passes_its_gradient_to_its_first_occurrence():
    x = nd.asarray([3.0, 1.0, 3.0], requires_grad=True)
    nd.unique_values(x).backward(np.array([10.0, 20.0]))
    assert_same(x.grad, [20.0, 10.0, 0.0])


def test_a_model_that_finds_distinct_elements_cannot_be_saved(tmp_path):
    with pytest.raises((RuntimeError, ValueError), match="reads the value"):
        nd.save(OfInputs(nd.unique_values), tmp_path / "model", example=np.arange(4.0))


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: nd.sort(np.ones(())), np.exceptions.AxisError, "sort: axis -1"),
        (lambda: nd.argsort(np.ones(3), 1), np.exceptions.AxisError, "sort: axis 1"),
        (lambda: nd.searchsorted(np.ones((2, 2)), 1), ValueError, "must have one axis"),
        (lambda: nd.searchsorted([1], 1, "middle"), ValueError, "'left', 'right'"),
        (lambda: nd.searchsorted([1, 2], 1, sorter=[0]), ValueError, "sorter must have"),
        (lambda: nd.searchsorted([1, 2], 1, sorter=[0, 2]), IndexError, "out of bounds"),
    ],
)
def test_mistakes_are_named(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.argmax(x),
        lambda xp, x: xp.argmin(x[1:4][::-1]),
        lambda xp, x: xp.argsort(x, stable=True),
        lambda xp, x: xp.searchsorted(x[:4], x),
        lambda xp, x: xp.unique_all(x[::-1]).indices,
        lambda xp, x: xp.count_nonzero(x, axis=0),
        lambda xp, x: xp.cumulative_sum(x),
    ],
)
def test_every_byte_but_zero_ranks_as_true(function):
    raw = np.array([0, 1, 2, 255, 0, 3, 7], np.uint8)
    assert_same(function(nd, raw.view(bool)), function(np, raw != 0))
