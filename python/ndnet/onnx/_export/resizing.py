"""The rules for resizing images, and for averaging them down to a size.

Runtimes find a cell's place in float32, so at a scale such as 0.6 they may pick another cell than
NDNet does, or even another size. Resize serves where that cannot happen; elsewhere the places are
found in float64, and gathered.
"""

from __future__ import annotations

import math
from typing import Any

from .arrays import Whole, concat, count, length, lengths, unsqueeze
from .graph import FLOAT32, FLOAT64, INT64, Value
from .reductions import reduce
from .rules import Attributes, Rule

_SCALES = ("scale_down", "scale_across")


def _is_safe(scale: Any) -> bool:
    """Whether it is a small whole number, or one over a power of two."""
    if isinstance(scale, Value):
        return False
    return bool(scale < 1024 and (scale == int(scale) or math.frexp(scale)[0] == 0.5))


def _resize(a: Attributes, x: Value) -> Value:
    linear, coordinates, sizes = a["mode"] == "linear", a["coordinates"], a["size"]
    scales: list[Any] = [a[name] for name in _SCALES]
    if sizes and all(isinstance(n, int) for n in [*sizes, *x.axes[2:]]):
        scales = [size / n for size, n in zip(sizes, x.axes[2:], strict=True)]
    attributes = {
        "mode": "linear" if linear else "nearest",
        "nearest_mode": None if linear else a["mode"],
        "coordinate_transformation_mode": coordinates,
    }
    if sizes and (linear or a["float32"]):
        return x.apply("Resize", None, None, [*lengths(x)[:2], *sizes], **attributes)
    if a["float32"]:
        parts = [unsqueeze(a.graph.scalar(scale, FLOAT32), [0]) for scale in (1, 1, *scales)]
        return x.apply("Resize", None, concat(parts, 0), **attributes)
    if (
        None not in scales
        and all(map(_is_safe, scales))
        and (linear or coordinates == "asymmetric")
    ):
        return x.apply("Resize", None, a.graph.literal([1, 1, *scales], FLOAT32), **attributes)
    y = x
    for axis in (2, 3):
        y = _blend(a, y, axis, length(x, axis))
    return y


def _places(a: Attributes, axis: int, inputs: Value) -> Value:
    """Where each cell of the result lies in the input."""
    g, coordinates = a.graph, a["coordinates"]
    if a["size"]:
        exact = g.scalar(a["size"][axis - 2], FLOAT64)
    else:
        exact = inputs * g.scalar(a[_SCALES[axis - 2]], FLOAT64)
    outputs = exact.apply("Floor")
    cells = count(g, outputs.cast(INT64)).cast(FLOAT64)
    if coordinates == "asymmetric":
        places = cells * inputs / exact
    elif coordinates == "align_corners":
        places = cells * (inputs - 1) / (outputs - 1).apply("Max", 1)
    else:
        offset = (exact - outputs) / 2 + 0.5 if coordinates == "half_pixel_symmetric" else 0.5
        places = (cells + offset) * inputs / exact - 0.5
        if coordinates == "pytorch_half_pixel":
            places = places * (outputs > 1).cast(FLOAT64)
    # As in NDNet, a place that misses a half by rounding alone is put on it.
    half = (places * 2).apply("Round") / 2
    places = (abs(places - half) <= (abs(half) + 1) * 1e-14).select(half, places)
    return inputs.equals(outputs).select(cells, places.apply("Clip", 0, inputs - 1))


def _blend(a: Attributes, x: Value, axis: int, size: Whole) -> Value:
    inputs = a.graph.scalar(size, FLOAT64)
    places, mode = _places(a, axis, inputs), a["mode"]
    shift = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(mode)
    rounding = "Ceil" if mode in ("ceil", "round_prefer_floor") else "Floor"
    cells = (places + shift if shift else places).apply(rounding)
    near = x.apply("Gather", cells.cast(INT64), axis=axis)
    if mode != "linear":
        return near
    far = x.apply("Gather", places.apply("Ceil").cast(INT64), axis=axis)
    share = unsqueeze((places - cells).cast(x.dtype), [1] if axis == 2 else [])
    return near * (1 - share) + far * share


def _adaptive_avg_pool(a: Attributes, x: Value) -> Value:
    y = x
    for axis, outputs in enumerate((a.fixed("height"), a.fixed("width")), 2):
        y = y if outputs is None else _average_along(y, axis, length(x, axis), outputs)
    return y


def _average_along(x: Value, axis: int, inputs: Whole, outputs: int) -> Value:
    """Gathers as many cells for each window as the widest can have, and sums its own."""
    if outputs == 1:
        return reduce("ReduceMean", x, [axis], keep=True)
    g = x.graph
    edges = unsqueeze(count(g, outputs), [1]) * inputs
    first, end = edges // outputs, (edges + (inputs + outputs - 1)) // outputs
    cells = first + count(g, inputs // outputs + 2)
    is_inside, sizes = cells < end, (end - first).cast(x.dtype)
    if axis == 2:
        is_inside, sizes = unsqueeze(is_inside, [2]), unsqueeze(sizes, [2])
    taps = x.apply("Gather", cells.apply("Min", end - 1), axis=axis)
    return reduce("ReduceSum", is_inside.select(taps / sizes, 0), [axis + 1], keep=False)


RULES: dict[str, Rule] = {"resize2d": _resize, "adaptive_avg_pool2d": _adaptive_avg_pool}
