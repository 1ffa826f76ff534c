"""Answers NumPy's functions, such as `np.concatenate`, when a gradient or a trace is involved."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

import ndnet as nd
from ndnet._bridge import call, host, trees

# What ArrayFacade.Involvement says of a call's arrays.
_PLAIN, _LEAVES, _COMPUTED = range(3)

# These take no values from their first argument, so they cut no gradient.
_TEMPLATES = {np.empty_like, np.full_like, np.ones_like, np.zeros_like}
# These return nothing, and store values in their first argument.
_WRITERS = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}


def apply(function: Any, types: Collection[type], args: Any, options: dict[str, Any]) -> Any:
    """Runs NDNet's function if the call needs it; otherwise NumPy does as it always would."""
    implementation = getattr(function, "_implementation", None)
    if implementation is None:  # A call with `like=`.
        return NotImplemented
    if not all(map(_is_ours_or_numpys, types)):
        return function(*trees.map_leaves(_view, args), **trees.map_leaves(_view, options))
    involvement = call("ArrayFacade.Involvement", _arrays((*args, *options.values())))
    if involvement == _PLAIN or (involvement == _LEAVES and function in _TEMPLATES):
        return implementation(*args, **options)
    result = _in_ndnet(function, args, options)
    if result is NotImplemented:
        result = implementation(*args, **options)
        if function in _WRITERS or (function not in _TEMPLATES and _has_bare_floats(result)):
            host.warn(
                f"NDNet has no counterpart of this call of np.{function.__name__}, so the gradient "
                "is cut here. Use NDNet's functions, or pass a.detach() if that is meant.",
                RuntimeWarning,
            )
    return result


def _is_ours_or_numpys(kind: Any) -> bool:
    return issubclass(kind, nd.NDarray) or kind.__array_function__ is np.ndarray.__array_function__


def _view(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, nd.NDarray) else value


def _arrays(items: Any) -> list[Any]:
    found = []
    for item in items:
        if isinstance(item, nd.NDarray):
            found.append(item)
        elif isinstance(item, (list, tuple)):
            found += _arrays(item)
    return found


def _has_bare_floats(result: Any) -> bool:
    if isinstance(result, (list, tuple)):
        return any(map(_has_bare_floats, result))
    if isinstance(result, (np.ndarray, np.generic)):
        return result.dtype.kind in "fc"
    return isinstance(result, float)


def _in_ndnet(function: Any, args: Any, options: dict[str, Any]) -> Any:
    counterpart = _COUNTERPARTS.get(function)
    if counterpart is None:
        return NotImplemented
    given = {k: v for k, v in options.items() if v is not None or k not in ("out", "dtype")}
    try:
        return counterpart(*args, **given)
    except TypeError:  # An option or a dtype that NDNet lacks.
        return NotImplemented


# Below, each function takes as much of the signature of NumPy's as NDNet can serve.


def _concatenate(arrays: Any, /, axis: int | None = 0, *, dtype: Any = None) -> Any:
    return nd.asarray(nd.concat(list(arrays), axis), dtype)


def _stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> Any:
    return nd.asarray(nd.stack(list(arrays), axis), dtype)


def _at_least(rank: int, x: Any) -> Any:
    x = nd.asarray(x)
    return nd.expand_dims(x, tuple(range(rank - x.ndim))) if x.ndim < rank else x


def _at_least_3d(x: Any) -> Any:
    x = _at_least(2, x)
    return x[..., None] if x.ndim == 2 else x


def _hstack(tup: Any) -> Any:
    parts = [_at_least(1, x) for x in tup]
    return nd.concat(parts, min(parts[0].ndim - 1, 1))


def _column_stack(tup: Any) -> Any:
    return nd.concat([x if np.ndim(x) > 1 else nd.reshape(x, (-1, 1)) for x in tup], 1)


def _pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    if mode not in ("constant", "edge", "reflect", "wrap"):
        return NotImplemented
    return nd.pad(array, pad_width, mode, **options)


def _sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return nd.sort(nd.reshape(a, (-1,))) if axis is None else nd.sort(a, axis)


def _quantile(a: Any, q: Any, axis: Any = None, *, method: Any = "linear", **options: Any) -> Any:
    if method not in ("linear", "lower", "higher", "nearest", "midpoint"):
        return NotImplemented
    return nd.quantile(a, q, axis, method=method, **options)


