"""A shortcut for calls that are repeated on NumPy arrays of the same shapes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import run_route
from .dtypes import DTYPES
from .handles import Handle

# A C# IRoute, and the shape and dtype of each of its outputs.
Route = tuple[Handle, list[tuple[Any, Any]]]


class Routes:
    """The routes of one predictor or trainer. On one, a call encodes and lends nothing.

    A route holds no plan: C# finds that in its one cache on every call.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._known: dict[tuple[Any, ...], Route | None] = {}

    def find(
        self, arrays: list[Any], key: tuple[Any, ...], make: Callable[[], Any]
    ) -> Route | None:
        """Returns the route for such arrays under a key, if C# can read them as they lie."""
        for x in arrays:
            if type(x) is not np.ndarray:
                return None
            key += (x.shape, x.strides, x.dtype)
        known = self._known
        if key not in known:
            if len(known) >= self._limit:
                known = self._known = {}
            known[key] = make() if all(map(_is_plain, arrays)) else None
        return known[key]


def follow(route: Route, arrays: list[Any], state: Handle | None = None) -> list[Any]:
    """Runs a route on arrays that it was found for, and returns its outputs."""
    outputs = [np.empty(shape, dtype) for shape, dtype in route[1]]
    run_route(route[0], state, arrays + outputs)
    return outputs


def _is_plain(x: Any) -> bool:
    return bool(x.flags.c_contiguous and x.dtype in DTYPES and x.dtype.kind != "b")
