"""Reads pandas objects as arrays of numbers, without importing pandas."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_NUMBERS = (int, float, np.bool_, np.integer, np.floating)
_ADVICE = "Encode text and categories as numbers, and fill in missing values."


def as_array(table: Any) -> NDArray[Any]:
    """Returns a DataFrame's or a Series' numbers, as a view if they have one plain dtype."""
    if table.ndim == 1:
        return _column(table, "A series")
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes):
        return np.asarray(table)
    # Given bool beside float, as get_dummies leaves them, pandas would make an object of each cell.
    columns = [_column(column, f"Column {name!r}") for name, column in table.items()]
    return np.stack(columns, axis=1)


def numeric(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Converts an array of Python numbers, and refuses text, dates and missing values."""
    if array.dtype.kind in "biuf":
        return array
    for item in array.flat:
        # NumPy counts a duration among its integers.
        if not isinstance(item, _NUMBERS) or isinstance(item, np.timedelta64):
            raise TypeError(f"{name} must hold real numbers, but it holds {item!r}. {_ADVICE}")
    return np.array(array.tolist())


def names_of(table: Any) -> list[str]:
    """Returns a DataFrame's column names, and none for anything else."""
    return list(map(str, getattr(table, "columns", ())))


def refuse_missing(values: Any, name: str) -> None:
    """A nullable column masks its missing values, which NumPy would turn into NaN."""
    is_nullable = type(getattr(getattr(values, "dtype", None), "na_value", 0)).__name__ == "NAType"
    if is_nullable and values.isna().any():
        raise TypeError(f"{name} must hold real numbers, but it holds <NA>. {_ADVICE}")


def _column(column: Any, name: str) -> NDArray[Any]:
    refuse_missing(column, name)
    return numeric(np.asarray(column), name)
