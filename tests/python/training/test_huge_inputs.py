"""One huge input leaves no statistic infinite for good."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.small_models import normal, same

X, Y = normal(8, 4), np.arange(8) % 3
HUGE = np.where(np.arange(32).reshape(8, 4) == 5, np.float32(1e22), X)


@pytest.mark.parametrize("planned", [True, False])
def test_batch_norm_keeps_its_statistics(planned):
    norm = nn.BatchNorm(4)
    model = nn.Sequential(norm, nn.Dense(4, 3))
    trainer = nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters(), lr=0.1))
    run = (lambda x: trainer.step(x, Y)) if planned else model
    run(X)
    before = norm.state_dict()
    run(HUGE)
    for name in ("running_mean", "running_var"):
        same(getattr(norm, name), before[name])
    run(X)
    assert (norm.running_var != before["running_var"]).all()
