"""Calls .NET methods with NDarrays, whatever kind of array they take and give."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndnet as nd
from ndnet._bridge.dtypes import DTYPES

_NAMES = "Boolean SByte Int16 Int32 Int64 Byte UInt16 UInt32 UInt64 Single Double"
_ELEMENTS = dict(zip(DTYPES, _NAMES.split(), strict=True))
_DTYPES = {name: dtype for dtype, name in _ELEMENTS.items()}

# pythonnet shows a method's overloads only as text, a line each, in the form
# "Double[] Scale[T](NDNet.NDarray`1[T], Single[,], Int32)".
_OVERLOAD = re.compile(r".*? \w+(?:\[(?P<generic>[\w,]+)\])?\((?P<parameters>.*)\)")
_ARRAY = re.compile(
    r"NDNet\.NDarray(?:`1\[(?:System\.)?(?P<typed>\w+)\])?"
    r"|(?:System\.)?(?P<element>\w+)\[(?P<commas>,*)\]"
)
# A method whose one parameter is all the arrays, as a layer's Forward is.
_LIST = re.compile(r".*\((?:[\w.]+`1\[NDNet\.NDarray\]|NDNet\.NDarray\[\])\)")


class Flat(np.ndarray[Any, Any]):
    """What was a `T[]`, and so has no shape of its own."""


def adapt(function: Any) -> Callable[..., Any]:
    """Returns a .NET method or layer as something that takes NDarrays, and the rest unchanged."""
    if _is_dotnet(function) and hasattr(function, "ForwardMany"):
        layer: nd.nn.Layer = nd.from_clr(function)
        return layer
    if not callable(function):
        raise TypeError(f"Expected a function, a layer or a .NET method, got {function!r}.")
    if type(function).__name__ != "MethodBinding":
        plain: Callable[..., Any] = function
        return plain
    return lambda *arguments: _invoke(function, arguments)


def results_of(value: Any) -> list[Any]:
    """Returns the arrays and numbers in what a function returned, in order."""
    if isinstance(value, (tuple, list)):
        return [result for item in value for result in results_of(item)]
    if not _is_dotnet(value):
        return [value]
    import NDNet
    import System

    kind = value.GetType()
    if isinstance(value, NDNet.NDarray):
        return [nd.from_clr(value)]
    if kind.IsArray and (dtype := _DTYPES.get(kind.GetElementType().Name)):
        array = np.empty([value.GetLength(axis) for axis in range(value.Rank)], dtype)
        _copy(array, value, to_dotnet=False)
        return [array.view(Flat) if value.Rank == 1 else array]
    if kind.FullName.startswith(("System.ValueTuple`", "System.Tuple`")):
        items = System.Runtime.CompilerServices.ITuple(value)
        return results_of([items[index] for index in range(items.Length)])
    if hasattr(value, "__iter__"):
        return results_of(list(value))
    raise TypeError(f"Expected arrays or numbers, but the method returned a {kind}.")


def _is_dotnet(value: Any) -> bool:
    return type(type(value)).__name__ == "CLRMetatype"


def _invoke(method: Any, arguments: Sequence[Any]) -> Any:
    import System

    if _LIST.fullmatch(str(method.__doc__)) and all(isinstance(x, nd.NDarray) for x in arguments):
        import NDNet

        return method(System.Array[NDNet.NDarray]([x.clr for x in arguments]))
    generic, kinds = _overload(method, arguments)
    given = [_convert(value, kind) for value, kind in zip(arguments, kinds, strict=True)]
    if generic:
        method = method[tuple(getattr(System, name) for name in generic)]
    result = method(*given)
    # What the method wrote into a T[] must show, as it does in an NDarray.
    for value, kind, passed in zip(arguments, kinds, given, strict=True):
        if result is None and kind and kind["element"]:
            value[...] = np.asarray(results_of(passed)[0]).reshape(value.shape)
    return result


def _overload(method: Any, arguments: Sequence[Any]) -> tuple[list[str], list[Any]]:
    """Finds the type arguments and the kinds of array with which the method takes the arguments."""
    text = str(method.__doc__)
    overloads = [
        (match["generic"].split(",") if match["generic"] else [], match["parameters"].split(", "))
        for match in map(_OVERLOAD.fullmatch, text.splitlines())
        if match and len(match["parameters"].split(", ")) >= len(arguments)
    ]
    # Longer overloads may have optional parameters. As in C#, generic ones come last.
    for generic, parameters in sorted(overloads, key=lambda o: (len(o[1]), len(o[0]))):
        bound = dict.fromkeys(generic, "")
        kinds = [
            _ARRAY.fullmatch(parameter) if isinstance(value, nd.NDarray) else None
            for value, parameter in zip(arguments, parameters, strict=False)
        ]
        if all(_takes(*pair, bound) for pair in zip(kinds, arguments, strict=True)):
            return list(bound.values()) if all(bound.values()) else [], kinds
    described = ", ".join(
        f"{value.dtype}{list(value.shape)}" if isinstance(value, nd.NDarray) else repr(value)
        for value in arguments
    )
    raise TypeError(
        f"The method does not take ({described}). An array goes to an NDarray, NDarray<T>, T[] or "
        f"T[,] of its own dtype, and is never converted. The method is:\n{text}"
    )


def _takes(kind: re.Match[str] | None, value: Any, bound: dict[str, str]) -> bool:
    if kind is None:
        return not isinstance(value, nd.NDarray)
    if kind["commas"] and len(kind["commas"]) + 1 != value.ndim:
        return False
    wanted, element = kind["typed"] or kind["element"], _ELEMENTS[value.dtype]
    if wanted in bound:
        bound[wanted] = bound[wanted] or element
        return bound[wanted] == element
    return wanted in (None, element)


def _convert(value: Any, kind: re.Match[str] | None) -> Any:
    import System

    if kind is None:
        return value.item() if isinstance(value, np.generic) else value
    if not kind["element"]:
        return value.clr
    lengths = System.Array[System.Int32](value.shape if kind["commas"] else [value.size])
    array = System.Array.CreateInstance(getattr(System, _ELEMENTS[value.dtype]), lengths)
    _copy(np.ascontiguousarray(value), array, to_dotnet=True)
    return array


def _copy(ours: NDArray[Any], theirs: Any, to_dotnet: bool) -> None:
    """Copies between row-major arrays of one size. pythonnet would go element by element."""
    from System.Runtime.InteropServices import GCHandle, GCHandleType

    pin = GCHandle.Alloc(theirs, GCHandleType.Pinned)
    try:
        addresses = pin.AddrOfPinnedObject().ToInt64(), ours.ctypes.data
        target, source = addresses if to_dotnet else addresses[::-1]
        ctypes.memmove(target, source, ours.nbytes)
    finally:
        pin.Free()
