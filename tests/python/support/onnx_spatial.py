"""Random uses of ONNX's spatial operators. Each function draws one node, with calls of it."""

from typing import NamedTuple

import numpy as np

from support.onnx_graphs import floats, model_of, node


class Case(NamedTuple):
    """The axes of an input that differ between the calls are dynamic."""

    op: str
    attributes: dict
    calls: list
    constants: tuple = ()
    outputs: tuple = ("y",)
    opset: int = 21

    def model(self):
        inputs = {}
        for i, arrays in enumerate(zip(*self.calls, strict=True)):
            lengths = enumerate(zip(*(x.shape for x in arrays), strict=True))
            shape = [n[0] if len(set(n)) == 1 else f"x{i}_{axis}" for axis, n in lengths]
            inputs[f"x{i}"] = (arrays[0].dtype, shape)
        names = ["" if x is None else f"c{i}" for i, x in enumerate(self.constants)]
        tensors = {name: x for name, x in zip(names, self.constants, strict=True) if name}
        only = node(self.op, [*inputs, *names], self.outputs, **self.attributes)
        return model_of([only], inputs, tensors, self.outputs, self.opset)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def between(rng, least, most, count):
    return rng.integers(least, np.add(most, 1), count).tolist()


def images(rng, channels, least):
    """Three inputs, whose lengths start at the least that work."""
    lengths = [least, *(between(rng, np.add(least, 1), np.add(least, 7), len(least)) for _ in "ab")]
    return [(floats(batch, channels, *size),) for batch, size in enumerate(lengths, 1)]


def window(rng, count, same=True):
    """Attributes, and the span of the window. ONNX Runtime mislays SAME padding with gaps."""
    kernel = between(rng, 1, 3, count)
    padding = pick(rng, "NOTSET", "NOTSET", "VALID", *["SAME_UPPER", "SAME_LOWER"] * same)
    is_same = padding.startswith("SAME")
    dilations = between(rng, 1, 1 if is_same else 2, count)
    strides = between(rng, 1, kernel if is_same else 3, count)
    attributes = {"kernel_shape": kernel, "strides": strides, "dilations": dilations}
    if padding == "NOTSET":
        attributes["pads"] = between(rng, 0, np.subtract(kernel * 2, 1), 2 * count)
    else:
        attributes["auto_pad"] = padding
    return attributes, [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]


def conv(rng):
    attributes, span = window(rng, pick(rng, 1, 2, 3, 3, 4))
    groups = attributes["group"] = pick(rng, 1, 2)
    weights = floats(2 * groups, 3, *attributes["kernel_shape"]), floats(2 * groups)
    return Case("Conv", attributes, images(rng, 3 * groups, span), weights[: pick(rng, 1, 2)])


def conv_transpose(rng):
    count = pick(rng, 1, 2, 3, 3)
    attributes, span = window(rng, count)
    groups = attributes["group"] = pick(rng, 1, 2)
    calls = images(rng, 2 * groups, [3] * count)
    if attributes.get("auto_pad") == "VALID":
        del attributes["auto_pad"]
        calls = calls[1:2]
        full = (np.array(calls[0][0].shape[2:]) - 1) * attributes["strides"] + span
        attributes["output_shape"] = between(rng, full - 3, full, count)
    elif "pads" in attributes:
        attributes["output_padding"] = between(rng, 0, np.subtract(attributes["strides"], 1), count)
    weights = floats(2 * groups, 3, *attributes["kernel_shape"]), floats(3 * groups)
    return Case("ConvTranspose", attributes, calls, weights[: pick(rng, 1, 2)])


def max_pool(rng):
    attributes, span = window(rng, pick(rng, 1, 2, 3))
    attributes |= {"ceil_mode": pick(rng, 0, 1), "storage_order": pick(rng, 0, 1)}
    dtype = pick(rng, np.float32, np.float32, np.int8)
    calls = [((2 * x).round().astype(dtype),) for (x,) in images(rng, 2, span)]
    return Case("MaxPool", attributes, calls, outputs=("y", "indices"))


