"""The data, model and trainer that the tests of training share."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(33, 6)).astype(np.float32)
Y = (X[:, 0] > 0).astype(np.int64)

stays_traced = pytest.mark.filterwarnings("error::RuntimeWarning")


def network(width=8):
    hidden = nn.Dense(6, width, bias=False), nn.BatchNorm(width), nn.ReLU(), nn.Dropout(0.3)
    return nn.Sequential(*hidden, nn.Dense(width, 2))


def prepare(make, **options):
    nd.seed(0)
    model = make()
    optimizer = optim.SGD(model.parameters(), 0.1, momentum=0.9)
    return model, optimizer, nd.Trainer(model, nn.cross_entropy, optimizer, seed=5, **options)
