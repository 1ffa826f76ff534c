"""Keeps the columns of a trainer's tables in one order: that in which it first trained on them."""

from __future__ import annotations

from functools import partial
from typing import Any

from ndnet._bridge import columns
from ndnet._bridge.dataframes import names_of
from ndnet.nn import _columns

from .labels import numbered


class TableOrder:
    """The model keeps the columns of its inputs, for later use, and this those of the targets."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._trained: set[str] = set()
        self._targets: columns.Columns = {}
        # Those of validation tables that came before any table was trained on.
        self._early: dict[tuple[str, str], list[str]] = {}

    def for_training(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Returns a batch in order. The first table of each input or target sets that order."""
        y = numbered(x, y)
        x = _columns.encoded(self._model, x)
        if columns.has_table(x):
            x = columns.map_tables(self._train_input, x, _columns.input_names(self._model))
        return x, columns.map_tables(self._train_target, y, ["y"])

    def for_evaluation(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Returns a batch in the order that is known so far."""
        y = numbered(x, y)
        return _columns.in_order(self._model, x), columns.in_order(y, ["y"], self._targets)

    def for_validation(self, x: Any, y: Any) -> tuple[Any, Any]:
        """As `for_evaluation`, for tables that are read before an iterable's first batch is."""
        x, y = self.for_evaluation(x, y)
        if columns.has_table(x):
            columns.map_tables(partial(self._note, "x"), x, _columns.input_names(self._model))
        columns.map_tables(partial(self._note, "y"), y, ["y"])
        return x, y

    def forget_validation(self) -> None:
        """To be called as a run begins."""
        self._early.clear()

    def _note(self, side: str, name: str, table: Any) -> None:
        self._early[side, name] = names_of(table)

    def _train_input(self, name: str, table: Any) -> Any:
        expected = _columns.known(self._model).get(name)
        # A new trainer may put the model to another use, with other columns.
        if name not in self._trained and sorted(expected or []) != sorted(names_of(table)):
            expected = self._first("x", name, table)
            _columns.remember(self._model, name, expected)
        self._trained.add(name)
        return columns.select(table, expected, name)

    def _train_target(self, name: str, table: Any) -> Any:
        if name not in self._targets:
            self._targets[name] = self._first("y", name, table)
        return columns.select(table, self._targets[name], name)

    def _first(self, side: str, name: str, table: Any) -> list[str]:
        given = names_of(table)
        early = self._early.get((side, name), given)
        if early != given and set(early) & set(given):
            raise ValueError(
                f"The validation's {name} has other columns than the first batch, or another "
                "order. Give both the same, or pass the validation as a list of batches."
            )
        return given
