"""Calls C# members by name, and lets C# call Python functions."""

from __future__ import annotations

import builtins
import gc
import itertools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from traceback import format_exception_only
from types import TracebackType
from typing import Any

import numpy as np

from ndnet import _runtime

from . import dataframes, host, loans, titles, wire
from .handles import Handle, finished, wrap

# The lowest bits of a reply, as ReplyWriter.cs sets them.
_NOTHING, _NEW_ARRAY, _SAME_AS_ARGUMENT = range(3)
_KIND, _LOANS_DUE = 7, 8
# The members that have their numbers from the start, as Methods.cs lists them.
_RESOLVE, _RETURN_LOANS = range(2)
# What a callback tells C#.
_RETURNED, _RAISED, _INTERRUPTED = range(3)

MAX_RANK = 32
_PLAIN = (Handle, np.ndarray, np.generic, int, float, type(None))

_ffi: Any = None
_dispatcher: Any = None
_shortcut: Any = None
_connecting = threading.Lock()
# Each member's number, and the positions at which it takes an array.
_methods: dict[str, tuple[int, list[int]]] = {"Methods.Resolve": (_RESOLVE, [])}
_functions: weakref.WeakValueDictionary[int, Function] = weakref.WeakValueDictionary()
_function_numbers = itertools.count()
# By thread: the exception of a callback, while it passes through C#.
_raised: dict[int, BaseException] = {}


def call(name: str, *arguments: Any) -> Any:
    """Calls a C# member, such as "ND.Exp" or "Dense.new", in one crossing.

    An instance member takes its object first, and optional parameters may be left off the end.
    The GIL is released meanwhile.
    """
    number, arrays = _methods.get(name) or _resolve(name)
    for at in arrays:
        if at < len(arguments) and not isinstance(arguments[at], _PLAIN):
            arguments = (*arguments[:at], array_like(arguments[at]), *arguments[at + 1 :])
    result = _cross(number, arguments)
    if _raised or type(result) is wire.Failure:
        _raise_if_failed(result)
    return result


def run_route(route: Handle, state: Handle | None, arrays: list[Any]) -> Any:
    """Runs a route on NumPy's memory: C-contiguous inputs and outputs, of the sizes it is for.

    If the outputs turned out to have other shapes, it returns them, and a route for those.
    """
    if _invoke is _connect:
        _entry_class()  # Refuses a forked child.
    buffers = list(map(_ffi.from_buffer, arrays))
    reply = _shortcut(route._handle, 0 if state is None else state._handle, buffers)
    if not reply and not _raised:
        return None
    has_dropped, result = bool(finished), reply and _read(reply)
    if type(result) is wire.Failure and result.kind == "MemoryError" and has_dropped:
        # A route does not tell C# which arrays Python has dropped. It fails without effect.
        _take_back_loans(collect=False)
        reply = _shortcut(route._handle, 0 if state is None else state._handle, buffers)
        result = reply and _read(reply)
    _raise_if_failed(result)
    return result


def report_dropped() -> None:
    """Tells C# of the objects that Python has dropped, as every call but a route's does."""
    if finished:
        call("HostFacade.Ping")


def array_like(value: Any) -> Any:
    """Makes a list, a pandas table or a tensor into something that C# takes for an array."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, (list, tuple)):
        return from_nested(value)
    if hasattr(type(value), "iloc"):
        return dataframes.as_array(value)
    dataframes.refuse_missing(value, "The array")
    # NumPy has no such dtype, and float32 holds it exactly.
    if str(getattr(value, "dtype", "")) == "torch.bfloat16":
        value = value.float()
    # A PyTorch parameter refuses to be read while it requires a gradient.
    value = value.detach() if getattr(value, "requires_grad", False) is True else value
    array = np.asanyarray(value)
    wire.refuse_masked(array)
    return np.asarray(array)


def model_input(value: Any) -> Any:
    """As `array_like`, and float16 becomes the float32 in which a model computes it."""
    array = array_like(value)
    is_half = isinstance(array, (np.ndarray, np.generic)) and array.dtype == np.float16
    return array.astype(np.float32) if is_half else array


def from_nested(items: Any, dtype: np.dtype[Any] | None = None) -> Any:
    """Reads nested lists. Those that hold NDarrays are stacked in C#, which keeps the gradients."""
    if not _holds_arrays(items):
        return np.array(items, dtype)
    if isinstance(items, Handle):
        return items if dtype is None else call("ND.AsType", items, dtype)
    return call("ND.Stack", [from_nested(item, dtype) for item in items])


def _holds_arrays(items: Any) -> bool:
    level = [items]
    for _ in range(MAX_RANK + 1):
        kinds = set(map(type, level))
        if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
            wire.refuse_masked(*level)
        if any(issubclass(kind, wire.wrappers[wire.ARRAY]) for kind in kinds):
            return True
        if not any(issubclass(kind, (list, tuple)) for kind in kinds):
            return False
        rows = {id(row): row for row in level if isinstance(row, (list, tuple))}
        level = list(itertools.chain.from_iterable(rows.values()))
    raise ValueError(f"An array can have at most {MAX_RANK} axes, but the lists nest deeper.")


