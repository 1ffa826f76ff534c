"""Matches the columns of a table by name to those that a model was trained or saved with."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from .dataframes import names_of

Columns: TypeAlias = dict[str, list[str]]
"""The column names of each input that is a table, by the input's name."""


def is_table(value: Any) -> bool:
    """Whether a value is a DataFrame, of pandas or of a library like it."""
    return hasattr(type(value), "columns") and hasattr(value, "__array__")


def has_table(x: Any) -> bool:
    """Whether one input, or any in a tuple or dict of them, is a table."""
    items = x if isinstance(x, tuple) else x.values() if isinstance(x, Mapping) else (x,)
    return any(map(is_table, items))


def map_tables(function: Callable[[str, Any], Any], x: Any, names: Sequence[str]) -> Any:
    """Applies a function to each table among a model's inputs, with that input's name."""

    def visit(name: str, value: Any) -> Any:
        return function(name, value) if is_table(value) else value

    if isinstance(x, Mapping):
        return {name: visit(name, value) for name, value in x.items()}
    if not isinstance(x, tuple):
        return visit(names[0] if names else "0", x)
    return tuple(visit(names[i] if i < len(names) else str(i), item) for i, item in enumerate(x))


def in_order(x: Any, names: Sequence[str], known: Columns) -> Any:
    """Returns a model's inputs with each table's columns as they are known."""
    return map_tables(lambda name, table: select(table, known.get(name), name), x, names)


def select(table: Any, expected: list[str] | None, name: str) -> Any:
    """Returns the expected columns of a table, in their order."""
    given = names_of(table)
    if expected is None or given == expected:
        return table
    places = {column: place for place, column in enumerate(given)}
    missing = [column for column in expected if column not in places]
    if len(missing) == len(expected) == len(given):
        if not is_unnamed(given) and not is_unnamed(expected):
            _warn(
                f"{name} has none of the columns that the model knows, such as {expected[0]!r}, "
                "so its columns count by position. Pass an array if that is meant."
            )
        return table
    if missing:
        raise ValueError(f"{name} lacks the model's columns {_listed(missing)}.")
    if len(places) < len(given) or len(set(expected)) < len(expected):
        raise ValueError(f"{name} cannot be matched by name, since two columns have the same one.")
    labels = list(table.columns)
    return table[[labels[places[column]] for column in expected]]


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


def _listed(columns: list[str]) -> str:
    more = f" and {len(columns) - 10} more" if len(columns) > 10 else ""
    return ", ".join(map(repr, columns[:10])) + more


def _warn(message: str) -> None:
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("ndnet."):
        frame = frame.f_back
        level += 1
    warnings.warn(message, stacklevel=level)
