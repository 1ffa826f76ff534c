"""NumPy's views of .NET memory, and DLPack's."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndnet._bridge.devices import CPU
from ndnet._bridge.handles import Handle

# kDLCPU, kDLCUDA and kDLOpenCL.
_DLPACK_KINDS = {CPU: 1, "cuda": 2, "opencl": 4}


def to_numpy(export: list[Any]) -> NDArray[Any]:
    """Views the memory that ArrayFacade.Export describes."""
    return np.asarray(_Export(*export))


def dlpack_device(device: str) -> tuple[int, int]:
    """Returns DLPack's numbers for a device."""
    kind, _, index = device.partition(":")
    return _DLPACK_KINDS[kind], int(index or 0)


def to_dlpack(
    x: Any, stream: None, max_version: Any, dl_device: tuple[int, int] | None, copy: bool | None
) -> Any:
    """Returns a capsule over main memory. An array elsewhere is copied, if that is asked for."""
    is_remote = x.device != CPU
    if is_remote and (copy is False or dl_device != dlpack_device(CPU)):
        raise BufferError(f"DLPack cannot share an array on {x.device}. Use to_device('cpu').")
    view = np.array(x) if is_remote else np.asarray(x)
    # PyTorch aborts the process when it is handed a negative stride.
    if any(stride < 0 for stride in view.strides):
        if copy is False:
            raise BufferError("A reversed view leaves by DLPack as a copy. np.asarray shares.")
        view = view.copy()
    # NumPy 2.0 knows none of these.
    options: dict[str, Any] = {"max_version": max_version, "dl_device": dl_device, "copy": copy}
    given = {name: value for name, value in options.items() if value is not None}
    return view.__dlpack__(stream=stream, **given)


class _Export:
    """The base of a NumPy array over .NET memory, which it keeps alive."""

    __slots__ = ("__array_interface__", "_region")

    def __init__(
        self,
        region: Handle,
        address: int,
        read_only: bool,
        dtype: np.dtype[Any],
        shape: list[int],
        strides: list[int],
    ) -> None:
        self._region = region
        self.__array_interface__ = {
            "version": 3,
            "data": (address, read_only),
            "typestr": dtype.str,
            "shape": tuple(shape),
            "strides": tuple(strides),
        }
