"""The bytes of requests to .NET and of its replies. Tag.cs lists the same tags."""

from __future__ import annotations

import operator
import os
import struct
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .dtypes import DTYPES, code_of
from .handles import Handle, finished, wrap
from .loans import lendable, lent, next_token, weight

(
    NONE, FALSE, TRUE, WHOLE, WIDE, HUGE, REAL, TEXT, LIST, MAP, DTYPE, HANDLE,
    LOAN, SLICE, ELLIPSIS, FUNCTION,
    ARRAY, PARAMETER, BUFFER, LAYER, FAILURE,
) = range(21)  # fmt: skip

# The classes that wrap each kind of object. The modules that define them fill these in.
wrappers: dict[int, type[Handle]] = {HANDLE: Handle}
layer_classes: dict[str | None, type[Handle]] = {}
# One wrapper for each layer, parameter and buffer, so that `is` means what it says.
identities: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()

_COUNT = struct.Struct("<i")
_WORD = struct.Struct("<q")
_DOUBLE = struct.Struct("<d")
_tagged_count = struct.Struct("<Bi").pack
_tagged_word = struct.Struct("<Bq").pack
_tagged_double = struct.Struct("<Bd").pack
_LOANS = [struct.Struct(f"<B3qB?B{2 * rank}q").pack for rank in range(65)]
_CONSTANTS = {None: bytes([NONE]), False: bytes([FALSE]), True: bytes([TRUE])}
_LIMIT = 1 << 63
_MASKED = "NDNet has no masked arrays: pass array.filled(value)."


class FunctionId(NamedTuple):
    """Stands for a Python function that .NET may call."""

    number: int


class Failure(NamedTuple):
    """An exception from .NET."""

    kind: str
    message: str
    system_code: int


def request(arguments: Iterable[Any]) -> bytes:
    """Encodes a call's arguments, after what has been finished with since the last call."""
    loans: dict[int, NDArray[Any]] = {}
    parts = [_encode(argument, loans) for argument in arguments]
    released = []
    try:
        while finished:
            released.append(finished.pop())
    except IndexError:  # Another thread took the last one.
        pass
    lent.update(loans)
    count = len(released)
    return struct.pack(f"<i{count}qi", count, *released, len(parts)) + b"".join(parts)


def _encode(value: Any, loans: dict[int, NDArray[Any]]) -> bytes:
    if isinstance(value, Handle):
        return _tagged_word(HANDLE, value._handle)
    if value is None or value is True or value is False:
        return _CONSTANTS[value]
    if isinstance(value, np.ndarray):
        return _lend(value, loans)
    if type(value) is list or type(value) is tuple:
        return _tagged_count(LIST, len(value)) + b"".join([_encode(item, loans) for item in value])
    if type(value) is int and -_LIMIT <= value < _LIMIT:
        return _tagged_word(WHOLE, value)
    if type(value) is float:
        return _tagged_double(REAL, value)
    return _encode_rare(value, loans)


