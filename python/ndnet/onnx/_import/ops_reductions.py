"""Operators that work along axes: reductions, scans, softmax and the losses."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

import ndnet as nd
from ndnet import NDarray, nn

from .operators import Use, cast_to, operator, resolve, sliced
from .ops_shapes import as_matrix

_Axes = tuple[int, ...]


def _extreme(x: NDarray, axes: _Axes, keep: bool, *, largest: bool) -> NDarray:
    if x.size:
        return (nd.max if largest else nd.min)(x, axes, keepdims=keep)
    # Of no elements, ONNX takes the end of the dtype's range.
    ends: tuple[float, float] = (-math.inf, math.inf) if x.dtype.kind == "f" else (False, True)
    if x.dtype.kind in "iu":
        ends = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    return nd.full(nd.sum(x, axes, keepdims=keep).shape, ends[not largest], x.dtype)


_REDUCTIONS: dict[str, Callable[[NDarray, _Axes, bool], NDarray]] = {
    "ReduceL1": lambda x, axes, keep: nd.sum(nd.abs(x), axes, keepdims=keep),
    "ReduceL2": lambda x, axes, keep: nd.linalg.vector_norm(x, axis=axes, keepdims=keep),
    "ReduceLogSum": lambda x, axes, keep: nd.log(nd.sum(x, axes, keepdims=keep)),
    "ReduceLogSumExp": lambda x, axes, keep: nd.logsumexp(x, axes, keepdims=keep),
    "ReduceMax": lambda x, axes, keep: _extreme(x, axes, keep, largest=True),
    "ReduceMean": lambda x, axes, keep: nd.mean(x, axes, keepdims=keep),
    "ReduceMin": lambda x, axes, keep: _extreme(x, axes, keep, largest=False),
    "ReduceProd": lambda x, axes, keep: nd.prod(x, axes, keepdims=keep),
    "ReduceSum": lambda x, axes, keep: nd.sum(x, axes, keepdims=keep),
    "ReduceSumSquare": lambda x, axes, keep: nd.sum(nd.square(x), axes, keepdims=keep),
}


@operator(*_REDUCTIONS)
def _reduce(n: Use) -> NDarray:
    x = n.array()
    axes = n.integers(1, "axes") or ([] if n.get("noop_with_empty_axes") else range(x.ndim))
    return cast_to(_REDUCTIONS[n.node.op](x, tuple(axes), bool(n.get("keepdims", 1))), x.dtype)


@operator("ArgMax", "ArgMin")
def _arg_extreme(n: Use) -> NDarray:
    x, axis, keep = n.array(), n.get("axis", 0), bool(n.get("keepdims", 1))
    find = nd.argmax if n.node.op == "ArgMax" else nd.argmin
    if not n.get("select_last_index"):
        return find(x, axis, keepdims=keep)
    return nd.subtract(x.shape[axis] - 1, find(nd.flip(x, axis), axis, keepdims=keep))


@operator("CumSum", "CumProd")
def _scan(n: Use) -> NDarray:
    x, exclusive = n.array(), bool(n.get("exclusive"))
    axis = resolve(n.number(1), x.ndim)
    scan = nd.cumulative_sum if n.node.op == "CumSum" else nd.cumulative_prod
    y = scan(nd.flip(x, axis) if n.get("reverse") else x, axis, x.dtype, include_initial=exclusive)
    y = sliced(y, axis, None, -1) if exclusive else y
    return nd.flip(y, axis) if n.get("reverse") else y


@operator("TopK")
def _top_k(n: Use) -> list[NDarray]:
    x, k = n.array(), n.number(1, n.get("k"))
    return list(nd.topk(x, k, n.axis(-1, x.ndim), bool(n.get("largest", 1))))


def _hardmax(x: NDarray, axis: int) -> NDarray:
    return nd.moveaxis(nd.one_hot(nd.argmax(x, axis), x.shape[axis], dtype=x.dtype), -1, axis)


_SOFTMAXES: dict[str, Callable[[NDarray, int], NDarray]] = {
    "Softmax": nn.softmax,
    "LogSoftmax": nn.log_softmax,
    "Hardmax": _hardmax,
}


@operator(*_SOFTMAXES)
def _softmax(n: Use) -> NDarray:
    x, function = n.array(), _SOFTMAXES[n.node.op]
    axis = n.axis(-1 if n.opset >= 13 else 1, x.ndim)
    if n.opset >= 13 or axis == x.ndim - 1:
        return function(x, axis)
    # Older opsets work on all the axes from this one on, together.
    return function(as_matrix(x, axis), 1).reshape(x.shape)


@operator("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def _likelihood_loss(n: Use) -> list[NDarray]:
    scores, labels = n.array(0), n.array(1)
    if n.node.op == "SoftmaxCrossEntropyLoss":
        scores = nn.log_softmax(scores, 1)
    ignored = n.get("ignore_index")
    counts = nd.ones_like(labels, dtype=bool) if ignored is None else labels != ignored
    labels = nd.where(counts, labels, 0)
    weights = cast_to(counts, scores.dtype)
    weights = weights * nd.take(n.array(2), labels, 0) if n.has(2) else weights
    picked = nd.squeeze(nd.take_along_axis(scores, nd.expand_dims(labels, 1), 1), 1)
    loss = nd.where(counts, -picked * weights, 0)
    reduction = n.get("reduction", "mean")
    if reduction != "none":
        loss = nd.sum(loss) if reduction == "sum" else nd.sum(loss) / nd.sum(weights)
    return [loss, scores]
