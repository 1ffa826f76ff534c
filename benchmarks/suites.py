"""Which workloads are compared with which peer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from architectures import GPTS
from workloads import (
    ARRAYS,
    CHAINS,
    DEPTHS,
    FACTORIZATIONS,
    FORMULAS,
    IDLE_SECONDS,
    LARGE_NETWORKS,
    NARROW_WEIGHTS,
    NETWORKS,
    PRODUCTS,
    SAMPLE_RATES,
    TOKEN_BATCHES,
)


class Result(NamedTuple):
    """One case's ratio: the median over the rounds, and its extremes."""

    name: str
    ratio: float
    low: float
    high: float


def _time(name: str, seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e6:.3g} µs" if seconds < 9.995e-4 else f"{seconds * 1e3:.4g} ms"


def _rate(name: str, seconds: float) -> str:
    product = PRODUCTS[name]
    return f"{2e-9 * product.m * product.k * product.n / seconds:.0f} GFLOP/s"


def _token_rate(name: str, seconds: float) -> str:
    return f"{1 / seconds:.0f} tokens/s"


def _size(name: str, size: float) -> str:
    return f"{size / 1e6:.0f} MB"


def _time_or_size(name: str, figure: float) -> str:
    return _size(name, figure) if "memory" in name else _time(name, figure)


def _time_per_layer(name: str, seconds: float) -> str:
    _, depth = DEPTHS[name]
    return f"{_time(name, seconds / depth)} a layer"


def _family(name: str) -> str:
    return "odd sizes" if name.endswith("-odd") else "usual sizes"


def _family_but_tiny(name: str) -> str:
    return name if name.startswith("tiny") else _family(name)


def _dtype(name: str) -> str:
    return PRODUCTS[name].dtype


def _scale(name: str) -> str:
    return "10^4 elements" if ARRAYS[name].side == 100 else "10^6 and 10^7 elements"


@dataclass(frozen=True)
class Suite:
    """The cases that two sides run, each through its function, or the scenario, named `task`.

    Attributes:
        peer: None if NDNet is measured alone.
        seconds: For how long a case runs in each round, after as long again to warm up.
        group: Names the cases whose ratios are averaged together. None if they are not.
        usual: Whether it runs when no suite is named.
    """

    name: str
    task: str
    ours: str
    peer: str | None
    cases: Iterable[str]
    seconds: float
    group: Callable[[str], str] | None = _family
    figure: Callable[[str, float], str] = _time
    usual: bool = True


_SIX = [name for name in NETWORKS if not name.endswith("-odd")]
_PHASES = [
    f"{weights}, {phase}"
    for weights in ("float32", "int8", "int4")
    for phase in ("prompt", "new tokens")
]
_INT8 = [f"int8, {batch}" for batch in TOKEN_BATCHES]
_NARROW = [f"{weights}, {batch}" for weights in NARROW_WEIGHTS for batch in TOKEN_BATCHES]
_COLD = ["300 sentences", "peak memory", "opening"]
_CALLERS = ["memory after one call", "peak memory", f"memory after {IDLE_SECONDS} s idle"]
# Their cases differ in kind, so their ratios have no mean.
_unusual = partial(Suite, group=None, usual=False)
SUITES = {
    suite.name: suite
    for suite in (
        Suite("train", "train", "ndnet", "torch", NETWORKS, 0.3, _family_but_tiny),
        Suite("predict", "predict", "ndnet", "onnxruntime", NETWORKS, 0.1),
        Suite("predict-cs", "predict", "cs-ndnet", "cs-onnxruntime", NETWORKS, 0.1),
        Suite("gpt", "train", "ndnet", "torch", GPTS, 0.7, group=None),
        Suite("bert", "bert", "ndnet", "onnxruntime", TOKEN_BATCHES, 0.5, group=None),
        Suite("gemm", "gemm", "cs-ndnet", "cs-mkl", PRODUCTS, 0.02, _dtype, _rate),
        Suite("arrays", "arrays", "ndnet", "numpy", ARRAYS, 0.05, _scale),
        Suite("memory", "memory", "fresh-ndnet", "fresh-torch", _SIX, 0, figure=_size),
        Suite("start", "start", "fresh-ndnet", "fresh-torch", _SIX, 0),
        Suite("generate", "generate", "cs-ndnet", "cs-llamacpp", _PHASES, 0.5, None, _token_rate),
        Suite("gemm-py", "gemm", "ndnet", "torch", PRODUCTS, 0.02, _dtype, _rate, usual=False),
        Suite("large", "train", "ndnet", "torch", LARGE_NETWORKS, 0.5, usual=False),
        _unusual("minilm", "minilm", "ndnet", "onnxruntime", TOKEN_BATCHES, 0.5),
        _unusual("minilm-int8", "narrow", "ndnet", "onnxruntime", _INT8, 0.5),
        _unusual("minilm-narrow", "narrow", "ndnet", "float32", _NARROW, 0.5),
        _unusual(
            "minilm-cold",
            "cold",
            "fresh-ndnet",
            "fresh-onnxruntime",
            _COLD,
            0,
            figure=_time_or_size,
        ),
        _unusual(
            "onnx-open",
            "open",
            "fresh-cs-ndnet",
            "fresh-cs-onnxruntime",
            ["opening", "peak memory"],
            0,
            figure=_time_or_size,
        ),
        _unusual("silero", "silero", "ndnet", "onnxruntime", SAMPLE_RATES, 0.3),
        _unusual("callers", "callers", "fresh-ndnet", None, _CALLERS, 0, figure=_size),
        _unusual("planning", "planning", "ndnet", None, DEPTHS, 0, figure=_time_per_layer),
        _unusual("linalg", "linalg", "ndnet", "numpy", FACTORIZATIONS, 0.2),
        _unusual("chain", "chain", "ndnet", "eager", CHAINS, 0.3),
        _unusual("spelled-out", "formula", "ndnet", "builtin", FORMULAS, 0.2),
    )
}
