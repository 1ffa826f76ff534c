"""Matrix products and normalizations."""

from __future__ import annotations

import math

import ndnet as nd
from ndnet import NDarray, nn

from .operators import Use, apply, cast_to, only, operator


@operator("MatMul")
def _matmul(n: Use) -> NDarray:
    a, b = n.arrays()
    # As a linear op it takes a following ReLU or BatchNorm into its kernel.
    return nn.linear(a, b.T) if b.ndim == 2 and b.dtype.kind == "f" else nd.matmul(a, b)


@operator("Einsum")
def _einsum(n: Use) -> NDarray:
    return nd.einsum(n.get("equation", ""), *n.arrays())


@operator("Det")
def _det(n: Use) -> NDarray:
    return nd.linalg.det(n.array())


@operator("linear")
def _linear(n: Use) -> NDarray:
    weight = n.array(1)
    return nn.linear(n.array(), weight if n.get("transB") else weight.T, n.optional(2))


@operator("Gemm")
def _gemm(n: Use) -> NDarray:
    a, b, c = n.array(0), n.array(1), n.optional(2)
    if a.ndim != 2 or b.ndim != 2:
        raise ValueError(f"expected two matrices, got shapes {a.shape} and {b.shape}.")
    alpha, beta = n.get("alpha", 1.0), n.get("beta", 1.0)
    a, weight = a.T if n.get("transA") else a, b if n.get("transB") else b.T
    if c is not None:
        c = c if beta == 1 else c * beta if beta else None
    is_float = a.dtype.kind == "f"
    if is_float and alpha == 1 and (c is None or c.shape == weight.shape[:1]):
        return nn.linear(a, weight, c)
    y = nn.linear(a, weight) if is_float else a @ weight.T
    y = y if alpha == 1 else y * alpha
    return cast_to(y if c is None else y + c, a.dtype)


def _per_channel(vector: NDarray, x: NDarray) -> NDarray:
    return nd.expand_dims(vector, range(1, x.ndim - 1))


@operator("batch_norm")
def _fused_batch_norm(n: Use) -> NDarray:
    """Has the running statistics as buffers, and a count of batches, and follows the mode."""
    x, *state = n.arrays()
    dtype = state[0].dtype
    # ONNX weighs the old statistics, and stores 0.9 as a float32.
    momentum = round(1 - n.get("momentum", 0.9), 7)
    settings = {"training": n.trains_statistics, "eps": n.get("epsilon", 1e-5)}
    y = apply("batch_norm", cast_to(x, dtype), *state, momentum=momentum, **settings)[0]
    return cast_to(y, x.dtype)


@operator("BatchNormalization", lacks=only(spatial=(1,)))
def _batch_norm(n: Use) -> list[NDarray]:
    """For statistics that the model takes or gives, rather than holds."""
    x, scale, bias, *running = n.arrays()
    used = running
    if n.get("training_mode") or (n.opset < 14 and len(n.node.outputs) > 1):
        axes, keep = (0, *range(2, x.ndim)), n.get("momentum", 0.9)
        used = [nd.mean(x, axes), nd.var(x, axes)]
        running = [old * keep + new * (1 - keep) for old, new in zip(running, used, strict=True)]
    factor = scale / nd.sqrt(used[1] + n.get("epsilon", 1e-5))
    y = (x - _per_channel(used[0], x)) * _per_channel(factor, x) + _per_channel(bias, x)
    return [cast_to(y, x.dtype), *running, *used]


def _standardized(n: Use, x: NDarray, axis: int, *parameters: NDarray) -> NDarray:
    return apply("layer_norm", x, *parameters, axis=axis, eps=n.get("epsilon", 1e-5))[0]


@operator("LayerNormalization")
def _layer_norm(n: Use) -> list[NDarray]:
    x, *parameters = n.arrays()
    axis = n.axis(-1, x.ndim)
    if all(parameter.shape == x.shape[axis:] for parameter in parameters):
        y = _standardized(n, x, axis, *parameters)
    else:
        y = _standardized(n, x, axis) * parameters[0]
        y = y + parameters[1] if n.has(2) else y
    if not (n.wants(1) or n.wants(2)):
        return [y]
    axes = tuple(range(axis, x.ndim))
    deviation = nd.sqrt(nd.var(x, axes, keepdims=True) + n.get("epsilon", 1e-5))
    return [y, *(cast_to(s, nd.float32) for s in (nd.mean(x, axes, keepdims=True), 1 / deviation))]


@operator("InstanceNormalization")
def _instance_norm(n: Use) -> NDarray:
    x, scale, bias = n.arrays()
    return _standardized(n, x, 2) * _per_channel(scale, x) + _per_channel(bias, x)


@operator("GroupNormalization")
def _group_norm(n: Use) -> NDarray:
    x, scale, bias = n.arrays()
    groups = x.reshape(x.shape[0], n.node.attributes["num_groups"], -1, *x.shape[2:])
    y = _standardized(n, groups, 2).flatten(1, 2)
    return y * _per_channel(scale, x) + _per_channel(bias, x)


@operator("RMSNormalization")
def _rms_norm(n: Use) -> NDarray:
    x, scale = n.arrays()
    power = nd.mean(nd.square(x), tuple(range(n.axis(-1, x.ndim), x.ndim)), keepdims=True)
    return cast_to(x / nd.sqrt(power + n.get("epsilon", 1e-5)), scale.dtype) * scale


@operator("LpNormalization", lacks=only(p=(1, 2)))
def _lp_norm(n: Use) -> NDarray:
    x, is_l1 = n.array(), n.get("p", 2) == 1
    total = nd.sum(nd.abs(x) if is_l1 else nd.square(x), n.get("axis", -1), keepdims=True)
    total = nd.where(total == 0, 1, total)
    return x / (total if is_l1 else nd.sqrt(total))


@operator("MeanVarianceNormalization")
def _mean_variance_norm(n: Use) -> NDarray:
    x, axes = n.array(), tuple(n.get("axes", (0, 2, 3)))
    return (x - nd.mean(x, axes, keepdims=True)) / (nd.std(x, axes, keepdims=True) + 1e-9)


@operator("LRN")
def _local_response_norm(n: Use) -> NDarray:
    x, size = n.array(), n.node.attributes["size"]
    # The channels become the rows of an image, over which a window slides.
    squares = nd.square(x).reshape(x.shape[0], 1, x.shape[1], math.prod(x.shape[2:]))
    window = {"kernel": (size, 1), "stride": (1, 1), "dilation": (1, 1), "same": True}
    power = apply("avg_pool2d", squares, count_include_pad=True, **window)[0].reshape(x.shape)
    return x / nd.pow(power * n.get("alpha", 1e-4) + n.get("bias", 1.0), n.get("beta", 0.75))
