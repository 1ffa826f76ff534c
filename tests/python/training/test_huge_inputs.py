"""One huge input leaves no statistic, and no optimizer's state, infinite for good."""

import numpy as np
import pytest
from numpy.testing import assert_equal

import ndnet as nd
from ndnet import nn, optim
from support.small_models import layer, normal, same

X, Y = normal(8, 4), np.arange(8) % 3
HUGE = np.where(np.arange(32).reshape(8, 4) == 5, np.float32(1e22), X)

pytestmark = pytest.mark.filterwarnings("ignore:NDNet runs this model op by op")


def on_path(path, model):
    if path == "plan":
        return model
    return layer(lambda self, x: self.inner(x) + 0 * x.min().item(), inner=model)


def state_of(*owners):
    return [{name: np.array(x) for name, x in owner.state_dict().items()} for owner in owners]


@pytest.mark.parametrize("path", ["plan", "op by op", "direct call"])
@pytest.mark.parametrize("shape", [(8, 4), (2, 4, 2, 2)])
def test_batch_norm_keeps_its_statistics(path, shape):
    norm = nn.BatchNorm(4)
    pool = [nn.ReLU(), nn.MaxPool2D(2), nn.Flatten()] if len(shape) == 4 else []
    model = on_path(path, nn.Sequential(norm, *pool, nn.Dense(4, 3)))
    trainer = nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters(), lr=0.1))
    run = model if path == "direct call" else lambda x: trainer.step(x, Y[: len(x)])
    run(X.reshape(shape))
    before = norm.state_dict()
    run(HUGE.reshape(shape))
    for name in ("running_mean", "running_var"):
        same(getattr(norm, name), before[name])
    run(X.reshape(shape))
    assert (norm.running_var != before["running_var"]).all()


def summed(prediction, _):
    return prediction.sum()


@pytest.mark.parametrize("path", ["plan", "op by op"])
@pytest.mark.parametrize(
    "kind", [optim.Adam, optim.AdamW, optim.Adagrad, optim.Adadelta, optim.RMSprop]
)
def test_a_gradient_whose_square_overflows_is_refused_until_it_is_clipped(kind, path):
    model = on_path(path, nn.Dense(4, 3))
    optimizer = kind(model.parameters())
    trainer = nd.Trainer(model, summed, optimizer)
    trainer.step(X, Y)
    before = state_of(model, optimizer)
    with pytest.raises(FloatingPointError, match="too large to square"):
        trainer.step(HUGE, Y)
    assert_equal(state_of(model, optimizer), before)
    optimizer.clip_value = 1
    trainer.step(HUGE, Y)
    optimizer.clip_value, optimizer.clip_norm = None, 1
    trainer.step(HUGE, Y)
    assert all(np.isfinite(x).all() for state in state_of(model, optimizer) for x in state.values())


@pytest.mark.parametrize(
    ("kind", "dtype"), [(optim.SGD, np.float32), (optim.Adamax, np.float32), (optim.Adam, float)]
)
def test_a_huge_gradient_that_harms_no_state_is_taken(kind, dtype):
    model = nn.Dense(4, 3).astype(dtype)
    before = np.array(model.weight)
    nd.Trainer(model, summed, kind(model.parameters())).step(HUGE, Y)
    assert (np.array(model.weight) < before)[:, 1].all()


def test_a_skipped_batch_that_fails_leaves_the_carried_state():
    def forward(self, x):
        calls.append(y := self.gru(x)[:, -1])
        if len(calls) == 3:
            raise KeyError
        return y

    calls, x = [], normal(2, 3, 4)
    model = layer(forward, gru=nn.GRU(4, 3, stateful=True))
    reference = nn.GRU(4, 3, stateful=True)
    reference.load_state_dict(model.gru.state_dict())
    trainer = nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters(), lr=0))
    trainer.step(x, [0, 1])
    with pytest.raises(KeyError):
        trainer.step(x, [-100, -100])
    reference(x)
    np.testing.assert_allclose(model.gru(x).detach(), reference(x).detach(), rtol=1e-5)