def _encode_rare(value: Any, loans: dict[int, NDArray[Any]]) -> bytes:  # noqa: C901 - one case a line
    if isinstance(value, str):
        text = value.encode("utf-16-le", "surrogatepass")
        return _tagged_count(TEXT, len(text) // 2) + text
    if isinstance(value, np.generic):
        return _lend(np.asarray(value), loans)
    if isinstance(value, np.dtype):
        return bytes([DTYPE, code_of(value)])
    if isinstance(value, (int, float)) and type(value) is not int:
        # A length that is being recorded learns from this that it was used.
        return _encode(int(value) if isinstance(value, int) else float(value), loans)
    if isinstance(value, int):
        if value.bit_length() > 126:
            return _tagged_double(HUGE, float(value))
        return bytes([WIDE]) + value.to_bytes(16, "little", signed=True)
    if isinstance(value, slice):
        bounds = (value.start, value.stop, value.step)
        return bytes([SLICE]) + b"".join(_encode(_bound(bound), loans) for bound in bounds)
    if value is Ellipsis:
        return bytes([ELLIPSIS])
    if isinstance(value, FunctionId):
        return _tagged_word(FUNCTION, value.number)
    if isinstance(value, Mapping):
        items = [_encode(part, loans) for item in value.items() for part in item]
        return _tagged_count(MAP, len(items)) + b"".join(items)
    if isinstance(value, os.PathLike):
        return _encode(os.fsdecode(value), loans)
    if isinstance(value, (list, tuple, range)):
        return _encode(list(value), loans)
    raise TypeError(f"NDNet cannot take a {type(value).__name__} here.{advice_on(value)}")


def advice_on(value: Any) -> str:
    """Says how a model of another library becomes one of NDNet's; nothing for other values."""
    kind = type(value)
    if hasattr(kind, "register_forward_hook"):
        return (
            " It is a PyTorch module: load its state_dict into the same layers from ndnet.nn, "
            "or export it to ONNX for ndnet.onnx.load."
        )
    if hasattr(kind, "get_params"):
        return " Of scikit-learn's estimators, those in ndnet.sklearn have a save method."
    if type(kind).__name__ == "CLRMetatype":
        return " Wrap a .NET layer or array with nd.from_clr."
    return ""


def _bound(bound: Any) -> int | None:
    if bound is None:
        return None
    position = int(bound) if isinstance(bound, int) else operator.index(bound)
    return max(min(position, _LIMIT - 1), 1 - _LIMIT)


def refuse_masked(*values: Any) -> None:
    """Converting a masked array would let its hidden values through."""
    if any(map(np.ma.is_masked, values)):
        raise TypeError(_MASKED)


def _lend(array: NDArray[Any], loans: dict[int, NDArray[Any]]) -> bytes:
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError(_MASKED)
    array = lendable(array)
    code = code_of(array.dtype)
    token = next_token()
    loans[token] = array
    address, read_only = array.__array_interface__["data"]
    return _LOANS[array.ndim](
        LOAN, token, address, weight(array), code, read_only, array.ndim,
        *array.shape, *array.strides,
    )  # fmt: skip


def decode(data: bytes, at: int = 0) -> tuple[Any, int]:
    """Reads one value of a reply. Returns it with the position after it."""
    return _DECODERS[data[at]](data, at + 1)


def _list(data: bytes, at: int) -> tuple[list[Any], int]:
    items = []
    (count,) = _COUNT.unpack_from(data, at)
    at += 4
    for _ in range(count):
        item, at = _DECODERS[data[at]](data, at + 1)
        items.append(item)
    return items, at


def _map(data: bytes, at: int) -> tuple[dict[Any, Any], int]:
    items, at = _list(data, at)
    return dict(zip(items[::2], items[1::2], strict=True)), at


def _text(data: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + 2 * _COUNT.unpack_from(data, at)[0]
    return data[at + 4 : end].decode("utf-16-le", "surrogatepass"), end


def _object(data: bytes, at: int) -> tuple[Handle, int]:
    return wrap(wrappers[data[at - 1]], _WORD.unpack_from(data, at)[0]), at + 8


def _identified(data: bytes, at: int) -> tuple[Handle, int]:
    handle, identity = struct.unpack_from("<2q", data, at)
    if data[at - 1] == LAYER:
        name, end = decode(data, at + 16)
        cls = layer_classes.get(name, layer_classes[None])
    else:
        cls, end = wrappers[data[at - 1]], at + 16
    return identities.setdefault(identity, wrap(cls, handle)), end


def _failure(data: bytes, at: int) -> tuple[Failure, int]:
    fields, at = decode(data, at)
    return Failure(*fields), at


_DECODERS: dict[int, Callable[[bytes, int], tuple[Any, int]]] = {
    NONE: lambda _, at: (None, at),
    FALSE: lambda _, at: (False, at),
    TRUE: lambda _, at: (True, at),
    WHOLE: lambda data, at: (_WORD.unpack_from(data, at)[0], at + 8),
    WIDE: lambda data, at: (int.from_bytes(data[at : at + 16], "little", signed=True), at + 16),
    REAL: lambda data, at: (_DOUBLE.unpack_from(data, at)[0], at + 8),
    DTYPE: lambda data, at: (DTYPES[data[at]], at + 1),
    TEXT: _text,
    LIST: _list,
    MAP: _map,
    HANDLE: _object,
    ARRAY: _object,
    PARAMETER: _identified,
    BUFFER: _identified,
    LAYER: _identified,
    FAILURE: _failure,
}
