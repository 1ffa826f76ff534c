"""Arrays that lie on a device."""

import copy
import pickle

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from ndnet._bridge import call
from support.tables.checks import assert_close, assert_same, noise

X = noise((3, 4), np.float32)
MAKERS = {
    "asarray": lambda **on: nd.asarray(X.T, **on),
    "array": lambda **on: nd.array([[1, 2]], nd.int8, **on),
    "a number": lambda **on: nd.asarray(2.5, **on),
    "astype": lambda **on: nd.astype(X, nd.int32, **on),
    "from_dlpack": lambda **on: nd.from_dlpack(X, **on),
    "zeros": lambda **on: nd.zeros((2, 3), **on),
    "nothing": lambda **on: nd.empty((2, 0), **on),
    "ones": lambda **on: nd.ones(3, nd.bool, **on),
    "full": lambda **on: nd.full((2, 4), X[0], **on),
    "full_like": lambda **on: nd.full_like(X, 7, **on),
    "arange": lambda **on: nd.arange(5, **on),
    "linspace": lambda **on: nd.linspace(0, 1, 4, **on),
    "eye": lambda **on: nd.eye(2, 3, **on),
    "uniform": lambda **on: nd.random.uniform(size=3, **on),
    "normal": lambda **on: nd.random.normal(X, 2, **on),
    "integers": lambda **on: nd.random.integers(9, size=3, **on),
    "bernoulli": lambda **on: nd.random.bernoulli(size=9, **on),
    "permutation": lambda **on: nd.random.permutation(9, **on),
}


@pytest.fixture
def x(device):
    return nd.asarray(X, device=device)


@pytest.mark.parametrize("name", MAKERS)
def test_a_maker_gives_there_what_it_gives_on_the_cpu(name, device):
    expected = MAKERS[name]()
    nd.seed(0)
    actual = MAKERS[name](device=device.name)
    assert (actual.device, expected.device) == (device, "cpu")
    assert_same(actual, expected)


def test_what_is_made_from_an_array_stays_with_it(x, device):
    made = [nd.asarray(x), nd.array(x), nd.zeros_like(x), x.astype(nd.int32), copy.copy(x)]
    made += [copy.deepcopy(x), nd.asarray([x, x]), nd.from_dlpack(x), x.T, x + 1, np.add(x, x)]
    assert {array.device for array in made} == {device}
    assert x.to_device(device.name) is nd.asarray(x, copy=False, device=device) is x
    assert nd.zeros_like(x, device="cpu").device == nd.asarray(x, device="cpu").device == "cpu"


def test_numpy_gets_a_copy_and_no_write_to_it_is_lost_unnoticed(x, device):
    own = np.array(x)
    own[0] = 9
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x)[0] = 9
    for shared in (
        lambda: np.asarray(x, copy=False),
        lambda: nd.asarray(x, copy=False, device="cpu"),
        lambda: nd.asarray(X, copy=False, device=device),
        lambda: nd.reshape(x.T, -1, copy=False),
    ):
        with pytest.raises(ValueError, match="copy=False"):
            shared()
    assert_same(x, X)
    assert_same(x[::-1, 1:], X[::-1, 1:])
    assert (x.tolist(), x[1, 2].item()) == (X.tolist(), X[1, 2])
    assert repr(x).endswith(f"device='{device}')")


def test_files_pickles_and_dlpack_give_it_on_the_cpu(x, tmp_path):
    loaded = pickle.loads(pickle.dumps(x))
    assert loaded.device == "cpu"
    assert_same(loaded, X)
    nd.io.write(tmp_path / "x.npy", x.T)
    assert_same(np.load(tmp_path / "x.npy"), X.T)
    assert_same(np.from_dlpack(x, device="cpu"), X)
    with pytest.raises(BufferError, match="to_device"):
        np.from_dlpack(x)


def test_views_share_memory_and_take_results(x):
    def edit(a, xp):
        a.T[1] += 1
        xp.multiply(a[0], a[2, ::-1], out=a[1])
        a[[0, 2], 3] = 5
        a[a < 0] = 0
        a[2, :2] = [3, 4]
        np.add.at(a, [0, 0], 1)
        a[1:] = a[:-1]
        xp.reshape(a, -1)[0] = 7
        return a

    assert_same(edit(x, nd), edit(X.copy(), np))


def test_gradients_lie_with_their_arrays_and_flow_between_devices(device):
    here = nd.asarray(X, requires_grad=True)
    there = nd.asarray(X.T, requires_grad=True, device=device)
    (here.to_device(device) @ there).to_device("cpu").sum().backward()
    assert (here.grad.device, there.grad.device) == ("cpu", device)
    assert_close(here.grad, np.tile(X.sum(0), (3, 1)), np.float32)
    assert_close(there.grad, np.tile(X.sum(0), (3, 1)).T, np.float32)


@pytest.mark.parametrize(
    "mix",
    [
        lambda x: x + X,
        lambda x: X + x,
        lambda x: nd.concat([nd.asarray(X), x]),
        lambda x: nd.add(x, x, out=np.zeros_like(X)),
        lambda x: nd.add(X, X, out=x),
        lambda x: nn.linear(x, X),
        lambda x: x.fill(X),
    ],
)
def test_mixing_devices_is_an_error(mix, x):
    with pytest.raises(ValueError, match=r"different devices, .*opencl:\d.* to_device"):
        mix(x)
    assert_same(x, X)


def test_lengths_and_a_kernel_go_with_any_device(x):
    for use in (
        lambda a: nn.RecurrentLast()(a[..., None], lengths=[1, 4, 2]),
        lambda a: nn.local_contrast_norm(a[None, None], np.float32([1, 2, 1])),
    ):
        assert_close(use(x), use(nd.asarray(X)), np.float32)


def test_memory_stays_flat_with_nothing_disposed_of(device):
    x = nd.zeros(2**20, nd.float32, device=device)
    before = call("DeviceFacade.Usage", device)[0]
    for _ in range(300):
        x = x + 1
        assert call("DeviceFacade.Usage", device)[0] - before < 30 * x.nbytes
    assert x[-1].item() == 300


@pytest.mark.parametrize(
    "function",
    [
        lambda x: nd.einsum("ii,ij->j", *[x.astype(np.int32)] * 2),
        lambda x: nd.linalg.inv(x) + nd.linalg.matrix_rank(x).astype(x.dtype),
        lambda x: nd.linalg.matrix_power(x, 0) * nd.linalg.norm(x, "nuc") * nd.linalg.trace(x),
        lambda x: nd.quantile(x, [0.2, 0.9], 0, method="nearest"),
        lambda x: nd.random.categorical(x * 1e4) + nd.random.categorical(x * 1e4, (2, 3)),
        lambda x: nd.scatter_add(x, 1, [2, 2], 1),
    ],
)
def test_functions_that_make_arrays_of_their_own_make_them_there(function, device):
    x = np.array([[4, 1, 0], [1, 5, 2], [3, 0, 6]], np.float32)
    y = function(nd.asarray(x, device=device))
    assert y.device == device
    assert_close(y, function(nd.asarray(x)), np.float32)
