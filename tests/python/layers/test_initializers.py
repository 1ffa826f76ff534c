"""Initializers have PyTorch's distributions, and fill any parameter in place."""

import numpy as np
import pytest
import torch
from torch.nn import init as theirs

import ndnet as nd
from ndnet import nn, optim
from ndnet.nn import init
from support.tables.checks import DTYPES, assert_close, assert_same, noise

RANDOM = [
    getattr(init, name) for name in init.__all__ if name not in ("constant", "calculate_gain")
]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(400, 100), (30, 90, 5, 3)])
@pytest.mark.parametrize("law", ["uniform", "normal"])
@pytest.mark.parametrize(
    ("name", "options", "peer", "peer_options"),
    [
        ("glorot", {}, "xavier", {}),
        ("glorot", {"gain": 3}, "xavier", {}),
        ("he", {}, "kaiming", {}),
        ("he", {"a": 2, "mode": "fan_out"}, "kaiming", {}),
        ("he", {"nonlinearity": "tanh"}, "kaiming", {}),
        ("lecun", {}, "kaiming", {"nonlinearity": "linear"}),
    ],
)
def test_the_distribution_is_pytorchs(name, options, peer, peer_options, law, shape, dtype):
    nd.seed(0)
    torch.manual_seed(0)
    found = np.asarray(getattr(init, f"{name}_{law}")(nd.zeros(shape, dtype=dtype), **options))
    expected = getattr(theirs, f"{peer}_{law}_")(torch.empty(shape), **options, **peer_options)
    assert found.dtype == dtype
    assert found.std() == pytest.approx(expected.std().item(), rel=0.02)
    # Over 40,000 draws, each of these quantiles varies by about 0.02 standard deviations or less.
    levels = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]
    np.testing.assert_allclose(
        np.quantile(found, levels), np.quantile(expected.numpy(), levels), atol=0.1 * found.std()
    )


@pytest.mark.parametrize("name", ["linear", "sigmoid", "tanh", "relu", "leaky_relu", "selu"])
def test_gains_are_pytorchs(name):
    assert init.calculate_gain(name) == pytest.approx(theirs.calculate_gain(name), rel=1e-15)
    assert init.calculate_gain(name, 0.3) == pytest.approx(theirs.calculate_gain(name, 0.3))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (7, 3, 2, 2), (40, 3, 3), (301, 301)])
def test_orthogonal_rows_or_columns(shape, dtype):
    nd.seed(0)
    matrix = np.asarray(init.orthogonal(nd.zeros(shape, dtype=dtype), 2)).reshape(shape[0], -1)
    matrix = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
    assert_close(matrix @ matrix.T, 4 * np.eye(len(matrix)), dtype)


def test_orthogonal_is_the_q_of_normal_draws_with_a_positive_diagonal():
    nd.seed(3)
    q, r = np.linalg.qr(np.asarray(nd.random.normal(size=(9, 13))).T)
    nd.seed(3)
    assert_close(init.orthogonal(nd.zeros((9, 13))), (q * np.sign(np.diag(r))).T)


@pytest.mark.parametrize("fill", RANDOM)
def test_the_seed_decides(fill):
    def draws(seed):
        nd.seed(seed)
        return [np.array(fill(nd.zeros((6, 5)))) for _ in range(2)]

    assert_same(draws(1), draws(1))
    assert not np.array_equal(*draws(1))
    assert not np.array_equal(draws(1), draws(2))
    assert fill(nd.zeros((0, 3))).shape == fill(nd.zeros((3, 0))).T.shape == (0, 3)


@pytest.mark.parametrize("fill", RANDOM)
def test_a_parameter_is_filled_in_place_and_trains_on(fill):
    layer, x = nn.Dense(3, 3, bias=False), noise((4, 3), np.float32)
    trainer = nd.Trainer(layer, nn.mse_loss, optim.SGD(layer.parameters()))
    trainer.step(x, x)
    nd.seed(0)
    assert fill(layer.weight) is layer.weight
    nd.seed(0)
    expected = np.asarray(fill(nd.zeros((3, 3), dtype=np.float32)))
    assert_same(layer.weight, expected)
    assert layer.weight.requires_grad
    assert trainer.step(x, x) == pytest.approx(((x @ expected.T - x) ** 2).mean(), rel=1e-5)


def test_one_gate_of_a_recurrent_layer_is_filled():
    layer = nn.LSTM(2, 3)
    bias, weight = np.array(layer.bias_ih_l0), np.array(layer.weight_hh_l0)
    init.constant(layer.bias_ih_l0[3:6], 1)
    gate = np.asarray(init.orthogonal(layer.weight_hh_l0[3:6]))
    bias[3:6], weight[3:6] = 1, gate
    assert_close(gate @ gate.T, np.eye(3), np.float32)
    assert_same(layer.bias_ih_l0, bias)
    assert_same(layer.weight_hh_l0, weight)
    layer(noise((1, 4, 2))).sum().backward()
    assert np.asarray(layer.bias_ih_l0.grad).all()


def test_backward_notices_a_fill():
    p = nn.Parameter(init.constant(nd.zeros(2), 3))
    loss = (p * p).sum()
    init.constant(p, 1)
    assert loss.item() == 18
    with pytest.raises(RuntimeError, match="in place"):
        loss.backward()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda w: init.he_normal(w[0]), ValueError, r"he_normal: .* 2 axes, got shape \(2,\)"),
        (lambda w: init.he_normal(w.shape), TypeError, "he_normal: expected a float array"),
        (lambda w: init.he_normal(w, mode="both"), ValueError, "'fan_in', 'fan_out'"),
        (lambda w: init.he_uniform(w, nonlinearity="swish"), ValueError, "got 'swish'"),
        (lambda w: init.he_uniform(w, a=np.nan), ValueError, "slope must be finite"),
        (lambda w: init.orthogonal(w, gain=np.inf), ValueError, "orthogonal: gain"),
        (lambda w: init.lecun_uniform(w, gain=-1), ValueError, "lecun_uniform: gain"),
        (lambda w: init.constant(nd.broadcast_to(w, (2, 2, 2)), 0), ValueError, "read-only"),
    ],
)
def test_bad_input_changes_nothing(call, error, message):
    weight = nd.ones((2, 2))
    with pytest.raises(error, match=message):
        call(weight)
    assert_same(weight, np.ones((2, 2)))
