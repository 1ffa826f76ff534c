"""The layers that bring a table's columns to one scale, and predictions back from it."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndnet as nd
from ndnet import nn

# A column whose standard deviation spans fewer of the dtype's steps is mostly rounding.
_MIN_STEPS = 16


class Rescale(nn.Layer):
    """x·std + mean, which undoes `Standardize`. Pickles name this class, so it stays here."""

    def __init__(self, columns: int) -> None:
        self.mean = nn.Buffer(np.zeros(columns))
        self.std = nn.Buffer(np.ones(columns))

    def forward(self, x: nd.NDarray) -> nd.NDarray:
        return x * self.std + self.mean


def moments(
    table: NDArray[Any],
    weights: NDArray[Any] | None,
    dtype: np.dtype[Any],
    name: str,
    stacklevel: int,
) -> dict[str, nd.NDarray]:
    """Returns the "mean" and "std" of each column. That of a constant column is exactly 0."""
    wide = nd.asarray(table, nd.float64)
    low, high, limits = nd.min(wide, 0), nd.max(wide, 0), np.finfo(dtype)
    if weights is None:
        mean, std = nd.mean(wide, 0), nd.std(wide, 0)
    else:
        shares = nd.asarray(weights) / nd.sum(weights)
        mean = shares @ wide
        std = nd.sqrt(shares @ nd.square(wide - mean))
    # A spread of a few steps of the table's own dtype is a constant that was computed.
    noise = 4 * float(np.finfo(table.dtype).eps) * nd.abs(mean)
    varies = (high - low > noise) & (std > float(limits.tiny))
    coarse = varies & (std < _MIN_STEPS * float(limits.eps) * nd.abs(mean))
    if table.dtype.itemsize > dtype.itemsize and nd.any(coarse):
        warnings.warn(
            f"The columns {np.flatnonzero(coarse).tolist()} of {name} vary too little for their "
            'size to be held in float32. Subtract an offset from them, or pass dtype="float64".',
            RuntimeWarning,
            stacklevel=stacklevel + 1,
        )
    return {"mean": nd.where(varies, mean, low), "std": nd.where(varies, std, 0.0)}


def standardizer(columns: dict[str, nd.NDarray], dtype: np.dtype[Any]) -> nn.Layer:
    """Returns the layer that gives columns of these moments mean 0 and variance 1."""
    mean, std = columns["mean"], columns["std"]
    # The constructor would round them to float32.
    layer = nn.Standardize(nd.zeros_like(mean), nd.ones_like(std)).astype(dtype)
    layer.load_state_dict({"mean": mean, "std": nd.where(std > 0, std, 1.0)})
    return layer


def rescaler(columns: dict[str, nd.NDarray], dtype: np.dtype[Any]) -> nn.Layer:
    """Returns the layer that gives standardized columns these moments."""
    layer = Rescale(len(columns["mean"])).astype(dtype)
    layer.load_state_dict(columns)
    return layer
