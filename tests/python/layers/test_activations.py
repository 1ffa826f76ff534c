"""Activations at their kinks and extremes, and by name. Their rows are in the tables."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import ndnet as nd
from ndnet import nn
from support.tables.checks import DTYPES, assert_close, assert_same, noise

PAIRS = {
    "clipped_relu": (nn.clipped_relu, partial(F.hardtanh, min_val=0, max_val=20)),
    "leaky_relu": (nn.leaky_relu, F.leaky_relu),
    "elu": (nn.elu, F.elu),
    "selu": (nn.selu, F.selu),
    "gelu": (nn.gelu, F.gelu),
    "gelu_tanh": (partial(nn.gelu, approximate="tanh"), partial(F.gelu, approximate="tanh")),
    "silu": (nn.silu, F.silu),
    "hard_sigmoid": (nn.hard_sigmoid, lambda x: F.relu6(x + 3) / 6),
    "hard_swish": (nn.hard_swish, F.hardswish),
    "softplus": (nn.softplus, F.softplus),
}
WITH_ERF = {**PAIRS, "erf": (nd.erf, torch.erf)}
SIZES = [0, 1e-30, 1e-4, 1, 2.999, 3, 3.001, 6, 19.5, 20, 20.5, 88, 105, 750, 1e10, 3e38, np.inf]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", WITH_ERF)
def test_kinks_and_extremes_are_pytorchs(name, dtype):
    ours, theirs = WITH_ERF[name]
    points = np.array([*SIZES, *np.negative(SIZES)], dtype)
    x = nd.asarray(points, requires_grad=True)
    peer = torch.tensor(points, dtype=torch.float64, requires_grad=True)
    y, expected = ours(x), theirs(peer)
    y.sum().backward()
    expected.sum().backward()
    close = partial(np.testing.assert_allclose, rtol=4 * np.finfo(dtype).eps)
    close(np.asarray(y), expected.detach(), atol=np.finfo(dtype).eps)
    close(np.asarray(x.grad), peer.grad, atol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", WITH_ERF)
def test_a_nan_stays_where_it_is_at_every_length(name, dtype):
    for length in (3, 16, 64, 1025):
        for at in (0, -1):
            x = noise(length, dtype)
            x[at] = np.nan
            assert_same(np.isnan(np.asarray(WITH_ERF[name][0](x))), np.isnan(x))


@pytest.mark.parametrize("name", PAIRS)
def test_dense_and_recurrent_layers_take_it_by_name(name):
    function, x = PAIRS[name][0], noise((4, 3)) * 30
    dense = nn.Dense(3, 9, activation=name).astype(np.float64)
    assert_same(dense(x), function(nn.linear(x, dense.weight, dense.bias)))

    rnn = nn.RNN(3, 9, activation=name).astype(np.float64)
    state, leaf = rnn.state_dict(), nd.asarray(x, requires_grad=True)
    y = function(nn.linear(leaf, state["weight_ih_l0"], state["bias_ih_l0"] + state["bias_hh_l0"]))
    y.backward(noise((4, 9)))
    assert_close(rnn(x[:, None])[:, 0], y)
    assert_close(rnn.backward(noise((4, 1, 9)))[:, 0], leaf.grad)


@pytest.mark.parametrize("name", WITH_ERF)
def test_integers_empty_arrays_and_out(name):
    function, x = WITH_ERF[name][0], np.arange(-900.0, 900)
    expected = function(x)
    assert_same(function(x.astype(np.int64)), expected)
    assert function(np.zeros((0, 3), np.float32)).shape == (0, 3)
    function(x, out=x)
    assert_same(x, expected)


def test_no_gradient_passes_where_the_function_is_flat():
    x = nd.asarray([-4.0, 0.0], requires_grad=True)
    nd.sqrt(nn.hard_sigmoid(x)).sum().backward()
    assert_close(x.grad, [0, 0.5**0.5 / 6])


def test_settings_show_and_survive_a_copy_and_a_file(tmp_path):
    layer, x = nn.Softplus(beta=0.5, threshold=np.inf), noise((2, 5)) * 50
    nd.save(layer, tmp_path / "model", example=x)
    for other in (copy.deepcopy(layer), nd.load(tmp_path / "model")):
        assert_close(other(x), 2 * np.logaddexp(x / 2, 0))
    assert repr(nn.ClippedReLU(0.1, 6)) == "ClippedReLU(slope=0.1, cut=6)"
    assert repr(nn.GELU("tanh")) == "GELU(approximate='tanh')"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.Softplus(beta=0), "softplus: beta must be a finite number other than 0, got 0"),
        (lambda: nn.ClippedReLU(cut=np.nan), "clipped_relu: cut must be a number, got NaN"),
        (lambda: nn.elu([1.0], np.inf), "elu: alpha must be a finite number"),
        (lambda: nn.GELU("fast"), "'none', 'tanh', got 'fast'"),
        (lambda: nn.Dense(1, 1, activation="swish"), "'swish' is not an activation.*silu"),
    ],
)
def test_a_wrong_setting_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
