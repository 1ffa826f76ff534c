"""The gradients of imported spatial operators, against PyTorch's."""

import numpy as np
import pytest
import torch
from torch.nn import functional
from torchvision import ops

import ndnet as nd
from support.onnx_graphs import floats, ints, stored
from support.onnx_spatial import Case, boxes
from support.tables.checks import assert_close

IMAGES, VOLUMES = floats(2, 4, 7, 9), floats(2, 4, 5, 6, 4)
BOXES, OWNERS = boxes(np.random.default_rng(0), 5), ints(0, 1, 1, 0, 1)
STEPS = {"strides": [2, 1, 2], "pads": [1, 0, 1] * 2}
POOL = {"kernel_shape": [3, 2, 2], "ceil_mode": 1, **STEPS}


def resize(mode, name, antialias):
    attributes = {"mode": mode, "axes": [2, 3], "antialias": antialias}
    if antialias:
        attributes |= {"exclude_outside": 1, "cubic_coeff_a": -0.5}
    case = Case("Resize", attributes, [(IMAGES,)], (None, None, ints(3, 13)))
    return case, lambda x: functional.interpolate(x, (3, 13), mode=name, antialias=bool(antialias))


def roi_align(ratio):
    attributes = {"output_height": 2, "output_width": 3, "sampling_ratio": ratio}
    rois = torch.tensor(np.c_[OWNERS, BOXES], dtype=torch.float32)
    case = Case("RoiAlign", attributes, [(IMAGES,)], (BOXES, OWNERS))
    return case, lambda x: ops.roi_align(x, rois, (2, 3), sampling_ratio=ratio, aligned=True)


ROWS = [
    (
        Case("Conv", {**STEPS, "group": 2}, [(VOLUMES, floats(6, 2, 3, 2, 2), floats(6))]),
        lambda *x: functional.conv3d(*x, (2, 1, 2), (1, 0, 1), groups=2),
    ),
    (
        Case("ConvTranspose", {**STEPS, "group": 2}, [(VOLUMES, floats(4, 3, 3, 2, 2), floats(6))]),
        lambda *x: functional.conv_transpose3d(*x, (2, 1, 2), (1, 0, 1), groups=2),
    ),
    (
        Case("MaxPool", POOL, [(VOLUMES.round(),)]),
        lambda x: functional.max_pool3d(x, (3, 2, 2), (2, 1, 2), (1, 0, 1), ceil_mode=True),
    ),
    (
        Case("AveragePool", {**POOL, "count_include_pad": 1}, [(VOLUMES,)]),
        lambda x: functional.avg_pool3d(x, (3, 2, 2), (2, 1, 2), (1, 0, 1), ceil_mode=True),
    ),
    (
        Case("LpPool", {"kernel_shape": [2, 1], "strides": [2, 1]}, [(IMAGES.clip(0),)]),
        lambda x: torch.linalg.vector_norm(x.unfold(2, 2, 2), dim=-1),
    ),
    (
        Case("LRN", {"size": 3, "alpha": 0.5}, [(IMAGES,)]),
        lambda x: functional.local_response_norm(x, 3, 0.5),
    ),
    (
        Case("Col2Im", {}, [(floats(2, 8, 6),)], (ints(3, 4), ints(2, 2))),
        lambda x: functional.fold(x, (3, 4), 2),
    ),
    (
        Case("AffineGrid", {}, [(floats(2, 2, 3),)], (ints(2, 1, 3, 4),)),
        lambda theta: functional.affine_grid(theta, [2, 1, 3, 4], align_corners=False),
    ),
    (
        Case("GridSample", {"mode": "cubic"}, [(IMAGES, floats(2, 3, 3, 2))]),
        lambda *x: functional.grid_sample(*x, "bicubic", align_corners=False),
    ),
    (
        Case(
            "DeformConv",
            {"group": 2, "offset_group": 2, "strides": [2, 1], "pads": [1, 0, 1, 0]},
            [(IMAGES, floats(6, 2, 3, 2), floats(2, 24, 4, 8), floats(6), floats(2, 12, 4, 8))],
        ),
        lambda x, w, offset, b, mask: ops.deform_conv2d(x, offset, w, b, (2, 1), (1, 0), mask=mask),
    ),
    resize("linear", "bilinear", 1),
    resize("cubic", "bicubic", 0),
    resize("cubic", "bicubic", 1),
    roi_align(0),
    roi_align(2),
]


@pytest.mark.parametrize(("case", "function"), ROWS, ids=[case.op for case, _ in ROWS])
def test_each_input_has_pytorchs_gradient(case, function):
    ours = [nd.asarray(x, requires_grad=True) for x in case.calls[0]]
    theirs = [torch.tensor(x, requires_grad=True) for x in case.calls[0]]
    y, expected = stored(case.model())(*ours), function(*theirs)
    assert_close(y, expected.detach().numpy(), np.float32)
    g = floats(*y.shape, seed=1)
    y.backward(g)
    expected.backward(torch.tensor(g))
    for x, peer in zip(ours, theirs, strict=True):
        assert_close(x.grad, peer.grad.numpy(), np.float32)
