"""Rules for ops that read an array between its cells."""

from __future__ import annotations

from .arrays import length, lengths, reshape, unsqueeze
from .graph import Value
from .reductions import reduce
from .rules import Attributes, Rule


def _grid_sample(a: Attributes, x: Value, grid: Value) -> Value:
    return x.apply(
        "GridSample",
        grid,
        mode=a["mode"].removeprefix("bi"),
        padding_mode=a["padding_mode"],
        align_corners=int(bool(a["align_corners"])),
    )


def _weighted_take(a: Attributes, x: Value, indices: Value, weights: Value) -> Value:
    batch, channels, cells = lengths(x)
    # A zero after the last cell stands for all that lie outside.
    places = ((indices >= 0) & (indices < cells)).select(indices, cells)
    rows = unsqueeze(places.apply("Flatten", axis=1), [1]).apply("Expand", [1, channels, 1])
    taken = x.apply("Pad", [0, 1], None, [2]).apply("GatherElements", rows, axis=2)
    taps = reshape(taken, [batch, channels, length(indices, 1), length(indices, 2)])
    return reduce("ReduceSum", taps * unsqueeze(weights, [1]), [2], keep=False)


RULES: dict[str, Rule] = {"grid_sample": _grid_sample, "weighted_take": _weighted_take}
