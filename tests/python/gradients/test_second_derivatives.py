"""Second derivatives through every row of the tables of ops and layers."""

import warnings

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn
from support.reference import unbroadcast
from support.tables import LAYERS, OPS, ops_activations, pytorch
from support.tables.checks import (
    DTYPES,
    assert_all_close,
    assert_close,
    gradients_of,
    noise,
    planned_gradients,
)
from support.tables.inputs import is_float
from support.tables.models import OfParameters, Shifted
from support.tables.rows import Layer, make
from support.tables.second_order import OURS, THEIRS, Slope, direction, floats_of, slopes, twin_of

# ctc_loss has no second derivative, here or in PyTorch.
DIFFERENTIABLE = [
    row for row in OPS if row.expect(row.draw())[1] and row.function.__name__ != "ctc_loss"
]
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    TWINS = {row: twin for row in DIFFERENTIABLE if (twin := twin_of(row))}

RECURRENT = ("RNN(", "LSTM(", "GRU(")
CONV = make.Conv2D(2, 3, 3)
# Each is a shape that a plan fuses, or runs by another algorithm.
FUSED = [
    Layer(make.Sequential(CONV, make.BatchNorm(3), make.ReLU(), make.MaxPool2D(2)), (4, 2, 6, 6)),
    Layer(make.Sequential(CONV, make.BatchNorm(3), make.MaxPool2D(2)), (4, 2, 6, 6)),
    Layer(make.Sequential(make.Dense(3, 4), make.BatchNorm(4), make.Dense(4, 2, activation="relu")),
          (5, 3)),
    Layer(make.Sequential(make.Conv2D(16, 16, 3, padding=1), make.ReLU()), (2, 16, 8, 8)),
    Layer(make.MaxPool2D((2, 3), (1, 2), 1, dilation=(3, 1)), (2, 2, 3, 4)),
]  # fmt: skip
ROWS = [
    row
    for row in [*LAYERS, *FUSED]
    if is_float(row.input.draw(np.random.default_rng(0)))
    and not any(name in str(row) for name in RECURRENT)
]


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=str)


def eagerly(row, arrays):
    leaves, floats = [nd.asarray(x, requires_grad=is_float(x)) for x in arrays], floats_of(arrays)
    total = slopes(OURS, row, leaves, floats)
    found = nd.grad(total, [leaves[i] for i in floats], materialize_grads=True)
    return dict(zip(map(str, floats), found, strict=True))


