"""Writes a narrow weight as its codes, and the nodes that make floats of them."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from .graph import FLOAT32, Graph, Value

_FLOAT_FORMS = {"float16": TensorProto.FLOAT16, "bfloat16": TensorProto.BFLOAT16}
_MIDDLE_CODES = {"int8": 128, "int4": 8}


def widened(g: Graph, name: str, listing: str, parts: Mapping[str, Any]) -> Value:
    """Returns the weight of a listing and its parts, as docs/model-format.md describes them."""
    (about,) = json.loads(listing)
    form, (rows, channels, *taps) = about["form"], about["shape"]
    depth = channels * math.prod(taps)
    # Out of the panels of 16 rows: codes become (rows, words, codes in a word).
    own = {key.rpartition(".")[2]: _by_row(np.asarray(part), rows) for key, part in parts.items()}

    def stored(part: str, data: NDArray[Any]) -> Value:
        return g.weight(f"{name}.{part}", np.ascontiguousarray(data), []).cast(FLOAT32)

    def spread(part: str) -> Value:
        """Gives each element the scale or zero point of its block."""
        blocks = stored(part, own[part])
        if not about["block"]:
            return blocks
        repeated = blocks.apply("Unsqueeze", [2]).apply("Expand", [1, 1, about["block"]])
        return _as_rows(repeated, rows, depth)

    if form in _FLOAT_FORMS:
        dtype = helper.tensor_dtype_to_np_dtype(_FLOAT_FORMS[form])
        y = _as_rows(stored("codes", own["codes"].view(dtype)), rows, depth)
    else:
        codes = stored("codes", own["codes"])
        if form == "int4":
            high = (codes / 16).apply("Floor")
            codes = g.op("Concat", codes - high * 16, high, axis=2)
        zero = spread("zero_points") if about["zero_points"] else _MIDDLE_CODES[form]
        y = (_as_rows(codes, rows, depth) - zero) * spread("scales")

    shape = tuple(about["shape"])
    if taps:
        order = [0, len(taps) + 1, *range(1, len(taps) + 1)]
        y = y.apply("Reshape", [rows, *taps, channels]).apply("Transpose", perm=order)
    elif about["transposed"]:
        y, shape = y.apply("Transpose", perm=[1, 0]), shape[::-1]
    y = y.cast(about["dtype"])
    y.shape = shape
    return y


def _by_row(part: NDArray[Any], rows: int) -> NDArray[Any]:
    return part.swapaxes(1, 2).reshape(-1, part.shape[1], *part.shape[3:])[:rows]


def _as_rows(x: Value, rows: int, depth: int) -> Value:
    """Makes a matrix, without the padding at the end of each row."""
    return x.apply("Reshape", [rows, -1]).apply("Slice", [0], [depth], [1])
