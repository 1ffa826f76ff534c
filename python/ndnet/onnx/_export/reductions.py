"""Rules for reductions, running sums and sorting."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .arrays import END, cut, length, product, select, transpose, unsqueeze
from .graph import FLOAT64, INT64, Value
from .rules import Attributes, Rule


def reduce(op: str, x: Value, axes: list[int], keep: bool) -> Value:
    """Reduces the listed axes. To ONNX, none would mean all."""
    if not axes:
        return x
    wide = x.cast(x.graph.served(op, x.dtype))
    return wide.apply(op, axes, keepdims=int(keep)).cast(x.dtype)


def centred(x: Value, axes: list[int]) -> Value:
    """Takes the mean away twice, as NDNet does: a large mean's rounding can dwarf the rest."""
    for _ in range(2):
        x = x - reduce("ReduceMean", x, axes, keep=True)
    return x


def _reduction(op: str) -> Rule:
    return lambda a, x: reduce(op, x, a.axes(x.rank), bool(a["keepdims"]))


def _count_true(a: Attributes, x: Value, rank: int) -> Value:
    # Unlike a maximum, a sum is defined for an empty axis.
    return reduce("ReduceSum", x.cast(INT64), a.axes(rank), bool(a["keepdims"]))


def _l2_norm(a: Attributes, x: Value) -> Value:
    axes = a.axes(x.rank)
    return reduce("ReduceL2", x, axes, bool(a["keepdims"])) if axes else x.apply("Abs")


def _var(a: Attributes, x: Value) -> Value:
    g, axes = a.graph, a.axes(x.rank)
    deviations = centred(x, axes)
    total = reduce("ReduceSum", deviations * deviations, axes, bool(a["keepdims"]))
    cells, correction = product([length(x, axis) for axis in axes]), a["correction"]
    if isinstance(cells, int) and not isinstance(correction, Value):
        return total / (cells - correction if cells > correction else math.nan)
    freedom = g.scalar(cells, FLOAT64) - g.scalar(correction, FLOAT64)
    return total / (freedom > 0).select(freedom, math.nan).cast(x.dtype)


def _position(op: str) -> Rule:
    def rule(a: Attributes, x: Value) -> Value:
        axes = sorted(a.axes(x.rank))
        if len(axes) == 1:
            return x.apply(op, axis=axes[0], keepdims=int(bool(a["keepdims"])))
        kept = [axis for axis in range(x.rank) if axis not in axes]
        rows = transpose(x, kept + axes).apply("Reshape", [0] * len(kept) + [-1])
        return unsqueeze(rows.apply(op, axis=-1, keepdims=0), axes if a["keepdims"] else [])

    return rule


def _cumulative_sum(a: Attributes, x: Value) -> Value:
    axis = a.axis(x.rank)
    # NDNet keeps the totals of float32 in float64.
    terms = x.cast(FLOAT64) if x.is_float else x
    if a["include_initial"]:
        terms = terms.apply("Pad", [1, 0], None, [axis])
    return terms.apply("CumSum", a.graph.scalar(axis)).cast(x.dtype)


def _cumulative_prod(a: Attributes, x: Value) -> Value:
    g, axis = a.graph, a.axis(x.rank)
    # The 1 in front also spares the runtime a Scan without steps.
    terms = x.cast(FLOAT64 if x.is_float else INT64).apply("Pad", [1, 0], 1, [axis])
    row = (*x.axes[:axis], *x.axes[axis + 1 :])
    given = [Value(g, terms.dtype, row) for _ in range(2)]

    def step(inputs: Sequence[Value]) -> list[Value]:
        total = inputs[0] * inputs[1]
        total.shape = row
        return [total, total]

    inputs, body = [select(terms, axis, 0), terms], {"body": g.subgraph(given, step)}
    axes = {"scan_input_axes": [axis], "scan_output_axes": [axis]}
    _, totals = g.control("Scan", inputs, body, [given[0], terms], num_scan_inputs=1, **axes)
    return cut(totals, axis, 0 if a["include_initial"] else 1, END).cast(x.dtype)


def _argsort(a: Attributes, x: Value) -> Value:
    return _first_positions(a, x, length(x, a.axis(x.rank)), bool(a["descending"]))


def _first_positions(a: Attributes, x: Value, count: int | Value, largest: bool) -> Value:
    g, axis = a.graph, a.axis(x.rank)
    keys = x.cast(g.served("TopK", x.dtype))
    # ONNX puts the lower index first among equals, so this is stable.
    inputs = [keys, g.ints([count])]
    return g.emit("TopK", inputs, [keys.dtype, INT64], axis=axis, largest=int(largest))[1]


def _searchsorted(a: Attributes, ordered: Value, x: Value) -> Value:
    each = unsqueeze(x, [x.rank])
    before = ordered <= each if a["right"] else ordered < each
    return reduce("ReduceSum", before.cast(INT64), [x.rank], keep=False)


RULES: dict[str, Rule] = {
    "sum": _reduction("ReduceSum"),
    "prod": _reduction("ReduceProd"),
    "max": _reduction("ReduceMax"),
    "min": _reduction("ReduceMin"),
    "mean": _reduction("ReduceMean"),
    "logsumexp": _reduction("ReduceLogSumExp"),
    "any": lambda a, x: _count_true(a, x, x.rank) > 0,
    "all": lambda a, x: _count_true(a, ~x, x.rank).equals(0),
    "l2_norm": _l2_norm,
    "var": _var,
    "std": lambda a, x: _var(a, x).apply("Sqrt"),
    "argmax": _position("ArgMax"),
    "argmin": _position("ArgMin"),
    "cumulative_sum": _cumulative_sum,
    "cumulative_prod": _cumulative_prod,
    "argsort": _argsort,
    "argtopk": lambda a, x: _first_positions(a, x, a["k"], bool(a["largest"])),
    "searchsorted": _searchsorted,
}
