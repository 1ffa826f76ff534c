"""Takes the arrays out of nested arguments and results, since C# deals in flat lists of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from . import array_like


class _Array:
    def __repr__(self) -> str:
        return "array"


ARRAY = _Array()
"""Holds an array's place in a skeleton."""


def is_array(value: Any) -> bool:
    """Whether a value is an array of any library, and not a single number."""
    return hasattr(value, "__array__") and not isinstance(value, (np.generic, type))


def map_leaves(function: Any, tree: Any) -> Any:
    """Applies a function to all that tuples, lists and dicts hold, and keeps their structure."""
    if isinstance(tree, dict):
        return {key: map_leaves(function, item) for key, item in tree.items()}
    if isinstance(tree, (tuple, list)):
        items = [map_leaves(function, item) for item in tree]
        return getattr(tree, "_make", list if isinstance(tree, list) else tuple)(items)
    return function(tree)


def flatten(tree: Any) -> tuple[list[Any], Any]:
    """Returns the arrays within tuples, lists and dicts, and the skeleton that is left."""
    arrays = []

    def take(leaf: Any) -> Any:
        if not is_array(leaf):
            return leaf
        arrays.append(array_like(leaf))
        return ARRAY

    return arrays, map_leaves(take, tree)


def rebuild(skeleton: Any, arrays: list[Any]) -> Any:
    """Puts arrays back where `flatten` took some from."""
    rest: Iterator[Any] = iter(arrays)
    return map_leaves(lambda leaf: next(rest) if leaf is ARRAY else leaf, skeleton)


def one_or_tuple(items: list[Any]) -> Any:
    """Returns a lone item as itself."""
    return items[0] if len(items) == 1 else tuple(items)


def inputs_of(
    x: Any, convert: Callable[[Any], Any] = array_like
) -> tuple[list[Any], list[str] | None]:
    """Reads a model's inputs: one array, a tuple of them, or a dict in which None is left out."""
    if isinstance(x, tuple):
        return [convert(item) for item in x], None
    if type(x) is not np.ndarray and isinstance(x, Mapping):
        given = {name: convert(item) for name, item in x.items() if item is not None}
        return list(given.values()), list(given)
    if isinstance(x, list) and x and is_array(x[0]) and np.shape(x[0]) != np.shape(x[-1]):
        raise ValueError(
            f"A list is one array, but this one holds shapes {tuple(np.shape(x[0]))} and "
            f"{tuple(np.shape(x[-1]))}. Several inputs go in a tuple, and rows must be padded."
        )
    return [convert(x)], None
