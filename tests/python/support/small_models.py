"""The models and comparisons that the tests of model files share."""

import json

import numpy as np
from safetensors import safe_open

import ndnet as nd
from ndnet import nn, optim


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def same(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def description(path):
    with safe_open(path, "np") as file:
        return json.loads(file.metadata()["ndnet.model"])


def format_of(path):
    with safe_open(path, "np") as file:
        return int(file.metadata()["ndnet.format"])


def layer(forward, **members):
    """An instance of a subclass with this forward function and these members."""
    model = type("Custom", (nn.Layer,), {"forward": forward})()
    for name, member in members.items():
        setattr(model, name, member)
    return model


def mlp():
    nd.seed(0)
    body = nn.Sequential(nn.Dense(4, 6), nn.BatchNorm(6), nn.ReLU(), nn.Dropout(0.5))
    return nn.Sequential(body=body, head=nn.Dense(6, 3))


def losses(model):
    sgd = optim.SGD(model.parameters(), lr=0.1)
    trainer = nd.Trainer(model, nn.cross_entropy, sgd, seed=1)
    return [trainer.step(normal(9, 4), np.arange(9) % 3) for _ in range(3)]
