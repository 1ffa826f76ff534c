"""Conversion between dtypes, and what can be asked about them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike

from ndnet._bridge import call
from ndnet._bridge.dtypes import DTYPES, code_of

from .creation import asarray
from .ndarray import ArrayLike, NDarray, placed

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

Typed: TypeAlias = "NDarray | np.ndarray[Any, Any] | np.generic | DTypeLike"

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a float dtype. `eps` is the step from 1 to the next float."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: np.dtype[Any]


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None
) -> NDarray:
    """Converts to another dtype. With `copy=False`, returns x itself if it has that dtype.

    Integers wrap round. Floats become integers by cutting towards zero; where NumPy leaves the
    result undefined, they stop at the ends of the range, and NaN gives 0.
    """
    array, wanted = x if isinstance(x, NDarray) else asarray(x), _dtype_of(dtype)
    converted = array.astype(wanted, copy=copy) if copy or array.dtype != wanted else array
    return placed(converted, device)


def can_cast(from_: Typed, to: DTypeLike, /) -> bool:
    """Says whether type promotion leads from one dtype to another: NumPy's "safe" rule."""
    return bool(call("ND.CanCast", _dtype_of(from_), _dtype_of(to)))


def result_type(*arrays_and_dtypes: Typed | float) -> np.dtype[Any]:
    """Returns the dtype that arithmetic on these gives.

    A Python number counts only if it is of a higher kind than every array and dtype.
    """
    operands = [
        x if type(x) in (bool, int, float) else np.empty(0, _dtype_of(x)) for x in arrays_and_dtypes
    ]
    return cast("np.dtype[Any]", call("ND.ResultType", operands))


def finfo(type: Typed, /) -> FloatInfo:
    """Returns the limits of a float dtype, or of an array's."""
    info = np.finfo(_dtype_of(type))
    limits = info.eps, info.max, info.min, info.smallest_normal
    eps, largest, least, normal = map(float, limits)
    return FloatInfo(info.bits, eps, largest, least, normal, info.dtype)


def iinfo(type: Typed, /) -> IntegerInfo:
    """Returns the limits of an integer dtype, or of an array's."""
    info = np.iinfo(_dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Says whether a dtype is the given one, or of a kind such as "integral", or any of a tuple."""
    if isinstance(kind, tuple):
        return True in [isdtype(dtype, one) for one in kind]
    if not isinstance(kind, str):
        return _dtype_of(dtype) == np.dtype(kind)
    if kind not in _KINDS:
        raise ValueError(f"isdtype: the kind must be one of {list(_KINDS)}, got {kind!r}.")
    return _dtype_of(dtype).kind in _KINDS[kind]


def _dtype_of(x: Any) -> np.dtype[Any]:
    if x is None:
        raise TypeError("A dtype is required, got None.")
    dtype = x.dtype if isinstance(x, NDarray | np.ndarray | np.generic) else np.dtype(x)
    return DTYPES[code_of(dtype.newbyteorder("="))]
