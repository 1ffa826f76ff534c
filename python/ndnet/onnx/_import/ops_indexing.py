"""Operators that pick or place elements by index."""

from __future__ import annotations

import numpy as np

import ndnet as nd
from ndnet import NDarray

from .operators import Use, apply, cast_to, only, operator, resolve, sliced


def _positions(shape: tuple[int, ...], axis: int) -> NDarray:
    """Counts along one axis of a shape, and broadcasts along the others."""
    return nd.expand_dims(nd.arange(shape[axis]), [a for a in range(len(shape)) if a != axis])


@operator("Gather")
def _gather(n: Use) -> NDarray:
    x = n.array()
    axis = n.axis(0, x.ndim)
    if not n.is_data(1) and n.spec(1).shape == ():
        return apply("select", x, axis=axis, index=n.integers(1)[0])[0]
    return nd.take(x, n.array(1), axis)


@operator("GatherElements")
def _gather_elements(n: Use) -> NDarray:
    x, indices = n.arrays()
    axis = n.axis(0, x.ndim)
    for other, (length, available) in enumerate(zip(indices.shape, x.shape, strict=True)):
        if other != axis:
            if length > available:
                raise ValueError(f"indices of shape {indices.shape} do not fit in {x.shape}.")
            x = sliced(x, other, 0, length)
    return nd.take_along_axis(x, indices, axis)


def _coordinates(indices: NDarray, rank: int) -> tuple[NDarray, ...]:
    if not indices.ndim or not 1 <= indices.shape[-1] <= rank:
        raise ValueError(f"the indices must have 1 to {rank} columns, got shape {indices.shape}.")
    return nd.unstack(indices, axis=-1)


@operator("GatherND")
def _gather_nd(n: Use) -> NDarray:
    x, indices = n.arrays()
    shared = resolve(n.get("batch_dims", 0), indices.ndim)
    batches = (_positions(indices.shape[:-1], axis) for axis in range(shared))
    return x[(*batches, *_coordinates(indices, x.ndim - shared))]


def _written(x: NDarray, values: NDarray, indices: list[NDarray]) -> NDarray:
    whole = [cast_to(index, np.int64) for index in indices]
    return apply("scatter", x, values, *whole, axes=range(len(whole)), at=0)[0]


def _scattered(n: Use, x: NDarray, values: NDarray, indices: list[NDarray]) -> NDarray:
    if (reduction := n.get("reduction", "none")) == "none":
        return _written(x, values, indices)
    places = nd.arange(x.size).reshape(x.shape)[tuple(indices)]
    if places.shape != values.shape:
        raise ValueError(f"expected updates of shape {places.shape}, got {values.shape}.")
    if reduction == "add":
        return nd.scatter_add(x.flatten(), 0, places.flatten(), values.flatten()).reshape(x.shape)
    # The last value for a place stays, so they go in order, with any NaN at the end.
    values, is_max = values.flatten(), reduction == "max"
    order = nd.argsort(values if is_max else -values if x.dtype.kind == "f" else ~values)
    best = _written(x.flatten(), values[order], [places.flatten()[order]]).reshape(x.shape)
    return (nd.maximum if is_max else nd.minimum)(x, best)


_lacks_reduction = only(reduction=("none", "add", "max", "min"))


@operator("ScatterND", lacks=_lacks_reduction)
def _scatter_nd(n: Use) -> NDarray:
    x, indices, values = n.arrays()
    return _scattered(n, x, values, list(_coordinates(indices, x.ndim)))


@operator("Scatter", "ScatterElements", lacks=_lacks_reduction)
def _scatter_elements(n: Use) -> NDarray:
    x, indices, values = n.arrays()
    places = [_positions(indices.shape, axis) for axis in range(x.ndim)]
    places[n.axis(0, x.ndim)] = indices
    return _scattered(n, x, values, places)


@operator("OneHot")
def _one_hot(n: Use) -> NDarray:
    labels, depth, values = cast_to(n.array(), np.int64), int(n.number(1)), n.array(2)
    axis = n.axis(-1, labels.ndim + 1)
    labels = nd.expand_dims(nd.where(labels < 0, labels + depth, labels), axis)
    classes = _positions((depth,) * labels.ndim, axis)
    return nd.where(labels == classes, values[1], values[0])


@operator("ReverseSequence")
def _reverse_sequence(n: Use) -> NDarray:
    x, lengths = n.arrays()
    time, batch = resolve(n.get("time_axis", 0), x.ndim), resolve(n.get("batch_axis", 1), x.ndim)
    steps = _positions(x.shape, time)
    lengths = nd.expand_dims(lengths, [axis for axis in range(x.ndim) if axis != batch])
    return nd.take_along_axis(x, nd.where(steps < lengths, lengths - 1 - steps, steps), time)


@operator("NonZero")
def _non_zero(n: Use) -> NDarray:
    n.require_data()
    return nd.stack(nd.nonzero(n.array()))


@operator("Compress")
def _compress(n: Use) -> NDarray:
    n.require_data()
    return nd.take(n.array(), nd.nonzero(n.array(1))[0], n.get("axis"))
