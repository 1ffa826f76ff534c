"""Twenty optimizer steps follow PyTorch's, from the same state_dict."""

import functools

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import ndnet as nd
from ndnet import nn, optim
from support.tables import pytorch
from support.tables.checks import DTYPES, noise
from support.tables.layers import CNN, MLP
from support.tables.rows import Recipe, make

MODELS = {"mlp": (MLP, (6,)), "cnn": (CNN, (2, 6, 6))}
OPTIMIZERS = [
    make.SGD(lr=0.1),
    make.SGD(lr=0.05, momentum=0.9),
    make.SGD(lr=0.05, momentum=0.9, dampening=0.3),
    make.SGD(lr=0.05, dampening=0.3),
    make.SGD(lr=0.05, momentum=0.9, nesterov=True),
    make.SGD(lr=0.05, momentum=0.5, weight_decay=0.1),
    make.SGD(lr=0.1, clip_value=0.01, weight_decay=0.1),
    make.SGD(lr=0.1, momentum=0.9, clip_norm=0.4),
    make.Adam(),
    make.Adam(lr=0.01, betas=(0.7, 0.9), eps=1e-3, weight_decay=0.1),
    make.Adam(lr=0.01, clip_norm=0.3, clip_value=0.02),
    make.RMSprop(),
    make.RMSprop(lr=0.003, centered=True),
    make.RMSprop(lr=0.001, momentum=0.8),
    make.RMSprop(lr=0.003, alpha=0.9, eps=1e-3, weight_decay=0.1, momentum=0.5, centered=True),
    make.RMSprop(lr=0.001, maximize=True, weight_decay=0.1, clip_value=0.02),
    make.SGD(lr=0.01, momentum=0.5, maximize=True, weight_decay=0.1, clip_norm=0.3),
    make.Adam(lr=0.01, betas=(0.9, 0.5), amsgrad=True),
    make.Adam(lr=0.01, weight_decay=0.3, decoupled_weight_decay=True, maximize=True),
    make.AdamW(),
    make.AdamW(lr=0.01, betas=(0.7, 0.6), eps=1e-3, weight_decay=0.3, amsgrad=True, clip_norm=0.3),
    make.Adagrad(),
    make.Adagrad(lr=0.05, lr_decay=0.1, weight_decay=0.1, initial_accumulator_value=0.2, eps=1e-2),
    make.Adagrad(maximize=True, clip_norm=0.3, clip_value=0.02),
    make.Adadelta(),
    make.Adadelta(lr=0.5, rho=0.7, eps=1e-3, weight_decay=0.1, clip_value=0.02),
    make.Adamax(),
    make.Adamax(lr=0.01, betas=(0.7, 0.8), eps=1e-3, weight_decay=0.1, clip_norm=0.3),
]
# Rounding differences compound from step to step.
TOLERANCE = {np.float32: 1e-4, np.float64: 1e-10}


def batches(shape):
    x = noise((20, 8, *shape))
    return zip(x, x.reshape(20, 8, -1)[..., :4].argmax(-1), strict=True)


def snapshot(model):
    return {name: value.numpy().copy() for name, value in model.state_dict().items()}


@functools.cache
def in_pytorch(name, recipe):
    """The first state, the losses and the last state, in float64."""
    torch.manual_seed(0)
    layers, shape = MODELS[name]
    model, options = layers.build(pytorch).double(), dict(recipe.kwargs)
    clip_norm, clip_value = options.pop("clip_norm", None), options.pop("clip_value", None)
    optimizer = getattr(torch.optim, recipe.name)(model.parameters(), **options)
    first, losses = snapshot(model), []
    for x, y in batches(shape):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(torch.tensor(x)), torch.tensor(y))
        loss.backward()
        if clip_norm:
            torch.nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
        if clip_value:
            torch.nn.utils.clip_grad_value_(model.parameters(), clip_value)
        optimizer.step()
        losses.append(loss.item())
    return first, losses, snapshot(model)


def trainer(model, optimizer):
    return nd.Trainer(model, nn.cross_entropy, optimizer).step


def loop(model, optimizer):
    def step(x, y):
        optimizer.zero_grad()
        loss = nn.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("driver", [trainer, loop])
@pytest.mark.parametrize("recipe", OPTIMIZERS, ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_twenty_steps(name, recipe, driver, dtype):
    first, losses, last = in_pytorch(name, recipe)
    layers, shape = MODELS[name]
    model = layers.build(nn).astype(dtype)
    model.load_state_dict(first)
    step = driver(model, Recipe(recipe.name, model.parameters(), **recipe.kwargs).build(optim))
    found = [step(x, y) for x, y in batches(shape)]
    np.testing.assert_allclose(found, losses, rtol=TOLERANCE[dtype])
    for key, value in model.state_dict().items():
        np.testing.assert_allclose(value, last[key], rtol=0, atol=TOLERANCE[dtype], err_msg=key)


def test_every_optimizer_has_a_row():
    names = {name for name in optim.__all__ if issubclass(getattr(optim, name), optim.Optimizer)}
    assert {recipe.name for recipe in OPTIMIZERS} == names - {"Optimizer"}
