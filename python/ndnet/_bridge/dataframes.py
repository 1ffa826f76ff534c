"""Reads pandas objects as arrays of numbers, without importing pandas."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_NUMBERS = (int, float, np.bool_, np.integer, np.floating)


def as_array(table: Any) -> NDArray[Any]:
    """Returns a DataFrame's or a Series' numbers, as a view if they have one plain dtype."""
    if table.ndim == 1:
        return numeric(np.asarray(table), "A series")
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes):
        return np.asarray(table)
    # Given bool beside float, as get_dummies leaves them, pandas would make an object of each cell.
    columns = [numeric(np.asarray(column), f"Column {name!r}") for name, column in table.items()]
    return np.stack(columns, axis=1)


def numeric(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Converts an array of Python numbers, and refuses text, dates and missing values."""
    if array.dtype.kind in "biuf":
        return array
    for item in array.flat:
        # NumPy counts a duration among its integers.
        if not isinstance(item, _NUMBERS) or isinstance(item, np.timedelta64):
            advice = "Encode text and categories as numbers, and fill in missing values."
            raise TypeError(f"{name} must hold real numbers, but it holds {item!r}. {advice}")
    return np.array(array.tolist())


def names_of(table: Any) -> list[str]:
    """Returns a DataFrame's column names, and none for anything else."""
    return list(map(str, getattr(table, "columns", ())))


def require_order(table: Any, expected: list[str], name: str, source: str) -> None:
    """Refuses the expected columns in another order, since a model takes them by position."""
    given = names_of(table)
    if given != expected and sorted(given) == sorted(expected):
        place = next(i for i, column in enumerate(given) if column != expected[i])
        raise ValueError(
            f"{name} has its columns in another order than {source}: column {place} is "
            f"{given[place]!r}, not {expected[place]!r}. A model takes them by position."
        )
