"""A write to a buffer is state in plans and files, and does there what it does eagerly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import nn, optim
from support.small_models import layer, normal, same

pytestmark = pytest.mark.filterwarnings("error")
BATCHES = [normal(rows, 3) + shift for rows, shift in [(4, 1), (7, -2), (4, 3)]]


def average(self, x):
    self.state[...] = 0.9 * self.state + 0.1 * x.mean(0)


def assigned(self, x):
    self.state = x.mean(0) * self.dense.bias


def operators(self, x):
    with nd.no_grad():
        self.state *= 0.5
        self.state[0] += x.sum(0)


def queue(self, x):
    self.state[1:] = self.state[:-1]
    self.state[0] = x[0]


def picked(self, x):
    self.state[np.array([1, 0]), np.array([2, 1])] = x[0, :2]
    self.state[self.state > 2] = -1
    nd.tanh(self.state, out=self.state)


def through_views(self, x):
    column = self.state.T[1]
    column[...] = x[:2, 0]
    column *= 2
    self.state[:, 0] = column + 1


def branch(self, x):
    def write():
        average(self, x)
        return x

    nd.cond(x.sum() > 0, write, lambda: x)


def loop(self, x):
    def step(i):
        self.state[0] = self.state[0] / 2 + nd.take(x, i, axis=0)
        return i + 1

    nd.while_loop(lambda i: i < 3, step, 0)


WRITES = [average, assigned, operators, queue, picked, through_views, branch, loop]


def build(write, always=False):
    """The gradients depend on the buffer both before and after the write."""

    def forward(self, x):
        y = self.dense(x) * (self.state + 1)[0]
        if self.training or always:
            write(self, x)
        return y * self.state.sum(0)

    nd.seed(0)
    return layer(forward, dense=nn.Dense(3, 3), state=nn.Buffer(normal(2, 3)))


def trainer_of(model):
    return nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=1e-3))


def assert_trains_as_eagerly(model, reference):
    trainer, sgd = trainer_of(model), optim.SGD(reference.parameters(), lr=1e-3)
    for x in BATCHES:
        trainer.step(x, x)
        nn.mse_loss(reference.zero_grad()(x), x).backward()
        sgd.step()
    for name, expected in reference.state_dict().items():
        assert_allclose(model.state_dict()[name], expected, rtol=1e-4, atol=1e-6, err_msg=name)
    assert not np.array_equal(reference.state, normal(2, 3))


@pytest.mark.parametrize("write", WRITES)
def test_a_plan_writes_what_eager_code_does(write):
    assert_trains_as_eagerly(build(write), build(write))


@pytest.mark.parametrize("write", WRITES)
def test_a_loaded_model_goes_on_writing(write, tmp_path):
    model, path = build(write), tmp_path / "model.ndnet"
    nd.save(model, path, example=BATCHES[0])
    same(model.state, normal(2, 3))
    nd.save(nd.load(path), path)
    assert_trains_as_eagerly(nd.load(path), model)
    loaded, reference = nd.load(path).train(), build(write)
    for x in BATCHES:
        assert_allclose(loaded(x).detach(), reference(x).detach(), rtol=1e-5, atol=1e-6)


def test_a_failed_step_leaves_the_buffer_as_it_was():
    model = build(average)
    with pytest.raises(FloatingPointError):
        trainer_of(model).step(BATCHES[0], BATCHES[0] * np.nan)
    same(model.state, normal(2, 3))


def test_a_predictor_writes_to_a_buffer_of_its_own(tmp_path):
    model, reference = build(queue, always=True), build(queue, always=True)
    nd.save(model, tmp_path / "model.ndnet", example=BATCHES[0])
    predictors = nd.Predictor(model), nd.Predictor(nd.load(tmp_path / "model.ndnet"))
    for x in BATCHES:
        expected = reference(x).detach()
        for predictor in predictors:
            assert_allclose(predictor(x), expected, rtol=1e-5)
    same(model.state, normal(2, 3))


@pytest.mark.parametrize("view", ["row", "reshaped", "outside", "in a loop"])
def test_a_view_from_before_the_write_sees_it_op_by_op(view):
    def write(self, x):
        early = {"reshaped": self.state.reshape(6), "outside": self.row}.get(view, self.state[0])

        def step(i):
            self.state[1, 0] += early.sum()
            average(self, x)
            return i + 1

        if view == "in a loop":
            nd.while_loop(lambda i: i < 2, step, 0)
        else:
            average(self, x)
            self.state[1, 0] = early.sum()

    models = build(write), build(write)
    for model in models:
        model.row = model.state[0]
    with pytest.warns(RuntimeWarning, match="view of a buffer"):
        assert_trains_as_eagerly(*models)


def test_a_frozen_parameter_is_no_buffer(tmp_path):
    def write(self, x):
        self.dense.bias[...] = x[0]

    model = build(write)
    model.trainable = False
    with pytest.raises(ValueError, match="a parameter"):
        nd.save(model, tmp_path / "model.ndnet", example=BATCHES[0])
