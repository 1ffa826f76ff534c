"""Hands tables to C#, which reads their cells."""

from __future__ import annotations

import decimal as decimals
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from ndnet._arrays.ndarray import NDarray
from ndnet._bridge import call, columns
from ndnet._bridge.dataframes import names_of
from ndnet._bridge.handles import Handle

# float64 holds every integer up to this.
_EXACT = 2**53
# A dict with one of these is a tree of inputs, and not a row.
_HOLDERS = (NDarray, np.ndarray, list, tuple, Mapping)


class TableRows:
    """A table with the way in which to read it. It goes wherever a DataFrame does.

    Args:
        table: A DataFrame, one of its rows, a dict by column name, or a list of such dicts.
        decimal: The decimal mark of numbers that are text, such as ",".
        thousands: The mark that groups their digits. If neither is given, they have a decimal
            point, and "1,234" is refused as ambiguous.
        absent_is_missing: Whether a column that a row lacks is a missing value, and no error.
    """

    def __init__(
        self,
        table: Any,
        *,
        decimal: str | None = None,
        thousands: str | None = None,
        absent_is_missing: bool = False,
    ) -> None:
        if isinstance(table, Mapping) or columns.is_series(table):
            table = [table]
        elif not columns.is_table(table) and not _is_dicts(table):
            raise TypeError(f"Expected a DataFrame or a list of dicts, got {type(table).__name__}.")
        self._table = table
        self._names = names_of(table)
        self._options = (decimal, thousands, absent_is_missing)

    def encode(self, model: Any) -> NDarray:
        """Returns the array that a model takes for these rows: numbers, and ids of categories.

        Calls, trainers and predictors do this by themselves, unless the model has several
        encoders. `model` is then the sublayer that takes this table.
        """
        return cast("NDarray", call("TableRows.Encode", to_clr(self, names_in(model)), model))


def as_rows(table: Any) -> TableRows:
    """Wraps a table, unless it is wrapped."""
    return table if isinstance(table, TableRows) else TableRows(table)


def may_be_rows(value: Any) -> bool:
    """Whether a model with an encoder would take a value for rows by column name."""
    if isinstance(value, (NDarray, np.ndarray)):
        return False
    if columns.is_series(value):
        return len(value) > 0 and isinstance(value.index[0], str)
    if isinstance(value, Mapping):
        return not any(isinstance(cell, _HOLDERS) for cell in value.values())
    return isinstance(value, TableRows) or columns.is_table(value) or _is_dicts(value)


def names_in(model: Any) -> list[str]:
    """Returns the names of the columns that a model's encoders take."""
    return list(call("TableFacade.Names", model))


def encode_inputs(
    x: Any,
    names: Sequence[str],
    known: columns.Columns,
    wanted: list[str],
    encode: Callable[[TableRows], Any],
) -> Any:
    """Encodes the tables among a model's inputs.

    Args:
        x: An input, or a tuple or dict of them.
        names: Those of the model's inputs.
        known: The model's "feature_names". As with any model that has them, a table with none
            of these gets a warning and counts by position.
        wanted: The columns that the model's encoders take.
        encode: Makes the array of some rows.
    """

    def convert(name: str, value: Any) -> Any:
        if isinstance(value, TableRows):
            return encode(value)
        if not wanted or not may_be_rows(value):
            return value
        # Only its labels tell a row from a column, or from a dict of settings.
        is_single = columns.is_series(value) or isinstance(value, Mapping)
        if is_single and not _matches([*map(str, value.keys())], wanted):
            return value
        rows = TableRows(value)
        may_go_by_position = known.get(name) == wanted and len(rows._names) == len(wanted)
        if may_go_by_position and not _matches(rows._names, wanted):
            columns.warn_of_position(rows._names, wanted, name)
            rows._names = wanted
        return encode(rows)

    return columns.map_inputs(convert, x, names)


def to_clr(rows: TableRows, wanted: Sequence[str] | None = None) -> Handle:
    """Returns C#'s TableRows, with the cells of the wanted columns, or of all."""
    table, options = rows._table, call("TableFacade.Options", *rows._options)
    if not columns.is_table(table):
        dicts = [{str(name): _cell(cell) for name, cell in row.items()} for row in table]
        return cast("Handle", call("TableFacade.FromDicts", dicts, options))
    names = rows._names
    if wanted is not None and _goes_by_position(names, list(wanted)):
        names = list(wanted)
    needed = range(len(names)) if wanted is None else set(_matches(names, wanted))
    parts = [
        (name, *(_column(table, place) if place in needed else (0, [], False)))
        for place, name in enumerate(names)
    ]
    return cast("Handle", call("TableFacade.FromColumns", len(table), parts, options))


def _is_dicts(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and all(isinstance(v, Mapping) for v in value)


def _goes_by_position(names: list[str], wanted: list[str]) -> bool:
    """Whether one side has only the numbers that pandas gives to columns without names."""
    is_unnamed = columns.is_unnamed(names) or columns.is_unnamed(wanted)
    return is_unnamed and len(names) == len(wanted) and set(names).isdisjoint(wanted)


def _matches(names: list[str], wanted: Sequence[str]) -> list[int]:
    return list(call("TableFacade.Matches", names, wanted))


def _column(table: Any, place: int) -> tuple[Any, Any, bool]:
    """Returns numbers; or each row's place among the distinct cells, with those."""
    if not hasattr(table, "iloc"):
        return _one_by_one(table[table.columns[place]].to_list())
    column = table.iloc[:, place]
    is_categorical = column.dtype.name == "category"
    if not is_categorical and column.dtype.kind in "iuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
        if column.dtype.kind == "f" or not np.any(np.abs(values) >= _EXACT):
            return values, False, False
    try:
        places, distinct = column.factorize()
    except TypeError:  # A cell that has no hash, such as a list.
        return _one_by_one(column.to_list())
    return places, [_cell(cell) for cell in distinct.tolist()], is_categorical


def _one_by_one(cells: list[Any]) -> tuple[Any, Any, bool]:
    return np.arange(len(cells)), list(map(_cell, cells)), False


def _cell(value: Any) -> Any:
    """Returns None, text, a bool or a number; or for anything else, a list of its text."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    # An interval is a category of pandas.cut.
    if isinstance(value, str) or type(value).__name__ == "Interval":
        return value if isinstance(value, str) else str(value)
    if isinstance(value, numbers.Integral) and not isinstance(value, np.timedelta64):
        return int(value) if int(value).bit_length() < 64 else str(value)
    if isinstance(value, (float, np.floating, decimals.Decimal)):
        return float(value)
    return [str(value)]
