"""Every elementwise function against NumPy: dtypes, special values, layouts and errors."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import ndnet as nd
from support.strategies import (
    ALL_DTYPES,
    FLOATS,
    INTEGERS,
    assert_same,
    broadcastable,
    special_values,
)
from support.tables.models import OfInputs

ULPS = 4
ROUNDED_UNARY = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cos",
    "cosh",
    "exp",
    "expm1",
    "log",
    "log10",
    "log1p",
    "log2",
    "sin",
    "sinh",
    "tan",
    "tanh",
]
EXACT_UNARY = [
    "abs",
    "bitwise_invert",
    "ceil",
    "conj",
    "floor",
    "isfinite",
    "isinf",
    "isnan",
    "logical_not",
    "negative",
    "positive",
    "real",
    "reciprocal",
    "round",
    "sign",
    "signbit",
    "sqrt",
    "square",
    "trunc",
]
ROUNDED_BINARY = ["atan2", "hypot", "logaddexp", "pow"]
COMPARISONS = ["equal", "greater", "greater_equal", "less", "less_equal", "not_equal"]
EXACT_BINARY = [
    "add",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "copysign",
    "divide",
    "floor_divide",
    "logical_and",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "nextafter",
    "remainder",
    "subtract",
]
UNARY, BINARY = ROUNDED_UNARY + EXACT_UNARY, ROUNDED_BINARY + EXACT_BINARY + COMPARISONS


def expect(name, *x):
    """NumPy's result, but for the differences that docs/elementwise.md lists."""
    if name == "reciprocal":
        return np.divide(1, *x)
    if name in ("round", "conj") and x[0].dtype == bool:
        return x[0]
    if name == "square" and x[0].dtype == bool:
        raise TypeError
    function = getattr(np, name)
    y = function(*x)
    if y.dtype == np.float16:
        y = function(*x, dtype=np.float32)
    if name == "pow" and y.dtype.kind == "f":
        # NumPy takes a square root for a lone 0.5, against the standard at −0 and −∞.
        y = function(*[np.array(np.broadcast_to(v, y.shape), y.dtype).ravel() for v in x]).reshape(
            y.shape
        )
    return y


def check(name, *x):
    function = getattr(nd, name)
    try:
        with np.errstate(all="ignore"):
            expected = expect(name, *x)
    except (TypeError, ValueError, OverflowError) as error:
        kind = next(k for k in (TypeError, ValueError, OverflowError) if isinstance(error, k))
        with pytest.raises(kind):
            function(*x)
        return
    actual = np.asarray(function(*x))
    if name == "logaddexp":
        # Its two terms may cancel, so the error is measured beside the larger, which is up to 1.
        actual, expected = (np.where(np.abs(expected) < 1, y + 2, y) for y in (actual, expected))
    ulps = ULPS if name in ROUNDED_UNARY + ROUNDED_BINARY else 0
    try:
        # The standard leaves open which of two zeros is the larger.
        assert_same(actual, expected, ulps, signed_zeros=name not in ("maximum", "minimum", "clip"))
    except AssertionError as error:
        raise AssertionError(f"{name}{[getattr(v, 'dtype', v) for v in x]}: {error}") from None


@pytest.mark.parametrize("name", UNARY)
def test_special_values_of_every_dtype(name):
    for dtype in ALL_DTYPES:
        check(name, special_values(dtype))


@pytest.mark.parametrize("name", BINARY)
def test_special_values_of_every_pair_of_dtypes(name):
    for a, b in itertools.product(map(special_values, ALL_DTYPES), repeat=2):
        check(name, a[:, None], b)
        if name == "pow":
            check(name, a[:, None], b[b >= 0])


@pytest.mark.parametrize("name", BINARY)
def test_python_numbers_take_the_dtype_of_the_array(name):
    for x, number in itertools.product(map(special_values, ALL_DTYPES), [True, 3, -1, 2.5]):
        check(name, x, number)
        check(name, number, x)


