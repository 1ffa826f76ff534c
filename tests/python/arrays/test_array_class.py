"""The array's operators and methods, and how NumPy, PyTorch and scikit-learn meet it."""

import gc
import operator
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndnet as nd
from ndnet import nn
from ndnet._bridge.dtypes import DTYPES

WHOLE = np.array([[3, 1], [2, 5]])
REAL = np.array([[0.5, -1.25, 0.0], [2.75, 3.5, -0.75]])
ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()  # noqa: SIM905
UFUNCS = sorted({f.__name__ for f in vars(np).values() if isinstance(f, np.ufunc)})


def assert_is_array(result, expected):
    assert type(result) is nd.NDarray
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert_allclose(result, expected, rtol=1e-13)


@pytest.mark.parametrize("name", [*ARITHMETIC, "lt", "le", "gt", "ge", "eq", "ne"])
def test_operators_give_an_ndarray_from_either_side(name):
    apply, a = getattr(operator, f"__{name}__"), nd.asarray(WHOLE)
    for other in [WHOLE.T, WHOLE.T.tolist()] + [2, np.int8(2)] * (name != "matmul"):
        assert_is_array(apply(a, other), apply(WHOLE, other))
        assert_is_array(apply(other, a), apply(other, WHOLE))


@pytest.mark.parametrize("wrap", [nd.asarray, np.asarray])
@pytest.mark.parametrize("name", ARITHMETIC)
def test_in_place_operators_write_to_the_left_operand(name, wrap):
    apply, memory = (
        getattr(operator, f"__i{name}__"),
        WHOLE.astype("f8" if "true" in name else "i8"),
    )
    expected, left = apply(memory.copy(), WHOLE.T), wrap(memory)
    assert apply(left, nd.asarray(WHOLE.T)) is left
    assert_array_equal(memory, expected)


def test_unary_operators_divmod_and_membership():
    a = nd.asarray(WHOLE)
    for apply in operator.neg, operator.pos, operator.invert, abs:
        assert_is_array(apply(a), apply(WHOLE))
    for left, right in (a, -2), (7, a), (WHOLE.T, a):
        expected = divmod(np.asarray(left), np.asarray(right))
        for pair in zip(divmod(left, right), expected, strict=True):
            assert_is_array(*pair)
    assert (5 in a, 4 in a, complex(a[0, 0])) == (True, False, 3)


def test_operands_that_hold_no_numbers_get_pythons_answers():
    a = nd.asarray([1.0, 2.0])
    assert (operator.eq(a, None), a != "text") == (False, True)
    assert a == pytest.approx([1, 2])
    with pytest.raises(TypeError, match="unsupported operand"):
        a + None
    with pytest.raises(TypeError, match="unhashable"):
        hash(a)


METHODS = [
    *(f"a.{name}()" for name in ["sum", "prod", "mean", "var", "std", "max", "min", "all", "any"]),
    *(f"a.{name}(1)" for name in ["argmax", "argmin", "cumsum", "cumprod", "argsort", "round"]),
    *(f"np.{name}(a, axis=0)" for name in ["sum", "prod", "mean", "std", "any", "cumsum", "max"]),
    "a.std(1, ddof=1, keepdims=True)", "a.sum(0, 'f4')", "a.cumsum()", "a.clip(0, 1)",
    "a.clip(max=1)", "a.round()", "a.dot(a.T)", "a.ravel()", "a.T.ravel()", "a.swapaxes(0, 1)",
    "a.take([2, 0], axis=1)", "a.take([4])", "a.nonzero()[1]", "a.repeat(2, 0)", "a.mT",
    "a[None].squeeze()", "a.reshape(3, 2)", "a.reshape((-1,))", "a[1, :2].searchsorted([3, 9])",
    "np.reshape(a, (3, 2))", "np.clip(a, 0, 1)", "np.round(a, 1)", "np.transpose(a)",
    "np.add.reduce(a)", "np.maximum.reduce(a, axis=1, keepdims=True)", "a.to_device(a.device)",
]  # fmt: skip


@pytest.mark.parametrize("code", METHODS)
def test_methods_are_numpys(code):
    assert_is_array(*(eval(code, {"np": np, "a": a}) for a in (nd.asarray(REAL), REAL)))


def test_attributes_and_methods_that_write():
    view, expected = REAL.copy()[:, ::-1], REAL.copy()[:, ::-1]
    a = nd.asarray(view)
    assert (a.strides, a.nbytes, a.itemsize, a.device) == ((24, -8), 48, 8, "cpu")
    for array in a, expected:
        array.sort()
        array[0].fill(4)
    assert_array_equal(view, expected)
    with pytest.raises(ValueError, match="no device 'cuda:99'"):
        a.to_device("cuda:99")


def test_numpy_operands_and_ufuncs_keep_the_gradient():
    a = nd.asarray([0.0, 0.0], nd.float32, requires_grad=True)
    y = np.float32(2) * a + (np.ones(2, "f4") + a) + np.exp(a) + np.array([1, 2], "f4") @ a
    assert y.dtype == nd.float32
    np.sum(y).backward()
    assert a.grad.tolist() == [6, 8]


