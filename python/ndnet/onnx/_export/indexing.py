"""Rules for ops that read or write at positions given by arrays."""

from __future__ import annotations

from collections.abc import Sequence

from .arrays import (
    concat,
    count,
    full,
    inverse,
    length,
    lengths,
    product,
    reshape,
    select,
    transpose,
    unsqueeze,
)
from .graph import INT64, Value
from .reductions import reduce
from .rules import Attributes, Rule
from .views import sliced


def _leading(axes: Sequence[int], rank: int) -> list[int]:
    """The order that brings some axes to the front."""
    return [*axes, *(axis for axis in range(rank) if axis not in axes)]


def _take_along_axis(a: Attributes, x: Value, indices: Value) -> Value:
    axis = a.axis(x.rank)
    others = [i for i in range(x.rank) if i != axis]
    if all(indices.axes[i] == 1 for i in others):
        return x.apply("Gather", indices.apply("Squeeze", others) if others else indices, axis=axis)

    def spread(value: Value, like: Value) -> Value:
        shape = [
            1 if i == axis or (like.axes[i] and like.axes[i] == value.axes[i]) else length(like, i)
            for i in range(x.rank)
        ]
        return value if shape == [1] * x.rank else value.apply("Expand", shape)

    return spread(x, indices).apply("GatherElements", spread(indices, x), axis=axis)


def _scatter_add(a: Attributes, values: Value, indices: Value) -> Value:
    axis, shape = a.axis(values.rank), a["shape"]
    wide = [shape[i] if i == axis else length(values, i) for i in range(values.rank)]
    zeros = full(a.graph, wide, 0, values.dtype)
    places = indices.apply("Expand", values.apply("Shape"))
    sums = zeros.apply("ScatterElements", places, values, axis=axis, reduction="add")
    # Where the result has a length of 1 and the values have more, they all go to that one.
    narrow = [i for i, n in enumerate(shape) if isinstance(n, int) and n == 1]
    return reduce("ReduceSum", sums, narrow, keep=True)


def _coordinates(indices: Sequence[Value]) -> tuple[Value, int]:
    """The indices, broadcast together and stacked along a last axis; and the rank before that."""
    rank = max(index.rank for index in indices)
    if len(indices) > 1:
        joint = sum(indices[1:], indices[0]).apply("Shape")
        indices = [index.apply("Expand", joint) for index in indices]
    return concat([index.apply("Unsqueeze", [rank]) for index in indices], rank), rank


def _picked_order(a: Attributes, x: Value, joint: int) -> list[int]:
    """The order that brings the indices' axes to the front of what NumPy's indexing gives."""
    at = a.fixed("at")
    return _leading(range(at, at + joint), x.rank - len(a["axes"]) + joint)


def _gather(a: Attributes, x: Value, *indices: Value) -> Value:
    axes = a.axes(x.rank)
    if axes == [a["at"]]:
        return x.apply("Gather", indices[0], axis=axes[0])
    coordinates, joint = _coordinates(indices)
    picked = transpose(x, _leading(axes, x.rank)).apply("GatherND", coordinates)
    return transpose(picked, inverse(_picked_order(a, x, joint)))


def _write(x: Value, axes: list[int], coordinates: Value, values: Value) -> Value:
    """Replaces the places along some axes with values that have the places' axes first."""
    order = _leading(axes, x.rank)
    return transpose(transpose(x, order).apply("ScatterND", coordinates, values), inverse(order))


def _scatter(a: Attributes, x: Value, values: Value, *indices: Value) -> Value:
    g, axes, shape = a.graph, a.axes(x.rank), lengths(x)
    coordinates, joint = _coordinates(indices)
    values = values.apply("Expand", _gather(a, x, *indices).apply("Shape"))
    values = transpose(values, _picked_order(a, x, joint))

    # Of several values for one place the last stays, where ONNX allows any. So all become that one.
    places = indices[0] % shape[axes[0]]
    for axis, index in zip(axes[1:], indices[1:], strict=True):
        places = places * shape[axis] + index % shape[axis]
    total = places.apply("Size")
    table = full(g, [product([shape[axis] for axis in axes])], 0, INT64)
    last = table.apply("ScatterElements", reshape(places, [-1]), count(g, total), reduction="max")
    rows = reshape(values, [total, *(n for axis, n in enumerate(shape) if axis not in axes)])
    return _write(x, axes, coordinates, rows.apply("Gather", last.apply("Gather", places)))


def _update_slice(a: Attributes, x: Value, part: Value) -> Value:
    axis = a.axis(x.rank)
    places = sliced(a, count(a.graph, length(x, axis)), 0)
    values = part.apply("Expand", sliced(a, x, axis).apply("Shape"))
    return _write(x, [axis], unsqueeze(places, [1]), transpose(values, _leading([axis], x.rank)))


def _update_select(a: Attributes, x: Value, part: Value) -> Value:
    axis = a.axis(x.rank)
    values = part.apply("Expand", select(x, axis, a["index"]).apply("Shape"))
    place = unsqueeze(a.graph.ints([a["index"]]), [0])
    return _write(x, [axis], place, unsqueeze(values, [0]))


RULES: dict[str, Rule] = {
    "embedding": lambda a, table, ids: table.apply("Gather", ids),
    "take_along_axis": _take_along_axis,
    "scatter_add": _scatter_add,
    "gather": _gather,
    "scatter": _scatter,
    "update_slice": _update_slice,
    "update_select": _update_select,
}
