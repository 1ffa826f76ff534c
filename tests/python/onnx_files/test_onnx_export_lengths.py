"""An ONNX file follows the arithmetic on lengths, and fails where a model file would refuse."""

import math

import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

from support.onnx_exports import Exported
from support.small_models import layer, normal


def export(function, folder, **options):
    model = layer(lambda self, x: function(x, *x.shape))
    return Exported(model, folder, normal(4, 8), dynamic_axes=(0, 1), **options)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n, t: x[:, -min(t, 2048) :].reshape(n, -1) * max(n, 2),
        lambda x, n, t: x + -t % 8 + (t - 400) // 64 + t // -n + t % -n,
        lambda x, n, t: x[:, : 3 if t == 777 else 1].mean(1) + (t // (n - 1) if n > 1 else 0.5),
        lambda x, n, t: x + math.floor(t * -0.7) + (t / 3 + 1),
    ],
)
def test_arithmetic(tmp_path, function):
    exported = export(function, tmp_path)
    for shape in [(1, 1), (3, 90), (2, 777), (7, 2049)]:
        exported.check(normal(*shape))


@pytest.mark.filterwarnings("ignore:save. the file will take only")
def test_lengths_outside_the_limits_are_an_error(tmp_path):
    ranges = {"axis1": (2, 500)}
    exported = export(lambda x, n, t: -x if t == 77 else x * 2, tmp_path, axis_ranges=ranges)
    for t in (2, 78, 500):
        exported.check(normal(3, t))
    for t in (1, 77, 501):
        with pytest.raises((Fail, InvalidArgument), match="out of data bounds"):
            exported(normal(3, t))


def test_a_range_that_the_ops_enforce_adds_nothing(tmp_path):
    assert export(lambda x, n, t: x[:, 5], tmp_path).ops == ["Gather"]
