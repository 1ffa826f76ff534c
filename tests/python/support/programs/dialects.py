"""What the names in a program mean to each library."""

import numpy as np
import torch
import torch.nn.functional as F

import ndnet as nd
from support.tables import pytorch


def numbers(shape, seed):
    """Normal numbers that float32 holds exactly, so that both precisions start from the same."""
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32).astype(np.float64)


def weights(shape):
    """What a loss multiplies an output by, so that each element gets a gradient of its own."""
    return np.asarray(np.cos(np.arange(np.prod(shape, dtype=int))).reshape(shape))


def ours(dtype):
    def frozen(layer):
        layer.trainable = False
        return layer

    return {
        "xp": nd,
        "nn": nd.nn,
        "F": nd.nn,
        "parameter": lambda shape: nd.nn.Parameter(np.zeros(shape, np.float32)),
        "constant": lambda shape, seed: nd.asarray(numbers(shape, seed), dtype),
        "lengths": lambda v: nd.arange(v.shape[0]) * 3 % v.shape[1] + 1,
        "copy": lambda v: v.copy(),
        "frozen": frozen,
    }


class _ArrayAPI:
    """PyTorch, under the standard's names."""

    max, min, permute_dims = torch.amax, torch.amin, torch.permute
    cumulative_sum, cumulative_prod = torch.cumsum, torch.cumprod

    @staticmethod
    def sort(v, axis):
        return torch.sort(v, dim=axis, stable=True).values

    @staticmethod
    def repeat(v, repeats, axis):
        return torch.repeat_interleave(v, repeats, axis)

    def __getattr__(self, name):
        return getattr(torch, name)


def _frozen(layer):
    layer.eval().train = lambda mode: layer
    return layer.requires_grad_(False)


THEIRS = {
    "xp": _ArrayAPI(),
    "nn": pytorch,
    "F": F,
    "parameter": lambda shape: torch.nn.Parameter(torch.zeros(shape)),
    "constant": lambda shape, seed: torch.tensor(numbers(shape, seed)),
    "lengths": lambda v: torch.arange(v.shape[0]) * 3 % v.shape[1] + 1,
    "copy": lambda v: v.clone(memory_format=torch.contiguous_format),
    "frozen": _frozen,
}
