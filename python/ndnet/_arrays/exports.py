"""NumPy's views of .NET memory."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndnet._bridge.handles import Handle


def to_numpy(export: list[Any]) -> NDArray[Any]:
    """Views the memory that ArrayFacade.Export describes."""
    return np.asarray(_Export(*export))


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
