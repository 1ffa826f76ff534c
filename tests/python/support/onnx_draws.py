"""Random uses of ONNX's array operators: each function draws one, which may be invalid."""

from dataclasses import dataclass

import numpy as np
from onnx.numpy_helper import from_array

from support.onnx_graphs import ints

DRAWS = {}
ENDS = [-(2**63), -(2**31), 2**31 - 1, 2**63 - 1]


@dataclass
class Setting:
    """An input that a model may hold as a constant or take as data. Its shape is fixed."""

    array: np.ndarray


@dataclass
class Columns:
    """An input whose last axis has a fixed length."""

    array: np.ndarray


class Use:
    """A node. An input that is a plain array has only dynamic axes, and None is left out."""

    def __init__(self, *inputs, opset=21, outputs=1, **attributes):
        self.inputs, self.opset, self.outputs = inputs, opset, outputs
        self.attributes = {name: value for name, value in attributes.items() if value is not None}


class Dice:
    def __init__(self, *seed):
        self.rng = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def flag(self):
        return self.int(0, 1)

    def one_of(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def ints(self, low, high, shape):
        return np.asarray(self.rng.integers(low, max(high + 1, low + 1), shape))

    def shape(self, least=1, most=3, empty=True):
        lengths = [0, 1, 1, 2, 2, 3, 3, 4, 5, 6][0 if empty else 1 :]
        return [self.one_of(*lengths) for _ in range(self.int(least, most))]

    def array(self, shape=None, dtype=None):
        """Small numbers, with many ties."""
        dtype = np.dtype(dtype or self.one_of("float32", "float32", "float64", "int32", "int64"))
        numbers = self.ints(-4, 4, self.shape() if shape is None else shape)
        return np.asarray(numbers * 0.75 if dtype.kind == "f" else numbers).astype(dtype)

    def axis(self, rank):
        return self.int(-rank, rank - 1)

    def axes(self, rank, least=1):
        chosen = self.rng.permutation(rank)[: self.int(least, rank)]
        return ints(*(axis - rank * self.flag() for axis in chosen))

    def broadcastable(self, shape):
        return [self.one_of(length, length, 1) for length in shape[self.int(0, len(shape)) :]]


def draws(*operators):
    def register(function):
        DRAWS.update(dict.fromkeys(operators, function))
        return function

    return register


def number(value, dtype=np.int64):
    return Setting(np.array(value, dtype))


@draws("Sub", "Max", "Less", "Equal")
def binary(d):
    x = d.array()
    return Use(x, d.array(d.broadcastable(x.shape), x.dtype))


@draws("Div")
def div(d):
    x, divisor = binary(d).inputs
    return Use(x, np.where(divisor == 0, 3, divisor).astype(x.dtype))


@draws("Mod")
def mod(d):
    x, divisor = div(d).inputs
    return Use(x, divisor, fmod=int(x.dtype.kind == "f" or d.flag()))


@draws("Pow")
def power(d):
    x = d.array()
    exponent = d.ints(-2, 3, d.broadcastable(x.shape)).astype(d.array().dtype)
    return Use(np.where(x == 0, 1, x).astype(x.dtype), exponent)


@draws("Clip")
def clip(d):
    x = d.array()
    return Use(x, *(d.one_of(None, Setting(d.array((), x.dtype))) for _ in "ab"))


@draws("Cast")
def cast(d):
    return Use(abs(d.array()), to=d.one_of(1, 2, 3, 4, 5, 6, 7, 9, 11, 12, 13))


@draws("Shape")
def shape(d):
    return Use(d.array(), start=d.one_of(None, d.int(-5, 5)), end=d.one_of(None, d.int(-5, 5)))


@draws("Size", "NonZero", "Transpose")
def plain(d):
    return Use(d.array(d.shape(0), "float32"))


@draws("Reshape")
def reshape(d):
    x = d.array()
    lengths = list(d.rng.permutation(x.shape)) if d.flag() else [*x.shape, 1]
    lengths[d.axis(len(lengths))] = d.one_of(0, -1)
    return Use(x, Setting(ints(*lengths)), allowzero=int(-1 not in lengths and d.flag()))


@draws("Flatten")
def flatten(d):
    x = d.array()
    return Use(x, axis=d.int(-x.ndim, x.ndim))


@draws("Squeeze")
def squeeze(d):
    shape = d.shape()
    axes = d.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    return Use(d.array(shape), d.one_of(None, Setting(axes), Setting(axes)))


@draws("Unsqueeze")
def unsqueeze(d):
    axes = d.axes(4)
    return Use(d.array(d.shape(4 - len(axes), 4 - len(axes))), Setting(axes))


@draws("Expand")
def expand(d):
    shape = d.shape()
    return Use(d.array(d.broadcastable(shape)), Setting(ints(*d.broadcastable(shape))))


@draws("Tile")
def tile(d):
    x = d.array()
    return Use(x, Setting(d.ints(0, 3, x.ndim)))


@draws("Concat")
def concat(d):
    x = d.array()
    axis = d.axis(x.ndim)
    return Use(x, np.repeat(x, d.int(0, 2), axis), x, axis=axis)


@draws("Split")
def split(d):
    x, count = d.array(), d.int(1, 3)
    axis = d.axis(x.ndim)
    if d.flag():
        return Use(x, outputs=count, axis=axis, **d.one_of({"num_outputs": count}, {"opset": 13}))
    cuts = np.sort(d.ints(0, x.shape[axis], count - 1))
    return Use(x, Setting(np.diff([0, *cuts, x.shape[axis]])), outputs=count, axis=axis)


@draws("Slice")
def slice_(d):
    x = d.array()
    axes = d.axes(x.ndim)
    bounds = [ints(*(d.one_of(*ENDS, *range(-8, 9)) for _ in axes)) for _ in "ab"]
    steps = ints(*(d.one_of(1, 1, 2, 3, -1, -1, -2, 2**31 - 1) for _ in axes))
    if d.int(0, 5) == 0:
        return Use(x, opset=9, starts=bounds[0], ends=bounds[1], axes=axes % x.ndim)
    return Use(x, *map(Setting, bounds), d.one_of(Setting(axes), None), Setting(steps))


@draws("Pad")
def pad(d):
    mode = d.one_of("constant", "constant", "edge", "reflect", "wrap")
    x = d.array(d.shape(empty=mode == "constant"))
    axes = d.one_of(None, d.axes(x.ndim))
    lengths = np.array(x.shape)[slice(None) if axes is None else axes]
    most = 3 if mode == "constant" else np.maximum(lengths - 2, 0)
    least = -(lengths > 2).astype(int)
    pads = d.rng.integers(least, most + 1, (2, len(lengths))).ravel()
    value = d.one_of(None, Setting(d.array((), x.dtype)))
    return Use(x, Setting(pads), value, None if axes is None else Setting(axes), mode=mode)


@draws("CenterCropPad")
def center_crop_pad(d):
    x = d.array(d.shape(empty=False))
    axes = d.axes(x.ndim)
    return Use(x, Setting(d.ints(1, 7, len(axes))), axes=axes, opset=18)


def positions(d, length, shape):
    return d.ints(-length, length - 1, shape)


@draws("Gather")
def gather(d):
    x = d.array(d.shape(empty=False))
    axis = d.axis(x.ndim)
    indices = positions(d, x.shape[axis], d.shape(0, 2)).astype(d.one_of("int32", "int64"))
    return Use(d.one_of(x, Setting(x)), d.one_of(indices, Setting(indices)), axis=axis)


def elements(d):
    x = d.array(d.shape(empty=False))
    axis = d.axis(x.ndim)
    shape = [d.int(1, length) for length in x.shape]
    shape[axis] = d.int(0, 9)
    return x, positions(d, x.shape[axis], shape), axis


@draws("GatherElements")
def gather_elements(d):
    x, indices, axis = elements(d)
    return Use(x, indices, axis=axis)


@draws("ScatterElements")
def scatter_elements(d):
    x, indices, axis = elements(d)
    reduction = d.one_of("none", "add", "mul", "max", "min")
    return Use(x, indices, d.array(indices.shape, x.dtype), axis=axis, reduction=reduction)


def coordinates(d, lengths, shape):
    return Columns(np.stack([positions(d, length, shape) for length in lengths], -1))


@draws("GatherND")
def gather_nd(d):
    x = d.array(d.shape(empty=False))
    shared = d.int(0, x.ndim - 1)
    lengths = x.shape[shared : d.int(shared + 1, x.ndim)]
    return Use(x, coordinates(d, lengths, [*x.shape[:shared], *d.shape(0, 2)]), batch_dims=shared)


@draws("ScatterND")
def scatter_nd(d):
    x, shape = d.array(d.shape(empty=False)), d.shape(0, 2)
    count = d.int(1, x.ndim)
    updates = d.array([*shape, *x.shape[count:]], x.dtype)
    reduction = d.one_of("none", "add", "mul", "max", "min")
    return Use(x, coordinates(d, x.shape[:count], shape), updates, reduction=reduction)


@draws("Compress")
def compress(d):
    x = d.array()
    return Use(x, d.array([d.int(0, 7)]) > 0, axis=d.one_of(None, d.axis(x.ndim)))


@draws("Unique")
def unique(d):
    x = np.sign(d.array(d.shape(empty=False), d.one_of("float32", "int64")))
    return Use(x, outputs=4, axis=d.one_of(None, d.axis(x.ndim)), sorted=d.flag())


@draws("OneHot")
def one_hot(d):
    labels = d.array(dtype="int64")
    values = Setting(d.array([2], "float32"))
    return Use(labels, number(d.int(1, 5)), values, axis=d.axis(labels.ndim + 1))


@draws("Trilu")
def trilu(d):
    return Use(d.array(d.shape(2)), d.one_of(None, number(d.int(-7, 7))), upper=d.flag())


@draws("ReverseSequence")
def reverse_sequence(d):
    x, time = d.array(d.shape(2, empty=False)), d.flag()
    lengths = d.ints(1, x.shape[time], x.shape[1 - time])
    return Use(x, lengths, time_axis=time, batch_axis=1 - time)


@draws("ConstantOfShape")
def constant_of_shape(d):
    return Use(Setting(ints(*d.shape(0))), value=d.one_of(None, from_array(d.array([1]))))


@draws("EyeLike")
def eye_like(d):
    return Use(d.array(d.shape(2, 2)), k=d.int(-7, 7), dtype=d.one_of(None, 1, 7))


@draws("Range")
def range_(d):
    start, limit = d.array([2]) * 3
    delta = d.one_of(-3, -1, 1, 2) * d.one_of(1, 0.75 if start.dtype.kind == "f" else 1)
    return Use(*(number(value, start.dtype) for value in (start, limit, delta)))


@draws(*(f"Reduce{name}" for name in ["Sum", "Prod", "L1", "L2", "SumSquare", "Max", "Min"]))
def reduce(d, x=None):
    x = d.array(dtype=d.one_of("float32", "float32", "int32")) if x is None else x
    axes = d.one_of(None, *[Setting(d.axes(x.ndim, least=0))] * 3)
    if x.size == 0 and axes is not None:
        # Of no elements, ONNX Runtime 1.24 overlooks negative axes and noop_with_empty_axes.
        axes = Setting(axes.array % x.ndim)
    return Use(x, axes, keepdims=d.flag(), noop_with_empty_axes=d.flag() if x.size else 0)


@draws("ReduceMean", "ReduceLogSum", "ReduceLogSumExp")
def reduce_positive(d):
    return reduce(d, abs(d.array(d.shape(empty=False), d.one_of("float32", "float64"))) + 1)


@draws("ArgMax", "ArgMin")
def arg_extreme(d):
    x = d.array(d.shape(empty=False))
    return Use(x, axis=d.axis(x.ndim), keepdims=d.flag(), select_last_index=d.flag())


@draws("CumSum")
def cum_sum(d):
    x = d.array()
    return Use(x, number(d.axis(x.ndim)), exclusive=d.flag(), reverse=d.flag())


@draws("TopK")
def top_k(d):
    x = d.array()
    axis = d.axis(x.ndim)
    return Use(x, number([d.int(0, x.shape[axis])]), outputs=2, axis=axis, largest=d.flag())


@draws("Einsum")
def einsum(d):
    equation = d.one_of("ij,jk", "bij, bjk -> bki", "ii->i", "iji->j", "...ij,j->...i", "i,j,i")
    lengths = {letter: d.int(1, 4) for letter in "bijk."}
    terms = equation.replace(" ", "").replace("...", "..").partition("->")[0].split(",")
    operands = [d.array([lengths[letter] for letter in term], "float32") for term in terms]
    return Use(*operands, equation=equation)


@draws("Det")
def det(d):
    side = d.int(1, 3)
    return Use(d.array([*d.shape(0, 1, empty=False), side, side], "float32") / 4, opset=11)


@draws("DFT")
def dft(d):
    parts = d.int(1, 2)
    x = d.array([*d.shape(2, 3, empty=False), parts], "float64")
    inverse = d.flag()
    options = {"inverse": inverse, "onesided": int(parts == 1 and not inverse and d.flag())}
    axis = d.one_of(-2, *range(1, x.ndim - 1))
    length = d.one_of(None, number(d.int(x.shape[axis], 9)))
    if d.flag():
        return Use(Columns(x), length, opset=17, axis=axis, **options)
    return Use(Columns(x), length, number(axis), opset=20, **options)


@draws("STFT")
def stft(d):
    length = d.int(1, 9)
    x = d.array([d.int(1, 3), d.int(length, 30), 1], "float64")
    window = d.one_of(None, Setting(d.array([length], "float64")))
    return Use(Columns(x), number(d.int(1, 5)), window, number(length), onesided=d.flag())


@draws("HannWindow", "HammingWindow", "BlackmanWindow")
def window(d):
    return Use(number(d.int(2, 40)), periodic=d.flag())


@draws("MelWeightMatrix")
def mel_weight_matrix(d):
    sizes = d.int(1, 80), d.one_of(16, 400, 511, 1024), d.one_of(16000, 22050)
    edges = d.one_of(0, 20, 125), d.one_of(3800, 7600, 7999)
    return Use(*map(number, sizes), *(number(edge, np.float32) for edge in edges))
