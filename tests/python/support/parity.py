"""Compares a function that adds or multiplies many elements with NumPy's, errors included."""

import inspect
import warnings

import numpy as np
import pytest
from hypothesis import strategies as st

from support.strategies import assert_same
from support.tables.checks import assert_close


def tame(x):
    """Replaces, in place, the finite floats whose sums and products depend on their order."""
    if x.dtype.kind == "f":
        owner = x if x.base is None else x.base
        size = np.abs(owner)
        owner[np.isfinite(size) & (size > 0) & ((size > 100) | (size < 1e-30))] = 0.75
    return x


def axis_of(x):
    """Mostly an axis that x has."""
    return st.sampled_from([*range(-x.ndim, x.ndim), x.ndim + 1])


def axes_of(x):
    return st.none() | axis_of(x) | st.lists(axis_of(x), max_size=3).map(tuple)


def assert_agrees(ours, theirs, *arguments, exact=False, **options):
    """Both raise the same kind of error, or give the same result, which `out=` then gets too."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = np.asarray(theirs(*arguments, **options))
    except (ValueError, IndexError) as error:
        with pytest.raises(type(error) if type(error) is np.exceptions.AxisError else ValueError):
            ours(*arguments, **options)
        return
    actual = ours(*arguments, **options)
    if exact:
        assert_same(actual, expected, signed_zeros=False)
    else:
        assert_close(actual, expected, expected.dtype.type)
    if "out" in inspect.signature(ours).parameters:
        out = np.ones(expected.shape[::-1], expected.dtype).T
        ours(*arguments, **options, out=out)
        assert_same(out, actual)
