"""Answers NumPy's ufuncs, and so its operators, when an operand is an NDarray."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ndnet as nd
from ndnet._bridge import array_like, call
from ndnet._bridge.dtypes import DTYPES
from ndnet._bridge.loans import can_lend

# NumPy's names that are not the standard's.
_RENAMED = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "power": "pow",
    "right_shift": "bitwise_right_shift",
}
_REDUCTIONS = {
    "add": "sum",
    "logical_and": "all",
    "logical_or": "any",
    "maximum": "max",
    "minimum": "min",
    "multiply": "prod",
}


def apply(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Runs NDNet's function if it has one for this call; otherwise NumPy computes on views."""
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    targets = options.get("out", inputs[:1] if method == "at" else ())
    tracked = any(
        isinstance(x, nd.NDarray) and call("ArrayFacade.NeedsGradient", x)
        for x in (*inputs, *targets)
    )
    if tracked and any(isinstance(x, np.ndarray) and x.dtype.kind in "fc" for x in targets):
        raise TypeError(
            f"np.{name} would write to a NumPy array, which cannot hold the operand's gradient. "
            "Write x = x + a for x += a, or use a.detach()."
        )
    function = _counterpart(ufunc, method, options)
    operands = [x if isinstance(x, (int, float)) else array_like(x) for x in inputs]
    if function and all(map(_is_readable, operands)) and all(map(_is_writable, targets)):
        if not targets:
            return function(*operands)
        function(*operands, out=targets[0])
        return targets[0]
    return _in_numpy(getattr(ufunc, method), inputs, options, targets, name if tracked else None)


def _counterpart(ufunc: np.ufunc, method: str, options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    # Other packages have ufuncs too, whose names may mean something else.
    if getattr(np, name, None) is not ufunc:
        return None
    given = {key: value for key, value in options.items() if key not in ("out", "dtype")}
    if options.get("dtype") is not None:
        return None
    if method == "reduce" and name in _REDUCTIONS and given.keys() <= {"axis", "keepdims"}:
        return partial(getattr(nd, _REDUCTIONS[name]), **{"axis": 0, **given})
    if method != "__call__" or given:
        return None
    if ufunc is np.divmod:
        return (
            None if "out" in options else lambda a, b: (nd.floor_divide(a, b), nd.remainder(a, b))
        )
    return getattr(nd, _RENAMED.get(name, name), None)


def _is_readable(x: Any) -> bool:
    if isinstance(x, (int, float, nd.NDarray)):
        return True
    return x is not None and x.dtype in DTYPES and not isinstance(x, np.ma.MaskedArray)


def _is_writable(x: Any) -> bool:
    return _is_readable(x) and (isinstance(x, nd.NDarray) or can_lend(x))


def _in_numpy(
    function: Callable[..., Any],
    inputs: tuple[Any, ...],
    options: dict[str, Any],
    targets: tuple[Any, ...],
    tracked_by: str | None,
) -> Any:
    # NumPy writes to copies, and NDNet stores them, so that a backward pass learns of the change.
    copies = {id(x): (x, np.array(x)) for x in targets if isinstance(x, nd.NDarray)}

    def plain(x: Any) -> Any:
        if isinstance(x, tuple):
            return tuple(map(plain, x))
        if isinstance(x, nd.NDarray):
            return copies[id(x)][1] if id(x) in copies else np.asarray(x)
        return x

    result = function(*plain(inputs), **{key: plain(value) for key, value in options.items()})
    results = result if isinstance(result, tuple) else (result,)
    written = [copy for _, copy in copies.values()]
    if tracked_by and any(np.asarray(x).dtype.kind in "fc" for x in (*results, *written)):
        raise TypeError(
            f"NDNet has no counterpart of this call of np.{tracked_by}, so the gradient would be "
            "lost. Use NDNet's functions, or pass a.detach()."
        )
    for target, copy in copies.values():
        target[...] = nd.asarray(copy, device=target.device)
    owners = {id(copy): target for target, copy in copies.values()}
    results = tuple(owners.get(id(x), x) for x in results)
    return results if isinstance(result, tuple) else results[0]
