"""Reads what stands between square brackets. NumPy's rules for what it selects are in C#."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ndnet._bridge import array_like
from ndnet._bridge.handles import Handle

_READY = (slice, type(None), type(Ellipsis), Handle)


def subscripts(key: Any) -> list[Any]:
    """Returns an index's parts, as the C# type Subscript takes them."""
    return [_subscript(part) for part in (key if isinstance(key, tuple) else (key,))]


def positions(indices: Any) -> Any:
    """Reads an array of indices. An empty list holds integers, though NumPy makes floats of it."""
    array = array_like(indices)
    empty = isinstance(indices, (list, tuple, range)) and array.size == 0
    return array.astype(np.int64) if empty else array


def _subscript(part: Any) -> Any:
    if isinstance(part, _READY):
        return part
    if isinstance(part, (int, np.integer)) and not isinstance(part, bool):
        if abs(int(part)) >> 63:
            raise IndexError(f"The index {part} is out of bounds for any axis.")
        return int(part)
    array = np.asarray(part) if isinstance(part, (bool, float)) else positions(part)
    if array.dtype.kind in "biu":
        return array
    if array.dtype == object and hasattr(part, "__index__"):
        return _subscript(operator.index(part))
    raise IndexError(
        "An index is made of integers, slices, None, an ellipsis, and arrays of integers or bools; "
        f"got a {type(part).__name__} that holds {array.dtype.name}."
    )
