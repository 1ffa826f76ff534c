"""The rule for attention, in operators that every runtime has."""

from __future__ import annotations

import numpy as np

from .arrays import count, length, transpose, unsqueeze
from .graph import BOOL, FLOAT32, Value
from .network import dropout
from .reductions import reduce
from .rules import Attributes, Rule


def _repeat_heads(x: Value, query: Value) -> Value:
    """Gives each query head its own key or value head, unless broadcasting does."""
    if min(x.rank, query.rank) < 3 or x.axes[-3] == 1 or query.axes[-3] == 1:
        return x
    if x.axes[-3] is not None and x.axes[-3] == query.axes[-3]:
        return x
    own, heads = (x.graph.scalar(length(each, -3)) for each in (x, query))
    heads = heads.apply("Max", own)
    return x.apply("Gather", count(x.graph, heads) * own / heads, axis=x.rank - 3)


def _per_row(numbers: Value) -> Value:
    """Lines up a number for each batch row with the scores."""
    rank = numbers.rank
    return unsqueeze(numbers, [rank, rank + 1, rank + 2]) if rank else numbers


def _addend(a: Attributes, query: Value, key: Value, others: list[Value]) -> Value | None:
    """All that hides keys, as one array to add to the scores. It is no larger than it must be."""
    g, flags = a.graph, ("has_mask", "has_key_lengths", "has_query_offsets")
    mask, lengths, offsets = (others.pop(0) if a[flag] else None for flag in flags)
    keys, conditions = count(g, length(key, -2)), []
    if mask is not None and mask.dtype == BOOL:
        conditions.append(mask)
    if lengths is not None:
        conditions.append(keys < _per_row(lengths))
    if a["causal"]:
        ahead = keys - unsqueeze(count(g, length(query, -2)), [1])
        conditions.append(ahead <= (0 if offsets is None else _per_row(offsets)))
    addend = mask if mask is not None and mask.is_float else None
    for condition in conditions:
        addend = condition.select(addend or g.scalar(0, query.dtype), -np.inf)
    return addend


def _scores(a: Attributes, query: Value, key: Value) -> Value:
    rank, features = key.rank, length(query, -1)
    if a["scale"] is not None:
        scale = a.number("scale", query)
    elif isinstance(features, int):
        scale = a.graph.scalar(max(features, 1) ** -0.5, query.dtype)
    else:
        scale = 1 / features.cast(query.dtype).apply("Sqrt")
    key = _repeat_heads(key, query) if a["grouped"] else key
    columns = transpose(key, [*range(rank - 2), rank - 1, rank - 2])
    if query.dtype == FLOAT32:
        return query.apply("MatMul", columns) * scale
    # ONNX Runtime fuses a transpose or a scalar into a product that it has only for float32.
    return query.apply("MatMul", columns * unsqueeze(scale, [0, 1]))


def _attention(a: Attributes, query: Value, key: Value, value: Value, *others: Value) -> Value:
    scores, addend = _scores(a, query, key), _addend(a, query, key, list(others))
    value = _repeat_heads(value, query) if a["grouped"] else value

    # A query that sees no key gives zeros, where a softmax would give NaN.
    is_blind = None
    if addend is not None and others:
        rows = addend + a.graph.literal([0], query.dtype)
        is_blind = reduce("ReduceMin", rows.equals(-np.inf).cast(np.int32), [-1], True).cast(BOOL)
        addend = is_blind.select(0, addend)
    weights = (scores if addend is None else scores + addend).apply("Softmax", axis=-1)
    y = dropout(a, weights).apply("MatMul", value)
    return y if is_blind is None else is_blind.select(0, y)


RULES: dict[str, Rule] = {"attention": _attention}
