"""A gradient that adds very many terms into one place is as accurate as `sum`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import ndnet as nd
from ndnet import nn, optim

N = 1_000_000
SAME = np.zeros(N, np.int64)

GATHERS = {
    "index": lambda w: w[SAME],
    "two indices": lambda w: w[SAME, SAME],
    "take": lambda w: nd.take(w, SAME, axis=1),
    "take_along_axis": lambda w: nd.take_along_axis(w, SAME[:, None], 0),
    "repeat": lambda w: nd.repeat(w, [N, 0], axis=0),
    "pad": lambda w: nd.pad(w, [(N - 1, 0), (0, 0)], "edge"),
    "broadcast_to": lambda w: nd.broadcast_to(w[:1], (N, 2)),
    "upsample": lambda w: nn.upsample2d(w[None, None, :1, :1], size=(1000, 1000)),
    "upsample one axis": lambda w: nn.upsample2d(w[None, None, :1, :1], size=(1, N)),
    "bias": lambda w: nn.linear(np.zeros((N, 2), w.dtype), w.detach(), w[0]),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", GATHERS)
def test_one_place_a_million_times(name, dtype):
    w = nd.asarray(np.ones((2, 2), dtype), requires_grad=True)
    (GATHERS[name](w) * 0.1).sum().backward()
    assert_allclose(w.grad[0, 0].item(), N * float(dtype(0.1)), rtol=16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("features", [1, 19])
def test_an_embedding_in_a_plan(features):
    table = nn.Embedding(3, features)
    nn.init.constant(table.weight, 0)
    trainer = nd.Trainer(table, lambda y, _: (y * 0.1).sum(), optim.SGD(table.parameters(), 1))
    trainer.step(SAME, SAME)
    assert_allclose(np.asarray(table.weight)[0], -N / 10, rtol=2e-7)


@pytest.mark.parametrize("seed", range(40))
def test_frequent_and_rare_indices_together(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.choice([1, 2, 5, 40], 3))
    axes = sorted(random.choice(3, random.integers(1, 3), replace=False))
    key = [slice(None)] * 3
    for axis in axes:
        key[axis] = (random.geometric(0.3, (30, 30)) % shape[axis] * random.choice([1, -1])).T
    w = nd.zeros(shape)
    w.requires_grad = True
    picked = w[tuple(key)]
    terms = random.integers(-9, 9, picked.shape).astype(float)
    terms.flat[0] = np.inf
    picked.backward(terms)
    expected = np.zeros(shape)
    np.add.at(expected, tuple(key), terms)
    assert_equal(np.asarray(w.grad), expected)


@pytest.mark.parametrize("window", [(1, N), (N, 1), (1000, 1000)])
def test_the_mean_of_a_huge_window(window):
    x = np.full((1, 1, *window), 0.1, np.float32)
    assert_allclose(nn.AvgPool2D(window)(x).item(), 0.1, rtol=4e-6)
