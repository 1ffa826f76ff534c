"""Hands the data of `fit` and `evaluate` to C#, as users bring it and without copying it whole."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any, TypeAlias

import numpy as np

from ndnet._bridge import Function, call, dataframes, loans, trees
from ndnet._bridge.handles import Handle

from .tables import TableOrder

# Puts the columns of the tables in a pair (x, y) in order.
Arrange: TypeAlias = Callable[[Any, Any], tuple[Any, Any]]


class Data:
    """Arrays `x` and `y`, or without `y` an iterable of batches. C# reads it while this lives."""

    def __init__(self, x: Any, y: Any, arrange: Arrange) -> None:
        self._functions: list[Function] = []
        self.is_one_shot = y is None and isinstance(x, Iterator)
        if y is None:
            self.handle = self._stream(x, arrange)
        else:
            inputs, names, targets = examples(*arrange(x, y))
            columns = [[self._column(array) for array in part] for part in (inputs, targets)]
            self.handle = call("TrainingFacade.Data", columns[0], names, columns[1])

    def _column(self, array: Any) -> Any:
        if isinstance(array, np.ma.MaskedArray) or not isinstance(array, np.ndarray):
            return call("TrainingFacade.Column", array)
        dtype = _readable(array.dtype)
        if dtype == array.dtype and loans.can_lend(array):
            return call("TrainingFacade.Column", array)

        def rows(first: Any, end: int | None = None) -> Any:
            taken = array[np.asarray(first) if end is None else slice(first, end)]
            return call("TrainingFacade.Rows", taken.astype(dtype))

        self._functions.append(Function(rows))
        return call("TrainingFacade.Column", dtype, array.shape, self._functions[-1].id)

    def _stream(self, batches: Any, arrange: Arrange) -> Any:
        if hasattr(batches, "__array__") or isinstance(batches, (Mapping, str)):
            raise TypeError("y is missing. Pass arrays x and y, or an iterable of (x, y) batches.")
        if not isinstance(batches, Iterable) and not hasattr(batches, "__getitem__"):
            raise TypeError(
                f"Expected an iterable of (x, y) batches, got {type(batches).__name__}."
            )
        rest: Iterator[Any] = iter(())

        def next_batch(first: bool) -> Any:
            nonlocal rest
            if first:
                rest = iter(batches)
            for batch in rest:
                return _batch(batch, arrange)
            return None

        self._functions.append(Function(next_batch))
        return call("TrainingFacade.Stream", self._functions[-1].id, _length(batches))


def validation_data(value: Any, order: TableOrder) -> Data:
    """Reads a pair `(x, y)`, or any other iterable as batches."""
    if not is_pair(value):
        if isinstance(value, tuple) and not all(map(is_pair, value)):
            raise TypeError("validation must be a pair (x, y), or an iterable of such batches.")
        return Data(value, None, order.for_evaluation)
    # A list of just two batches is told from [x, y] by its items.
    if isinstance(value, list) and all(map(_is_batch, value)):
        return Data(value, None, order.for_evaluation)
    return Data(value[0], value[1], order.for_validation)


def examples(x: Any, y: Any) -> tuple[list[Any], list[str] | None, list[Any]]:
    """Returns the inputs, their names if they have any, and the targets."""
    inputs, names = trees.inputs_of(x)
    targets = trees.inputs_of(y)[0]
    return [_numeric(a, "x") for a in inputs], names, [_numeric(a, "y") for a in targets]


def is_pair(value: Any) -> bool:
    """Whether a value may be a batch (x, y)."""
    return isinstance(value, (tuple, list)) and len(value) == 2


def _is_batch(value: Any) -> bool:
    """A DataLoader's batches are lists, which differ from two rows in that they hold tensors."""
    return isinstance(value, tuple) or (is_pair(value) and _is_tensor(value[1]))


def _length(batches: Any) -> int | None:
    try:
        return len(batches) if isinstance(batches, Sized) else None
    except TypeError:  # A DataLoader over a data set that has no length.
        return None


def _batch(batch: Any, arrange: Arrange) -> Any:
    if not is_pair(batch):
        size = f" of {len(batch)} items" if isinstance(batch, (tuple, list)) else ""
        raise TypeError(
            f"Each batch must be a pair (x, y), got a {type(batch).__name__}{size}. "
            "Several inputs go in a tuple or a dict: ((x1, x2), y)."
        )
    # A DataLoader turns a tuple of inputs into a list of tensors.
    parts = [tuple(p) if isinstance(p, list) and all(map(_is_tensor, p)) else p for p in batch]
    inputs, names, targets = examples(*arrange(*parts))
    return call("TrainingFacade.Batch", [*map(_widen, inputs)], names, [*map(_widen, targets)])


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "detach") and not isinstance(value, Handle)


def _widen(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return array.astype(_readable(array.dtype), copy=False)
    return array


def _readable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return dtype.newbyteorder("=")


def _numeric(array: Any, name: str) -> Any:
    return dataframes.numeric(array, name) if isinstance(array, np.ndarray) else array
