"""Matches the columns of a table by name to those that a model was trained or saved with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from . import host
from .dataframes import names_of

Columns: TypeAlias = dict[str, list[str]]
"""The column names of each input that is a table, by the input's name."""


def is_table(value: Any) -> bool:
    """Whether a value is a DataFrame, of pandas or of a library like it."""
    return hasattr(type(value), "columns") and hasattr(value, "__array__")


def has_table(x: Any) -> bool:
    """Whether one input, or any in a tuple or dict of them, is a table."""
    return any(map(is_table, inputs_in(x)))


def has_labels(x: Any) -> bool:
    """Whether any input is a table, or a Series, which may be one row of a table."""
    return any(is_table(value) or is_series(value) for value in inputs_in(x))


def map_tables(function: Callable[[str, Any], Any], x: Any, names: Sequence[str]) -> Any:
    """Applies a function to each table among a model's inputs, with that input's name."""
    return map_inputs(lambda name, v: function(name, v) if is_table(v) else v, x, names)


def in_order(x: Any, names: Sequence[str], known: Columns) -> Any:
    """Returns a model's inputs with the columns of each table, or row of one, as they are known."""

    def arrange(name: str, value: Any) -> Any:
        expected = known.get(name)
        if _is_row(value, expected):
            return select(value.to_frame().T, expected, name).iloc[0]
        return select(value, expected, name) if is_table(value) else value

    return map_inputs(arrange, x, names)


def select(table: Any, expected: list[str] | None, name: str) -> Any:
    """Returns the expected columns of a table, in their order."""
    given = names_of(table)
    if expected is None or given == expected:
        return table
    places = {column: place for place, column in enumerate(given)}
    missing = [column for column in expected if column not in places]
    if len(missing) == len(expected) == len(given):
        warn_of_position(given, expected, name)
        return table
    if missing:
        raise ValueError(f"{name} lacks the model's columns {_listed(missing)}.")
    if len(places) < len(given) or len(set(expected)) < len(expected):
        raise ValueError(f"{name} cannot be matched by name, since two columns have the same one.")
    labels = list(table.columns)
    return table[[labels[places[column]] for column in expected]]


def warn_of_position(given: list[str], expected: list[str], name: str) -> None:
    """Warns that a table's columns count by position, unless one side has no names."""
    if not is_unnamed(given) and not is_unnamed(expected):
        host.warn(
            f"{name} has none of the columns that the model knows, such as {expected[0]!r}, "
            "so its columns count by position. Pass an array if that is meant."
        )


def is_unnamed(columns: list[str]) -> bool:
    """Whether these are the numbers that pandas gives to columns without names."""
    return columns == [str(place) for place in range(len(columns))]


def from_metadata(metadata: Mapping[str, Any], names: Sequence[str]) -> Columns:
    """Reads "feature_names": a list for a model's first input, or a list for each input by name."""
    stored = metadata.get("feature_names")
    lists = stored if isinstance(stored, dict) else dict.fromkeys(names[:1], stored)
    return {name: list(map(str, item)) for name, item in lists.items() if isinstance(item, list)}


def to_metadata(known: Columns, names: Sequence[str]) -> dict[str, Any]:
    """Returns what `from_metadata` reads."""
    named = {name: columns for name, columns in known.items() if not is_unnamed(columns)}
    if not named:
        return {}
    return {"feature_names": named[names[0]] if list(named) == list(names[:1]) else named}


def inputs_in(x: Any) -> Iterable[Any]:
    """Returns one input, or each in a tuple or dict of them."""
    return x if isinstance(x, tuple) else x.values() if isinstance(x, Mapping) else (x,)


def map_inputs(function: Callable[[str, Any], Any], x: Any, names: Sequence[str]) -> Any:
    """Applies a function to each of a model's inputs, with its name."""
    if isinstance(x, Mapping):
        return {name: function(name, value) for name, value in x.items()}
    if not isinstance(x, tuple):
        return function(names[0] if names else "0", x)
    return tuple(function(names[i] if i < len(names) else str(i), item) for i, item in enumerate(x))


def is_series(value: Any) -> bool:
    """Whether a value is a column or a row of pandas."""
    return hasattr(type(value), "iloc") and not is_table(value)


def _is_row(value: Any, expected: list[str] | None) -> bool:
    """Only its labels tell a row from a column."""
    if not is_series(value) or expected is None or len(value) != len(expected):
        return False
    return not is_unnamed(expected) and not set(expected).isdisjoint(map(str, value.index))


def _listed(columns: list[str]) -> str:
    more = f" and {len(columns) - 10} more" if len(columns) > 10 else ""
    return ", ".join(map(repr, columns[:10])) + more
