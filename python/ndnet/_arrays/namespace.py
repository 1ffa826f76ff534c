"""What the Array API standard asks of a namespace beside its mathematics: inspection and DLPack."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndnet._bridge import MAX_RANK, wire
from ndnet._bridge.devices import CPU, Device, devices, resolve
from ndnet._bridge.dtypes import DTYPES

from .creation import asarray
from .ndarray import NDarray

__all__ = ["from_dlpack"]


class _NoDLPackError(TypeError, AttributeError):
    """A wrong argument, for which the standard asks for an AttributeError."""


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> NDarray:
    """Makes an array that shares the memory of a PyTorch tensor, or of any DLPack producer's array.

    Args:
        x: An array. A tensor that requires a gradient must be detached first.
        device: Where the result lies. The producer is then asked to bring an array of its own GPU
            into main memory, through which it passes.
        copy: True always copies. False raises where a copy would be needed.
    """
    if not hasattr(x, "__dlpack__"):
        raise _NoDLPackError(f"from_dlpack: a {type(x).__name__} has no __dlpack__. Use asarray.")
    wire.refuse_masked(x)
    source = x if isinstance(x, NDarray) else _imported(x, device, copy)
    return asarray(source, copy=copy, device=device)


def _imported(x: Any, device: str | None, copy: bool | None) -> Any:
    try:
        return np.from_dlpack(x, device=None if device is None else "cpu", copy=copy)
    except TypeError:
        # NumPy 2.0 and producers from before the standard of 2023 take neither option.
        return np.from_dlpack(x)


class NamespaceInfo:
    """Says what NDNet supports. `ndnet.__array_namespace_info__()` makes one."""

    def capabilities(self) -> dict[str, bool | int]:
        """Returns the optional features of the standard that NDNet has."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """Returns "cpu"."""
        return resolve(CPU)

    def devices(self) -> list[Device]:
        """See `ndnet.devices`."""
        return devices()

    def default_dtypes(self, *, device: str | None = None) -> dict[str, np.dtype[Any]]:
        """Returns the dtype that each kind of Python number gets."""
        resolve(device)
        whole = np.dtype(np.int64)
        return {"real floating": np.dtype(np.float64), "integral": whole, "indexing": whole}

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, np.dtype[Any]]:
        """Returns the dtypes by name: all, or those of a kind such as "integral"."""
        resolve(device)
        return {dtype.name: dtype for dtype in DTYPES if kind is None or np.isdtype(dtype, kind)}
