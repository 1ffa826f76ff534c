import math

import numpy as np


def _op(forward, *slopes):
    """An op from its formula and its derivative with respect to each input."""
    return lambda *x, **options: (
        forward(*x, **options),
        lambda g: [g * slope(*x, **options) for slope in slopes],
    )


def discrete(forward):
    """An op whose result is not a float."""
    return lambda *x: (forward(*x), None)


def _wins(a, b):
    return (a > b) + (a == b) / 2


def _logistic(x):
    return 1 / (1 + np.exp(-x))


add = _op(np.add, lambda a, b: 1, lambda a, b: 1)
subtract = _op(np.subtract, lambda a, b: 1, lambda a, b: -1)
multiply = _op(np.multiply, lambda a, b: b, lambda a, b: a)
divide = _op(np.divide, lambda a, b: 1 / b, lambda a, b: -a / b**2)
pow = _op(np.power, lambda a, b: b * a ** (b - 1), lambda a, b: a**b * np.log(a))
maximum = _op(np.maximum, _wins, lambda a, b: _wins(b, a))
minimum = _op(np.minimum, lambda a, b: _wins(b, a), _wins)

negative = _op(np.negative, lambda x: -1)
square = _op(np.square, lambda x: 2 * x)
abs = _op(np.abs, np.sign)
sign = _op(np.sign, lambda x: 0)
sqrt = _op(np.sqrt, lambda x: 0.5 / np.sqrt(x))
exp = _op(np.exp, np.exp)
log = _op(np.log, lambda x: 1 / x)
tanh = _op(np.tanh, lambda x: np.cosh(x) ** -2)
relu = _op(lambda x: np.maximum(x, 0), lambda x: x > 0)
sigmoid = _op(_logistic, lambda x: _logistic(x) * _logistic(-x))

positive = _op(np.positive, lambda x: 1)
real = conj = positive
reciprocal = _op(np.reciprocal, lambda x: -(x**-2))
floor_divide = _op(np.floor_divide, lambda a, b: 0, lambda a, b: 0)
remainder = _op(np.remainder, lambda a, b: 1, lambda a, b: -(a // b))
copysign = _op(np.copysign, lambda a, b: np.sign(a) * np.copysign(1, b), lambda a, b: 0)
nextafter = _op(np.nextafter, lambda a, b: 1, lambda a, b: 0)
ceil, floor, trunc, round = (_op(f, lambda x: 0) for f in (np.ceil, np.floor, np.trunc, np.round))
clip = _op(
    np.clip,
    lambda x, low, high: (low <= x) & (x <= high),
    lambda x, low, high: (x < low) & (low <= high),
    lambda x, low, high: (x > high) | (low > high),
)

sin = _op(np.sin, np.cos)
cos = _op(np.cos, lambda x: -np.sin(x))
tan = _op(np.tan, lambda x: np.cos(x) ** -2)
asin = _op(np.asin, lambda x: (1 - x**2) ** -0.5)
acos = _op(np.acos, lambda x: -((1 - x**2) ** -0.5))
atan = _op(np.atan, lambda x: 1 / (1 + x**2))
sinh = _op(np.sinh, np.cosh)
cosh = _op(np.cosh, np.sinh)
asinh = _op(np.asinh, lambda x: (x**2 + 1) ** -0.5)
acosh = _op(np.acosh, lambda x: (x**2 - 1) ** -0.5)
atanh = _op(np.atanh, lambda x: 1 / (1 - x**2))
atan2 = _op(np.atan2, lambda a, b: b / (a**2 + b**2), lambda a, b: -a / (a**2 + b**2))
hypot = _op(np.hypot, lambda a, b: a / np.hypot(a, b), lambda a, b: b / np.hypot(a, b))
expm1 = _op(np.expm1, np.exp)
log1p = _op(np.log1p, lambda x: 1 / (1 + x))
log2 = _op(np.log2, lambda x: np.log2(np.e) / x)
log10 = _op(np.log10, lambda x: np.log10(np.e) / x)
logaddexp = _op(np.logaddexp, lambda a, b: _logistic(a - b), lambda a, b: _logistic(b - a))

equal = discrete(np.equal)
not_equal = discrete(np.not_equal)
less = discrete(np.less)
less_equal = discrete(np.less_equal)
greater = discrete(np.greater)
greater_equal = discrete(np.greater_equal)


def add_ndarray(a, b, ca=1, cb=1):
    return ca * a + cb * b, lambda g: [ca * g, cb * g]


def sub_ndarray(a, b, ca=1, cb=1):
    return add_ndarray(a, b, ca, -cb)


def mul_ndarray(a, b, ca=1, cb=1):
    return ca * a * cb * b, lambda g: [ca * cb * b * g, ca * cb * a * g]


def where(condition, a, b):
    return np.where(condition, a, b), lambda g: [None, g * condition, g * ~condition]


_erf, _erfc = np.vectorize(math.erf, otypes="d"), np.vectorize(math.erfc, otypes="d")
erf = _op(_erf, lambda x: 2 / math.sqrt(math.pi) * np.exp(-x * x))


def _curve(y, slope):
    return y, lambda g: [g * slope]


def leaky_relu(x, negative_slope=0.01):
    slope = np.where(x > 0, 1, negative_slope)
    return _curve(slope * x, slope)


def clipped_relu(x, slope=0, cut=20):
    y, backward = leaky_relu(x, slope)
    return np.minimum(y, cut), lambda g: backward(g * (y < cut))


def selu(x, alpha=1.6732632423543772, gamma=1.0507009873554805):
    below = np.minimum(x, 0)
    y = np.where(x > 0, x, alpha * np.expm1(below))
    return _curve(gamma * y, gamma * np.where(x > 0, 1, alpha * np.exp(below)))


def elu(x, alpha=1):
    return selu(x, alpha, 1)


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return gelu_tanh(x)
    share = _erfc(-x / math.sqrt(2)) / 2
    return _curve(x * share, share + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi))


def gelu_tanh(x):
    k = math.sqrt(2 / math.pi)
    t = np.tanh(k * (x + 0.044715 * x**3))
    return _curve(x * (1 + t) / 2, (1 + t + x * (1 - t * t) * k * (1 + 3 * 0.044715 * x * x)) / 2)


def silu(x):
    return _curve(x * _logistic(x), _logistic(x) * (1 + x * _logistic(-x)))


def hard_sigmoid(x, alpha=1 / 6, beta=0.5):
    line = alpha * x + beta
    return _curve(np.clip(line, 0, 1), alpha * ((line > 0) & (line < 1)))


def hard_swish(x):
    gate, through_gate = hard_sigmoid(x)
    return x * gate, lambda g: [g * gate + through_gate(g * x)[0]]


def softplus(x, beta=1, threshold=20):
    z = beta * x
    y = np.where(z > threshold, x, np.logaddexp(z, 0) / beta)
    return _curve(y, np.where(z > threshold, 1, _logistic(z)))
