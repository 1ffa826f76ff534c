"""Conversion, promotion and the facts about dtypes, against NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given

import ndnet as nd
from support.strategies import (
    ALL_DTYPES,
    FLOATS,
    INTEGERS,
    arrays,
    assert_same,
    dtypes,
    special_values,
)


def converted(x, dtype):
    """As NumPy, but floats stop at the ends of an integer dtype, and NaN gives 0."""
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        with np.errstate(over="ignore"):
            return x.astype(dtype)
    info = np.iinfo(dtype)
    held = [0 if np.isnan(v) else int(min(max(v, info.min), info.max)) for v in x.ravel().tolist()]
    return np.array(held, dtype).reshape(x.shape)


@pytest.mark.parametrize("source", ALL_DTYPES, ids=str)
def test_astype_between_every_pair(source):
    x = special_values(source)
    if source.kind == "f":
        x = np.concatenate([x, np.outer([1, -1], 2.0 ** np.arange(6, 66)).ravel()], dtype=source)
    for dtype in ALL_DTYPES:
        for part in (x[-1:], x[:3], np.tile(x, 40)):
            assert_same(nd.astype(part, dtype), converted(part, dtype))


@given(arrays(), dtypes())
def test_astype_in_any_layout(x, dtype):
    assert_same(nd.astype(x, dtype), converted(x, dtype))


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_any_byte_but_zero_converts_to_one(dtype):
    raw = np.resize(np.uint8([0, 1, 2, 128, 255]), 67)
    assert_same(nd.astype(raw.view(bool), dtype), (raw != 0).astype(dtype))


def test_astype_copies_unless_told_not_to():
    x = nd.asarray([1.0, 2.0])
    assert nd.astype(x, nd.float64, copy=False) is x
    assert not np.shares_memory(nd.astype(x, nd.float64, device="cpu"), x)


def test_promotion_of_any_two_or_three():
    for a, b in itertools.product(ALL_DTYPES, repeat=2):
        assert nd.can_cast(a, b) is np.can_cast(a, b)
        for rest in [[], [True], [1], [1.0], [np.float64(1)], *[[c] for c in ALL_DTYPES]]:
            assert nd.result_type(a, b, *rest) == np.result_type(a, b, *rest), (a, b, rest)
    assert nd.result_type(nd.zeros(2, dtype=nd.int8), nd.uint8) == nd.int16


def test_limits_are_python_numbers():
    for dtype in FLOATS:
        for field in ("eps", "max", "min", "smallest_normal"):
            value = getattr(nd.finfo(nd.zeros(1, dtype=dtype)), field)
            assert (type(value), value) == (float, getattr(np.finfo(dtype), field))
    for dtype in INTEGERS:
        ends = special_values(dtype).tolist()
        limits = {"bits": 8 * dtype.itemsize, "max": ends[-1], "min": ends[0], "dtype": dtype}
        assert vars(nd.iinfo(dtype)) == limits


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_isdtype(dtype):
    names = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric"]
    for kind in [*names, "complex floating", nd.int8, ("bool", nd.float32), ()]:
        assert nd.isdtype(dtype, kind) is np.isdtype(dtype, kind)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (nd.result_type, ValueError, "at least one"),
        (lambda: nd.result_type(np.complex64), TypeError, "complex64"),
        (lambda: nd.isdtype(nd.int8, "whole"), ValueError, "'whole'"),
        (lambda: nd.finfo(nd.int8), ValueError, "int8"),
        (lambda: nd.astype([1], None), TypeError, "dtype is required"),
        (lambda: nd.astype([1], nd.int8, device="tpu"), ValueError, "'tpu'"),
    ],
)
def test_mistakes_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_constants():
    assert_same([nd.e, nd.pi, nd.inf, nd.nan], [np.e, np.pi, np.inf, np.nan])
    assert nd.zeros(2)[nd.newaxis].shape == (1, 2)
