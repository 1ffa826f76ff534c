"""What is measured, described without reference to any library."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

CLASSES = 10

# One side's ways to run a case. The fastest counts, so that a peer gets its best settings.
Variants = list[Callable[[], object]]


@dataclass(frozen=True)
class Network:
    """Layers as (kind, sizes...), trained on cross-entropy."""

    layers: list[tuple[Any, ...]]
    row: tuple[int, ...]
    batch: int
    # If there are any, the inputs are their ids, and each position has one as its label.
    symbols: int = 0
    optimizer: str = "Adam"

    def batches(self) -> list[tuple[NDArray[Any], NDArray[np.int64]]]:
        """Enough different batches that the model cannot learn them by heart in one run."""
        rng, shape = np.random.default_rng(0), (self.batch, *self.row)
        if self.symbols:
            return [(x, y) for x, y in rng.integers(0, self.symbols, (32, 2, *shape))]
        return [
            (rng.standard_normal(shape, np.float32), rng.integers(0, CLASSES, self.batch))
            for _ in range(32)
        ]


def _perceptron(sizes: list[int], batch: int, *, norm: bool) -> Network:
    layers: list[tuple[Any, ...]] = []
    for inputs, outputs in zip(sizes, sizes[1:], strict=False):  # noqa: RUF007
        layers += [("dense", inputs, outputs), *[("norm1d", outputs)] * norm, ("relu",)]
    return Network([*layers, ("dense", sizes[-1], CLASSES)], (sizes[0],), batch)


def _convolutional(channels: list[int], side: int, hidden: int, batch: int) -> Network:
    layers: list[tuple[Any, ...]] = []
    for inputs, outputs in zip(channels, channels[1:], strict=False):  # noqa: RUF007
        layers += [("conv", inputs, outputs, 3), ("norm2d", outputs), ("relu",), ("pool", 2)]
    features = channels[-1] * (side >> len(channels) - 1) ** 2
    layers += [("flatten",), ("dense", features, hidden), ("relu",), ("dense", hidden, CLASSES)]
    return Network(layers, (channels[0], side, side), batch)


def _recurrent(kind: str, row: tuple[int, int], units: int, batch: int, ways: int = 1) -> Network:
    layers = [
        (kind, row[1], units, ways == 2),
        ("last", ways == 2),
        ("dense", ways * units, CLASSES),
    ]
    return Network(layers, row, batch)


# The odd ones show that no speed comes from the others' round sizes.
NETWORKS = {
    "tiny": _perceptron([32, 64, 64], 32, norm=False),
    "mlp": _perceptron([784, 256, 128], 128, norm=True),
    "cnn": _convolutional([1, 32, 64], 28, 128, 64),
    "lstm": _recurrent("lstm", (28, 28), 128, 64),
    "gru": _recurrent("gru", (28, 28), 128, 64),
    "bilstm": _recurrent("lstm", (100, 64), 128, 32, ways=2),
    "tiny-odd": _perceptron([29, 71, 53], 37, norm=False),
    "mlp-odd": _perceptron([777, 251, 131], 117, norm=True),
    "cnn-odd": _convolutional([3, 27, 59], 31, 117, 53),
    "lstm-odd": _recurrent("lstm", (31, 23), 117, 59),
    "gru-odd": _recurrent("gru", (31, 23), 117, 59),
    "bilstm-odd": _recurrent("lstm", (93, 57), 139, 27, ways=2),
}

# Batches, and then widths, ten times as large.
LARGE_NETWORKS = {
    **{
        f"{name}-batch": replace(network, batch=10 * network.batch)
        for name, network in NETWORKS.items()
        if not name.endswith("-odd")
    },
    "tiny-wide": _perceptron([32, 640, 640], 32, norm=False),
    "mlp-wide": _perceptron([784, 2560, 1280], 128, norm=True),
    "cnn-wide": _convolutional([1, 320, 640], 28, 1280, 64),
    "lstm-wide": _recurrent("lstm", (28, 28), 1280, 64),
    "gru-wide": _recurrent("gru", (28, 28), 1280, 64),
    "bilstm-wide": _recurrent("lstm", (100, 64), 1280, 32, ways=2),
}


@dataclass(frozen=True)
class Product:
    """An (m × k)·(k × n) product. TAB stores the first transposed, and ATB the second."""

    m: int
    k: int
    n: int
    form: str
    dtype: str

    def operands(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The two matrices as they are stored, and the output, each aligned to a cache line."""
        rng = np.random.default_rng(0)

        def matrix(rows: int, columns: int) -> NDArray[Any]:
            memory = rng.standard_normal(rows * columns + 16).astype(self.dtype)
            start = -memory.ctypes.data % 64 // memory.itemsize
            return memory[start : start + rows * columns].reshape(rows, columns)

        a = matrix(self.k, self.m) if self.form == "TAB" else matrix(self.m, self.k)
        b = matrix(self.n, self.k) if self.form == "ATB" else matrix(self.k, self.n)
        return a, b, matrix(self.m, self.n)