@pytest.mark.parametrize("name", [*UNARY, *BINARY, "clip"])
@settings(max_examples=15)
@given(data=st.data())
def test_any_shapes_and_layouts(name, data):
    check(name, *data.draw(broadcastable(1 if name in UNARY else 2 if name in BINARY else 3)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", [*ROUNDED_UNARY, *ROUNDED_BINARY, "floor_divide", "remainder"])
def test_accuracy_at_every_magnitude(name, dtype):
    rng = np.random.default_rng(0)

    def spread():
        anything = np.frombuffer(rng.bytes(2000 * dtype.itemsize), dtype)
        moderate = rng.choice([-1, 1], 6000) * np.exp(rng.uniform(-20, 7, 6000))
        parts = [np.where(np.isnan(anything), 1, anything), moderate, moderate + 1, moderate - 1]
        return np.concatenate(parts, dtype=dtype)

    check(name, *[spread() for _ in range(1 if name in UNARY else 2)])


@pytest.mark.parametrize("dtype", FLOATS)
def test_accuracy_near_zeros_poles_and_overflow(dtype):
    edge = np.log(np.finfo(dtype).max) + np.linspace(-2, 1, 3001, dtype=dtype)
    for name in ("sinh", "cosh", "expm1"):
        check(name, np.concatenate([edge, -edge]))
    for name in ("sin", "cos", "tan"):
        check(name, (np.arange(-700_000, 700_000, 3) * np.pi / 2).astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ROUNDED_UNARY)
def test_a_result_does_not_depend_on_its_neighbours(name, dtype):
    x = np.linspace(-3, 3, 999, dtype=dtype)
    mixed = np.stack([x, np.resize(special_values(dtype), x.shape)], axis=1)
    assert_same(np.asarray(getattr(nd, name)(mixed))[:, 0], getattr(nd, name)(x))


@pytest.mark.parametrize("name", [*UNARY, *BINARY, "clip"])
def test_out_may_be_an_input_reversed(name):
    x = np.arange(1, 41) if name.startswith("bitwise") else np.linspace(-2, 2, 40)
    function, count = getattr(nd, name), 1 if name in UNARY else 2
    x = x.astype(function(*[x] * count).dtype)
    expected = np.array(function(*[x[::-1]] * count))
    function(*[x[::-1]] * count, out=x)
    assert_same(x, expected)


@pytest.mark.parametrize("number", [2**126, 2**127, -(2**127) - 1, 3**200])
def test_a_huge_python_integer_is_still_an_integer(number):
    for dtype in (*INTEGERS, *FLOATS):
        check("add", np.ones(2, dtype), number)


@pytest.mark.parametrize("dtype", FLOATS)
def test_logarithms_of_powers_of_the_base_are_whole(dtype):
    info = np.finfo(dtype)
    twos = np.arange(info.minexp - info.nmant, info.maxexp)
    assert_same(nd.log2(np.ldexp(1.0, twos).astype(dtype)), twos.astype(dtype))
    tens = range(11 if dtype == np.float32 else 23)
    assert_same(nd.log10(np.array([10**n for n in tens], dtype)), np.array(tens, dtype))


@pytest.mark.parametrize("name", COMPARISONS)
def test_integers_compare_exactly_with_any_python_integer(name):
    numbers = [-(2**63) - 1, -(2**63), -129, 256, 2**63 - 1, 2**63, 2**64 - 1, 2**64, 2**64 + 1]
    numbers += [2**127, -(2**127), 2**200]
    for x, number in itertools.product(map(special_values, INTEGERS), numbers):
        check(name, x, number)
        check(name, number, x)
    for a, b in itertools.product(numbers, repeat=2):
        assert getattr(nd, name)(a, b).item() == getattr(np, name)(a, b, dtype=object)


@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_any_byte_but_zero_is_true(name):
    odd = np.resize(np.uint8([0, 1, 2, 128, 255]), 67).view(bool)
    x = [odd] if name in UNARY else [odd[:, None], odd]
    if name not in ("negative", "positive", "sign", "square", "subtract"):
        function = getattr(nd, name)
        assert_same(function(*x), function(*[v.view(np.uint8) != 0 for v in x]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [3, 16, 64, 1025])
@pytest.mark.parametrize("at", [0, -1])
def test_clip_keeps_one_nan_at_any_length(at, length, dtype):
    x = np.linspace(-2, 2, length, dtype=dtype)
    x[at] = np.nan
    for arguments in [(x, -1, 1), (x, None, 1), (x, -1, None), (-x[1], x, 3), (x[1], -3, x)]:
        check("clip", *arguments)


@pytest.mark.parametrize("dtype", ALL_DTYPES[1:])
def test_clip_with_bounds_missing_crossed_or_out_of_range(dtype):
    for bounds in [(None, None), (1, None), (None, 2), (2, 1), (-(2**70), 2**70), (0.5, None)]:
        check("clip", special_values(dtype), *bounds)


@pytest.mark.parametrize("dtype", [np.uint64, np.int64, np.float32])
def test_a_missing_bound_survives_saving(dtype, tmp_path):
    x, model = special_values(dtype), OfInputs(lambda a: nd.clip(a, 1))
    nd.save(model, tmp_path / "model", example=x, store_sample=False)
    assert_same(nd.load(tmp_path / "model")(x), model(x))


@pytest.mark.parametrize("dtype", [np.int32, *FLOATS])
@pytest.mark.parametrize("decimals", [-2, -1, 1, 3])
def test_round_to_decimals(decimals, dtype):
    x = np.array([-1250, -15, -0.04, 0.125, 0.25, 25, 35.55555, 1351], dtype=float).astype(dtype)
    assert_same(nd.round(x, decimals), np.round(x, decimals))


def test_a_negative_integer_exponent_changes_nothing():
    x, exponents = np.full(100_000, 3), np.full(100_000, 2)
    exponents[-1] = -1
    with pytest.raises(ValueError, match="pow: integers cannot be raised to negative"):
        nd.pow(x, exponents, out=x)
    assert (x == 3).all()


@pytest.mark.parametrize(
    ("name", "point", "slope"),
    [("hypot", 0.0, 0), ("atan2", 0.0, 0), ("logaddexp", -np.inf, 0.5), ("logaddexp", 1e300, 0.5)],
)
def test_gradients_where_the_formula_breaks_down(name, point, slope):
    a, b = (nd.asarray(point, requires_grad=True) for _ in range(2))
    getattr(nd, name)(a, b).backward()
    assert (a.grad.item(), b.grad.item()) == (slope, slope)


@pytest.mark.parametrize("options", [{}, {"nan": np.inf, "posinf": -np.inf, "neginf": 2}])
def test_nan_to_num(options):
    special = np.array([np.nan, np.inf, -np.inf, 1.5])
    for x in (special, special.astype(np.float32), np.arange(3)):
        found = np.asarray(nd.nan_to_num(x, **options))
        np.testing.assert_array_equal(found, np.nan_to_num(x, **options), strict=True)
