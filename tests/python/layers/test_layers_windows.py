"""Convolutions and pools over generated geometries, and at their edges."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import ndnet as nd
from ndnet import nn
from support.reference import windows
from support.tables.checks import DTYPES, assert_close, assert_same, noise


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@st.composite
def geometries(draw, pool=False):
    """A kernel, the rest of its window's options, and an image size that it fits."""
    kernel, stride, dilation = draw(pairs(1, 4)), draw(pairs(1, 4)), draw(pairs(1, 3))
    cells = st.tuples(*[st.integers(0, k // 2 if pool else 4) for k in kernel])
    padding = draw(st.just("same") | cells)
    size = np.array(draw(pairs(1, 7)))
    if padding != "same":
        size += np.maximum((np.array(kernel) - 1) * dilation - 2 * np.array(padding), 0)
    return kernel, {"stride": stride, "padding": padding, "dilation": dilation}, size.tolist()


def compare(function, reference, arrays, dtype, **options):
    inputs = [nd.asarray(x, dtype, requires_grad=True) for x in arrays]
    y, (expected, backward) = function(*inputs, **options), reference(*arrays, **options)
    assert_close(y, expected, dtype)
    y.backward(noise(y.shape))
    for x, gradient in zip(inputs, backward(noise(y.shape)), strict=True):
        assert_close(x.grad, gradient, dtype)


channels = st.sampled_from([1, 2, 3, 9, 17])


@settings(max_examples=200)
@given(geometries(), st.integers(1, 3), channels, channels, st.sampled_from(DTYPES))
def test_any_convolution(geometry, groups, inputs, outputs, dtype):
    kernel, window, size = geometry
    shapes = [(2, groups * inputs, *size), (groups * outputs, inputs, *kernel), groups * outputs]
    arrays = [noise(shape, seed=seed) for seed, shape in enumerate(shapes)]
    compare(nn.conv2d, windows.conv2d, arrays, dtype, groups=groups, **window)


@settings(max_examples=200)
@given(geometries(pool=True), channels, st.sampled_from(DTYPES))
def test_any_pool(geometry, count, dtype):
    kernel, window, size = geometry
    x = noise((2, count, *size))
    compare(nn.max_pool2d, windows.max_pool2d, [x], dtype, kernel_size=kernel, **window)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_convolution_large_enough_to_be_split(dtype):
    arrays = [noise((9, 5, 23, 21)), noise((35, 5, 3, 3), seed=3), noise(35)]
    compare(nn.conv2d, windows.conv2d, arrays, dtype, padding=1)


def test_same_puts_the_odd_cell_after():
    x = np.arange(1.0, 7).reshape(1, 1, 1, 6)
    y = nn.conv2d(x, np.ones((1, 1, 1, 3)), stride=2, padding="same")
    assert_same(y.flatten(), [6.0, 12.0, 11.0])


@pytest.mark.parametrize("value", [-1.0, -np.inf])
def test_padding_never_wins_a_pool(value):
    x, pool = np.full((1, 19, 4, 4), value), nn.MaxPool2D(3, stride=1, padding=1)
    assert_same(pool(x), x)
    assert pool.backward(np.ones_like(x)).sum().item() == x.size


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize("length", [3, 16, 64, 1025])
def test_nan_survives_pools_and_relus_fused_or_not(length, place, dtype):
    x = np.ones((1, length, 2, 2), dtype)
    x[0, place, place, place] = np.nan
    assert_same(nn.MaxPool2D(2)(x), x.max((2, 3), keepdims=True))
    for first in (nn.Dense(2, length), nn.Conv2D(length, length, 1, groups=length)):
        model = nn.Sequential(nn.BatchNorm(length), nn.ReLU(), first, nn.ReLU()).astype(dtype)
        lost = np.isnan(first(x))
        assert lost.any()
        assert_same(np.isnan(model.eval()(x)), lost)
        assert_same(np.isnan(nd.Predictor(model)(x)), lost)