@pytest.mark.parametrize("name", UFUNCS)
def test_no_ufunc_gives_other_values_or_drops_a_gradient(name):
    ufunc, x = getattr(np, name), np.array([[0.25, 0.5], [0.75, 0.625]])
    takes_floats = any(types.startswith("d" * ufunc.nin) for types in ufunc.types)
    x = x + (name == "arccosh") if takes_floats else WHOLE
    if name == "isnat":
        with pytest.raises(TypeError):
            ufunc(nd.asarray(x))
        return
    with np.errstate(all="ignore"):
        expected = ufunc(*[x] * ufunc.nin)
        assert_allclose(ufunc(*[nd.asarray(x)] * ufunc.nin), expected, rtol=1e-13)
    if x is not WHOLE and np.asarray(expected).dtype.kind == "f":
        operands = [nd.asarray(x, requires_grad=True)] * ufunc.nin
        if isinstance(ufunc(*[nd.asarray(x)] * ufunc.nin), nd.NDarray):
            assert ufunc(*operands).requires_grad or name in ("ceil", "floor", "sign", "trunc")
        elif name != "divmod":
            with pytest.raises(TypeError, match="gradient would be lost"):
                ufunc(*operands)


def test_what_would_lose_a_gradient_is_refused_before_anything_is_written():
    a, total, out = nd.asarray([1.0, 8.0], requires_grad=True), np.zeros(2), nd.zeros(2)
    with pytest.raises(TypeError, match="cannot hold the operand's gradient"):
        total += a
    with pytest.raises(TypeError, match="gradient would be lost"):
        np.cbrt(a, out=out)
    assert total.tolist() == out.tolist() == [0, 0]
    with nd.no_grad():
        total += a
        assert np.cbrt(a, out=out) is out
    assert (total.tolist(), out.tolist()) == ([1, 8], [1, 2])


def test_backward_learns_of_a_write_by_numpys_ufunc():
    a, b = nd.asarray([1.0, 2.0], requires_grad=True), nd.ones(2)
    y = (a * b).sum()
    np.add.at(b, [0, 0], 1)
    assert b.tolist() == [3, 1]
    with pytest.raises(RuntimeError, match="in place"):
        y.backward()


def test_dtypes_that_ndnet_lacks_are_left_to_numpy():
    assert_array_equal(np.array([1j]) + nd.ones(1), np.array([1 + 1j]), strict=True)


def test_numpys_assertions_and_scikit_learn_take_arrays():
    linear_model = pytest.importorskip("sklearn.linear_model")
    from sklearn import metrics, model_selection, preprocessing

    a = nd.asarray(REAL, requires_grad=True)
    for check in assert_allclose, assert_array_equal, np.testing.assert_almost_equal:
        check(a, REAL)
        with pytest.raises(AssertionError):
            check(a, REAL + 1)
    x = nd.asarray(np.random.default_rng(0).normal(size=(40, 2)))
    x, _, y, _ = model_selection.train_test_split(x, (x[:, 0] > 0).astype(int), random_state=0)
    model = linear_model.LogisticRegression(C=1e4).fit(x, y)
    assert metrics.accuracy_score(y, nd.asarray(model.predict(x))) == 1
    assert_allclose(preprocessing.StandardScaler().fit(a).mean_, REAL.mean(0))


@pytest.mark.parametrize("peer", ["numpy", "torch"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_dlpack_shares_memory_both_ways(dtype, peer):
    library, base = pytest.importorskip(peer), np.zeros((3, 4), dtype)
    theirs = library.from_dlpack(nd.asarray(base)[1:, ::2].T)
    back = nd.from_dlpack(theirs)
    assert (back.dtype, back.shape, back.strides) == (dtype, (2, 2), base[1:, ::2].T.strides)
    assert np.asarray(back).ctypes.data == base[1:].ctypes.data
    assert not np.shares_memory(nd.from_dlpack(theirs, copy=True), base)
    for shape in (), (0, 2):
        assert nd.from_dlpack(library.from_dlpack(nd.ones(shape, dtype))).shape == shape


def test_dlpack_tells_the_producer_the_device_and_whether_to_copy():
    class OnAnotherDevice:
        def __dlpack__(self, **options):
            if (options.get("dl_device"), options.get("copy")) != ((1, 0), True):
                raise BufferError("not in main memory")
            return np.arange(3).__dlpack__(**options)

    assert nd.from_dlpack(OnAnotherDevice(), device="cpu", copy=True).tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="main memory"):
        nd.from_dlpack(OnAnotherDevice(), device="cpu", copy=False)


@pytest.mark.parametrize("copy", [None, False, True])
def test_dlpack_takes_a_producer_that_knows_no_options(copy):
    base = np.arange(3)

    class Old:
        def __dlpack__(self, stream=None):
            return base.__dlpack__()

    array = nd.from_dlpack(Old(), device="cpu", copy=copy)
    assert array.tolist() == [0, 1, 2]
    assert np.shares_memory(array, base) == (not copy)


def test_dlpack_keeps_memory_alive_and_then_lets_go():
    source = np.arange(3.0)
    alive, view = weakref.ref(source), np.from_dlpack(nd.from_dlpack(source)[1:])
    del source
    gc.collect()
    assert (alive() is not None, view.tolist()) == (True, [1, 2])
    del view
    gc.collect()
    assert alive() is None


def test_pytorch_takes_a_reversed_view_and_a_state_dict():
    torch = pytest.importorskip("torch")
    reversed_view = nd.asarray([1, 2, 3])[::-1]
    assert torch.from_dlpack(reversed_view).tolist() == [3, 2, 1]
    with pytest.raises(BufferError, match="as a copy"):
        reversed_view.__dlpack__(copy=False)
    ours = nn.Sequential(nn.Dense(3, 2), nn.BatchNorm(2)).astype(nd.float64).eval()
    theirs = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).double().eval()
    theirs.load_state_dict({k: torch.from_dlpack(v) for k, v in ours.state_dict().items()})
    assert_allclose(theirs(torch.from_numpy(REAL)).detach(), ours(REAL), rtol=1e-12)