def assert_near(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    scale = max(np.abs(np.asarray(x)).max(initial=1) for x in expected.values())
    for name, x in expected.items():
        np.testing.assert_allclose(actual[name], x, 0, tolerance * scale, False, name)


def test_pytorch_has_a_twin_for_every_activation_loss_normalization_and_pool():
    names = """
        avg_pool2d binary_cross_entropy binary_cross_entropy_with_logits conv1d conv2d
        conv_transpose2d cross_entropy hinge_loss huber_loss kl_div l1_loss layer_norm log_softmax
        max_pool1d max_pool2d mse_loss relu sigmoid softmax tanh upsample2d
        adaptive_avg_pool2d avg_pool3d conv3d max_pool3d
    """
    wanted = {*names.split(), *(row.function.__name__ for row in ops_activations.ROWS)}
    assert wanted - {row.function.__name__ for row in TWINS} == set()


@pytest.mark.filterwarnings("ignore:reduction:UserWarning")
@each(TWINS)
def test_an_op_against_pytorch(row):
    arrays = row.draw()
    tensors, floats = (
        [torch.tensor(x, requires_grad=is_float(x)) for x in arrays],
        floats_of(arrays),
    )
    total = slopes(THEIRS, TWINS[row], tensors, floats)
    wanted = [tensors[i] for i in floats]
    found = (
        torch.autograd.grad(total, wanted, materialize_grads=True)
        if total.requires_grad
        else map(torch.zeros_like, wanted)
    )
    expected = {str(i): x.detach().numpy() for i, x in zip(floats, found, strict=True)}
    assert_near(eagerly(row, arrays), expected, 1e-11)


@each([row for row in DIFFERENTIABLE if row.smooth])
def test_an_op_against_differences_of_its_reference_gradient(row):
    arrays, step = row.draw(), 1e-6
    floats = floats_of(arrays)

    def gradients(distance):
        moved = list(arrays)
        for position, i in enumerate(floats):
            moved[i] = arrays[i] + distance * direction(arrays[i], position)
        y, backward = row.expect(moved)
        found = backward(np.cos(y) * noise(y.shape))
        return [unbroadcast(np.asarray(found[i]), arrays[i].shape) for i in floats]

    pairs = zip(floats, gradients(step), gradients(-step), strict=True)
    assert_near(eagerly(row, arrays), {str(i): (a - b) / (2 * step) for i, a, b in pairs}, 1e-5)


@each(DIFFERENTIABLE)
def test_an_op_in_a_plan(row):
    arrays = row.draw()
    floats = floats_of(arrays)

    def function(*given):
        return slopes(OURS, row, given, floats) + sum(given[i].sum() * 0 for i in floats)

    found = planned_gradients(
        OfParameters(function, arrays).astype(np.float64), np.zeros(1), np.ones(())
    )
    assert_near(found, eagerly(row, arrays), 1e-12)


def in_pytorch(row, state, x, training):
    """The slope, and the gradients of its weighted sum. A bias at the end still has one, by sin."""
    peer = row.recipe.build(pytorch).double().train(training)
    peer.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
    x = torch.tensor(x, requires_grad=True)
    (slope,) = torch.autograd.grad(peer(x).sin().sum(), x, create_graph=True)
    slope.backward(torch.tensor(noise(x.shape)))
    found = {f"layer.{name}": g.numpy() for name, g in gradients_of(peer).items()}
    return slope.detach().numpy(), found | {"input": x.grad.numpy()}


@each(ROWS)
def test_a_layer_against_pytorch(row):
    x = row.draw(batch=4)
    for training in row.modes:
        layer, state = row.build(nn)
        slope, expected = in_pytorch(row, state, x, training)
        model, leaf = Slope(layer).train(training), nd.asarray(x, requires_grad=True)
        found = model(leaf)
        found.backward(noise(x.shape))
        assert_near({"slope": found.detach()}, {"slope": slope}, 1e-11)
        assert_near(gradients_of(model) | {"input": leaf.grad}, expected, 1e-10)


@each([row for row in ROWS if True in row.modes])
def test_a_layer_in_a_plan_against_pytorch(row):
    x, (layer, state) = row.draw(batch=4), row.build(nn)
    model = Shifted(Slope(layer), x.shape).astype(np.float64)
    found = planned_gradients(model, x, noise(x.shape))
    found = {name.removeprefix("layer."): g for name, g in found.items()}
    assert_near(found, in_pytorch(row, state, x, training=True)[1], 1e-10)


@pytest.mark.parametrize("dtype", DTYPES)
@each(ROWS)
def test_a_predictor_takes_a_layers_derivative(row, dtype):
    x, (layer, state) = row.draw(batch=4), row.build(nn, dtype)
    expected = in_pytorch(row, state, x, training=False)[0]
    assert_close(nd.Predictor(Slope(layer))(x.astype(dtype)), expected, dtype)


def test_an_embedding_against_pytorch():
    ids, table = np.array([[1, 0, 1], [3, 2, 0]]), noise((4, 3))
    layer, peer = nn.Embedding(4, 3).astype(np.float64), torch.tensor(table, requires_grad=True)
    layer.load_state_dict({"weight": table})
    slopes(OURS, lambda _: layer(ids), [layer.weight], [0]).backward()
    slopes(THEIRS, lambda weight: weight[ids], [peer], [0]).backward()
    assert_all_close(gradients_of(layer), {"weight": peer.grad})


AT_THE_EDGES = {
    "logaddexp at a tie": lambda m, f, x: m.logaddexp(x, x.detach()),
    "huber_loss at no error": lambda m, f, x: f.huber_loss(x, x.detach()),
    "cumprod at zeros": lambda m, f, x: (x - 1).cumprod(0),
    "prod at zeros": lambda m, f, x: (x - 1).prod(),
    "gelu": lambda m, f, x: f.gelu(x),
    "gelu by tanh": lambda m, f, x: f.gelu(x, approximate="tanh"),
    "silu": lambda m, f, x: f.silu(x),
    "softplus": lambda m, f, x: f.softplus(x),
    "elu": lambda m, f, x: f.elu(x - 0.25),
}


@pytest.mark.parametrize("name", AT_THE_EDGES)
def test_four_orders_against_pytorch(name):
    def orders(library, module, functions, x):
        total = library.sin(AT_THE_EDGES[name](module, functions, x) + 1).sum()
        for order in range(4):
            (g,) = library.grad(total, x, create_graph=True)
            total = (g * library.constant(direction(x, order))).sum()
            yield str(order), np.asarray(g.detach())

    x = np.array([0.5, 1, -2, 1, 0, 3])
    ours = dict(orders(OURS, nd, nn, nd.asarray(x, requires_grad=True)))
    theirs = dict(orders(THEIRS, torch, torch.nn.functional, torch.tensor(x, requires_grad=True)))
    assert_near(ours, theirs, 1e-11)


@pytest.mark.parametrize("function", [nn.gelu, nn.silu, nn.softplus, nn.elu, nn.hard_swish])
def test_far_from_zero_an_activation_is_straight(function):
    x = nd.asarray(np.float32([-1e30, -200, 200, 1e30]), requires_grad=True)
    (slope,) = nd.grad(function(x), x, nd.ones_like(x), create_graph=True)
    assert nd.grad(slope.sum(), x)[0].tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("cell", [nn.RNN, nn.LSTM, nn.GRU])
def test_a_recurrent_layer_says_that_it_has_none(cell):
    model, x = Slope(cell(3, 2)), noise((2, 4, 3), np.float32)
    np.testing.assert_allclose(nd.Predictor(model)(x), model(x).detach(), atol=1e-6)
    with pytest.raises(RuntimeError, match="second derivative is not available"):
        model(x).sum().backward()
    with pytest.raises(RuntimeError, match="second derivative is not available"):
        planned_gradients(model, x, x)
