"""Normalizations."""

import numpy as np


def log_softmax(x, axis=-1):
    shifted = x - x.max(axis, keepdims=True)
    y = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return y, lambda g: [g - np.exp(y) * g.sum(axis, keepdims=True)]


def softmax(x, axis=-1):
    log, backward = log_softmax(x, axis)
    return np.exp(log), lambda g: backward(g * np.exp(log))


def batch_norm(x, weight, bias, mean, variance, eps, of_this_batch):
    """`of_this_batch` says that the statistics are those of x, and so have a gradient too."""
    others = (0, *range(2, x.ndim))
    weight, bias, mean, variance = np.expand_dims(
        [weight, bias, mean, variance], [axis + 1 for axis in others]
    )
    deviation = np.sqrt(variance + eps)
    z = (x - mean) / deviation

    def backward(g):
        dz = g * weight
        if of_this_batch:
            dz = dz - dz.mean(others, keepdims=True) - z * (dz * z).mean(others, keepdims=True)
        return [dz / deviation, (g * z).sum(others), g.sum(others)]

    return z * weight + bias, backward