def average_pool(rng):
    attributes, span = window(rng, pick(rng, 1, 2, 3))
    attributes |= {"ceil_mode": pick(rng, 0, 1), "count_include_pad": pick(rng, 0, 1)}
    if attributes["count_include_pad"]:
        # ONNX Runtime 1.24 miscounts padding that is not the same on all sides.
        attributes.pop("auto_pad", None)
        attributes["pads"] = [int(min(attributes["kernel_shape"]) > 1)] * 2 * len(span)
    return Case("AveragePool", attributes, images(rng, 2, span))


def lp_pool(rng):
    attributes, span = window(rng, pick(rng, 1, 2, 3))
    attributes |= {"ceil_mode": pick(rng, 0, 1), "p": pick(rng, 1, 2, 3)}
    return Case("LpPool", attributes, images(rng, 2, span))


def global_pool(rng):
    op = pick(rng, "GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
    attributes = {"p": pick(rng, 1, 2, 3)} if op == "GlobalLpPool" else {}
    return Case(op, attributes, images(rng, 2, [1] * pick(rng, 1, 2, 3)))


def max_unpool(rng):
    count = pick(rng, 1, 2, 3)
    attributes = {"kernel_shape": [3] * count, "strides": between(rng, 2, 3, count)}
    attributes["pads"] = between(rng, 0, 1, 2 * count)
    calls = [(x, rng.integers(0, x.size, x.shape)) for (x,) in images(rng, 2, [1] * count)]
    if rng.random() < 0.5:
        return Case("MaxUnpool", attributes, calls)
    shaped = [(x, i, np.array([*x.shape[:2], *np.multiply(x.shape[2:], 4)])) for x, i in calls]
    return Case("MaxUnpool", attributes, shaped)


def lrn(rng):
    attributes = {"size": pick(rng, 1, 3, 5), "alpha": 0.5, "beta": pick(rng, 0.75, 2.0)}
    return Case("LRN", attributes, images(rng, pick(rng, 1, 4, 7), [1, 1]))


def col2im(rng, count=2):
    """ONNX Runtime 1.24 gives garbage for other numbers of axes."""
    attributes, span = window(rng, count, same=False)
    attributes.pop("auto_pad", None)
    block, calls = np.array(attributes.pop("kernel_shape")), []
    padding = np.reshape(attributes.get("pads", [0, 0]), (2, -1)).sum(0)
    for (x,) in images(rng, 1, span):
        windows = (x.shape[2:] + padding - span) // attributes["strides"] + 1
        calls.append((floats(len(x), 2 * block.prod(), windows.prod()), np.array(x.shape[2:])))
    return Case("Col2Im", attributes, calls, (block,))


def blocks(rng):
    size = pick(rng, 1, 2, 3)
    if mode := pick(rng, "DCR", "CRD", None):
        attributes = {"blocksize": size, "mode": mode}
        return Case("DepthToSpace", attributes, images(rng, 2 * size**2, [1, 1]))
    calls = [(floats(n, 2, n * size, (4 - n) * size),) for n in (1, 2, 3)]
    return Case("SpaceToDepth", {"blocksize": size}, calls)


COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"]
COORDINATES += ["asymmetric", "tf_crop_and_resize"]


def resize(rng):
    mode, coordinates = pick(rng, "nearest", "linear", "cubic"), pick(rng, *COORDINATES)
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    rank, axes = pick(rng, (4, [2, 3]), (4, [2, 3]), (2, [0, 1]))
    if mode == "nearest":
        rank, axes = pick(rng, (4, [2, 3]), (4, [2, 3]), (4, [3, 1]), (3, [2]), (5, [2, 3, 4]))
        rounding = pick(rng, "floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
        attributes["nearest_mode"] = rounding
    elif mode == "linear":
        rank, axes = pick(rng, (rank, axes), (rank, axes), (4, [1, 2]), (5, [2, 3, 4]))
    else:
        attributes["cubic_coeff_a"] = pick(rng, -0.5, -0.75)
    region = None
    if coordinates == "tf_crop_and_resize":
        region = rng.uniform([[-0.2], [0.6]], [[0.4], [1.2]], (2, len(axes))).astype("f").ravel()
        attributes["extrapolation_value"] = 10.0
    elif mode != "nearest":
        attributes["antialias"] = pick(rng, 0, 1)
    if mode == "cubic" or attributes.get("antialias"):
        attributes["exclude_outside"] = pick(rng, 0, 1)
    attributes["axes"] = axes
    # ONNX Runtime skips the crop, or the antialiasing, of an axis whose length stays.
    lengths = np.arange(5, 12 if rank == 5 else 30, 1 if region is None else 2)
    shapes = [[rng.choice(lengths) if a in axes else 2 for a in range(rank)] for _ in range(3)]
    calls = [(floats(*shape),) for shape in shapes]
    if rng.random() < 0.5:
        scales = [pick(rng, 0.25, 0.3, 0.5, 0.6, 0.7, 4 / 3, 1.5, 2, 2.2, 3) for _ in axes]
        return Case("Resize", attributes, calls, (region, np.array(scales, "f")))
    if region is None and (rank < 5 or mode == "nearest"):
        attributes["keep_aspect_ratio_policy"] = pick(rng, "stretch", "not_larger", "not_smaller")
    return Case("Resize", attributes, calls, (region, None, rng.choice(lengths, len(axes)) + 1))


def old_resize(rng):
    op, opset = pick(rng, ("Upsample", 7), ("Upsample", 9), ("Resize", 10))
    choices = [1, 1.5, 2, 2.2, *[0.5, 0.6] * (op == "Resize")]
    scales = np.array([1, 1, pick(rng, *choices), pick(rng, *choices)], "f")
    attributes, calls = {"mode": pick(rng, "nearest", "linear")}, images(rng, 2, [3, 4])
    if opset == 7:
        return Case(op, {**attributes, "scales": scales.tolist()}, calls, opset=opset)
    if rng.random() < 0.5:
        return Case(op, attributes, [(x, scales) for (x,) in calls], opset=opset)
    return Case(op, attributes, calls, (scales,), opset=opset)


def grid_sample(rng):
    mode = pick(rng, "linear", "nearest", "cubic")
    count = 2 if mode == "cubic" else pick(rng, 2, 3)
    attributes = {"mode": mode, "align_corners": pick(rng, 0, 1)}
    attributes["padding_mode"] = pick(rng, "zeros", "border", "reflection")
    inputs = images(rng, 3, [2] * count)
    calls = [(x, floats(len(x), *between(rng, 1, 5, count), count)) for (x,) in inputs]
    return Case("GridSample", attributes, calls)


def affine_grid(rng):
    count = pick(rng, 2, 3)
    inputs = images(rng, 1, [2] * count)
    calls = [(floats(len(x), count, count + 1), np.array(x.shape)) for (x,) in inputs]
    return Case("AffineGrid", {"align_corners": pick(rng, 0, 1)}, calls)


def boxes(rng, *shape):
    starts = rng.uniform(-3, 8, (*shape, 2))
    return np.concatenate([starts, starts + rng.uniform(0, 9, starts.shape)], -1).astype("f")


def roi_align(rng):
    attributes = {"mode": pick(rng, "avg", "max"), "spatial_scale": pick(rng, 1.0, 0.6)}
    attributes |= {"output_height": pick(rng, 1, 2, 3), "output_width": pick(rng, 1, 2, 3)}
    attributes["sampling_ratio"], opset = pick(rng, 0, 0, 1, 2), pick(rng, 10, 16, 16)
    inputs = zip(images(rng, 3, [1, 2]), [4, 0, 9], strict=True)
    calls = [(x, boxes(rng, count), rng.integers(0, len(x), count)) for (x,), count in inputs]
    return Case("RoiAlign", attributes, calls, opset=opset)


def non_max_suppression(rng):
    calls = [(boxes(rng, n, count), floats(n, 2, count)) for n, count in [(1, 1), (2, 9), (3, 40)]]
    settings = rng.integers(1, 9, 1), rng.random(1, "f"), rng.random(1, "f") - 1
    attributes = {"center_point_box": pick(rng, 0, 1)}
    return Case("NonMaxSuppression", attributes, calls, settings[: pick(rng, 1, 2, 3, 3)])


DRAWS = [conv, conv_transpose, max_pool, average_pool, lp_pool, global_pool, max_unpool, lrn]
DRAWS += [col2im, blocks, resize, old_resize, grid_sample, affine_grid, roi_align]
DRAWS += [non_max_suppression]
