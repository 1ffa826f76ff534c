"""Puts a derivative inside a row of a table, so that the row's gradient is a second derivative."""

from types import SimpleNamespace

import numpy as np
import torch
import torch.nn.functional as F

import ndnet as nd
from ndnet import nn
from support.reference import unbroadcast

from . import pytorch
from .checks import as_tuple, noise
from .inputs import is_float

OURS = SimpleNamespace(grad=nd.grad, sin=nd.sin, constant=nd.asarray)
THEIRS = SimpleNamespace(grad=torch.autograd.grad, sin=torch.sin, constant=torch.tensor)


def slopes(library, function, arrays, floats):
    """The gradients of a weighted Σ sin(function), each times noise, summed to one number."""
    y = as_tuple(function(*arrays))[0]
    total = (library.sin(y) * library.constant(noise(tuple(y.shape)))).sum()
    found = library.grad(total, [arrays[i] for i in floats], create_graph=True)
    return sum((g * library.constant(direction(g, i))).sum() for i, g in enumerate(found))


def direction(x, position):
    return noise(tuple(x.shape), seed=10 + position)


def floats_of(arrays):
    return [i for i, x in enumerate(arrays) if is_float(x)]


class Slope(nn.Layer):
    """The gradient of Σ sin(layer(x)) with respect to x."""

    def __init__(self, layer):
        self.layer = layer

    def forward(self, x):
        x = nd.asarray(x, requires_grad=True)
        return nd.grad(nd.sin(as_tuple(self.layer(x))[0]).sum(), x, create_graph=True)[0]


def _losses():
    def with_tensors(loss):
        def call(prediction, target, **options):
            for name in options.keys() & {"weight", "pos_weight"}:
                options[name] = torch.tensor(options[name], dtype=torch.float64)
            is_labels = loss is F.cross_entropy and not target.is_floating_point()
            return loss(prediction, target if is_labels else target.double(), **options)

        return call

    # PyTorch's own adds 1e-12 to the probabilities in its second derivative.
    def binary_cross_entropy(p, target, **options):
        return F.binary_cross_entropy_with_logits(p.logit(), target, **options)

    losses = F.cross_entropy, binary_cross_entropy, F.binary_cross_entropy_with_logits
    return {loss.__name__: with_tensors(loss) for loss in losses}


def _conv(function):
    def call(x, weight, *bias, stride=1, padding=0, **options):
        if padding == "same":
            sizes = zip(x.shape[2:], weight.shape[2:], strict=True)
            totals = [max((-(-n // stride) - 1) * stride + k - n, 0) for n, k in sizes]
            x, padding = F.pad(x, [c for t in totals[::-1] for c in (t // 2, t - t // 2)]), 0
        return function(x, weight, *bias, stride=stride, padding=padding, **options)

    return call


RENAMED = {
    "clipped_relu": lambda x, **options: pytorch.ClippedReLU(**options)(x),
    "conv1d": _conv(F.conv1d),
    "conv2d": _conv(F.conv2d),
    "cumulative_prod": torch.cumprod,
    "hard_sigmoid": lambda x, alpha, beta: (alpha * x + beta).clamp(0, 1),
    "hard_swish": F.hardswish,
    "hinge_loss": lambda x, y, reduction: getattr(torch, reduction)((1 - x * y).relu()),
    "layer_norm": lambda x, *parameters: F.layer_norm(x, x.shape[-1:], *parameters),
    "log_softmax": lambda x, axis=-1: F.log_softmax(x, axis),
    "selu": lambda x, alpha, gamma: gamma * F.elu(x, alpha),
    "softmax": lambda x, axis=-1: F.softmax(x, axis),
    "upsample2d": F.interpolate,
    **_losses(),
}
"""Where PyTorch's function of the same name is missing, or takes other arguments."""


def twin_of(row):
    """PyTorch's function for a row of the table of ops, if its value and gradient are the same."""
    name, arrays = row.function.__name__, row.draw()
    if name == "grid_sample":
        # PyTorch has no second derivative of it.
        return None
    function = RENAMED.get(name) or getattr(F, name, None) or getattr(torch, name, None)

    def twin(*tensors):
        return function(*tensors, **row.options)

    expected, backward = row.expect(arrays)
    tensors, g = [torch.tensor(x, requires_grad=is_float(x)) for x in arrays], noise(expected.shape)
    try:
        y = twin(*tensors)
        y.backward(torch.tensor(g))
        pairs = [(y.detach().numpy(), expected)] + [
            (tensors[i].grad.numpy(), unbroadcast(np.asarray(backward(g)[i]), arrays[i].shape))
            for i in floats_of(arrays)
        ]
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        return None
    return twin if all(np.allclose(*pair) for pair in pairs) else None
