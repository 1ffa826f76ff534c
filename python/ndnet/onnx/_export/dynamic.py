"""The rules for checks, and for ops whose results' shapes depend on data."""

from __future__ import annotations

from . import formulas
from .arrays import cut, reshape
from .graph import BOOL, FLOAT32, INT64, InexpressibleError, Value
from .rules import Attributes, Rule


def _check(a: Attributes, x: Value) -> Value:
    return x.apply("Identity") if a["condition"] is True else formulas.checked(x, [a["condition"]])


def _nonzero(a: Attributes, x: Value) -> Value:
    # Runtimes differ on an array without axes.
    flags = (x if x.rank else reshape(x, [1])).cast(BOOL)
    (positions,) = a.graph.emit("NonZero", [flags], [INT64])
    return positions if x.rank else cut(positions, 0, 0, 0)


def _non_max_suppression(a: Attributes, boxes: Value, scores: Value) -> Value:
    if boxes.dtype != FLOAT32:
        raise InexpressibleError("ONNX takes only float32 boxes")
    g = a.graph
    limits = [g.scalar(a["max_per_class"]), g.scalar(a["iou_threshold"], FLOAT32)]
    if a["score_threshold"] is not None:
        limits.append(g.scalar(a["score_threshold"], FLOAT32))
    inputs = [boxes, scores, *(limit.apply("Unsqueeze", [0]) for limit in limits)]
    center = int(bool(a.fixed("center")))
    return g.emit("NonMaxSuppression", inputs, [INT64], center_point_box=center)[0]


RULES: dict[str, Rule] = {
    "check": _check,
    "non_max_suppression": _non_max_suppression,
    "nonzero": _nonzero,
}
