"""Formulas in plain array functions, which a plan should fuse, and their built-in equals."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from workloads import Variants

import ndnet as nd
from ndnet import NDarray, nn

Function = Callable[..., NDarray]


class Formula(nn.Layer):
    """A function as a model, for a `Predictor` to plan."""

    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: NDarray) -> NDarray:
        return self.function(*inputs)


def calls(predictor: nd.Predictor, *inputs: NDArray[np.float32]) -> Variants:
    """The call on NumPy's arrays and on NDNet's, which take different ways to the plan."""
    return [partial(predictor, *inputs), partial(predictor, *map(nd.asarray, inputs))]


def normal(shape: tuple[int, ...], seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def chain(x: NDarray, y: NDarray) -> NDarray:
    """Eight elementwise ops."""
    hinge = nd.maximum(nd.abs(x * y + 1) - 0.5, 0)
    return nd.tanh(hinge * 0.25) + x


def layer_norm(x: NDarray, weight: NDarray, bias: NDarray) -> NDarray:
    centered = x - x.mean(axis=-1, keepdims=True)
    variance = (centered * centered).mean(axis=-1, keepdims=True)
    return centered / nd.sqrt(variance + 1e-5) * weight + bias


def gelu(x: NDarray) -> NDarray:
    return 0.5 * x * (1 + nd.erf(x / math.sqrt(2)))


def gelu_tanh(x: NDarray) -> NDarray:
    return 0.5 * x * (1 + nd.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def both_forms(name: str, width: int) -> tuple[Function, Function]:
    """A function of rows of that width: spelled out, and built in."""
    weight, bias = (nd.asarray(normal((width,), seed)) for seed in (1, 2))
    forms: dict[str, tuple[Function, Function]] = {
        "LayerNorm": (
            lambda x: layer_norm(x, weight, bias),
            lambda x: nn.layer_norm(x, width, weight, bias),
        ),
        "GELU": (gelu, nn.gelu),
        "GELU by tanh": (gelu_tanh, lambda x: nn.gelu(x, "tanh")),
    }
    return forms[name]
