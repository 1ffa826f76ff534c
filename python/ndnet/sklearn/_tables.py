"""Makes an estimator's first layer, and reads the tables that scikit-learn's checks cannot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndnet import nn
from ndnet._bridge import columns


def has_text(X: Any) -> bool:
    """Whether X is a table with a column whose dtype is no number's, such as a categorical one."""
    return columns.is_table(X) and not all(map(_is_number, getattr(X, "dtypes", ())))


def is_category(encoder: nn.TableEncoder) -> NDArray[np.bool_]:
    """Returns whether each of its columns holds categories."""
    return np.array([column.categories is not None for column in encoder.columns])


def encoder_of_numbers(x: NDArray[Any], names: Sequence[str] | None) -> nn.TableEncoder:
    """Returns an encoder with a flag for each column that has holes. Its scale is yet to be set."""
    keys = range(x.shape[1]) if names is None else names
    holes = [None if has_hole else 0 for has_hole in np.isnan(x).any(axis=0)]
    return nn.TableEncoder([dict(zip(keys, holes, strict=True))])


def encoded(X: Any, encoder: nn.TableEncoder) -> NDArray[Any]:
    """Returns the numbers and ids of a table, or of an array with the same columns in order."""
    if not columns.is_table(X):
        names = [column.name for column in encoder.columns]
        X = [dict(zip(names, row, strict=True)) for row in X]
    return np.asarray(nn.TableRows(X).encode(encoder))


def _is_number(dtype: Any) -> bool:
    return dtype.kind in "biuf" if hasattr(dtype, "kind") else bool(dtype.is_numeric())
