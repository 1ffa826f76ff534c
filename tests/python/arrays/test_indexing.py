"""Reading and assignment by any index, against NumPy; their gradients, against PyTorch."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies as st

import ndnet as nd
from support.strategies import INTEGERS, arrays, assert_same, sample
from support.tables import checks
from support.tables.models import OfInputs, OfParameters

BOUND = st.none() | st.integers(-6, 6)


@st.composite
def keys(draw, shape):
    """Any mix of subscripts, within bounds."""
    rng, parts, axis = np.random.default_rng(draw(st.integers(0, 2**16))), [], 0
    count = draw(st.integers(1, 4))
    for kind in draw(st.lists(st.sampled_from("iissaaalmn.b"), max_size=5)):
        n = shape[axis] if axis < len(shape) else 0
        if kind in "nb":
            parts.append(None if kind == "n" else True)
        elif kind == "." and not any(part is ... for part in parts):
            parts.append(...)
            axis = min(axis + draw(st.integers(0, 2)), len(shape))
        elif kind == "m" and axis < len(shape):
            parts.append(rng.random(shape[axis : axis + draw(st.integers(1, 2))]) < 0.5)
            axis += parts[-1].ndim
        elif kind in "ial" and n:
            size = None if kind == "i" else draw(st.sampled_from([(count,), (2, 1), (1,), (0,)]))
            picks = rng.integers(-n, n, size)
            parts.append(picks.tolist() if kind == "l" else picks)
            axis += 1
        elif axis < len(shape):
            parts.append(slice(draw(BOUND), draw(BOUND), draw(st.sampled_from([None, 2, -1, -3]))))
            axis += 1
    if any(part is ... for part in parts):
        parts += [slice(None)] * (len(shape) - axis)
    return tuple(parts)


@settings(max_examples=600)
@given(arrays(writable=True), st.data())
def test_reading_and_assignment_match_numpy(x, data):
    key, a = data.draw(keys(x.shape)), nd.asarray(x)
    try:
        expected = x[key]
    except IndexError:
        with pytest.raises(IndexError):
            a[key]
        return
    assert_same(a[key], expected)
    if isinstance(expected, np.ndarray):
        assert np.shares_memory(np.asarray(a[key]), x) == np.shares_memory(expected, x)
    values = sample(x.dtype, expected.shape[data.draw(st.integers(0, expected.ndim)) :], 7)
    written = x.copy()
    written[key] = values
    a[key] = values
    assert_same(x, written)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_indices_of_every_integer_dtype(dtype):
    assert nd.arange(5, 9)[nd.asarray([3, 0], dtype)].tolist() == [8, 5]


@pytest.mark.parametrize(
    "key",
    [
        3,
        2**70,
        1.0,
        "a",
        [0, 3],
        [0.0],
        (0, 0, 0),
        (..., ...),
        [True],
        ([0, 1], [0, 1, 1]),
        ([0, 1], [0, -3]),
    ],
    ids=str,
)
def test_a_bad_index_is_refused_and_writes_nothing(key):
    a = nd.zeros((3, 2))
    with pytest.raises(IndexError):
        a[key]
    with pytest.raises(IndexError):
        a[key] = 1
    assert not np.any(np.asarray(a))


@pytest.mark.parametrize("key", [0, [0, 1], [True, False]], ids=str)
def test_a_bad_value_or_target_writes_nothing(key):
    a = nd.zeros((2, 2), nd.uint8)
    with pytest.raises(ValueError, match="broadcast"):
        a[key] = [1, 2, 3]
    with pytest.raises(OverflowError):
        a[key] = 256
    with pytest.raises(ValueError, match="read-only"):
        nd.broadcast_to(a, (2, 2))[key] = 1
    assert not np.any(np.asarray(a))


def test_values_and_indices_may_overlap_the_target():
    a = nd.asarray([2, 0, 3, 1])
    a[a] = a[::-1]
    assert a.tolist() == [3, 2, 1, 0]
    a[1:] = a[None, :-1]
    assert a.tolist() == [3, 3, 2, 1]


def test_gradients_add_up_for_repeated_indices():
    x = nd.asarray([1.0, 2.0], requires_grad=True)
    x[[0, 0]].backward([0.2, 0.3])
    assert x.grad.tolist() == [0.5, 0]


def steps(out, x):
    h = x[:, 0]
    for t in range(3):
        h = h * x[:, t] + 1
        out[:, t] = h
    return out


def added(out, x):
    out[:, 1:] += x[:, :2] * x[:, 1:]
    out[1] += x[0]
    out[:, 1] *= 3
    out[[0, 2], [1, 1]] += x[1, :2]
    return out


def through_older_views(out, x):
    row, column = out[1], out[:, 2]
    out[...] = x * x
    row[1:] = x[0, :2]
    column[0] = 7
    return column + row + out


def by_mask(out, x):
    out[x > 0] = x[x > 0] ** 2
    out.reshape(-1)[::4] = x[0]
    return out


def leaf_and_result(xp, program):
    x = xp.asarray(checks.noise((3, 3)), requires_grad=True)
    return x, program(xp.ones((3, 3), dtype=xp.float64), x)


@pytest.mark.parametrize("program", [steps, added, through_older_views, by_mask])
def test_assignment_has_pytorchs_first_and_second_derivatives(program):
    (x, y), (peer, expected) = leaf_and_result(nd, program), leaf_and_result(torch, program)
    (first,) = torch.autograd.grad((expected * expected).sum(), peer, create_graph=True)
    (y * y).sum().backward(retain_graph=True)
    checks.assert_close(y, expected.detach())
    checks.assert_close(x.grad, first.detach())
    x.grad = None
    (y * y).sum().backward(create_graph=True)
    slope, x.grad = x.grad, None
    slope.sum().backward()
    checks.assert_close(x.grad, torch.autograd.grad(first.sum(), peer)[0])


@pytest.mark.parametrize("program", [steps, added, through_older_views])
def test_assignment_to_a_fresh_array_is_traced(program, tmp_path):
    def function(x):
        return program(nd.ones((3, 3)), x)

    (peer, expected), x = leaf_and_result(torch, program), checks.noise((3, 3))
    g = checks.noise((3, 3), seed=5)
    expected.backward(torch.asarray(g))
    found = checks.planned_gradients(OfParameters(function, [x]).astype(nd.float64), np.zeros(1), g)
    checks.assert_close(found["0"], peer.grad)
    nd.save(OfInputs(function), tmp_path / "model", example=x, dynamic_axes=())
    checks.assert_close(nd.load(tmp_path / "model")(x), expected.detach())


def test_a_mask_cannot_be_saved(tmp_path):
    with pytest.raises((ValueError, RuntimeError), match="depends on data"):
        nd.save(OfInputs(lambda x: x[x > 0]), tmp_path / "model", example=np.ones(3))


def test_the_gradients_of_many_slices_leave_the_arriving_one_alone():
    x = nd.asarray(np.ones((2, 300, 3)), requires_grad=True)
    out = x * 1
    for t in range(300):
        out[:, t] = x[:, t] + x[1:, t : t + 1, :1][0]
    g = np.ones(x.shape)
    out.backward(g)
    expected = np.ones(x.shape)
    expected[1, :, 0] += 6
    assert_same(x.grad, expected)
    assert g.min() == 1


def test_scatter_add():
    assert nd.scatter_add([0, 0], 0, [0, 1, 0], [1, 2, 4]).tolist() == [5, 2]
    assert nd.scatter_add(nd.ones((2, 2)), -1, [[0, 0], [-1, 0]], 2).tolist() == [[5, 1], [3, 3]]
    assert nd.scatter_add(nd.ones(2), 0, [], []).tolist() == [1, 1]
    for length in (0, 2):
        with pytest.raises(IndexError, match=r"^scatter_add: .*out of bounds"):
            nd.scatter_add(nd.ones(length), 0, [2], [1])
    with pytest.raises(ValueError, match="must be a vector, or match the array's shape"):
        nd.scatter_add(nd.ones((2, 2)), 0, [[0], [1]], nd.ones((2, 2)))
    with pytest.raises(ValueError, match=r"values of shape \(3, 2\), got \(2,\)"):
        nd.scatter_add(nd.ones((2, 2)), 0, [0, 1, 1], nd.ones(2))


@pytest.mark.parametrize("k", [-5, -1, 0, 2, 5])
@pytest.mark.parametrize("shape", [(0,), (3,), (3, 4), (4, 2), (0, 3)])
def test_diag(shape, k):
    for x in (np.arange(np.prod(shape), dtype=np.int16).reshape(shape), np.full(shape, np.inf)):
        np.testing.assert_array_equal(np.asarray(nd.diag(x, k)), np.diag(x, k), strict=True)
