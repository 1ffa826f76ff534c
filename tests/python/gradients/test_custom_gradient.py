"""`nd.custom_gradient`. The programs of test_grad.py put it through plans and files."""

import gc
import pickle
import weakref

import numpy as np
import onnxruntime
import pytest

import ndnet as nd
from ndnet import nn, onnx
from ndnet._bridge import _take_back_loans
from support.derivative_programs import AXES, RULES, Program, in_pytorch
from support.small_models import layer
from support.tables.checks import assert_close, noise, planned_gradients


@pytest.fixture
def x():
    return nd.asarray([0.25, 1.5, -2.75], requires_grad=True)


def test_other_arguments_reach_both_functions(x):
    scaled = nd.custom_gradient(
        lambda k, x, *, shift: x * k + shift, lambda g, k, x, *, shift: (None, g * k * shift)
    )
    y = scaled(2, x, shift=3)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([3.5, 6, -2.5], [6, 6, 6])


def test_a_named_tuple_keeps_its_fields(x):
    def backward(g, x, *, output):
        return nd.scatter_add(nd.zeros_like(x), 0, output.indices, 2 * g.values)

    best = nd.custom_gradient(lambda x: nd.topk(x, 1), backward)(x)
    best.values.sum().backward()
    assert (best.indices.tolist(), x.grad.tolist()) == ([1], [0, 2, 0])


def test_the_rule_lives_as_long_as_the_result_and_no_longer(x):
    def backward(g, x):
        return g * 2

    y, rule = nd.custom_gradient(nd.round, backward)(x), weakref.ref(backward)
    del backward
    gc.collect()
    _take_back_loans(collect=True)
    y.sum().backward()
    assert x.grad.tolist() == [2, 2, 2]
    del y
    for _ in range(3):
        gc.collect()
        _take_back_loans(collect=True)
    assert rule() is None


def test_eagerly_the_rule_is_any_code_and_runs_in_the_backward_pass(x):
    seen = []
    y = nd.custom_gradient(nd.sign, lambda g, x: seen.append(g.tolist()) or np.ones(3, int))(x)
    assert seen == []
    (y * 2).sum().backward()
    assert (seen, x.grad.tolist(), x.grad.dtype) == ([[2, 2, 2]], [1, 1, 1], x.dtype)


def test_the_result_and_the_rules_gradient_may_be_overwritten(x):
    def backward(g, x):
        g *= -1
        return g

    y = nd.custom_gradient(lambda x: x, backward)(x)
    y *= 3
    (y + x).sum().backward()
    assert (x.tolist(), x.grad.tolist()) == ([0.25, 1.5, -2.75], [-2, -2, -2])


def test_it_can_be_pickled(x):
    function = pickle.loads(pickle.dumps(nd.custom_gradient(nd.round, nd.multiply)))
    assert nd.grad(function(x).sum(), x)[0].tolist() == x.tolist()


def test_without_gradients_only_forward_runs(x):
    function = nd.custom_gradient(nd.floor, lambda g, x: 1 / 0)
    with nd.no_grad():
        assert not function(x).requires_grad
    assert function(np.array([1.5])).tolist() == [1]


def test_a_rule_may_take_a_derivative_of_its_own(tmp_path):
    def backward(g, x):
        with nd.enable_grad():
            x = nd.asarray(x.detach(), requires_grad=True)
            return nd.grad(nd.tanh(x), x, g)[0]

    step = nd.custom_gradient(nd.sign, backward)
    model = layer(lambda self, x: step(x * self.gain), gain=nn.Parameter(np.ones(3)))
    x = np.float32([[1, 2, -3]])
    nd.save(model, tmp_path / "model", example=x)
    for one in model, nd.load(tmp_path / "model"):
        one(x).sum().backward()
        expected = x[0] / np.cosh(x[0]) ** 2
        assert_close(one.gain.grad, expected, np.float32)
        assert_close(planned_gradients(one, x, np.ones_like(x))["gain"], expected, np.float32)


def test_a_saved_rule_calls_a_layer(tmp_path):
    def forward(self, x):
        return nd.custom_gradient(nd.sin, lambda g, x: self.feedback(g))(x * self.gain)

    model = layer(forward, feedback=nn.Dense(3, 3), gain=nn.Parameter(np.ones(3)))
    x, g = noise((2, 3), np.float32), noise((2, 3), np.float32, seed=3)
    nd.save(model, tmp_path / "model", example=x)
    loaded, expected = nd.load(tmp_path / "model"), (model.feedback(g).detach() * x).sum(0)
    loaded(x)
    loaded.backward(g)
    assert_close(loaded.gain.grad, expected, np.float32)
    assert_close(planned_gradients(loaded, x, g)["gain"], expected, np.float32)


MISTAKES = [
    (nd.sin, lambda g, x: (g, g), ValueError, "for each of the 1 arguments, got 2"),
    (nd.sin, lambda g, x: None, ValueError, "returned nothing"),
    (nd.sin, lambda g, x: g[:2], ValueError, r"shape \(3,\), but backward gives it .* \(2,\)"),
    (nd.sin, lambda g, x: {}["key"], KeyError, "key"),
    (lambda x: None, lambda g, x: g, TypeError, "forward must return an array"),
    (lambda x: (), lambda g, x: g, ValueError, "at least one array"),
    (nd.sin, 3, TypeError, "backward must be a function"),
]


@pytest.mark.parametrize(("forward", "backward", "error", "message"), MISTAKES)
def test_a_mistake_is_named_eagerly_and_in_a_plan(forward, backward, error, message):
    def call(self, x):
        return nd.custom_gradient(forward, backward)(x * self.gain)

    model, x = layer(call, gain=nn.Parameter(np.ones(3))), noise(3)
    with pytest.raises(error, match=message):
        model(x).sum().backward()
    with pytest.raises(error, match=message):
        planned_gradients(model, x, x)


def test_a_weight_that_the_rule_would_leave_untrained_is_refused(x):
    dense = nn.Dense(3, 3)
    function = nd.custom_gradient(dense, lambda g, x: g)
    with pytest.raises(ValueError, match="Pass it as a positional argument"):
        function(x)
    dense.trainable = False
    function(x).sum().backward()
    assert x.grad.tolist() == [1, 1, 1]


@pytest.mark.parametrize("function", RULES, ids=lambda function: function.__name__)
def test_onnx_export_writes_the_forward_function(function, tmp_path):
    path, x = tmp_path / "model.onnx", noise((3, 5, 4), np.float32)
    onnx.save(Program(function).astype(np.float32), path, example=x[:2, :3], dynamic_axes=AXES)
    (y,) = onnxruntime.InferenceSession(path).run(None, {"x": x})
    wide = x.astype(np.float64)
    assert_close(y, in_pytorch(function, wide, wide)[0], np.float32)
