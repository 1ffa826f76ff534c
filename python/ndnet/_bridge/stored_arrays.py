"""Reads rows of an array that lies elsewhere, such as h5py's or zarr's, and never all of it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import array_like, dataframes
from .handles import Handle


def is_stored(value: Any) -> bool:
    """Whether a value has an array's shape, dtype and indexing, but perhaps not its elements."""
    if isinstance(value, (np.ndarray, np.generic, Handle)) or not hasattr(value, "__getitem__"):
        return False
    # A table is indexed by its labels, and a sparse matrix gives no array.
    if hasattr(value, "iloc") or hasattr(value, "toarray"):
        return False
    shape = getattr(value, "shape", None)
    has_rows = isinstance(shape, tuple) and shape and all(isinstance(n, int) for n in shape)
    return bool(has_rows) and isinstance(getattr(value, "dtype", None), np.dtype)


def read(array: Any, rows: slice | NDArray[Any], name: str) -> NDArray[Any]:
    """Returns a range of the rows, or those that distinct indices name, in their order."""
    if isinstance(rows, slice):
        return _checked(array, rows, len(range(array.shape[0])[rows]), name)
    # h5py takes indices only in rising order, in which any file is also read fastest.
    rising, places = np.unique(rows, return_inverse=True)
    return _checked(array, rising, len(rising), name)[places]


def _checked(array: Any, index: Any, count: int, name: str) -> NDArray[Any]:
    shape = (count, *array.shape[1:])
    if not count:
        return np.empty(shape, array.dtype)
    rows = dataframes.numeric(array_like(array[index]), name)
    if rows.shape != shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but {count} of its rows came in shape {rows.shape}."
        )
    return rows
