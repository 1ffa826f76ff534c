"""A shortcut for calls that are repeated on NumPy arrays of the same shapes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import run_route
from .dtypes import DTYPES
from .handles import Handle

# Two items: a route in C#, and the shape and dtype of each output that it takes room for.
Route = list[Any]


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
            offer = make() if all(map(_is_plain, arrays)) else None
            known[key] = offer and list(offer)
        return known[key]


def follow(route: Route, arrays: list[Any], state: Handle | None = None) -> list[Any]:
    """Runs a route on arrays that it was found for, and returns its outputs."""
    handle, room = route
    outputs = [np.empty(shape, dtype) for shape, dtype in room]
    if unforeseen := run_route(handle, state, arrays + outputs):
        # Shapes that depend on data are guessed to be those of the last call.
        results, route[:] = unforeseen
        return [np.asarray(result) for result in results]
    return outputs


def _is_plain(x: Any) -> bool:
    return bool(x.flags.c_contiguous and x.dtype in DTYPES and x.dtype.kind != "b")
