"""Tests C# against NumPy."""

import numpy as np
import pytest

import ndnet as nd
from ndnet.testing import assert_parity, gradcheck


@pytest.fixture(scope="module")
def signals(assembly_path):
    nd.load_assembly(assembly_path)
    from CrossLanguage import Signals

    return Signals


@pytest.mark.parametrize("width", [1, 7, 100])
def test_moving_average(signals, width):
    def reference(x, width):
        return np.convolve(x, np.ones(width, x.dtype), "valid") / width

    x = np.random.default_rng(0).normal(size=100).astype(np.float32)
    assert_parity(signals.MovingAverage, reference, x, width, rtol=1e-5, atol=1e-6)


def test_rms(signals):
    x = np.random.default_rng(0).normal(size=(4, 9))
    assert_parity(signals.Rms, lambda x: np.sqrt((x**2).mean(1)), x.T)
    gradcheck(signals.Rms, x)
