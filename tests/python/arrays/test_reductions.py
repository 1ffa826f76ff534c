"""Reductions and running totals, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import ndnet as nd
from support.parity import assert_agrees, axes_of, axis_of, tame
from support.strategies import ALL_DTYPES, FLOATS, INTEGERS, arrays, assert_same, sample, shapes

each_dtype = pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
SMALL = shapes(max_dims=3, max_side=3)
INF, NAN = np.inf, np.nan


def gradient(function, values, dtype=np.float64):
    x = nd.asarray(np.array(values, dtype), requires_grad=True)
    function(x).sum().backward()
    return np.asarray(x.grad).tolist()


def log_sum_exp(x, axis, keepdims):
    x = x if x.dtype.kind == "f" else x.astype(np.float64)
    return np.logaddexp.reduce(x, axis, keepdims=keepdims)


@each_dtype
@given(data=st.data(), keepdims=st.booleans())
def test_exact_reductions(dtype, data, keepdims):
    x = data.draw(arrays(dtype, shapes() | shapes(1, 2, max_side=70)))
    for names, axis in [
        (["max", "min", "all", "any", "count_nonzero"], data.draw(axes_of(x))),
        (["argmax", "argmin"], data.draw(st.none() | axis_of(x))),
    ]:
        for name in names:
            ours, theirs = getattr(nd, name), getattr(np, name)
            assert_agrees(ours, theirs, x, axis=axis, keepdims=keepdims, exact=True)


@each_dtype
@given(data=st.data(), keepdims=st.booleans())
def test_rounded_reductions(dtype, data, keepdims):
    x = tame(data.draw(arrays(dtype, SMALL)))
    options = {"axis": data.draw(axes_of(x)), "keepdims": keepdims}
    for name in ("sum", "prod"):
        assert_agrees(getattr(nd, name), getattr(np, name), x, **options)
    assert_agrees(nd.logsumexp, log_sum_exp, x, **options)
    # Large integers of both signs cancel, and what is left depends on the order.
    x = x // 2**16 // 2**16 // 2**16 if dtype.itemsize == 8 and dtype.kind != "f" else x
    for name in ("mean", "var", "std"):
        assert_agrees(getattr(nd, name), getattr(np, name), x, **options)


@each_dtype
@given(data=st.data(), initial=st.booleans())
def test_running_totals(dtype, data, initial):
    x = tame(data.draw(arrays(dtype, SMALL)))
    axis = data.draw(st.none() | axis_of(x))
    for name in ("cumulative_sum", "cumulative_prod"):
        assert_agrees(getattr(nd, name), getattr(np, name), x, axis=axis, include_initial=initial)
    for name in ("cumsum", "cumprod"):
        assert_agrees(getattr(nd, name), getattr(np, name), x, axis=axis)


@pytest.mark.parametrize("name", ["sum", "prod", "cumsum", "cumprod"])
@given(data=st.data())
def test_elements_are_converted_to_the_dtype_first(name, data):
    x = data.draw(arrays(shape=SMALL, special=False))
    dtype = data.draw(st.sampled_from(FLOATS + INTEGERS[: 4 if x.dtype.kind == "f" else 8]))
    assert_agrees(getattr(nd, name), getattr(np, name), x, dtype=dtype)


@each_dtype
@given(data=st.data(), n=st.integers(1, 4) | st.sampled_from([-1, 100]))
def test_diff(dtype, data, n):
    x = data.draw(arrays(dtype))
    axis = data.draw(axis_of(x))
    edge = tuple(2 if i in (axis, axis + x.ndim) else length for i, length in enumerate(x.shape))
    edges = st.dictionaries(
        st.sampled_from(["prepend", "append"]), arrays(dtype, st.sampled_from([(), edge, (7,)]))
    )
    assert_agrees(nd.diff, np.diff, x, n=n, axis=axis, exact=True, **data.draw(edges))


def test_diff_of_a_huge_order_is_empty():
    assert nd.diff(np.arange(5), 2**31 - 1).shape == (0,)


@pytest.mark.parametrize("name", ["var", "std"])
def test_correction_is_ddof(name):
    ours, x = getattr(nd, name), sample("f8", (4, 6), special=False)
    assert_agrees(ours, getattr(np, name), x, axis=0, ddof=1)
    assert_agrees(ours, getattr(np, name), x, axis=1, correction=2.5)
    assert_agrees(ours, getattr(np, name), x.astype("f4"), dtype="f8")
    assert_same(ours([1.0, 2.0], correction=2), np.float64(NAN))
    with pytest.raises(ValueError, match="only one"):
        ours(x, correction=1, ddof=1)
    with pytest.raises(TypeError, match="int32 arrays are not supported"):
        ours(x, dtype=np.int32)


@pytest.mark.parametrize(("dtype", "mean"), [("f4", 2.0**23), ("f8", 2.0**52)])
def test_variance_is_accurate_at_a_large_mean(dtype, mean):
    deviations = np.random.default_rng(0).integers(0, 3, (1001, 2))
    x = nd.asarray((mean + deviations).astype(dtype), requires_grad=True)
    variance = nd.var(x, 0)
    variance.sum().backward()
    np.testing.assert_allclose(variance.detach(), deviations.var(0), rtol=1e-6)
    np.testing.assert_allclose(x.grad, 2 * (deviations - deviations.mean(0)) / 1001, atol=1e-8)


def test_long_float32_sums_do_not_stall():
    ones = np.broadcast_to(np.float32(1), (20_000_000, 2))
    assert_same(nd.mean(ones, axis=0), np.ones(2, np.float32))
    assert nd.cumulative_sum(ones[:, 0])[-1].item() == 20_000_000


@pytest.mark.parametrize("shape", [(70_000,), (300, 257), (3, 40, 1100)])
def test_running_sums_across_bands_and_threads(shape):
    x = sample("i4", shape)
    for axis in range(x.ndim):
        assert_agrees(nd.cumulative_sum, np.cumulative_sum, x, axis=axis, include_initial=True)


def test_a_running_sum_may_overwrite_its_input():
    x = np.arange(6.0)
    nd.cumulative_sum(x[:-1], include_initial=True, out=x)
    assert x.tolist() == [0, 0, 1, 3, 6, 10]


def test_product_gradients_at_zeros():
    assert gradient(lambda x: nd.prod(x, 1), [[2, 0, 3], [0, 5, 0]]) == [[0, 6, 0], [0, 0, 0]]
    assert gradient(nd.cumulative_prod, [2, 0, 3, 0, 4]) == [1, 8, 0, 0, 0]


@pytest.mark.parametrize("name", ["sum", "prod", "var", "std", "logsumexp", "cumsum", "cumprod"])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_an_empty_array_has_an_empty_gradient(name, axis):
    assert gradient(lambda x: getattr(nd, name)(x, axis), [[], []]) == [[], []]


def test_equal_elements_give_std_a_zero_gradient():
    assert gradient(nd.std, [3, 3, 3]) == [0, 0, 0]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("values", "result", "slopes"),
    [
        ([1e30, 1e30], 1e30, [0.5, 0.5]),
        ([-1e30, -INF], -1e30, [1, 0]),
        ([-INF, -INF], -INF, [0.5, 0.5]),
        ([INF, 1, -INF], INF, [1, 0, 0]),
        ([INF, NAN], NAN, [NAN, NAN]),
    ],
)
def test_logsumexp_at_the_extremes(dtype, values, result, slopes):
    assert_same(nd.logsumexp(np.array(values, dtype)), np.array(result, dtype))
    np.testing.assert_array_equal(gradient(nd.logsumexp, values, dtype), slopes)
