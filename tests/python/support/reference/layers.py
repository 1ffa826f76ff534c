"""The layers, under NDNet's names and arguments.

Each gives a function `(state, x, training) -> (y, backward)`. `state` is the layer's state_dict,
which training updates, and `backward(g)` gives the input's gradient and the parameters' by name.
"""
# ruff: noqa: N802

from functools import partial

import numpy as np

from . import (
    by_pytorch,
    elementwise,
    manipulation,
    network,
    products,
    spatial,
    unbroadcast,
    windows,
)
from .sequences import *  # noqa: F403
from .transformers import *  # noqa: F403


def _layer(op, *names):
    def run(state, x, training):
        present = [name for name in names if name in state]
        y, backward = op(x, *[state[name] for name in present])

        def named(g):
            dx, *rest = backward(g)
            pairs = zip(present, rest, strict=False)
            return dx, {name: unbroadcast(d, state[name].shape) for name, d in pairs}

        return y, named

    return run


def _chain(layers, prefixes):
    def run(state, x, training):
        passes = []
        for layer, prefix in zip(layers, prefixes, strict=True):
            own = {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
            x, backward = layer(own, x, training)
            state.update({prefix + name: value for name, value in own.items()})
            passes.append((prefix, backward))

        def backward_through_all(g):
            gradients = {}
            for prefix, backward in reversed(passes):
                g, own = backward(g)
                gradients.update({prefix + name: value for name, value in own.items()})
            return g, gradients

        return x, backward_through_all

    return run


def Sequential(*layers):
    return _chain(layers, [f"{i}." for i in range(len(layers))])


def Dense(in_features, out_features, bias=True, activation=None):
    affine = _layer(products.linear, "weight", "bias")
    if activation is None:
        return affine
    return _chain([affine, _layer(getattr(elementwise, activation))], ["", ""])


def Conv2D(in_channels, out_channels, kernel_size, bias=True, **window):
    return _layer(partial(windows.conv2d, **window), "weight", "bias")


def BatchNorm(num_features, eps=1e-5, momentum=0.1):
    def run(state, x, training):
        mean, variance = state["running_mean"], state["running_var"]
        if training:
            values = x.swapaxes(0, 1).reshape(num_features, -1)
            state["running_mean"] = mean + momentum * (values.mean(1) - mean)
            state["running_var"] = variance + momentum * (values.var(1, ddof=1) - variance)
            state["num_batches_tracked"] = state["num_batches_tracked"] + 1
            mean, variance = values.mean(1), values.var(1)
        op = partial(
            network.batch_norm, mean=mean, variance=variance, eps=eps, of_this_batch=training
        )
        return _layer(op, "weight", "bias")(state, x, training)

    return run


def Conv1D(in_channels, out_channels, kernel_size, bias=True, **window):
    return _layer(partial(spatial.conv1d, **window), "weight", "bias")


def Conv3D(in_channels, out_channels, kernel_size, bias=True, **window):
    return _layer(partial(by_pytorch.conv3d, **window), "weight", "bias")


def ConvTranspose2D(in_channels, out_channels, kernel_size, *window, bias=True, **named):
    named.update(zip(["stride", "padding", "output_padding"], window, strict=False))
    return _layer(partial(spatial.conv_transpose2d, **named), "weight", "bias")


def _without_state(op):
    return lambda *args, **kwargs: _layer(lambda x: op(x, *args, **kwargs))


MaxPool1D = _without_state(spatial.max_pool1d)
MaxPool2D = _without_state(windows.max_pool2d)
AvgPool2D = _without_state(spatial.avg_pool2d)
MaxPool3D = _without_state(by_pytorch.max_pool3d)
AvgPool3D = _without_state(by_pytorch.avg_pool3d)
AdaptiveAvgPool2D = _without_state(by_pytorch.adaptive_avg_pool2d)
GlobalAvgPool = _without_state(spatial.global_avg_pool)
Upsample2D = _without_state(spatial.upsample2d)
Identity = _without_state(manipulation.copy)


def LayerNorm(shape, eps=1e-5, elementwise_affine=True, bias=True):
    rank = 1 if isinstance(shape, int) else len(shape)
    return _layer(partial(spatial.layer_norm, rank=rank, eps=eps), "weight", "bias")


def RMSNorm(features, eps):
    return _layer(partial(spatial.rms_norm, eps=eps), "weight")


def LocalContrastNorm(kernel, eps=0.1):
    return _layer(partial(spatial.local_contrast_norm, eps=eps), "kernel")


def Standardize(mean, std):
    return _layer(lambda x, mean, std: ((x - mean) / std, lambda g: [g / std]), "mean", "std")


def TableEncoder(table):
    """For a table of a number with holes, a category and a number, in rows that have no hole."""

    def run(state, x, training):
        ids, embeddings = x[:, 1].astype(int), state["embedding_1"]

        def backward(g):
            dx = np.stack([g[:, 0], np.zeros(len(x)), g[:, 1]], 1) / state["std"]
            return dx, {"embedding_1": np.eye(len(embeddings))[ids].T @ g[:, 3:]}

        scaled = (x - state["mean"]) / state["std"]
        return np.hstack([scaled[:, ::2], np.zeros((len(x), 1)), embeddings[ids]]), backward

    return run


def Reshape(shape):
    return _layer(lambda x: (x.reshape(len(x), *shape), lambda g: [g.reshape(x.shape)]))


def Flatten(start_dim=1, end_dim=-1):
    return _layer(partial(manipulation.flatten, start=start_dim, end=end_dim))


def Dropout(p=0.5):
    """Only where nothing is dropped: the mask has tests of its own."""
    return _layer(manipulation.copy)


def Softmax(axis=-1):
    return _layer(partial(network.softmax, axis=axis))


def _activation(op):
    return lambda **settings: _layer(partial(op, **settings))


ClippedReLU = _activation(elementwise.clipped_relu)
LeakyReLU = _activation(elementwise.leaky_relu)
ELU = _activation(elementwise.elu)
SELU = _activation(elementwise.selu)
GELU = _activation(elementwise.gelu)
SiLU = _activation(elementwise.silu)
HardSigmoid = _activation(elementwise.hard_sigmoid)
HardSwish = _activation(elementwise.hard_swish)
Softplus = _activation(elementwise.softplus)
ReLU = partial(_layer, elementwise.relu)
Sigmoid = partial(_layer, elementwise.sigmoid)
Tanh = partial(_layer, elementwise.tanh)
