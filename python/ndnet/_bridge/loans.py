"""Keeps alive the NumPy arrays whose memory .NET is using."""

from __future__ import annotations

import itertools
import mmap
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dtypes import code_of

# By token. .NET hands a token back once nothing there can reach the memory.
lent: dict[int, NDArray[Any]] = {}
next_token = itertools.count().__next__

_LARGE = 1 << 20
_counted: weakref.WeakValueDictionary[int, NDArray[Any]] = weakref.WeakValueDictionary()


def can_lend(array: NDArray[Any]) -> bool:
    """Whether kernels can work on the array where it lies."""
    # Being aligned means that the strides are whole elements too.
    return array.flags.aligned and array.dtype.isnative


def lendable(array: NDArray[Any]) -> NDArray[Any]:
    """Returns the array, or a copy if it is misaligned or in the other byte order."""
    if can_lend(array):
        return array
    native = array.dtype.newbyteorder("=")
    code_of(native)
    return array.astype(native, order="C")


def weight(array: NDArray[Any]) -> int:
    """The memory that a loan may keep alive, by which .NET decides when to collect."""
    base = owner = array.base
    while isinstance(owner, np.ndarray):
        owner = owner.base
    # The system takes a file's pages back by itself. At their full weight, the garbage that .NET
    # lets pile up between collections would grow with the file.
    if isinstance(owner, mmap.mmap):
        return min(array.nbytes, _LARGE)
    if base is None:
        return array.nbytes
    # Windows that overlap hold far less memory than their elements would.
    if not isinstance(base, np.ndarray):
        low, high = np.lib.array_utils.byte_bounds(array)
        return min(array.nbytes, high - low)
    # A small view holds on to all of its base; but batches of one data set all hold the same.
    if base.nbytes > _LARGE and id(base) not in _counted:
        _counted[id(base)] = base
        return base.nbytes
    return min(array.nbytes, base.nbytes)
