"""The data and losses that the tests of sample weights and of accumulation share."""

from functools import partial

import numpy as np
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import state_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(13, 4))
VALUES = RANDOM.normal(size=(13, 6))
CHANCES = RANDOM.dirichlet(np.ones(6), size=13)
LABELS = RANDOM.integers(6, size=13)
# Rows 3 to 5 are a whole batch of three.
PADDED = np.where(np.isin(np.arange(13), [0, 3, 4, 5, 10]), -100, LABELS)
STEPS = np.where(RANDOM.random((13, 2)) < 0.3, -100, RANDOM.integers(3, size=(13, 2)))
COUNTS = np.array([2, 0, 1, 3, 1, 1, 0, 0, 0, 4, 1, 2, 2])


def masked(p, t):
    kept = t > 0
    return ((p - t) ** 2 * kept).sum() / kept.sum()


def steps_first(p, t):
    return nn.cross_entropy(p.reshape(-1, 2, 3).swapaxes(0, 1).reshape(-1, 3), t.T.reshape(-1))


def smoothed(p, t):
    wanted = nd.full_like(p, 0.02)
    wanted[nd.arange(len(p)), t] = 0.9
    return -(nn.log_softmax(p, 1) * wanted).sum(1).mean()


def overwritten(p, t):
    errors = p - t
    errors[:, 0] = abs(p[:, 1])
    errors[:, 2:4] = t[:, :2] * p[:, 4:]
    return (errors**2).mean()


def gaussian(p, t):
    factor = p[:, :4].reshape(-1, 2, 2)
    covariance, y = factor @ factor.mT + np.eye(2), t[:, :2, None]
    return (
        nd.linalg.slogdet(covariance)[1] + (y * nd.linalg.solve(covariance, y)).sum((1, 2))
    ).mean()


# Each is a sum or a mean over the rows.
LOSSES = {
    "cross_entropy": (nn.cross_entropy, LABELS),
    "class weights, ignored labels": (
        partial(nn.cross_entropy, weight=[1, 5, 0.1, 2, 1, 3], label_smoothing=0.1),
        PADDED,
    ),
    "probabilities": (nn.cross_entropy, CHANCES),
    "summed": (partial(nn.huber_loss, reduction="sum"), VALUES),
    "mse": (nn.mse_loss, VALUES),
    "binary": (nn.binary_cross_entropy_with_logits, CHANCES),
    "kl_div": (lambda p, t: nn.kl_div(nn.log_softmax(p, 1), t), CHANCES),
    "flattened": (lambda p, t: 2 * nn.cross_entropy(p.reshape(-1, 3), t.reshape(-1)), STEPS),
    "steps first": (steps_first, STEPS),
    "own mean": (lambda p, t: ((p - t) ** 2).sum(1).mean() + 0.1 * abs(p).mean(), VALUES),
    "own sum": (lambda p, t: 0.5 * ((p - t) ** 2).sum() - (p * t).sum(), VALUES),
    "sum over length": (lambda p, t: abs(p - t).sum() / len(p), VALUES),
    "half the sum": (lambda p, t: ((p - t) ** 2).sum() / 2, VALUES),
    "sum over 39": (lambda p, t: abs(p - t).sum() / 39, VALUES),
    "sum times a share": (lambda p, t: abs(p - t).sum() * (0.7 / len(p)), VALUES),
    "mean times length": (lambda p, t: nn.mse_loss(p, t) * len(p), VALUES),
    "mean times a share": (lambda p, t: nn.mse_loss(p, t) * (0.3 * len(p)), VALUES),
    "sum over a NumPy size": (lambda p, t: abs(p - t).sum() / np.prod(p.shape), VALUES),
    "stacked means": (lambda p, t: nd.stack([nn.mse_loss(p, t), abs(p).mean()]).sum(), VALUES),
    "indexed": (lambda p, t: -nn.log_softmax(p, 1)[nd.arange(len(p)), t].mean(), LABELS),
    "scattered": (smoothed, LABELS),
    "overwritten": (overwritten, VALUES),
    "einsum": (lambda p, t: (nd.einsum("ni,nj->ijn", p, t) ** 2).mean(), VALUES),
    "broadcast product": (lambda p, t: (((p - t) @ VALUES.reshape(13, 6, 1)) ** 2).mean(), VALUES),
    "linalg": (gaussian, VALUES),
    "ctc": (
        lambda p, t: nn.ctc_loss(p.reshape(-1, 2, 3), *t),
        (np.stack([1 + LABELS % 2, 2 - LABELS % 2], 1), 1 + (LABELS > 1), 1 + (LABELS > 3)),
    ),
    "masked": (masked, VALUES),
    "two targets": (
        lambda p, t: nn.cross_entropy(p, t[0]) + nn.l1_loss(p[:, :2], t[1]),
        (LABELS, VALUES[:, :2]),
    ),
}


def mlp():
    return nn.Sequential(nn.Dense(4, 5), nn.Tanh(), nn.Dense(5, 6))


class Untraceable(nn.Layer):
    def __init__(self):
        self.net = mlp()

    def forward(self, x):
        return self.net(x) * (x.sum().item() < np.inf)


def prepare(loss, make=mlp, **options):
    """SGD shows the scale of a gradient, which Adam would hide."""
    nd.seed(0)
    model = make().astype(nd.float64)
    optimizer = optim.SGD(model.parameters(), 0.01, momentum=0.9, weight_decay=0.1)
    return model, nd.Trainer(model, loss, optimizer, seed=1, **options)


def fitted(loss, *data, make=mlp, device="cpu", **options):
    model, trainer = prepare(loss, make, device=device)
    history = trainer.fit(*data, **{"epochs": 2, "progress": False} | options)
    return {**history, **state_of(model)}


def repeated(data):
    return tuple(map(repeated, data)) if isinstance(data, tuple) else data.repeat(COUNTS, 0)


def assert_equal_runs(actual, expected):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(actual[name], values, rtol=1e-12, atol=1e-12, err_msg=name)
