"""Sample weights, accumulation and parameter groups on a device."""

from functools import partial

import pytest
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import state_of
from support.weighted import COUNTS, PADDED, X, mlp


def run(device, **options):
    nd.seed(0)
    model = mlp()
    groups = [{"params": model[0].parameters(), "momentum": 0.9}, {"params": model[2].parameters()}]
    optimizer = optim.SGD(groups, 0.5, clip_norm=0.5)
    loss = partial(nn.cross_entropy, weight=[1, 5, 0.1, 2, 1, 3])
    trainer = nd.Trainer(model, loss, optimizer, device=device)
    data = X[:12].astype("f4"), PADDED[:12]
    options |= {"sample_weight": COUNTS[:12], "metrics": "accuracy", "shuffle": False}
    return {**trainer.fit(*data, epochs=3, progress=False, **options), **state_of(model)}


@pytest.mark.parametrize("options", [{"batch_size": 12}, {"batch_size": 3, "accumulate": 4}])
def test_a_device_reaches_the_processor_s_weights(device, options):
    actual = run(device, **options)
    for name, expected in run("cpu", batch_size=12).items():
        assert_allclose(actual[name], expected, rtol=1e-4, atol=1e-6, err_msg=name)
