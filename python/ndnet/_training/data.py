"""Hands the data of `fit` and `evaluate` to C#, as users bring it and without copying it whole."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ndnet._bridge import Function, array_like, call, dataframes, loans, stored_arrays, trees
from ndnet._bridge.handles import Handle

from .tables import TableOrder

# Puts the columns of the tables in a pair (x, y) in order.
Arrange: TypeAlias = Callable[[Any, Any], tuple[Any, Any]]

_WEIGHT = "sample_weight"


@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs and targets with sample weights: validation data, or one batch of an iterable.

    Attributes:
        x: The inputs, as `Trainer.fit` takes them.
        y: The targets.
        sample_weight: How much each row counts, in shape (N,).
    """

    x: Any
    y: Any
    sample_weight: Any = None


class Data:
    """Arrays `x` and `y`, or without `y` an iterable of batches. C# reads it while this lives."""

    def __init__(self, given: Examples, arrange: Arrange, batch_size: int) -> None:
        if isinstance(given.x, Examples) and given.y is None and given.sample_weight is None:
            given = given.x
        x, y, weights = given.x, given.y, given.sample_weight
        self._functions: list[Function] = []
        self._batch_size = batch_size
        self.is_one_shot = y is None and isinstance(x, Iterator)
        if y is None:
            self.handle = self._stream(x, arrange)
            if weights is not None:
                raise TypeError(
                    "sample_weight goes with arrays x and y. To weight the batches of an iterable, "
                    "make each an nd.Examples(x, y, sample_weight)."
                )
            return
        inputs, names, targets = examples(*arrange(x, y), _unless_stored)
        self.handle = call(
            "TrainingFacade.Data",
            [self._column(array, "x") for array in inputs],
            names,
            [self._column(array, "y") for array in targets],
            None if weights is None else self._column(weights_of(weights, _unless_stored), _WEIGHT),
        )

    def _column(self, array: Any, name: str) -> Any:
        is_stored = stored_arrays.is_stored(array)
        is_numpy = isinstance(array, np.ndarray) and not isinstance(array, np.ma.MaskedArray)
        if not is_stored and not is_numpy:
            return call("TrainingFacade.Column", array)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{name} must hold real numbers, but its dtype is {array.dtype}.")
        dtype = _readable(array.dtype)
        if is_numpy and dtype == array.dtype and loans.can_lend(array):
            return call("TrainingFacade.Column", array)

        def rows(first: Any, end: int | None = None) -> Any:
            index = np.asarray(first) if end is None else slice(first, end)
            taken = stored_arrays.read(array, index, name) if is_stored else array[index]
            return call("TrainingFacade.Rows", taken.astype(dtype))

        self._functions.append(Function(rows))
        most = self._batch_size if is_stored else None
        return call("TrainingFacade.Column", dtype, array.shape, self._functions[-1].id, most)

    def _stream(self, batches: Any, arrange: Arrange) -> Any:
        is_array = hasattr(batches, "__array__") or stored_arrays.is_stored(batches)
        if is_array or isinstance(batches, (Mapping, str)):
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


def validation_data(value: Any, order: TableOrder, batch_size: int) -> Data:
    """Reads `Examples` or a pair `(x, y)`, and any other iterable as batches."""
    # A list of just two batches is told from [x, y] by its items.
    if is_pair(value) and not (isinstance(value, list) and all(map(_is_batch, value))):
        value = value if all(isinstance(item, Examples) for item in value) else Examples(*value)
    if isinstance(value, Examples):
        return Data(value, order.for_validation, batch_size)
    if isinstance(value, tuple) and not all(is_pair(b) or isinstance(b, Examples) for b in value):
        raise TypeError(
            "validation must be a pair (x, y), or an iterable of such batches. "
            "With weights, it is nd.Examples(x, y, sample_weight)."
        )
    return Data(Examples(value, None), order.for_evaluation, batch_size)


def examples(
    x: Any, y: Any, convert: Callable[[Any], Any] = array_like
) -> tuple[list[Any], list[str] | None, list[Any]]:
    """Returns the inputs, their names if they have any, and the targets."""
    inputs, names = trees.inputs_of(x, convert)
    targets = trees.inputs_of(y, convert)[0]
    return [_numeric(a, "x") for a in inputs], names, [_numeric(a, "y") for a in targets]


def weights_of(weights: Any, convert: Callable[[Any], Any] = array_like) -> Any:
    """Returns sample weights as an array, and None as it is."""
    if isinstance(weights, Mapping):
        raise TypeError(
            "sample_weight must have one number for each row, got a dict. "
            "Weights for classes go to the loss: partial(nn.cross_entropy, weight=...)."
        )
    return _widen(_numeric(convert(weights), _WEIGHT))


def is_pair(value: Any) -> bool:
    """Whether a value may be a batch (x, y)."""
    return isinstance(value, (tuple, list)) and len(value) == 2


def _is_batch(value: Any) -> bool:
    """A DataLoader's batches are lists, which differ from two rows in that they hold tensors."""
    return isinstance(value, (tuple, Examples)) or (is_pair(value) and _is_tensor(value[1]))


def _unless_stored(value: Any) -> Any:
    return value if stored_arrays.is_stored(value) else array_like(value)


def _length(batches: Any) -> int | None:
    try:
        return len(batches) if isinstance(batches, Sized) else None
    except TypeError:  # A DataLoader over a data set that has no length.
        return None


def _batch(batch: Any, arrange: Arrange) -> Any:
    weights = None
    if isinstance(batch, Examples):
        batch, weights = (batch.x, batch.y), weights_of(batch.sample_weight)
    if not is_pair(batch):
        size = f" of {len(batch)} items" if isinstance(batch, (tuple, list)) else ""
        raise TypeError(
            f"Each batch must be a pair (x, y), got a {type(batch).__name__}{size}. "
            "Several inputs go in a tuple or a dict: ((x1, x2), y). "
            "With weights, a batch is nd.Examples(x, y, sample_weight)."
        )
    # A DataLoader turns a tuple of inputs into a list of tensors.
    parts = [tuple(p) if isinstance(p, list) and all(map(_is_tensor, p)) else p for p in batch]
    inputs, names, targets = examples(*arrange(*parts))
    inputs, targets = [*map(_widen, inputs)], [*map(_widen, targets)]
    return call("TrainingFacade.Batch", inputs, names, targets, weights)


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
