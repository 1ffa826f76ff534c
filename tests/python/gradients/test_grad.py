"""`nd.grad`: eagerly, in plans and from files."""

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn, onnx, optim
from support.derivative_programs import AXES, PROGRAMS, Program, in_pytorch
from support.small_models import layer
from support.tables.checks import (
    assert_all_close,
    assert_close,
    gradients_of,
    noise,
    planned_gradients,
)
from support.tables.second_order import Slope

each_program = pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)


@pytest.fixture
def x():
    return nd.asarray([1.0, 2.0, 3.0], requires_grad=True)


def check(model, function, x):
    g = noise(x.shape, seed=7)
    y, expected = in_pytorch(function, x, g)
    assert_close(nd.Predictor(model)(x), y)
    eager = model(x)
    assert_close(eager.detach(), y)
    eager.backward(g)
    reached = {name: g for name, g in gradients_of(model).items() if g is not None}
    assert_all_close(reached, expected)
    moved = planned_gradients(model, x, g)
    assert_all_close(moved, {name: expected.get(name, 0 * moved[name]) for name in moved})


@each_program
@pytest.mark.parametrize("sign", [1, -1])
def test_a_program_against_pytorch(function, sign):
    check(Program(function), function, sign * (noise((2, 3, 4)) + 0.25))


@each_program
def test_a_program_from_a_file_at_other_sizes(function, tmp_path):
    nd.save(Program(function), tmp_path / "first", example=noise((2, 3, 4)), dynamic_axes=AXES)
    nd.save(nd.load(tmp_path / "first"), tmp_path / "second")
    for name, shape in ("first", (1, 5, 4)), ("second", (3, 1, 4)):
        loaded, x = nd.load(tmp_path / name), noise(shape)
        with nd.no_grad():
            y = loaded(x)
        assert not y.requires_grad
        assert_close(y, in_pytorch(function, x, x)[0])
        check(loaded, function, x)


def test_it_gives_a_tuple_of_new_arrays_and_touches_no_grad(x):
    w, seed = nd.asarray([2.0, 2.0, 2.0], requires_grad=True), nd.ones(3)
    found = nd.grad(x + w, (x, w), seed)
    assert type(found) is tuple
    found[0][...] = 7
    assert found[1].tolist() == seed.tolist() == [1, 1, 1]
    assert (x.grad, w.grad, found[0].requires_grad) == (None, None, False)


def test_the_computation_is_kept(x):
    y = (x * x).sum()
    assert nd.grad(y, x)[0].tolist() == nd.grad(y, [x])[0].tolist() == [2, 4, 6]
    y.backward()
    assert x.grad.tolist() == [2, 4, 6]


def test_it_does_not_walk_into_what_lies_before_its_inputs(x):
    h = x * 2
    h.sum().backward()
    assert nd.grad((h * h).sum(), h)[0].tolist() == [4, 8, 12]


def test_a_part_and_its_whole_are_both_inputs(x):
    h = x * 1
    part = h[1:]
    whole, own = nd.grad(part[0] * 3 + h[1] + h[:2].sum(), [h, part])
    assert (whole.tolist(), own.tolist()) == ([1, 5, 0], [3, 0])


@pytest.mark.parametrize("seed", [[1, 0, 2], np.array([1, 0, 2]), [np.array([1.0, 0, 2])]])
def test_a_gradient_of_one_output_comes_in_any_form(x, seed):
    assert nd.grad(x * x, x, seed)[0].tolist() == [2, 0, 12]


def test_each_output_has_a_gradient_or_none(x):
    assert nd.grad([x.sum(), x * x, x[0]], x, [None, [1, 0, 2], 5])[0].tolist() == [8, 1, 13]


def test_a_models_parameters_are_inputs():
    model = nn.Dense(2, 1)
    weight, bias = nd.grad(model(np.float32([[1, 2], [3, 4]])).sum(), model.parameters())
    assert (weight.tolist(), bias.tolist()) == ([[4, 6]], [2])


