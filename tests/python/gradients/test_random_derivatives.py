"""The derivative of a random program is the same eagerly, in plans and from a file.

Its own derivative is checked against differences.
"""

import itertools
import re

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.programs.checks import each, generate, seeds
from support.tables.checks import noise, planned_gradients
from support.tables.models import Shifted


class Derivative(nn.Layer):
    def __init__(self, model):
        self.model = model

    def forward(self, x):
        total = sum(nd.sin(y + 1).sum() for y in (x, *each(self.model(x))))
        return nd.grad(total, x, create_graph=True)[0]


def assert_near(actual, expected, tolerance=1e-9):
    scale = np.abs(np.asarray(expected)).max(initial=1)
    np.testing.assert_allclose(actual, expected, 0, tolerance * scale)


def check(program, path):
    x = program.input(program.other_batch).astype(np.float64)
    g = noise(x.shape)
    derivative = Derivative(program.ours()).astype(np.float64)
    nd.save(derivative, path, example=program.input(program.batch).astype(np.float64))
    loaded, slope = nd.load(path), derivative.eval()(x).detach()
    for found in nd.Predictor(derivative)(x), nd.Predictor(loaded)(x), loaded(x).detach():
        assert_near(found, slope)

    model = Shifted(derivative, x.shape).astype(np.float64).train()
    parameters = dict(model.named_parameters())
    wanted = {name: p for name, p in parameters.items() if p.requires_grad}
    found = nd.grad(model(x), wanted.values(), g, materialize_grads=True)
    eager = dict(zip(wanted, found, strict=True))
    # Differences go through what the program cuts off from its gradient.
    if not (program.has_kinks or re.search("no_grad|detach", str(program))):
        ahead, behind = (derivative(x + step * g).detach() for step in (1e-7, -1e-7))
        assert_near(eager["input"], (ahead - behind) / 2e-7, 1e-4)
    planned = planned_gradients(model, x, g)
    for name, expected in eager.items():
        assert_near(planned[name], expected)


@pytest.mark.parametrize("seed", seeds(20))
def test_a_random_program(seed, tmp_path):
    programs = map(generate, itertools.count(seed, 100_000))
    program = next(one for one in programs if not re.search("RNN|LSTM|GRU", str(one)))
    try:
        check(program, tmp_path / "model.ndnet")
    except Exception as error:
        raise AssertionError(f"{error}\n\n{program}") from error
