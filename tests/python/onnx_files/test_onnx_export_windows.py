"""Windows of any size, stride and padding, where runtimes most often differ from NDNet."""

import numpy as np
from hypothesis import given, settings, strategies as st

from ndnet import nn
from support.onnx_exports import Exported
from support.tables.checks import noise
from support.tables.models import OfInputs


def pairs(most):
    return st.tuples(st.integers(1, most), st.integers(1, most))


@st.composite
def windows(draw):
    """A function that slides one window over images in every way."""
    kernel, stride, dilation = draw(pairs(4)), draw(pairs(4)), draw(pairs(2))
    padding = draw(st.just("same") | st.tuples(*(st.integers(0, k // 2) for k in kernel)))
    limits = [0, 0] if padding == "same" else [n - 1 for n in map(max, stride, dilation)]
    extra = tuple(draw(st.integers(0, limit)) for limit in limits)
    ceil, weight = draw(st.booleans()), noise((2, 2, *kernel), np.float32)
    scale = draw(st.tuples(*[st.sampled_from([0.25, 0.5, 0.7, 1, 1.05, 1.5, 2, 3, 7])] * 2))
    return lambda x: (
        nn.conv2d(x, weight, None, stride, padding, dilation),
        nn.conv_transpose2d(x, weight, None, stride, padding, extra, dilation=dilation),
        nn.max_pool2d(x, kernel, stride, padding, dilation, ceil_mode=ceil),
        nn.avg_pool2d(x, kernel, stride, padding, ceil_mode=ceil),
        nn.avg_pool2d(x, kernel, stride, padding, ceil_mode=ceil, count_include_pad=False),
        nn.upsample2d(x, scale),
        nn.upsample2d(x, scale, "bilinear", align_corners=ceil),
        nn.upsample2d(x, size=kernel, mode="bilinear", align_corners=ceil),
        nn.upsample2d(x, size=kernel),
    )


@settings(max_examples=15)
@given(function=windows(), more=pairs(6))
def test_at_fixed_and_at_dynamic_sizes(function, more, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("windows"), OfInputs(function)
    x = noise((2, 2, 6 + more[0], 6 + more[1]), np.float32)
    Exported(model, folder, x).check(x)
    Exported(model, folder, noise((1, 2, 8, 9), np.float32), dynamic_axes=(0, 2, 3)).check(x)