class Function:
    """A Python function that C# may call, for as long as this object lives."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.id = wire.FunctionId(next(_function_numbers))
        _functions[self.id.number] = self


def to_clr(wrapper: Handle) -> Any:
    """Returns the .NET object behind a wrapper, as pythonnet presents it."""
    return _entry_class().Unwrap(wrapper._handle)


def from_clr(obj: Any) -> Any:
    """Wraps an `NDarray` or a `Layer` that pythonnet holds. Both then mean the same .NET object."""
    entry = _entry_class()
    import NDNet
    import NDNet.Layers

    if not isinstance(obj, (NDNet.NDarray, NDNet.Layers.Layer)):
        raise TypeError(f"from_clr takes a .NET NDarray or Layer, got {type(obj).__name__}.")
    return call("ArrayFacade.Adopt", wrap(Handle, entry.Wrap(obj)))[0]


def _resolve(name: str) -> tuple[int, list[int]]:
    number, arrays = call("Methods.Resolve", name)
    return _methods.setdefault(name, (number, arrays))


def _cross(number: int, arguments: tuple[Any, ...]) -> Any:
    request = wire.request(arguments)
    reply = _invoke(number, request, len(request))
    kind = reply & _KIND
    if kind == _NEW_ARRAY:
        result = wrap(wire.wrappers[wire.ARRAY], reply >> 4)
    elif kind == _NOTHING:
        result = None
    elif kind == _SAME_AS_ARGUMENT:
        given = arguments[reply >> 4 & 0xFF]
        result = wrap(wire.wrappers[wire.ARRAY], reply >> 12)
        result = given if isinstance(given, Handle) else result
    else:
        result = _read(reply)
    if reply & _LOANS_DUE:
        _take_back_loans(collect=False)
    return result


def _read(reply: int) -> Any:
    address = reply & ~15
    block = _ffi.cast("int32_t*", address)
    data = _ffi.buffer(block + 1, block[0])[:]
    finished.append(-address)
    return wire.decode(data)[0]


def _raise_if_failed(result: Any) -> None:
    # Bound to no name, so that the traceback makes no cycle that would keep arrays alive.
    if type(result) is not wire.Failure:
        _raised.pop(threading.get_ident(), None)
    elif result.kind == "callback" and threading.get_ident() in _raised:
        raise _raised.pop(threading.get_ident())
    elif result.kind == "AxisError":
        raise np.exceptions.AxisError(titles.retitle(result.kind, result.message))
    elif result.kind == "LinAlgError":
        raise np.linalg.LinAlgError(titles.retitle(result.kind, result.message))
    elif result.kind == "CancelledError":
        from concurrent.futures import CancelledError

        raise CancelledError(result.message)
    elif result.system_code:
        raise host.os_error(getattr(builtins, result.kind), result.message, result.system_code)
    else:
        raise getattr(builtins, result.kind, RuntimeError)(
            titles.retitle(result.kind, result.message)
        )


def _take_back_loans(collect: bool) -> None:
    for token in _cross(_RETURN_LOANS, (collect,)):
        del loans.lent[token]


def _after_collection(phase: str, info: dict[str, int]) -> None:
    # A full collection in Python brings one in .NET, so that `del x; gc.collect()` frees x.
    due = phase == "stop" and info["generation"] == 2 and loans.lent
    if due and _invoke is not _connect and not sys.is_finalizing():
        _take_back_loans(collect=True)


def _dispatch(number: int, arguments: int) -> int:
    values = _read(arguments)
    function = _functions.get(number)
    if function is None:
        raise RuntimeError(
            "A layer or loss written in Python was garbage-collected while .NET still used it. "
            "Keep a reference to it in Python."
        )
    call("PythonFunction.Answer", function.function(*values))
    return _RETURNED


def _on_error(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> int:
    # cffi calls this even for a Ctrl-C that lands before the callback's first line.
    if isinstance(error, Exception):
        message = "".join(format_exception_only(error)).strip()
        call("PythonFunction.Fail", message, host.line_that_raised(trace))
    _raised[threading.get_ident()] = error.with_traceback(trace)
    return _RAISED if isinstance(error, Exception) else _INTERRUPTED


def _entry_class() -> Any:
    _runtime.start()
    from NDNet.Interop import Bridge

    return Bridge


def _connect(number: int, request: bytes, length: int) -> int:
    """Stands in for the entry point until .NET has started, and again in a forked child."""
    global _ffi, _dispatcher, _invoke, _shortcut
    entry = _entry_class()
    with _connecting:
        if _invoke is _connect:
            import cffi

            _ffi = cffi.FFI()
            _dispatcher = _ffi.callback("int32_t(int64_t, int64_t)", _dispatch, _RAISED, _on_error)
            address = entry.Connect(int(_ffi.cast("intptr_t", _dispatcher)))
            _shortcut = _ffi.cast("int64_t(*)(int64_t, int64_t, void**)", entry.Shortcut())
            _invoke = _ffi.cast("int64_t(*)(int32_t, const char*, int32_t)", address)
            call("HostFacade.Install", _WARN.id, _COPY_OWNER.id, _USERS_LINE.id, _SIGNALS.id)
            gc.callbacks.append(_after_collection)
    return _invoke(number, request, length)


def _disconnect() -> None:
    global _invoke, _connecting
    _invoke, _connecting = _connect, threading.Lock()


_invoke: Callable[[int, bytes, int], int] = _connect
_WARN, _COPY_OWNER = Function(host.warn), Function(host.copy_owner)
_USERS_LINE, _SIGNALS = Function(host.users_line), Function(host.handle_signals)

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disconnect)