def test_an_unused_input_gets_zeros_only_if_asked(x):
    (slope,) = nd.grad((x * 2).sum(), x, create_graph=True)
    assert nd.grad(slope.sum(), x, materialize_grads=True)[0].tolist() == [0, 0, 0]
    with pytest.raises(RuntimeError, match="no output depends on input 0"):
        nd.grad(slope.sum(), x)


MISTAKES = [
    (lambda x: nd.grad(x * x, x), ValueError, r"output 0 has shape \(3,\). Take its sum"),
    (lambda x: nd.grad(x * x, x, nd.ones(2)), ValueError, r"needs a gradient of that shape"),
    (lambda x: nd.grad([x, x], x, [x]), ValueError, "2 outputs, but 1 gradients"),
    (lambda x: nd.grad(x.sum(), []), ValueError, "at least one output and one input"),
    (lambda x: nd.grad(x.sum(), np.ones(3)), TypeError, "inputs must be NDNet's arrays"),
    (lambda x: nd.grad(1.0, x), TypeError, "outputs must be NDNet's arrays"),
    (lambda x: nd.grad(x.sum(), nd.arange(3)), TypeError, "input 0 is int64"),
    (lambda x: nd.grad(x.argmax(), x), TypeError, "output 0 is int64"),
    (lambda x: nd.grad(x.sum(), [x, nd.ones(3)]), RuntimeError, "input 1 does not require"),
    (lambda x: nd.grad(nd.grad((x * x).sum(), x)[0].sum(), x), RuntimeError, "create_graph"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), MISTAKES)
def test_a_mistake_is_named(x, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(x)


def test_a_forgotten_create_graph_is_named_in_a_plan_too():
    def forward(self, x):
        (slope,) = nd.grad(nd.tanh(self.dense(x)).sum(), x)
        return nd.grad(slope.sum(), x)[0]

    with pytest.raises(RuntimeError, match="create_graph"):
        nd.Predictor(layer(forward, dense=nn.Dense(2, 2)))(noise((3, 2)))


def test_under_no_grad_it_needs_enable_grad():
    model, x = Slope(nn.Tanh()), noise(3)
    expected = model(x).detach()
    with nd.no_grad():
        with pytest.raises(RuntimeError, match="enable_grad"):
            model(x)
        with nd.enable_grad():
            assert_close(model(x).detach(), expected)
        assert not (nd.asarray(x, requires_grad=True) * 2).requires_grad


@pytest.mark.parametrize("in_place", [False, True])
def test_requiring_a_gradient_does_not_hide_an_input_from_the_caller(in_place):
    def inner(self, x):
        x = x if in_place else nd.asarray(x, requires_grad=True)
        x.requires_grad = True
        return nd.grad((x[0][1:] ** 3).sum(), x, create_graph=True)[0]

    def outer(self, x):
        return nd.grad((self.inner(x * 2) + x).sum(), x)[0]

    slope, x = layer(inner), np.float64([[1, 2, 3]])
    assert slope(x).tolist() == [[0, 12, 27]]
    assert slope.backward(np.ones((1, 3))).tolist() == [[0, 12, 18]]
    model = layer(outer, inner=slope)
    assert model(x).tolist() == nd.Predictor(model)(x).tolist() == [[1, 49, 73]]


def test_a_replaced_layer_of_a_loaded_model_is_differentiated(tmp_path):
    x = noise((3, 2), np.float32)
    nd.save(Slope(nn.Dense(2, 2)), tmp_path / "model", example=x)
    loaded = nd.load(tmp_path / "model")
    loaded.layer = nn.Tanh()
    expected = np.cos(np.tanh(x)) / np.cosh(x) ** 2
    assert_close(loaded(x).detach(), expected, np.float32)
    assert_close(nd.Predictor(loaded)(x), expected, np.float32)


def test_dropout_gives_the_derivative_the_mask_that_it_drew():
    def forward(self, x):
        y = self.drop(x) * self.gain
        return nd.grad(y.sum(), x, create_graph=True)[0] * x - y

    model = layer(forward, drop=nn.Dropout(0.5), gain=nn.Parameter(np.ones(50)))
    x = nd.ones((1, 50))
    assert not planned_gradients(model, x, x)["gain"].any()


def through_a_loop(self, x):
    y = nd.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, nd.sin(h * self.gain)), (0, x))[1]
    return nd.grad(y.sum(), x, create_graph=True)[0]


