"""The workloads in NDNet."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import formulas
import numpy as np
from architectures import GPTS, Layers
from workloads import (
    ARRAYS,
    CHAINS,
    FACTORIZATIONS,
    FORMULAS,
    LARGE_NETWORKS,
    NETWORKS,
    PRODUCTS,
    Encoder,
    Network,
    Variants,
    sound,
)

import ndnet as nd
from ndnet import nn, optim


class _Sum(nn.Layer):
    """The sum of what two lists of layers make of the input."""

    def __init__(self, first: Layers, second: Layers) -> None:
        self.first, self.second = _chain(first), _chain(second)

    def forward(self, x: nd.NDarray) -> Any:
        return self.first(x) + self.second(x)


_LAYERS: dict[str, Callable[..., nn.Layer]] = {
    "dense": nn.Dense,
    "conv": lambda inputs, outputs, size: nn.Conv2D(inputs, outputs, size, padding="same"),
    "norm1d": nn.BatchNorm,
    "norm2d": nn.BatchNorm,
    "relu": nn.ReLU,
    "scale": lambda factor: formulas.Formula(lambda x: x * factor),
    "pool": nn.MaxPool2D,
    "flatten": nn.Flatten,
    "lstm": lambda inputs, units, both: nn.LSTM(inputs, units, bidirectional=both),
    "gru": lambda inputs, units, both: nn.GRU(inputs, units, bidirectional=both),
    "last": lambda both: nn.RecurrentLast(bidirectional=both),
    "gelu": nn.GELU,
    "layernorm": nn.LayerNorm,
    "embedding": nn.Embedding,
    "position": nn.PositionEmbedding,
    "causal": lambda width, heads, length: nn.CausalSelfAttention(width, heads, max_length=length),
    "add": _Sum,
}


def start(threads: int) -> str:
    nd.set_threads(threads)
    nd.seed(0)
    return "NDNet"


def build(network: Network) -> nn.Layer:
    return _chain(network.layers)


def _chain(layers: Layers) -> nn.Layer:
    built = [_LAYERS[kind](*sizes) for kind, *sizes in layers]
    return nn.Sequential(*built) if built else nn.Identity()


def _token_loss(logits: nd.NDarray, labels: nd.NDarray) -> nd.NDarray:
    return nn.cross_entropy(logits.reshape(-1, logits.shape[-1]), labels.reshape(-1))


def train(name: str) -> Variants:
    network = (NETWORKS | LARGE_NETWORKS | GPTS)[name]
    model = build(network)
    optimizer = getattr(optim, network.optimizer)(model.parameters())
    trainer = nd.Trainer(model, _token_loss if network.symbols else nn.cross_entropy, optimizer)
    batches = itertools.cycle(network.batches())
    return [lambda: trainer.step(*next(batches))]


def predict(name: str) -> Variants:
    predictor, row = nd.Predictor(nd.load(f"{name}.ndnet")), np.load(f"{name}.npy")
    return [lambda: predictor(row)]


def linalg(name: str) -> Variants:
    return [FACTORIZATIONS[name].bind(nd)]


def arrays(name: str) -> Variants:
    return [ARRAYS[name].bind(nd)]


def gemm(name: str) -> Variants:
    product = PRODUCTS[name]
    a, b, out = map(nd.asarray, product.operands())
    multiply = {"plain": nd.gemm, "TAB": nd.gemm_tab, "ATB": nd.gemm_atb}[product.form]
    return [lambda: multiply(a, b, out=out)]  # type: ignore[operator]


def silero(name: str) -> Variants:
    from ndnet import onnx

    predictor, inputs = nd.Predictor(onnx.load("silero.onnx")), tuple(sound(name).values())
    return [lambda: predictor(*inputs)]


def open_minilm(folder: Path) -> Encoder:
    predictor = nd.Predictor(nd.load(folder / "minilm.ndnet"))
    return lambda inputs: predictor(**inputs)


def open_narrow(folder: Path, weights: str) -> Encoder:
    predictor = nd.Predictor(nd.load(folder / f"minilm-{weights}.ndnet"))
    return lambda inputs: predictor(**inputs)


def open_bert(folder: Path) -> Encoder:
    from ndnet.text import load_model

    predictor = nd.Predictor(load_model(folder / "bert"))
    return lambda inputs: [predictor(**inputs)]


def chain(name: str) -> Variants:
    x, y = (formulas.normal(CHAINS[name], seed) for seed in (0, 1))
    predictor = nd.Predictor(formulas.Formula(formulas.chain))
    expected = formulas.chain(nd.asarray(x), nd.asarray(y))
    np.testing.assert_allclose(predictor(x, y), np.asarray(expected), atol=1e-5)
    return formulas.calls(predictor, x, y)


def formula(name: str) -> Variants:
    function, shape = FORMULAS[name]
    spelled_out, built_in = formulas.both_forms(function, shape[-1])
    predictor, x = nd.Predictor(formulas.Formula(spelled_out)), formulas.normal(shape)
    np.testing.assert_allclose(predictor(x), np.asarray(built_in(x)), atol=1e-5)
    return formulas.calls(predictor, x)


def new_predictor(network: Network) -> Callable[..., object]:
    return nd.Predictor(build(network))


def first_call(how: str, network: Network) -> Callable[[], object]:
    """Makes a new model, and returns what plans and runs it."""
    model, (x, y) = build(network), network.batches()[0]
    if how == "trained":
        optimizer = optim.Adam(model.parameters())
        return lambda: nd.Trainer(model, nn.cross_entropy, optimizer).step(x, y)
    if how == "loaded":
        path = Path(f"{len(network.layers)}-layers.ndnet")
        if not path.exists():
            nd.save(model, path, example=x)
        model = nd.load(path)
    return lambda: nd.Predictor(model)(x)
