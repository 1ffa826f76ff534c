"""Rules for ops that slide a window: convolutions, pools and patches."""

from __future__ import annotations

import math
from typing import Any, cast

from .arrays import Whole, at_least, count, cut, lengths, reshape, transpose, unsqueeze
from .graph import InexpressibleError, Value
from .reductions import reduce
from .rules import Attributes, Rule


class Window:
    """A window over the axes after the channels. Padding lists all the befores, then the afters."""

    def __init__(self, a: Attributes, weight: Value | None = None) -> None:
        if weight and not all(isinstance(n, int) for n in weight.axes[2:]):
            raise InexpressibleError("its kernel follows a dynamic axis, and ONNX needs it fixed")
        self.a = a
        self.kernel: list[Any] = list(weight.axes[2:]) if weight else a.fixed("kernel")
        self.stride: list[int] = a.fixed("stride")
        # It means nothing for a single cell, yet ONNX Runtime would refuse it beside auto_pad.
        dilations = zip(a.fixed("dilation"), self.kernel, strict=True)
        self.dilation: list[int] = [1 if k == 1 else d for d, k in dilations]
        self.reach = [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True)]
        self.axes = list(range(2, 2 + len(self.kernel)))
        self.unpadded: list[Whole] = [0] * (2 * len(self.kernel))

    def padding(self, sizes: list[Whole]) -> list[Whole]:
        """The cells around an input of these sizes."""
        if not self.a["same"]:
            return list(self.a["padding"])
        totals = [
            reach - 1 if stride == 1 else at_least(reach - 1 - (n - 1) % stride, 0)
            for n, reach, stride in zip(sizes, self.reach, self.stride, strict=True)
        ]
        return [total // 2 for total in totals] + [total - total // 2 for total in totals]

    def covering(self, padding: list[Whole]) -> list[Whole]:
        """The padding under which rounding down gives the windows that ceil_mode does.

        ONNX's own ceil_mode keeps or drops a window that starts in the padding, by runtime.
        """
        if self.a["same"] or not self.a["ceil_mode"]:
            return padding
        afters = zip(
            self.a.fixed("padding")[len(self.axes) :], self.stride, self.reach, strict=True
        )
        wider = [max(min(after + s - 1, reach - 1), after - 1) for after, s, reach in afters]
        return padding[: len(self.axes)] + wider

    def attributes(self, padding: list[Whole] | None = None) -> dict[str, Any]:
        """ONNX's attributes."""
        return {
            "kernel_shape": self.kernel,
            "strides": self.stride,
            "dilations": self.dilation if max(self.dilation) > 1 else None,
            "pads": padding,
        }

    def placed(self, padding: list[Whole], pool: bool) -> dict[str, Any] | None:
        """ONNX's attributes with the padding, or None if runtimes would not take it so."""
        if all(isinstance(n, int) for n in padding):
            cells = zip(cast("list[int]", padding), self.kernel * 2, strict=True)
            return None if pool and any(n >= k for n, k in cells) else self.attributes(padding)
        plain = all(k >= s for k, s in zip(self.kernel, self.stride, strict=True))
        if self.a["same"] and plain and self.reach == self.kernel:
            return {**self.attributes(), "auto_pad": "SAME_UPPER"}
        return None

    def pad(self, x: Value, padding: list[Whole], value: float = 0) -> Value:
        """Pads by a node of its own."""
        if padding == self.unpadded:
            return x
        # Naming the axes also keeps ONNX Runtime from folding this back into the next node.
        return x.apply("Pad", padding, value, self.axes)


def _conv(a: Attributes, x: Value, weight: Value, *bias: Value) -> Value:
    window = Window(a, weight)
    padding = window.padding(lengths(x)[2:])
    attributes = window.placed(padding, pool=False)
    if attributes is None:
        x, attributes = window.pad(x, padding), window.attributes()
    return x.apply("Conv", weight, *bias, group=a.fixed("groups"), **attributes)


def _conv_transpose(a: Attributes, x: Value, weight: Value, *bias: Value) -> Value:
    window = Window(a, weight)
    if a["same"]:
        padding = window.padding(list(window.stride))
        extra = [max(s - reach, 0) for s, reach in zip(window.stride, window.reach, strict=True)]
    else:
        padding, extra = a.fixed("padding"), a.fixed("output_padding")
    # ONNX Runtime errs if output_padding reaches the stride. That much is one more input cell.
    x = window.pad(x, [0, 0, *(n // s for n, s in zip(extra, window.stride, strict=True))])
    extra = [n % s for n, s in zip(extra, window.stride, strict=True)]
    attributes = {**window.attributes(padding), "output_padding": extra if any(extra) else None}
    return x.apply("ConvTranspose", weight, *bias, group=a.fixed("groups"), **attributes)


def _is_global(a: Attributes, x: Value) -> bool:
    """Whether the window is the whole image, as in `max_pool2d(x, x.shape[2:])`."""
    plain = not a["same"] and not any(a["padding"]) and set(a["dilation"]) == {1}
    return plain and a["kernel"] == lengths(x)[2:]


def _max_pool(a: Attributes, x: Value) -> Value:
    if _is_global(a, x):
        return reduce("ReduceMax", x, list(range(2, x.rank)), keep=True)
    window = Window(a)
    padding = window.covering(window.padding(lengths(x)[2:]))
    if attributes := window.placed(padding, pool=True):
        return x.apply("MaxPool", **attributes)
    return window.pad(x, padding, -math.inf).apply("MaxPool", **window.attributes())


def _avg_pool(a: Attributes, x: Value) -> Value:
    if _is_global(a, x):
        return reduce("ReduceMean", x, list(range(2, x.rank)), keep=True)
    window = Window(a)
    padding = window.padding(lengths(x)[2:])
    covering = window.covering(padding)
    counts = bool(a["count_include_pad"]) and padding != window.unpadded
    attributes = window.placed(covering, pool=True)
    # The cells that ceil_mode adds never count, though the padding before them may. And ONNX
    # Runtime 1.24 miscounts padding that is not the same on all sides.
    if attributes and (not counts or (covering == padding and len(set(padding)) == 1)):
        return x.apply("AveragePool", count_include_pad=int(counts), **attributes)

    def pooled(images: Value, cells: list[Whole]) -> Value:
        return window.pad(images, cells).apply("AveragePool", **window.attributes())

    if counts and covering == padding:
        return pooled(x, padding)
    ones = a.graph.scalar(1, x.dtype).apply("Expand", [1, 1, *lengths(x)[2:]])
    rest = covering
    if counts:
        ones = window.pad(ones, padding, 1)
        rest = [0 if c is p else c - p for c, p in zip(covering, padding, strict=True)]
    share = pooled(ones, rest)
    return pooled(x, covering) / share.equals(0).select(1, share)


def _padded_sizes(sizes: list[Whole], padding: list[Whole]) -> list[Whole]:
    return [n + (padding[axis] + padding[axis + 2]) for axis, n in enumerate(sizes)]


def _img2col(a: Attributes, x: Value) -> Value:
    g, window, sizes = a.graph, Window(a), lengths(x)[2:]
    padding = window.padding(sizes)
    patches = window.pad(x, padding)
    for axis, size in reversed(list(enumerate(_padded_sizes(sizes, padding)))):
        taps = g.ints(range(0, window.reach[axis], window.dilation[axis]))
        starts = count(g, size - (window.reach[axis] - 1), step=window.stride[axis])
        patches = patches.apply("Gather", unsqueeze(taps, [1]) + starts, axis=2 + axis)
    return transpose(patches, [1, 2, 4, 3, 5, 0]).apply("Flatten", axis=3)


def _col2img(a: Attributes, x: Value) -> Value:
    window, (batch, _, *sizes) = Window(a), a["shape"]
    padding = window.padding(sizes)
    columns = transpose(reshape(x, [lengths(x)[0], -1, batch]), [2, 0, 1])
    steps = {"strides": window.stride, "dilations": window.dilation}
    images = columns.apply("Col2Im", _padded_sizes(sizes, padding), window.kernel, **steps)
    for axis, size in enumerate(sizes):
        images = cut(images, 2 + axis, padding[axis], size + padding[axis])
    return images


RULES: dict[str, Rule] = {
    "conv1d": _conv,
    "conv2d": _conv,
    "conv_transpose2d": _conv_transpose,
    "max_pool1d": _max_pool,
    "max_pool2d": _max_pool,
    "avg_pool2d": _avg_pool,
    "img2col": _img2col,
    "col2img": _col2img,
}
