"""Matrix products and contractions, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra import numpy as hnp

import ndnet as nd
from support.parity import assert_agrees, axis_of, tame
from support.strategies import ALL_DTYPES, FLOATS, arrays, assert_same, sample, shapes
from support.tables.checks import assert_close

each_dtype = pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
SMALL = shapes(max_dims=3, max_side=3)
ANY_PAIR = st.tuples(SMALL, SMALL)


def fitting(signature):
    found = hnp.mutually_broadcastable_shapes(
        signature=signature, max_dims=2, min_side=0, max_side=5
    )
    return found.map(lambda shapes: shapes.input_shapes)


def operands(data, dtype, pairs):
    """Two arrays, often of different dtypes. Huge integers would cancel if they became floats."""
    left, right = data.draw(pairs)
    other = data.draw(st.just(dtype) | st.sampled_from(ALL_DTYPES))
    special = np.result_type(dtype, other).kind != "f" or dtype.kind == other.kind
    a, b = arrays(dtype, left, special=special), arrays(other, right, special=special)
    return tame(data.draw(a)), tame(data.draw(b))


def by_objects(function):
    """BLAS skips some products with a zero, and so misses the NaN of 0·∞."""

    def reference(a, b, **options):
        plain = function(a, b, **options)
        if plain.dtype.kind != "f":
            return plain
        return np.asarray(function(a.astype(object), b.astype(object), **options), plain.dtype)

    return reference


@each_dtype
@given(data=st.data())
def test_matmul(dtype, data):
    a, b = operands(data, dtype, fitting(np.matmul.signature) | ANY_PAIR)
    assert_agrees(nd.matmul, np.matmul, a, b)
    assert_agrees(nd.matrix_transpose, np.matrix_transpose, a, exact=True)


@each_dtype
@given(data=st.data())
def test_dot_and_outer(dtype, data):
    a, b = operands(data, dtype, fitting(np.matmul.signature) | ANY_PAIR)
    assert_agrees(nd.dot, by_objects(np.dot), a, b)
    assert_agrees(nd.outer, np.outer, a, b, exact=True)


@each_dtype
@given(data=st.data())
def test_vecdot(dtype, data):
    a, b = operands(data, dtype, fitting(np.vecdot.signature) | ANY_PAIR)
    assert_agrees(nd.vecdot, np.vecdot, a, b)
    if a.ndim and b.ndim:
        assert_agrees(nd.vecdot, np.vecdot, a.T, b.T, axis=data.draw(axis_of(a)))


@each_dtype
@given(data=st.data())
def test_tensordot(dtype, data):
    left, paired, right = (data.draw(shapes(max_dims=2, max_side=3)) for _ in range(3))
    a, b = operands(data, dtype, st.just((left + paired, paired + right)))
    reference = by_objects(np.tensordot)
    assert_agrees(nd.tensordot, reference, a, b, axes=len(paired))
    order_a, order_b = (data.draw(st.permutations(range(x.ndim))) for x in (a, b))
    axes_a = [order_a.index(len(left) + i) for i in range(len(paired))]
    axes_b = [order_b.index(i) - b.ndim for i in range(len(paired))]
    a, b = a.transpose(order_a), b.transpose(order_b)
    assert_agrees(nd.tensordot, reference, a, b, axes=(axes_a, axes_b))


@given(
    data=st.data(),
    dtype=st.sampled_from(FLOATS),
    sizes=st.tuples(*[st.integers(0, 20)] * 3),
    scales=st.tuples(*[st.sampled_from([0, 1, -0.5, 3])] * 2),
    turned=st.tuples(st.booleans(), st.booleans()),
)
def test_gemm(data, dtype, sizes, scales, turned):
    (m, k, n), (alpha, beta), (trans_a, trans_b) = sizes, scales, turned
    a, b = (data.draw(arrays(dtype, shape, special=False)) for shape in [(m, k), (k, n)])
    out = data.draw(arrays(dtype, (m, n), special=beta == 0, writable=True))
    expected = alpha * a.astype(np.float64) @ b + (beta * out if beta else 0)
    a, b = a.T if trans_a else a, b.T if trans_b else b
    nd.gemm(a, b, alpha=alpha, beta=beta, trans_a=trans_a, trans_b=trans_b, out=out)
    assert_close(out, expected, dtype.type)


@given(data=st.data(), dtype=st.sampled_from(FLOATS), sizes=st.tuples(*[st.integers(0, 20)] * 3))
def test_gemm_with_a_transpose_and_a_bias(data, dtype, sizes):
    m, k, n = sizes
    a, b, bias = (
        data.draw(arrays(dtype, shape, special=False)) for shape in [(m, k), (k, n), (n,)]
    )
    expected = a.astype(np.float64) @ b
    assert_close(nd.gemm_tab(a.T, b, bias), expected + bias, dtype.type)
    assert_close(nd.gemm_atb(a, b.T), expected, dtype.type)


@given(x=arrays(shape=shapes(min_dims=1)), keepdims=st.booleans(), data=st.data())
def test_sum_axis_is_sum(x, keepdims, data):
    axis = data.draw(axis_of(x))
    assert_agrees(nd.sum_axis, np.sum, tame(x), axis=axis, keepdims=keepdims)


@pytest.mark.parametrize("dtype", ["i4", "f8"])
@pytest.mark.parametrize(
    "product",
    [
        lambda xp, x, out: xp.matmul(x, x.T, out=out(x)),
        lambda xp, x, out: xp.matmul(x, x[0], out=out(x[0])),
        lambda xp, x, out: xp.dot(x.T, x, out=out(x)),
        lambda xp, x, out: xp.vecdot(x, x.T, out=out(x[:, 1])),
        lambda xp, x, out: xp.outer(x[0], x[:, 1], out=out(x)),
    ],
)
def test_out_may_overlap_the_inputs(product, dtype):
    x = sample("i1", (40, 40), special=False).astype(dtype)
    expected = product(np, x, lambda view: None)
    assert_same(product(nd, x, lambda view: view), expected, signed_zeros=False)


def test_gemm_may_add_to_its_own_input():
    x = sample("i1", (40, 40), special=False).astype(np.float32)
    expected = 2 * x @ x.T - x
    nd.gemm(x, x, alpha=2, beta=-1, trans_b=True, out=x)
    assert_same(x, expected, signed_zeros=False)


@pytest.mark.parametrize("product", [nd.matmul, nd.dot, nd.gemm])
def test_an_empty_product_clears_a_used_buffer(product):
    out = np.full((4, 4), np.nan)
    product(np.ones((4, 0)), np.ones((0, 4)), out=out)
    assert_same(out, np.zeros((4, 4)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": 3}, "cannot pair 3 axes"),
        ({"axes": -1}, "cannot pair -1 axes"),
        ({"axes": 2}, r"axes \(0, 1\) of shape \(2, 3\) do not match"),
        ({"axes": ([0], [])}, "do not match"),
        ({"axes": ([0, 0], [1, 1])}, "repeat an axis"),
        ({"axes": (0, 2)}, "out of bounds"),
        ({"axes": (0, 1, 0)}, "a number or a pair"),
        ({"axes": 1, "out": np.ones(4)}, r"tensordot: the result has shape \(2, 2\)"),
    ],
)
def test_tensordot_names_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        nd.tensordot(np.ones((2, 3)), np.ones((3, 2)), **options)
