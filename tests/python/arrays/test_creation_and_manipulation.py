"""Creation and manipulation against NumPy: the same result, or an error from both."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import ndnet as nd
from support.strategies import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    arrays,
    assert_same,
    broadcastable,
    dtypes,
    shapes,
)

ANY = arrays()
SOME = arrays(shape=shapes(min_dims=1))
MATRICES = arrays(shape=shapes(min_dims=2))
AXIS = st.integers(-2, 2)
AXES = AXIS | st.lists(AXIS, max_size=2).map(tuple)
COUNT = st.integers(0, 3)
WHOLE = st.integers(-9, 9)
QUARTERS = st.integers(-40, 40).map(lambda n: n / 4)
PAIR = st.tuples(st.integers(0, 7), COUNT)
ALIKE = shapes().flatmap(lambda shape: st.lists(arrays(shape=shape), min_size=1, max_size=3))
VECTOR = arrays(shape=shapes(1, 1))
FILLED = arrays(shape=shapes(min_side=1))
INDICES = st.lists(st.integers(-2, 1), min_size=1, max_size=4).map(np.array)
NONE = st.none()


def case(name, *arguments, **options):
    return pytest.param(name, st.tuples(*arguments), st.fixed_dictionaries(options), id=name)


CASES = [
    case("arange", WHOLE, NONE | WHOLE, WHOLE.filter(bool)),
    case("arange", QUARTERS, QUARTERS, QUARTERS.filter(bool), dtype=NONE | dtypes(FLOATS)),
    case("arange", COUNT, st.integers(0, 99), st.integers(1, 9), dtype=dtypes(NUMBERS)),
    case(
        "linspace",
        QUARTERS,
        QUARTERS,
        st.integers(-1, 20),
        st.booleans(),
        dtype=dtypes(["f4", "f8", "i2"]),
    ),
    case("eye", st.integers(-1, 4), NONE | COUNT, WHOLE, dtypes()),
    case("full", shapes(), COUNT | st.booleans(), NONE | dtypes()),
    *[case(name, shapes(), NONE | dtypes()) for name in ("zeros", "ones")],
    *[case(name, ANY, NONE | dtypes()) for name in ("zeros_like", "ones_like")],
    case("full_like", ANY, COUNT, NONE | dtypes()),
    *[case(name, MATRICES, AXIS) for name in ("tril", "triu")],
    case("meshgrid", VECTOR, VECTOR, VECTOR, indexing=st.sampled_from(["xy", "ij", "yx"])),
    case("meshgrid", VECTOR),
    case("array", ANY),
    case("broadcast_to", arrays(shape=shapes(0, 2, 1, 2)), shapes(max_side=2)),
    pytest.param("broadcast_arrays", broadcastable(3), st.just({}), id="broadcast_arrays"),
    case("concat", ALIKE, NONE | AXIS),
    case("stack", ALIKE | st.lists(ANY, max_size=2), AXIS),
    case("unstack", ANY, axis=AXIS),
    case("split", SOME, st.integers(1, 3) | st.lists(WHOLE, max_size=3), AXIS),
    case("expand_dims", ANY, AXES),
    case("squeeze", arrays(shape=shapes(1, max_side=2)), NONE | AXES),
    case("flip", ANY, NONE | AXES),
    case("moveaxis", ANY, AXES, AXES),
    case("swapaxes", ANY, AXIS, AXIS),
    case("permute_dims", arrays(shape=shapes(3, 3)), NONE | st.permutations([0, -1, 1])),
    case("reshape", ANY, st.sampled_from([-1, (2, -1), (-1, 1, 3)]), copy=NONE | st.booleans()),
    case("roll", SOME, WHOLE | st.tuples(WHOLE, WHOLE), NONE | AXIS | st.tuples(AXIS, AXIS)),
    case("repeat", ANY, COUNT, NONE | AXIS),
    case(
        "repeat", arrays(shape=(2, 3)), st.lists(st.integers(-1, 3), min_size=1, max_size=3), AXIS
    ),
    case("tile", ANY, COUNT | st.lists(COUNT, max_size=5)),
    case("pad", SOME, COUNT | PAIR, st.sampled_from(["constant", "edge", "reflect", "wrap"])),
    case(
        "pad",
        arrays(shape=shapes(2, 2)),
        st.tuples(PAIR, PAIR),
        constant_values=COUNT | PAIR | st.tuples(PAIR, PAIR),
    ),
    case("take", arrays(shape=shapes(1, min_side=1)), INDICES | COUNT, NONE | AXIS),
    case("take_along_axis", FILLED, INDICES, NONE | st.just(0)),
    case("nonzero", ANY),
]


@pytest.mark.parametrize(("name", "arguments", "options"), CASES)
@settings(max_examples=60)
@given(data=st.data())
def test_matches_numpy(name, arguments, options, data):
    arguments, options = data.draw(arguments), data.draw(options)
    try:
        expected = getattr(np, name)(*arguments, **options)
    except (ValueError, IndexError):
        with pytest.raises((ValueError, IndexError)):
            getattr(nd, name)(*arguments, **options)
        return
    actual = getattr(nd, name)(*arguments, **options)
    several = isinstance(expected, (list, tuple))
    for found, wanted in zip(actual, expected, strict=True) if several else [(actual, expected)]:
        assert_same(found, wanted, signed_zeros=name not in ("arange", "linspace"))


@pytest.mark.parametrize(
    "function",
    [
        nd.array,
        lambda x: nd.repeat(x, 1),
        lambda x: nd.tile(x, ()),
        lambda x: nd.roll(x, 0),
        lambda x: nd.pad(x, 0),
        lambda x: nd.meshgrid(x)[0],
        lambda x: nd.stack([x]),
        nd.empty_like,
    ],
)
def test_a_copy_that_changes_nothing_still_has_its_own_memory(function):
    x = np.ones(3)
    function(x)[...] = 5
    assert x.tolist() == [1, 1, 1]


@given(arrays(INTEGERS, special=False), dtypes())
def test_one_hot_picks_rows_of_the_identity(labels, dtype):
    labels = np.abs(labels)
    assert_same(nd.one_hot(labels, 10, dtype=dtype), np.eye(10, dtype=dtype)[labels])


@given(ANY)
def test_empty_arrays_show_nothing_of_earlier_ones(x):
    nd.array(x)
    assert_same(nd.empty(x.shape, x.dtype), np.zeros_like(x))
    assert_same(nd.empty_like(x), np.zeros_like(x))


def test_lists_of_arrays_keep_their_gradients():
    x = nd.asarray(3.0, requires_grad=True)
    y = nd.asarray([[x, 1], (2, x * x)], nd.float32)
    assert_same(y, np.float32([[3, 1], [2, 9]]))
    (y.sum() + nd.sum([x, x])).backward()
    assert x.grad.item() == 9


def endless():
    items = []
    items += [items, items]
    return items


@pytest.mark.parametrize(
    ("error", "message", "attempt"),
    [
        (ValueError, "step", lambda: nd.arange(0, 3, 0)),
        (ValueError, "finite", lambda: nd.arange(np.inf)),
        (ValueError, "too long", lambda: nd.arange(2**40)),
        (OverflowError, "uint8", lambda: nd.arange(300, dtype=nd.uint8)),
        (ValueError, "device", lambda: nd.zeros(3, device="cuda:99")),
        (TypeError, "byte order", lambda: nd.zeros(3, np.dtype("f4").newbyteorder())),
        (ValueError, r"fill: .* \(2,\)", lambda: nd.zeros(3).fill([1, 2])),
        (ValueError, "32 axes", lambda: nd.asarray(endless())),
        (ValueError, "one shape", lambda: nd.asarray([nd.ones(2), [1]])),
        (ValueError, "two axes", lambda: nd.tril([1, 2])),
        (ValueError, "label -1", lambda: nd.one_hot([0, -1], 3)),
        (ValueError, "label 3", lambda: nd.one_hot(3, 3)),
        (TypeError, "integers", lambda: nd.one_hot([0.0], 3)),
        (TypeError, "integers", lambda: nd.repeat([1], 1.5)),
        (ValueError, "negative", lambda: nd.pad([1], -1)),
        (ValueError, "'reflect'", lambda: nd.pad([1], 1, "mean")),
        (ValueError, "constant", lambda: nd.pad([1], 1, "edge", constant_values=1)),
    ],
)
def test_bad_input_is_named(error, message, attempt):
    with pytest.raises(error, match=message):
        attempt()
