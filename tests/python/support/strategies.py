"""Hypothesis strategies for NumPy arrays of any dtype, shape and layout, and an exact comparison.

Hypothesis draws an array's dtype, shape, layout and seed. NumPy fills it from the seed, which is
much quicker than drawing each element.
"""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from support.tables.inputs import LAYOUTS

SIGNED = [np.dtype(code) for code in ("i1", "i2", "i4", "i8")]
UNSIGNED = [np.dtype(code) for code in ("u1", "u2", "u4", "u8")]
INTEGERS = [*SIGNED, *UNSIGNED]
FLOATS = [np.dtype("f4"), np.dtype("f8")]
NUMBERS = [*INTEGERS, *FLOATS]
ALL_DTYPES = [np.dtype(bool), *NUMBERS]

_LAYOUTS = {"row-major": lambda x: x, **LAYOUTS}


def special_values(dtype):
    """The ends of a dtype's range, and for floats the zeros, infinities, NaN and subnormals."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, 0.5, 1, 1.5, 2, 2.5, info.smallest_subnormal, info.tiny, info.max, np.inf]
        return np.array([*sizes, *np.negative(sizes), np.nan], dtype)
    info = np.iinfo(dtype)
    ends = {info.min, info.min + 1, info.max // 2, info.max // 2 + 1, info.max - 1, info.max}
    return np.array(sorted(ends | {0, 1, 2, max(info.min, -1)}), dtype)


def sample(dtype, shape, seed=0, special=True):
    """Small numbers with many ties; with `special`, about a third are special values instead."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    values = rng.integers(-9 if dtype.kind in "if" else 0, 2 if dtype.kind == "b" else 10, shape)
    if dtype.kind == "f":
        values = np.where(rng.random(shape) < 0.5, values, rng.normal(0, 2, shape))
    values = np.array(values, dtype)
    if special:
        np.copyto(values, rng.choice(special_values(dtype), shape), where=rng.random(shape) < 0.3)
    return values


def dtypes(among=ALL_DTYPES):
    return st.sampled_from([np.dtype(dtype) for dtype in among])


def shapes(min_dims=0, max_dims=4, min_side=0, max_side=5):
    """Mostly shapes with elements, since one empty axis empties the whole array."""
    limits = {"min_dims": min_dims, "max_dims": max_dims, "max_side": max_side}
    filled = hnp.array_shapes(min_side=min(max(min_side, 1), max_side), **limits)
    return st.one_of(filled, hnp.array_shapes(min_side=min_side, **limits))


def _pick(draw, given, default):
    given = default if given is None else given
    given = dtypes(given) if isinstance(given, list) else given
    return draw(given) if isinstance(given, st.SearchStrategy) else given


@st.composite
def arrays(draw, dtype=None, shape=None, *, special=True, writable=False):
    """An array that is row-major, transposed, reversed, stepped or, unless `writable`, broadcast.

    `dtype` is a dtype, a list of them or a strategy, and `shape` a tuple or a strategy.
    """
    dtype, shape = _pick(draw, dtype, ALL_DTYPES), _pick(draw, shape, shapes())
    values = sample(dtype, shape, draw(st.integers(0, 2**16)), special and draw(st.booleans()))
    names = [name for name in _LAYOUTS if not (writable and "broadcast" in name)]
    return _LAYOUTS[draw(st.sampled_from(names))](values)


@st.composite
def broadcastable(draw, count=2, dtype=None, *, special=True, max_dims=4, max_side=5):
    """A tuple of arrays whose shapes broadcast together. Each draws its own dtype."""
    full = draw(shapes(max_dims=max_dims, max_side=max_side))

    def part():
        tail = full[draw(st.integers(0, len(full))) :] if draw(st.booleans()) else full
        return tuple(draw(st.sampled_from([n, n, 1])) for n in tail)

    return tuple(draw(arrays(dtype, part(), special=special)) for _ in range(count))


def assert_same(actual, expected, ulps=0, *, signed_zeros=True):
    """Same dtype, shape, NaNs, infinities and signs; finite floats within `ulps` last places."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.dtype == expected.dtype, f"dtype {actual.dtype}, expected {expected.dtype}"
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    agree = actual == expected
    if expected.dtype.kind == "f":
        with np.errstate(all="ignore"):
            size = np.abs(expected)
            unit = np.spacing(np.minimum(size, np.finfo(size.dtype).max / 1.5))
            agree = agree | (np.isfinite(size) & (np.abs(actual - expected) <= ulps * unit))
        if signed_zeros:
            agree = agree & (np.signbit(actual) == np.signbit(expected))
        agree = agree | (np.isnan(actual) & np.isnan(expected))
    wrong = np.logical_not(agree)
    assert not wrong.any(), (
        f"at {np.argwhere(wrong)[:5].tolist()}: {actual[wrong][:5].tolist()}, "
        f"expected {expected[wrong][:5].tolist()}"
    )
