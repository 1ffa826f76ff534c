"""Rules for ops that reshape, slice, join and count."""

from __future__ import annotations

from . import arrays
from .arrays import END, concat, count, cut, length, lengths, product, reshape, transpose, unsqueeze
from .graph import InexpressibleError, Value
from .rules import Attributes, Rule, unchanged


def sliced(a: Attributes, x: Value, axis: int) -> Value:
    """Applies the attributes start, stop and step, which have Python's meaning."""
    start, stop, step = a["start"], a["stop"], a["step"] or 1
    if isinstance(step, Value):
        raise InexpressibleError("its step follows a dynamic axis")
    if step < 0:
        if start is None or (isinstance(start, int) and start >= -1):
            return cut(
                x, axis, -1 if start is None else start, -END if stop is None else stop, step
            )
        # Going back from before the first element, ONNX gives that element and Python nothing.
        x = cut(x, axis, -1, -END, -1)
        start, stop, step = -1 - start, None if stop is None else -1 - stop, min(-step, END)
    return cut(x, axis, 0 if start is None else start, END if stop is None else stop, step)


def _flatten(a: Attributes, x: Value) -> Value:
    start, end = a.axis(x.rank, "start"), a.axis(x.rank, "end") + 1
    if end - start == 1:
        return x
    if (start, end) in ((1, x.rank), (0, x.rank - 1)):
        return x.apply("Flatten", axis=start or end)
    shape = lengths(x)
    return reshape(x, [*shape[:start], product(shape[start:end]), *shape[end:]])


def _squeeze(a: Attributes, x: Value) -> Value:
    if a["axes"] is not None:
        axes = a.axes(x.rank)
    elif all(isinstance(n, int) for n in x.axes):
        axes = [axis for axis, n in enumerate(x.axes) if n == 1]
    else:
        raise InexpressibleError("its rank would follow a dynamic axis, so name the axes to remove")
    return x.apply("Squeeze", axes) if axes else x


def _roll(a: Attributes, x: Value) -> Value:
    axis = a.axis(x.rank)
    n = arrays.at_least(length(x, axis), 1)
    split = n - a["shift"] % n
    return concat([cut(x, axis, split, END), cut(x, axis, 0, split)], axis)


def _count(a: Attributes, first: Value) -> Value:
    size = product(a["shape"])
    starts_at_zero = first.is_literal and not first.data
    numbers = count(a.graph, size if starts_at_zero else first + size, first)
    return numbers if len(a["shape"]) == 1 else reshape(numbers, a["shape"])


RULES: dict[str, Rule] = {
    "alias": unchanged,
    "copy": unchanged,
    "detach": unchanged,
    "class_labels": unchanged,
    "kv_cache": unchanged,
    "token_positions": unchanged,
    "reshape": lambda a, x: reshape(x, a["shape"]),
    "flatten": _flatten,
    "squeeze": _squeeze,
    "expand_dims": lambda a, x: unsqueeze(x, a.axes(x.rank + len(a["axes"]))),
    "permute_dims": lambda a, x: transpose(x, a.axes(x.rank)),
    "broadcast_to": lambda a, x: x.apply("Expand", a["shape"]),
    "slice": lambda a, x: sliced(a, x, a.axis(x.rank)),
    "select": lambda a, x: arrays.select(x, a.axis(x.rank), a["index"]),
    "concat": lambda a, *parts: concat(parts, a.axis(parts[0].rank)),
    "roll": _roll,
    "count": _count,
    "one_hot": lambda a, x: unsqueeze(x, [x.rank]).equals(count(a.graph, a["classes"])),
}
