"""Compares a function with a reference written in NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndnet as nd
from ndnet._bridge import array_like
from ndnet._bridge.trees import is_array

from . import _differences, _methods

_SINGLE, _DOUBLE = 1e-5, 1e-12


def assert_parity(
    actual: Any,
    reference: Callable[..., Any],
    *inputs: Any,
    rtol: float | None = None,
    atol: float | None = None,
    check_dtype: bool = True,
) -> None:
    """Runs both functions on the same inputs, and fails unless they give the same results.

    Floats agree if |actual − expected| ≤ atol + rtol·|expected|, or if both are NaN. Integers must
    be equal. If neither function returns anything, what they left in their inputs is compared.

    Args:
        actual: A .NET method, static or bound, whose arrays are `NDarray`, `NDarray<T>`, `T[]` or
            `T[,]`; a layer; or a Python function, which gets NDarrays.
        reference: A function that gets NumPy arrays.
        inputs: Each function gets its own copy of an array, with the same dtype and strides.
            Anything else is passed as it is.
        rtol: By default 1e-5 if either result is float32, and otherwise 1e-12.
        atol: Has the same default.
        check_dtype: False lets the reference compute in a wider dtype.

    Raises:
        AssertionError: The results differ. The message says how, and where.
        TypeError: No overload of the method takes arrays of these dtypes.
    """
    __tracebackhide__ = True
    _differences.check_tolerances("assert_parity", rtol=rtol, atol=atol)
    ours = [nd.asarray(_replica(x)) if is_array(x) else x for x in inputs]
    theirs = [_replica(x) if is_array(x) else x for x in inputs]
    found, wanted = _methods.adapt(actual)(*ours), reference(*theirs)
    if found is None and wanted is None:
        pairs = {f"input {i}": (ours[i], theirs[i]) for i, x in enumerate(inputs) if is_array(x)}
    else:
        results = [[] if r is None else _methods.results_of(r) for r in (found, wanted)]
        if len(results[0]) != len(results[1]):
            raise AssertionError(f"Got {len(results[0])} results, expected {len(results[1])}.")
        pairs = {f"result {i}": pair for i, pair in enumerate(zip(*results, strict=True))}
    if not pairs:
        raise ValueError("assert_parity: there is nothing to compare: no result and no array.")
    faults = [
        f"{name}: {fault}"
        for name, (got, expected) in pairs.items()
        for fault in _faults(got, expected, rtol, atol, check_dtype)
    ]
    if faults:
        raise AssertionError("\n".join(faults))


def _faults(
    found: Any, wanted: Any, rtol: float | None, atol: float | None, check_dtype: bool
) -> Iterator[str]:
    actual, expected = np.asarray(array_like(found)), np.asarray(array_like(wanted))
    if not {actual.dtype.kind, expected.dtype.kind} <= set("biuf"):
        raise TypeError(f"assert_parity compares real numbers, got {found!r} and {wanted!r}.")
    # A Python number, which is what .NET's become, does not say how wide it was.
    typed = hasattr(found, "dtype") and hasattr(wanted, "dtype")
    if check_dtype and typed and actual.dtype != expected.dtype:
        yield f"got dtype {actual.dtype}, expected {expected.dtype}."
    if isinstance(found, _methods.Flat) and actual.size == expected.size:
        actual = actual.reshape(expected.shape)
    if actual.shape != expected.shape:
        yield f"got shape {actual.shape}, expected {expected.shape}."
        return
    default = _SINGLE if np.float32 in (actual.dtype, expected.dtype) else _DOUBLE
    rtol, atol = (default if given is None else given for given in (rtol, atol))
    if fault := _differences.describe(actual, expected, rtol, atol):
        yield fault


def _replica(value: Any) -> NDArray[Any]:
    """Copies an array with its strides, since code that ignores them is a fault to be found."""
    x = np.asarray(array_like(value))
    if x.size == 0 or x.dtype.hasobject:
        return x.copy()
    reaches = [(length - 1) * stride for length, stride in zip(x.shape, x.strides, strict=True)]
    memory = np.zeros(sum(map(abs, reaches)) + x.itemsize, np.uint8)
    offset = -sum(reach for reach in reaches if reach < 0)
    copy: NDArray[Any] = np.ndarray(x.shape, x.dtype, memory, offset, x.strides)
    copy[...] = x
    return copy