_SIZES = [(n, n, n) for n in (64, 128, 256, 384, 512, 777, 1024, 2048)]
_SIZES += [(128, 784, 256), (64, 128, 512), (1, 784, 256), (1000, 333, 77)]
PRODUCTS = {
    f"{dtype} {m}x{k}x{n} {form}": Product(m, k, n, form, dtype)
    for dtype in ("float32", "float64")
    for m, k, n in _SIZES
    for form in ("plain", "TAB", "ATB")
}

OPERATIONS: dict[str, Callable[[ModuleType, Any, Any, Any], Any]] = {
    "add": lambda xp, a, b, row: a + b,
    "broadcast add": lambda xp, a, b, row: a + row,
    "exp": lambda xp, a, b, row: xp.exp(a),
    "tanh": lambda xp, a, b, row: xp.tanh(a),
    "sum axis 0": lambda xp, a, b, row: a.sum(axis=0),
    "sum axis 1": lambda xp, a, b, row: a.sum(axis=1),
    "transposed copy": lambda xp, a, b, row: a.T.copy(),
}


@dataclass(frozen=True)
class Operation:
    """An operation on square float32 matrices, which makes a new array."""

    name: str
    side: int

    def bind(self, xp: ModuleType) -> Callable[[], object]:
        """The call, in NumPy or a library like it."""
        rng = np.random.default_rng(0)
        a, b = (xp.asarray(rng.standard_normal((self.side,) * 2, np.float32)) for _ in range(2))
        return partial(OPERATIONS[self.name], xp, a, b, b[0])


ARRAYS = {
    f"{name} 10^{power}": Operation(name, round(10 ** (power / 2)))
    for power in (4, 6, 7)
    for name in OPERATIONS
}


@dataclass(frozen=True)
class Factorization:
    """A function of `linalg` on float64 matrices that are symmetric and positive definite."""

    name: str
    shape: tuple[int, ...]

    def bind(self, xp: ModuleType) -> Callable[[], object]:
        """The call, in NumPy or a library like it. A system has one right-hand side."""
        a = np.random.default_rng(0).standard_normal(self.shape)
        given = [a @ a.mT + np.eye(self.shape[-1])]
        given += [a[..., :1].copy()] if self.name == "solve" else []
        return partial(getattr(xp.linalg, self.name), *map(xp.asarray, given))


FACTORIZATIONS = {
    f"{name} {'x'.join(map(str, shape))}": Factorization(name, shape)
    for shape in ((512, 512), (10_000, 4, 4))
    for name in ("solve", "cholesky", "qr", "inv", "eigh", "svd")
}

# By name: the shape of both operands of a chain of elementwise ops.
CHAINS = {f"eight ops 10^{power}": (10**power,) for power in (4, 6, 7)}
# By name: a function that NDNet has built in, and the shape of its input.
FORMULAS = {
    f"{function} {rows}x{width}": (function, (rows, width))
    for function in ("LayerNorm", "GELU", "GELU by tanh")
    for rows, width in ((4096, 768), (64, 384))
}

# By name: how a deep, narrow network is first run, and the number of its layers.
DEPTHS = {
    f"{how}, {depth} layers": (how, depth)
    for how in ("built", "loaded", "trained")
    for depth in (100, 300, 1000)
}


def deep(depth: int) -> Network:
    """Built-in layers, among which every fourth is written in Python and holds a constant."""
    block: list[tuple[Any, ...]] = [("dense", 16, 16), ("relu",), ("dense", 16, 16), ("scale", 0.5)]
    return Network(block * (depth // len(block)), (16,), 8)


# Each of CALLERS threads calls this network at each number of rows. Its two hidden activations
# are alive together, and take 9 MB.
WIDE = _perceptron([32, 1024, 1024], 1100, norm=False)
WIDE_ROWS = range(WIDE.batch - 16, WIDE.batch)
CALLERS = 16
IDLE_SECONDS = 15

Tokens = dict[str, NDArray[np.int64]]
# Takes a batch of tokens to the model's outputs.
Encoder = Callable[[Tokens], Sequence[NDArray[np.float32]]]
TOKEN_BATCHES = {
    f"{batch}x{length}": (batch, length) for batch, length in ((1, 16), (1, 128), (16, 64))
}
_Narrow = Literal["float16", "bfloat16", "int8", "int4"]
NARROW_WEIGHTS: tuple[_Narrow, ...] = get_args(_Narrow)


SAMPLE_RATES = {"16 kHz": 16_000, "8 kHz": 8_000}


def sound(name: str) -> dict[str, NDArray[Any]]:
    """Silero's inputs: 32 ms of noise after 4 ms of context, its state, and the sample rate."""
    rate = SAMPLE_RATES[name]
    samples = np.random.default_rng(0).normal(0, 0.1, (1, rate * 36 // 1000))
    state = np.zeros((2, 1, 128), np.float32)
    return {"input": samples.astype(np.float32), "state": state, "sr": np.array(rate)}


def tokens(batch: int, length: int, seed: int = 0) -> Tokens:
    """MiniLM's inputs. Its vocabulary has words from 1,000 to 30,521."""
    ids = np.random.default_rng(seed).integers(1000, 30_522, (batch, length))
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


def sentences() -> list[Tokens]:
    """300 sentences of 5 to 120 tokens, one to a batch."""
    lengths = np.random.default_rng(0).integers(5, 120, 300, endpoint=True)
    return [tokens(1, length, seed) for seed, length in enumerate(lengths)]
