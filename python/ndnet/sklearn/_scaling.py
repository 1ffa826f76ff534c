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
    """Returns the "mean" and "std" of each column's numbers. A constant's std is exactly 0."""
    wide, limits = nd.asarray(table, nd.float64), np.finfo(dtype)
    is_missing = nd.isnan(wide)
    if weights is None and not nd.any(is_missing):
        mean, std = nd.mean(wide, 0), nd.std(wide, 0)
    else:
        shares = nd.where(is_missing, 0.0, 1.0 if weights is None else weights[:, None])
        shares = nd.nan_to_num(shares / nd.sum(shares, 0))
        mean = nd.sum(shares * nd.nan_to_num(wide), 0)
        wide = nd.where(is_missing, mean, wide)
        std = nd.sqrt(nd.sum(shares * nd.square(wide - mean), 0))
    low, high = nd.min(wide, 0), nd.max(wide, 0)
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
    # The constructor would round them to float32.
    layer = nn.Standardize(nd.zeros_like(columns["mean"]), nd.ones_like(columns["std"]))
    set_scale(layer.astype(dtype), columns)
    return layer


def set_scale(layer: nn.Layer, columns: dict[str, nd.NDarray]) -> None:
    """Gives a `Standardize` or a `TableEncoder` these moments. A constant is only shifted."""
    std = nd.where(columns["std"] > 0, columns["std"], 1.0)
    layer.load_state_dict({"mean": columns["mean"], "std": std}, strict=False)


def rescaler(columns: dict[str, nd.NDarray], dtype: np.dtype[Any]) -> nn.Layer:
    """Returns the layer that gives standardized columns these moments."""
    layer = Rescale(len(columns["mean"])).astype(dtype)
    layer.load_state_dict(columns)
    return layer