def _percentile(a: Any, q: Any, axis: Any = None, **options: Any) -> Any:
    return _quantile(a, nd.divide(q, 100), axis, **options)


def _nan_to_num(x: Any, copy: bool = True, **options: Any) -> Any:
    return nd.nan_to_num(x, **options) if copy else NotImplemented


def _diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return nd.linalg.diagonal(nd.moveaxis(a, (axis1, axis2), (-2, -1)), offset=offset)


def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return nd.sum(_diagonal(a, offset, axis1, axis2), -1, dtype=dtype)


def _lower(a: Any, UPLO: str = "L") -> Any:  # noqa: N803
    """The matrices whose lower triangle is the one that NumPy is told to read."""
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', got {UPLO!r}.")
    return a if UPLO.upper() == "L" else nd.matrix_transpose(a)


def _pinv(a: Any, rcond: Any = None, **options: Any) -> Any:
    # NumPy's own default, which `rtol=None` replaces with the standard's.
    return nd.linalg.pinv(a, **{"rtol": 1e-15 if rcond is None else rcond, **options})


def _qr(a: Any, mode: Any = "reduced") -> Any:
    if mode == "r":
        return nd.linalg.qr(a).R
    return NotImplemented if mode == "raw" else nd.linalg.qr(a, mode)


def _svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    return nd.linalg.svd(a, full_matrices) if compute_uv else nd.linalg.svdvals(a)


def _average(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return nd.mean(a, axis, keepdims=keepdims)


def _same(name: str) -> Callable[..., Any]:
    """For a function whose arguments mean the same in both libraries. It is looked up late."""

    def counterpart(*args: Any, **options: Any) -> Any:
        return operator.attrgetter(name)(nd)(*args, **options)

    return counterpart


_SAME = [
    "argsort", "broadcast_arrays", "broadcast_to", "clip", "count_nonzero", "cumulative_prod",
    "cumulative_sum", "diag", "diff", "dot", "einsum", "expand_dims", "full_like",
    "matrix_transpose", "median", "meshgrid", "ones_like", "outer", "roll", "take_along_axis",
    "tensordot", "tril", "triu", "unstack", "where", "zeros_like",
]  # fmt: skip
_SAME_IN_LINALG = [
    "cholesky", "cross", "det", "diagonal", "inv", "matmul", "matrix_norm", "matrix_power",
    "matrix_transpose", "norm", "outer", "slogdet", "solve", "svdvals", "tensordot", "trace",
    "vecdot", "vector_norm",
]  # fmt: skip

# Those that call the array's own method, as `np.sum` and `np.reshape` do, need no row.
_COUNTERPARTS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): _same(name) for name in _SAME if hasattr(np, name)},
    **{getattr(np.linalg, name): _same(f"linalg.{name}") for name in _SAME_IN_LINALG},
    np.append: lambda arr, values, axis=None: nd.concat([arr, values], axis),
    np.astype: lambda x, dtype, /, *, copy=True: x.astype(dtype, copy=copy),
    np.atleast_1d: lambda x, /: _at_least(1, x),
    np.atleast_2d: lambda x, /: _at_least(2, x),
    np.atleast_3d: _at_least_3d,
    np.average: _average,
    np.column_stack: _column_stack,
    np.concatenate: _concatenate,
    np.copy: lambda a: a.copy(),
    np.cross: _same("linalg.cross"),
    np.diagonal: _diagonal,
    np.dstack: lambda tup: nd.concat([_at_least_3d(x) for x in tup], 2),
    np.empty_like: _same("zeros_like"),
    np.hstack: _hstack,
    np.linalg.eigh: lambda *args, **options: nd.linalg.eigh(_lower(*args, **options)),
    np.linalg.eigvalsh: lambda *args, **options: nd.linalg.eigvalsh(_lower(*args, **options)),
    np.linalg.pinv: _pinv,
    np.linalg.qr: _qr,
    np.linalg.svd: _svd,
    np.nan_to_num: _nan_to_num,
    np.pad: _pad,
    np.percentile: _percentile,
    np.quantile: _quantile,
    np.ravel: lambda a: a.ravel(),
    np.sort: _sort,
    np.stack: _stack,
    np.tile: lambda a, /, reps: nd.tile(a, reps),
    np.trace: _trace,
    np.vstack: lambda tup: nd.concat([_at_least(2, x) for x in tup], 0),
}
