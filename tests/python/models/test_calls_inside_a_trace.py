"""Signal handlers, predictors and thread pools work in the middle of a model's call."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import nn, optim
from support.small_models import layer, mlp, normal, same

X, Y = normal(8, 4), normal(8, 3)


def trainer_of(model):
    return nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=0.1), seed=0)


def assert_same_state(model, state):
    for name, expected in state.items():
        assert_allclose(model.state_dict()[name], expected, rtol=1e-4, atol=1e-6, err_msg=name)


@pytest.mark.filterwarnings("error")
def test_a_signal_handler_saves_the_last_whole_step_during_fit(tmp_path):
    def forward(self, x):
        y = self.net(x)
        if due:
            signal.raise_signal(due.pop())
        return y

    def on_step(event):
        states.append(model.state_dict())
        due.extend([signal.SIGTERM] * (event.step == 2))

    def handler(number, frame):
        nd.save(model, tmp_path / "model.ndnet", example=nd.asarray(X)[:2])
        assert np.isfinite(mlp()(X).sum().item())
        raise SystemExit(3)

    due, states, model = [], [], layer(forward, net=mlp())
    outer = signal.signal(signal.SIGTERM, handler)
    try:
        with pytest.raises(SystemExit):
            trainer_of(model).fit(X, Y, epochs=5, on_step=on_step, progress=False)
    finally:
        assert signal.signal(signal.SIGTERM, outer) is handler
    assert len(states) == 2
    assert_same_state(nd.load(tmp_path / "model.ndnet"), states[-1])


def test_a_predictor_inside_forward():
    # The teacher's first call, which traces it, must be the one inside the student.
    teacher, taught = nd.Predictor(mlp()), nd.Predictor(mlp())(X)

    def student(teach):
        nd.seed(1)
        return layer(lambda self, x: self.dense(x) - teach(x), dense=nn.Dense(4, 3))

    model, reference = student(teacher), student(lambda _: taught)
    with pytest.warns(RuntimeWarning, match="op by op"):
        trainer_of(model).step(X, Y)
    trainer_of(reference).step(X, Y)
    assert_same_state(model, reference.state_dict())
    assert_allclose(nd.Predictor(model)(X), reference(X).detach(), rtol=1e-4, atol=1e-6)


def branches(apply):
    def forward(self, x):
        def bare():
            return x @ self.weight * (2 if self.training else 1)

        return sum(apply(lambda job: job(), [lambda: self.branch(x), bare]))

    nd.seed(0)
    branch = nn.Sequential(nn.Dense(4, 3, bias=False), nn.BatchNorm(3))
    return layer(forward, branch=branch, weight=nn.Parameter(normal(4, 3)))


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as threads:
        yield threads


def test_a_thread_pool_trains_in_the_trainers_mode(pool):
    model, reference = branches(pool.map).eval(), branches(map)
    trainer = trainer_of(model)
    with pytest.warns(RuntimeWarning, match="other threads"):
        trainer.step(X, Y)
    trainer_of(reference).step(X, Y)
    assert_same_state(model, reference.state_dict())
    model.train()
    assert trainer.evaluate(X, Y) == pytest.approx(trainer_of(reference).evaluate(X, Y), rel=1e-5)


def test_a_thread_pool_predicts_in_evaluation_mode_on_the_snapshot(pool, tmp_path):
    model = branches(pool.map)
    predictor = nd.Predictor(model)
    assert_allclose(predictor(X), nd.Predictor(branches(map))(X), rtol=1e-5, atol=1e-6)
    same(model.branch[1].running_mean, np.zeros(3, "f4"))
    with pytest.raises(ValueError, match="other threads"):
        nd.save(model, tmp_path / "model.ndnet", example=X)
    with nd.no_grad():
        model.weight *= 2
    with pytest.raises(RuntimeError, match="'weight' has changed"):
        predictor(X)
