"""Rules for products, normalizations and noise."""

from __future__ import annotations

import itertools
import string

import numpy as np

from .arrays import Whole, full, length, lengths, reshape, transpose
from .graph import BOOL, FLOAT32, FLOAT64, INT64, InexpressibleError, Value
from .reductions import centred, reduce
from .rules import Attributes, Rule, direct

_MOST_INTEGERS = 2**40


def _linear(a: Attributes, x: Value, weight: Value, *bias: Value) -> Value:
    if x.rank == 2:
        return x.apply("Gemm", weight, *bias, transB=1)
    if x.dtype != FLOAT32:
        # ONNX Runtime would fuse the nodes below into one that it has only for float32.
        rows = x.apply("Flatten", axis=x.rank - 1).apply("Gemm", weight, *bias, transB=1)
        return reshape(rows, [*lengths(x)[:-1], length(weight, 0)])
    # The weight keeps its name and layout; a runtime transposes it once, on loading.
    return sum(bias, x.apply("MatMul", transpose(weight, [1, 0])))


def _gemm(a: Attributes, x: Value, y: Value, addend: Value | None = None) -> Value:
    addends = [] if addend is None or a["beta"] == 0 else [addend]
    if a.fit(x, "alpha", "beta"):
        return x.apply("Gemm", y, *addends, alpha=float(a["alpha"]), beta=float(a["beta"]))
    scaled = [c * a.number("beta", x) for c in addends]
    return sum(scaled, x.apply("MatMul", y) * a.number("alpha", x))


def _einsum(a: Attributes, *operands: Value) -> Value:
    if max(a["labels"], default=0) >= len(string.ascii_letters):
        raise InexpressibleError("ONNX has only 52 letters for its indices")
    letters = (string.ascii_letters[label] for label in a["labels"])
    inputs = ",".join("".join(itertools.islice(letters, x.rank)) for x in operands)
    output = "".join(string.ascii_letters[label] for label in a["output"])
    return a.graph.op("Einsum", *operands, equation=f"{inputs}->{output}")


def _batch_norm(a: Attributes, x: Value, *state: Value) -> Value:
    if a["training"]:
        raise InexpressibleError("it updates its running statistics even in evaluation")
    weight, bias, mean, variance, _ = state
    eps = a["eps"]
    if not a.fit(x, "eps"):
        variance, eps = variance + a.number("eps", x), 0
    # For whoever goes on training. ONNX's momentum weighs the old statistics.
    keep = None if isinstance(a["momentum"], Value) else 1.0 - a["momentum"]
    given = weight, bias, mean, variance
    return x.apply("BatchNormalization", *given, epsilon=float(eps), momentum=keep)


def _layer_norm(a: Attributes, x: Value, *parameters: Value) -> Value:
    axis = a.axis(x.rank)
    axes = list(range(axis, x.rank))
    # ONNX's operator takes its statistics in float32.
    if x.dtype == FLOAT32 and a.fit(x, "eps"):
        given = parameters or [full(a.graph, lengths(x)[axis:], 1, x.dtype)]
        # ONNX Runtime takes the variance as E[x²] − E[x]², which is lost beside a large mean.
        y = x - reduce("ReduceMean", x, axes, keep=True)
        return y.apply("LayerNormalization", *given, axis=axis, epsilon=float(a["eps"]))
    y = centred(x, axes)
    y = y / (reduce("ReduceMean", y * y, axes, keep=True) + a.number("eps", x)).apply("Sqrt")
    return sum(parameters[1:], y * parameters[0] if parameters else y)


def dropout(a: Attributes, x: Value) -> Value:
    """Drops elements as the attributes `p` and `training` say."""
    if not a["training"] or a["p"] == 0:
        return x
    if a["p"] == 1:
        return x * 0
    return x.apply("Dropout", a.number("p", x), a.graph.scalar(True, BOOL))


def _noise(op: str) -> Rule:
    return lambda a: full(a.graph, a["shape"], 0, np.dtype(a["dtype"])).apply(op)


def _uniform(a: Attributes, shape: list[Whole]) -> Value:
    return full(a.graph, shape, 0, FLOAT64).apply("RandomUniformLike")


def _random_integers(a: Attributes) -> Value:
    g, span = a.graph, a["high"] - a["low"]
    if isinstance(span, int) and span > _MOST_INTEGERS:
        raise InexpressibleError("ONNX draws only floats, which cover at most 2^40 integers evenly")
    return (_uniform(a, a["shape"]) * g.scalar(span, FLOAT64)).cast(INT64) + g.scalar(a["low"])


def _random_permutation(a: Attributes) -> Value:
    keys = _uniform(a, [a["count"]])
    return a.graph.emit("TopK", [keys, a.graph.ints([a["count"]])], [FLOAT64, INT64])[1]


RULES: dict[str, Rule] = {
    "matmul": direct("MatMul"),
    "einsum": _einsum,
    "det": direct("Det"),
    "gemm": _gemm,
    "linear": _linear,
    "batch_norm": _batch_norm,
    "layer_norm": _layer_norm,
    "dropout": dropout,
    "random_uniform": _noise("RandomUniformLike"),
    "random_normal": _noise("RandomNormalLike"),
    "random_integers": _random_integers,
    "random_permutation": _random_permutation,
}
