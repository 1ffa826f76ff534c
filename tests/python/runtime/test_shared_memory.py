"""NumPy and .NET share memory, and each keeps it alive for the other."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndnet as nd
from ndnet import nn

VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.transpose(2, 0, 1),
    "reversed": lambda a: a[::-1, :, ::-1],
    "stepped": lambda a: a[1:, ::2, 1::3],
    "no axes": lambda a: a[1, 2, 3, ...],
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4", "f8"])
def test_writes_show_on_both_sides_whatever_the_strides(view, dtype):
    base = np.arange(24, dtype=dtype).reshape(2, 3, 4)
    expected = base.copy()
    VIEWS[view](expected)[...] = 8
    source = VIEWS[view](base)
    array = nd.asarray(source, copy=False)
    source[...] = 7
    array += 1
    assert_array_equal(base, expected)
    back = np.asarray(array)
    assert (back.ctypes.data, back.shape) == (source.ctypes.data, source.shape)
    assert back.dtype == source.dtype


def test_read_only_stays_read_only():
    source = np.arange(4.0)
    source.flags.writeable = False
    for array in nd.asarray(source), nd.asarray(source)[1:], nd.broadcast_to(np.ones(1), 3):
        assert not np.asarray(array).flags.writeable
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5
        with pytest.raises(ValueError, match="read-only"):
            nd.exp(array, out=array)
    assert_array_equal(source, np.arange(4.0))


@pytest.mark.parametrize(
    "source",
    [
        np.arange(3, dtype=np.dtype("f8").newbyteorder()),
        np.array([(9, 0), (9, 1), (9, 2)], dtype="u1, f8")["f1"],
        [0, 1, 2],
    ],
    ids=["byte-swapped", "misaligned", "list"],
)
def test_what_cannot_be_shared_is_copied_unless_that_is_forbidden(source):
    assert nd.asarray(source).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="copy=False"):
        nd.asarray(source, copy=False)
    with pytest.raises(TypeError, match="out must be"):
        nd.exp(np.zeros(3), out=source)


def test_copies_are_independent():
    source = np.ones(3)
    copies = nd.asarray(source, copy=True), nd.asarray(source, nd.float32)
    source[:] = 0
    assert [copy.tolist() for copy in copies] == [[1, 1, 1]] * 2


def test_numpys_reductions_take_an_ndarray():
    array = nd.asarray([1, 2, 6])
    assert [int(fold(array)) for fold in (np.sum, np.mean, np.max, np.argmin)] == [9, 3, 6, 0]


def test_empty_arrays_cross():
    assert np.asarray(nd.asarray(np.ones((0, 3))) + 1).shape == (0, 3)


def test_lent_array_lives_as_long_as_a_view_of_it_and_no_longer():
    source = np.arange(1000.0)
    alive = weakref.ref(source)
    view = np.asarray(nd.asarray(source)[10:12])
    del source
    gc.collect()
    assert alive() is not None
    assert view.tolist() == [10, 11]
    del view
    gc.collect()
    assert alive() is None


def test_argument_of_a_failed_call_is_given_back():
    source = np.ones(3)
    alive = weakref.ref(source)
    with pytest.raises(ValueError, match="3"):
        nd.add(source, np.ones(4))
    del source
    gc.collect()
    assert alive() is None


def test_lent_arrays_do_not_pile_up_between_collections():
    alive = weakref.WeakValueDictionary()
    for i in range(100):
        source = alive[i] = np.empty(16 << 20, np.uint8)
        nd.asarray(source)
        assert len(alive) < 25


def test_numpy_view_keeps_dotnet_memory_from_being_reused():
    view = np.asarray(nd.full(1000, 3.0))
    for _ in range(3):
        gc.collect()
        nd.zeros(1).clr.GetType()
        import System

        System.GC.Collect()
        others = [nd.full(1000, 9.0) for _ in range(50)]
    assert not any(np.shares_memory(view, np.asarray(other)) for other in others)
    assert (view == 3).all()


def test_clr_and_from_clr_mean_the_same_objects():
    array, layer = nd.zeros((2, 3), nd.float32), nn.Dense(3, 4)
    again = nd.from_clr(array.clr)
    again += 2
    assert array.tolist() == [[2] * 3] * 2
    assert nd.from_clr(layer.clr) is layer
    assert nd.from_clr(layer.weight.clr) is layer.weight
    layer.clr.Eval()
    assert not layer.training
    with pytest.raises(TypeError, match="NDarray or Layer"):
        nd.from_clr(array)
