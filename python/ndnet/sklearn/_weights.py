"""Arranges a table's rows so that a weight of 2 and a repeated row train the same model."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

# Weights lengthen an epoch to at most so many rows for each distinct one, or twenty full batches.
_COPIES, _LEAST_LIMIT = 4, 5120


class Rows(NamedTuple):
    """What to train on."""

    x: NDArray[Any]
    y: NDArray[Any]
    weights: NDArray[Any] | None
    """None if all are equal."""
    represented: float
    """How many examples they stand for."""


def arranged(x: NDArray[Any], y: NDArray[Any], sample_weight: Any) -> Rows:
    """Returns an epoch's rows, about as many as the weights add up to, or as were given if more.

    Minibatches see the order of the rows, and each is normalized by its own weights, which would
    short-change a heavy row. So equal rows are merged, and then dealt out in copies of like weight.
    """
    weights = np.ones(len(x))
    if sample_weight is not None:
        weights = checked(sample_weight, len(x))
        x, y, weights = x[weights > 0], y[weights > 0], weights[weights > 0]
    _, first, which = np.unique(_keys(x, y), return_index=True, return_inverse=True)
    totals = np.bincount(which, weights)
    if np.all(totals == 1) and len(first) == len(x):
        return Rows(x, y, None, len(x))
    represented = max(float(totals.sum()), len(x))
    unit = totals.sum() / min(represented, max(len(x), _COPIES * len(first), _LEAST_LIMIT))
    copies = np.maximum(np.rint(totals / unit), 1).astype(np.int64)
    taken, shares = np.repeat(first, copies), np.repeat(totals / unit / copies, copies)
    return Rows(x[taken], y[taken], None if np.all(shares == shares[0]) else shares, represented)


def _keys(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Each row's bytes, with its target's, as one element."""
    parts = [np.ascontiguousarray(part).reshape(len(x), -1).view(np.uint8) for part in (x, y)]
    joined = np.hstack(parts)
    return joined.view(f"V{joined.shape[1]}").ravel()


def checked(sample_weight: Any, rows: int) -> NDArray[Any]:
    """Returns a weight for each row."""
    if isinstance(sample_weight, (int, float, np.number)):
        sample_weight = np.full(rows, sample_weight)
    weights: NDArray[Any] = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(
            f"sample_weight must have one number for each row, in shape ({rows},), "
            f"got {weights.shape}."
        )
    if np.any(weights < 0):
        row = int(np.argmax(weights < 0))
        raise ValueError(f"sample_weight must not be negative, got {weights[row]} in row {row}.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row: some weight must be non-zero.")
    return weights
