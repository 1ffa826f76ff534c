"""The rules of the tape. Each op's own gradient is tested with the op."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndnet as nd


@pytest.fixture
def x():
    return nd.asarray([1.0, 2.0], requires_grad=True)


def test_gradients_add_up_until_cleared(x):
    (x * x).sum().backward()
    (x * 3).backward([1, 10])
    assert x.grad.tolist() == [5, 34]
    x.grad = None
    x.sum().backward()
    assert x.grad.tolist() == [1, 1]


def test_gradients_share_no_memory(x):
    other, seed = nd.asarray([0.0, 0.0], requires_grad=True), np.ones(2)
    (x + other).backward(seed)
    x.grad *= 5
    assert other.grad.tolist() == seed.tolist() == [1, 1]


def test_numpy_on_the_left_keeps_the_gradient(x):
    (np.float64(2) * (np.array([3.0, 4.0]) * x)).sum().backward()
    assert x.grad.tolist() == [6, 8]


@pytest.mark.parametrize("grad", [None, np.ones(3)])
def test_the_arriving_gradient_must_fit(x, grad):
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        (x * 2).backward(grad)


def test_a_second_pass_needs_retain_graph(x):
    y = (x * x).sum()
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    assert x.grad.tolist() == [4, 8]


def test_second_derivative(x):
    (x * x * x).sum().backward(create_graph=True)
    first, x.grad = x.grad, None
    first.sum().backward()
    assert x.grad.tolist() == [6, 12]


def test_detach_shares_memory_and_stops_the_gradient(x):
    assert np.shares_memory(np.asarray(x), np.asarray(x.detach()))
    (x * x.detach()).sum().backward()
    assert x.grad.tolist() == [1, 2]


def test_no_grad_nests_and_is_per_thread(x):
    def records():
        return (x * 2).requires_grad

    with nd.no_grad(), ThreadPoolExecutor(1) as pool:
        assert not nd.no_grad()(records)()
        assert not records()
        assert pool.submit(records).result()
    assert records()


def test_changing_what_backward_needs_is_an_error_that_adds_nothing(x):
    factor = nd.ones(2)
    y = (x * factor).sum() + x.sum()
    factor[0] = 5
    with pytest.raises(RuntimeError, match="changed in place"):
        y.backward()
    assert x.grad is None


def test_in_place_arithmetic_is_differentiated(x):
    h = x * 2
    h *= x
    h += x
    h.sum().backward()
    assert x.grad.tolist() == [5, 9]


def test_a_leaf_changes_only_under_no_grad(x):
    with pytest.raises(RuntimeError, match="no_grad"):
        x[0] = 0
    with nd.no_grad():
        x -= 1
    assert (x.tolist(), x.requires_grad) == ([0, 1], True)


def test_a_long_chain_does_not_overflow_the_stack(x):
    y = x
    for _ in range(20_000):
        y = y + x
    y.sum().backward()
    assert x.grad.tolist() == [20_001] * 2


@pytest.mark.parametrize(
    "function",
    [
        lambda w: nd.linspace(w, 3, 3),
        lambda w: nd.arange(w, 3),
        lambda w: nd.random.uniform(0, w),
        lambda w: nd.add_ndarray([1.0], [2.0], w),
        lambda w: nd.gemm([[1.0]], [[2.0]], alpha=w),
    ],
)
def test_a_setting_refuses_an_array_whose_gradient_it_would_lose(function):
    w = nd.asarray(2.0, requires_grad=True)
    with pytest.raises(TypeError, match="requires a gradient"):
        function(w)
    with nd.no_grad():
        assert not function(w).requires_grad


def test_numpys_take_and_pythons_round_keep_the_gradient():
    w = nd.asarray([1.0, 2.26], requires_grad=True)
    (np.take(w, [1, 1]).sum() + round(w[0], 1)).backward()
    assert (w.grad.tolist(), round(w[1]), round(w[1], 1).item()) == ([0, 2], 2, 2.3)


def test_prod_and_cumulative_prod_have_second_derivatives():
    w = nd.asarray([2.0, 3.0, 5.0], requires_grad=True)
    w.prod().backward(create_graph=True)
    slope, w.grad = w.grad, None
    slope[0].backward()
    assert w.grad.tolist() == [0, 5, 3]
    (slope,) = nd.grad(w.cumprod().sum(), w, create_graph=True)
    assert nd.grad(slope[0], w)[0].tolist() == [0, 6, 3]


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda h: h.__setitem__(..., 0),
        lambda h: h.T.__setitem__(..., [3, 4]),
        lambda h: nd.add(np.ones(2), 1, out=h),
    ],
    ids=["all", "through a view", "out"],
)
def test_an_array_overwritten_with_constants_passes_back_zeros(x, overwrite):
    h = x * 2
    overwrite(h)
    h.sum().backward()
    assert x.grad.tolist() == [0, 0]


@pytest.mark.parametrize(("part", "expected"), [(slice(0, 0), [1, 1]), (slice(0, 1), [2, 2])])
def test_a_part_can_be_scaled_in_place_by_another_part(x, part, expected):
    h = x * 1
    h[part] *= h[1]
    h.sum().backward()
    assert x.grad.tolist() == expected