def through_a_random_branch(self, x):
    y = nd.cond(x.sum() > 0, lambda: nd.sin(x * self.gain) + (nd.random.normal() > 99), lambda: x)
    return nd.grad(y.sum(), x, create_graph=True)[0]


def across_the_edge_of_a_branch(self, x):
    h = nd.sin(x * self.gain)
    return nd.cond(x.sum() > 0, lambda: nd.grad((h * x).sum(), x, create_graph=True)[0], lambda: x)


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        (through_a_loop, "through a while_loop"),
        (through_a_random_branch, "through a cond that"),
        (across_the_edge_of_a_branch, "inside a branch"),
    ],
)
def test_what_a_plan_cannot_hold_runs_op_by_op(forward, reason):
    def flagged(self, x):
        with nd.enable_grad():
            return forward(self, nd.asarray(x, requires_grad=True))

    model, x = layer(flagged, gain=nn.Parameter(np.ones(3))), np.float32([1, 2, 3])
    y = model(x)
    assert_close(nd.Predictor(model)(x), y.detach(), np.float32)
    (expected,) = nd.grad(y.sum(), model.gain)
    trainer = nd.Trainer(model, lambda y, _: y.sum(), optim.SGD(model.parameters(), lr=1))
    with pytest.warns(RuntimeWarning, match=reason):
        trainer.step(x, x)
    assert_close(1 - model.gain.detach(), expected, np.float32)


def test_a_buffer_that_changed_since_its_use_is_refused():
    def forward(self, x):
        x = nd.asarray(x, requires_grad=True)
        y = x * self.scale * self.gain
        self.scale[...] = 5
        return nd.grad(y.sum(), x, create_graph=True)[0]

    model = layer(forward, scale=nn.Buffer(np.ones(3)), gain=nn.Parameter(np.ones(3)))
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=1))
    with (
        pytest.warns(RuntimeWarning, match="changes a buffer"),
        pytest.raises(RuntimeError, match="changed in place"),
    ):
        trainer.step(noise(3), noise(3))


def test_a_gradient_penalty_trains_as_in_pytorch():
    def penalized(library, critic, x):
        (slope,) = library(critic(x).sum(), x, create_graph=True)
        return critic(x).mean() + ((((slope * slope).sum(1)) ** 0.5 - 1) ** 2).mean()

    parts = nn.Dense(3, 8), nn.LayerNorm(8), nn.LeakyReLU(0.2), nn.Dense(8, 1)
    critic, x = nn.Sequential(*parts).astype(np.float64), noise((6, 3))
    parts = torch.nn.Linear(3, 8), torch.nn.LayerNorm(8), torch.nn.LeakyReLU(0.2)
    peer = torch.nn.Sequential(*parts, torch.nn.Linear(8, 1)).double()
    critic.load_state_dict(peer.state_dict())
    model = layer(lambda self, x: penalized(nd.grad, self.critic, x), critic=critic)
    trainer = nd.Trainer(model, lambda y, _: y, optim.SGD(model.parameters(), lr=0.1))
    sgd = torch.optim.SGD(peer.parameters(), lr=0.1)
    for _ in range(3):
        loss = penalized(torch.autograd.grad, peer, torch.tensor(x, requires_grad=True))
        sgd.zero_grad()
        loss.backward()
        sgd.step()
        assert trainer.step(x, x) == pytest.approx(loss.item(), abs=1e-12)
    assert_all_close(critic.state_dict(), peer.state_dict())


def test_onnx_export_refuses_it_by_name(tmp_path):
    with pytest.raises(ValueError, match=r"(?s)grad.*cannot take a derivative"):
        onnx.save(Slope(nn.Dense(2, 2)), tmp_path / "model.onnx", example=noise((3, 2)))
