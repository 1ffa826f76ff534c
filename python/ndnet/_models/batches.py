"""Predicts on arrays that lie in files, a batch at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ndnet._bridge import array_like, stored_arrays

_ROWS = 256


def predict_in_batches(
    predict: Callable[[list[Any]], list[Any]], inputs: list[Any]
) -> list[Any] | None:
    """Returns the outputs, or None unless inputs and outputs all have a row for each example."""
    # One axis may be the features of a single example.
    if not any(stored_arrays.is_stored(x) and len(x.shape) > 1 for x in inputs):
        return None
    inputs = [x if stored_arrays.is_stored(x) else array_like(x) for x in inputs]
    lengths = {x.shape[0] for x in inputs if getattr(x, "shape", ())}
    rows = max(lengths)
    if len(lengths) > 1 or rows <= _ROWS:
        return None
    outputs: list[Any] = []
    for start in range(0, rows, _ROWS):
        batch = slice(start, min(start + _ROWS, rows))
        parts = predict([_rows_of(x, batch) for x in inputs])
        outputs = outputs or [np.empty((rows, *part.shape[1:]), part.dtype) for part in parts]
        for output, part in zip(outputs, parts, strict=True):
            if part.shape != output[batch].shape:
                return None
            output[batch] = part
    return outputs


def _rows_of(x: Any, batch: slice) -> Any:
    if stored_arrays.is_stored(x):
        return stored_arrays.read(x, batch, "An input")
    return x[batch] if getattr(x, "shape", ()) else x
