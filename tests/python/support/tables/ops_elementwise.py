import numpy as np

import ndnet as nd
from ndnet import nn
from support.reference import elementwise as ref

from .inputs import B, Input, N, integers, mask, normal, positive, tied
from .rows import Op


def _inside_one(*axes):
    return Input(axes, lambda rng, shape: rng.uniform(-0.9, 0.9, shape))


def _rows(names, *inputs):
    return [Op(getattr(nd, name), getattr(ref, name), *inputs) for name in names.split()]


def _discrete_rows(names, *inputs):
    return [Op(getattr(nd, n), ref.discrete(getattr(np, n)), *inputs) for n in names.split()]


ROWS = [
    Op(nd.add, ref.add, (B, N), (B, N)),
    Op(nd.add, ref.add, (B, 1, N), (4, 1)),
    Op(nd.add, ref.add, (), ()),
    Op(nd.add, ref.add, (2, 0), (2, 1)),
    Op(nd.subtract, ref.subtract, (B, N), (N,)),
    Op(nd.subtract, ref.subtract, (), (B, N)),
    Op(nd.multiply, ref.multiply, (B, N), (B, N)),
    Op(nd.multiply, ref.multiply, (B, N), (B, 1)),
    Op(nd.divide, ref.divide, (B, N), positive(B, N)),
    Op(nd.divide, ref.divide, (B, 1), positive(N)),
    Op(nd.pow, ref.pow, positive(B, N), (B, N)),
    Op(nd.pow, ref.pow, positive(B, N), ()),
    Op(nd.maximum, ref.maximum, (B, N), (N,)),
    Op(nd.maximum, ref.maximum, tied(B, N), tied(B, N), smooth=False),
    Op(nd.minimum, ref.minimum, (B, N), (N,)),
    Op(nd.minimum, ref.minimum, tied(B, N), tied(B, N), smooth=False),
    Op(nd.negative, ref.negative, (B, N)),
    Op(nd.square, ref.square, (B, N)),
    Op(nd.abs, ref.abs, (B, N)),
    Op(nd.abs, ref.abs, tied(B, N), smooth=False),
    Op(nd.sign, ref.sign, (B, N)),
    Op(nd.sqrt, ref.sqrt, positive(B, N)),
    Op(nd.exp, ref.exp, (B, N)),
    Op(nd.log, ref.log, positive(B, N)),
    Op(nd.tanh, ref.tanh, normal(B, N, deviation=4)),
    Op(nn.sigmoid, ref.sigmoid, normal(B, N, deviation=8)),
    Op(nn.relu, ref.relu, (B, N)),
    Op(nn.relu, ref.relu, tied(B, N), smooth=False),
    Op(nd.equal, ref.equal, tied(B, N), tied(N)),
    Op(nd.not_equal, ref.not_equal, tied(B, N), tied(N)),
    Op(nd.less, ref.less, tied(B, N), tied(N)),
    Op(nd.less_equal, ref.less_equal, tied(B, N), tied(N)),
    Op(nd.greater, ref.greater, tied(B, N), tied(N)),
    Op(nd.greater_equal, ref.greater_equal, tied(B, N), tied(N)),
    Op(nd.add_ndarray, ref.add_ndarray, (B, N), (N,), ca=0.3, cb=-2),
    Op(nd.sub_ndarray, ref.sub_ndarray, (B, 1), (B, N), ca=0.3, cb=-2),
    Op(nd.mul_ndarray, ref.mul_ndarray, (B, N), (B, N), ca=0.3, cb=-2),
    Op(nd.where, ref.where, mask(B, N), (B, N), (B, N)),
    Op(nd.where, ref.where, mask(B, 1), (N,), ()),
    Op(nd.clip, ref.clip, (B, N), (N,), (B, 1)),
    Op(nd.clip, ref.clip, tied(B, N), tied(N), tied(B, N), smooth=False),
    *_rows("positive real conj ceil floor trunc round", normal(B, N, deviation=3)),
    *_rows("sin cos atan sinh cosh asinh expm1", (B, N)),
    *_rows("tan asin acos atanh log1p", _inside_one(B, N)),
    *_rows("reciprocal log2 log10", positive(B, N)),
    *_rows("acosh", normal(B, N, mean=8)),
    *_rows("atan2 hypot logaddexp copysign nextafter", (B, N), (N,)),
    *_rows("floor_divide remainder", normal(B, N, deviation=4), positive(N)),
    *_discrete_rows("isnan isinf isfinite signbit logical_not", tied(B, N)),
    *_discrete_rows("logical_and logical_or logical_xor", mask(B, N), tied(N)),
    *_discrete_rows("bitwise_invert", integers(B, N, low=-99, high=99)),
    *_discrete_rows(
        "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift pow",
        integers(B, N, low=-99, high=99),
        integers(N, high=9),
    ),
]
