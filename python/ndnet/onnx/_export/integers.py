"""The rules for exact products of 8-bit codes."""

from __future__ import annotations

import math

import numpy as np

from .arrays import cut, full, lengths, reshape, transpose, unsqueeze
from .graph import InexpressibleError, Value
from .rules import Attributes, Rule
from .windows import Window

_INT32, _UINT8 = np.dtype(np.int32), np.dtype(np.uint8)
# How many rows the stored codes interleave, and the zero point where none is stored.
_PANEL_ROWS, _MIDDLE_CODE = 16, 128


def _rows(a: Attributes, part: Value, columns: int) -> Value:
    """A stored part of the weight, as a matrix with a row for each output."""
    panels = transpose(part, [0, 2, 1, 3][: part.rank])
    rows = a.fixed("shape")[0]
    padded = reshape(panels, [-(-rows // _PANEL_ROWS) * _PANEL_ROWS, -1])
    return cut(cut(padded, 0, 0, rows), 1, 0, columns)


def _product(
    a: Attributes, op: str, x: Value, zero: Value, weight: Value, **settings: object
) -> Value:
    """Runtimes take only one zero point for x, and int8 beside uint8 not everywhere."""
    shape, is_single = lengths(x), not zero.rank
    if x.dtype != _UINT8:
        x, zero = ((each.cast(_INT32) + _MIDDLE_CODE).cast(_UINT8) for each in (x, zero))
    if is_single:
        return a.graph.emit(op, [x, weight, zero], [_INT32], **settings)[0]
    zeros = zero.apply("Expand", shape)
    whole, excess = (
        a.graph.emit(op, [each, weight], [_INT32], **settings)[0] for each in (x, zeros)
    )
    return whole - excess


def _zero_points(a: Attributes, given: tuple[Value, ...], axes_after: int) -> Value | int:
    if not given:
        return _MIDDLE_CODE
    column = reshape(_rows(a, given[0], 1), [-1]).cast(_INT32)
    return unsqueeze(column, list(range(1, 1 + axes_after))) if axes_after else column


def _integer_linear(
    a: Attributes, x: Value, zero: Value, codes: Value, *zero_points: Value
) -> Value:
    depth = a.fixed("shape")[1]
    weight, ones = transpose(_rows(a, codes, depth), [1, 0]), full(a.graph, [depth, 1], 1, _UINT8)
    sums, totals = (_product(a, "MatMulInteger", x, zero, each) for each in (weight, ones))
    return sums - totals * _zero_points(a, zero_points, 0)


def _integer_conv(a: Attributes, x: Value, zero: Value, codes: Value, *zero_points: Value) -> Value:
    rows, channels, *kernel = shape = a.fixed("shape")
    stored = reshape(_rows(a, codes, math.prod(shape[1:])), [rows, *kernel, channels])
    weight = transpose(stored, [0, len(shape) - 1, *range(1, len(shape) - 1)])
    weight.shape = tuple(shape)
    window = Window(a, weight)
    settings = window.placed(window.padding(lengths(x)[2:]), pool=False)
    if settings is None:
        raise InexpressibleError("its padding follows a dynamic axis, and ONNX needs it fixed")
    sums, totals = (
        _product(a, "ConvInteger", x, zero, each, group=a.fixed("groups"), **settings)
        for each in (weight, full(a.graph, shape, 1, _UINT8))
    )
    return sums - totals * _zero_points(a, zero_points, len(kernel))


RULES: dict[str, Rule] = {"integer_conv": _integer_conv, "integer_linear": _integer_linear}
