"""Imported convolutions, pools, resizing and sampling, against ONNX Runtime."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import ndnet as nd
from ndnet import nn
from support import onnx_spatial
from support.onnx_exports import Exported
from support.onnx_graphs import assert_agrees, floats, ints, stored
from support.onnx_spatial import DRAWS, Case
from support.small_models import description
from support.tables.checks import assert_close, assert_same

SEEDS = 12


def scales(*values):
    return np.array(values, np.float32)


def check(case):
    source = case.model()
    model = stored(source)
    assert_agrees(model, source, *case.calls)
    return model


def ops_of(case, folder):
    nd.save(check(case), folder / "model")
    return description(folder / "model")["entries"][0]["graph"]["nodes"]


@pytest.mark.parametrize("draw", DRAWS, ids=lambda draw: draw.__name__)
def test_random_nodes(draw, tmp_path):
    for seed in range(SEEDS * (6 if draw is onnx_spatial.resize else 1)):
        case = draw(np.random.default_rng(seed))
        model = check(case)
        if seed % 4 == 0:
            nd.save(model, tmp_path / "model")
            assert_agrees(nd.load(tmp_path / "model"), case.model(), *case.calls)


@pytest.mark.parametrize("seed", range(6))
def test_where_onnx_runtime_errs_the_definition_counts(seed):
    rng, x = np.random.default_rng(seed), floats(2, 2, 5, 6)
    pads = {"pads": onnx_spatial.between(rng, 0, 2, 4), "count_include_pad": 1}
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
    same = {"auto_pad": "SAME_LOWER", "dilations": [2, 1 + seed]}
    region = scales(0, 0, 0.2, 0.1 * seed, 1, 1, 0.9, 0.8)
    for case in [
        onnx_spatial.col2im(rng, count=1 + seed % 2 * 2),
        Case("AveragePool", {"kernel_shape": [3, 3], **pads}, [(x,)]),
        Case("Conv", same, [(x,)], (floats(3, 2, 2, 2),)),
        Case("Resize", crop, [(x,)], (region, None, ints(2, 2, 5, 4))),
    ]:
        source, inputs = case.model(), case.calls[0]
        named = {f"x{i}": array for i, array in enumerate(inputs)}
        expected = ReferenceEvaluator(source).run(None, named)[0]
        assert_close(stored(source)(*inputs), expected.astype(np.float32), np.float32)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("widths", [[1201], [1201, 77]])
def test_a_ratio_gives_the_length_that_was_meant(mode, widths):
    calls = [(floats(1, 1, 2, width),) for width in widths]
    model = check(Case("Resize", {"mode": mode}, calls, (None, scales(1, 1, 1, 640 / 1201))))
    assert model(*calls[0]).shape == (1, 1, 2, 640)


def test_a_policys_scale_also_maps_the_coordinates():
    attributes = {"mode": "linear", "axes": [2, 3], "keep_aspect_ratio_policy": "not_larger"}
    check(Case("Resize", attributes, [(floats(1, 1, 5, 7),)], (None, None, ints(4, 4))))


@pytest.mark.parametrize("rounding", ["floor", "round_prefer_ceil"])
@pytest.mark.parametrize("coordinates", ["asymmetric", "half_pixel", "tf_half_pixel_for_nn"])
def test_ties_between_cells_fall_as_float32_rounds_them(coordinates, rounding):
    attributes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    calls = [(floats(1, 1, n, n + 1),) for n in range(2, 40)]
    check(Case("Resize", attributes, calls, (scales(), scales(), ints(1, 1, 46, 82)), opset=11))


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_a_scale_that_changes_no_length_copies(mode):
    calls = [(floats(1, 1, 4, width),) for width in (5, 30)]
    check(Case("Resize", {"mode": mode}, calls, (None, scales(1, 1, 1.1, 1.1))))


@pytest.mark.parametrize(
    ("attributes", "dtype"),
    [({}, np.uint8), ({}, np.int32), ({"mode": "linear"}, np.uint8), ({"mode": "linear"}, np.int8)],
)
def test_integers_are_resized(attributes, dtype):
    x = np.random.default_rng(0).integers(-128, 128, (1, 2, 5, 6)).astype(dtype)
    check(Case("Resize", attributes, [(x,)], (None, scales(1, 1, 2, 0.5))))


@pytest.mark.parametrize(
    ("mode", "amount", "version"),
    [
        ("nearest", [scales(1, 1, 2, 2)], 1),
        ("linear", [scales(1, 1, 1, 0.5)], 1),
        ("linear", [None, ints(1, 3, 9, 9)], 1),
        ("linear", [scales(1, 1, 0.6, 1.5)], 2),
        ("nearest", [None, ints(1, 3, 9, 9)], 2),
    ],
)
def test_a_plain_resize_is_one_op(mode, amount, version, tmp_path):
    calls = [(floats(1, 3, 4, 6),), (floats(1, 3, 7, 5),)]
    nodes = ops_of(Case("Resize", {"mode": mode}, calls, (None, *amount)), tmp_path)
    assert [(node["op"], node["version"]) for node in nodes] == [("resize2d", version)]


@pytest.mark.parametrize("draw", ["resize", "roi_align", "max_pool", "conv_transpose"])
def test_an_import_is_exported_again(draw, tmp_path):
    for seed in range(8):
        case = getattr(onnx_spatial, draw)(np.random.default_rng(seed))
        exported = Exported(stored(case.model()), tmp_path)
        exported.check(*case.calls[-1])
        exported.check_round_trip(*case.calls[0])


def test_grid_sample_is_exported_as_itself(tmp_path):
    class Warp(nn.Layer):
        def forward(self, x, grid):
            return nn.grid_sample(x, grid, "bicubic", "border")

    inputs = floats(2, 3, 4, 5), floats(2, 6, 7, 2)
    exported = Exported(Warp(), tmp_path, inputs, dynamic_axes=())
    assert exported.ops == ["GridSample"]
    exported.check(*inputs)


def test_a_signal_is_sampled_as_an_image_of_one_row():
    x, grid = np.array([[[0, 10, 40]]], "f"), np.array([[[-1], [0.5], [2]]], "f")
    model = stored(Case("GridSample", {"align_corners": 1}, [(x, grid)]).model())
    assert_same(model(x, grid), np.array([[[0, 25, 0]]], "f"))


def test_upsample_of_opset_6():
    x = floats(1, 1, 2, 3)
    case = Case("Upsample", {"height_scale": 2.0, "width_scale": 3.0}, [(x,)], opset=6)
    assert_same(stored(case.model())(x), x.repeat(2, 2).repeat(3, 3))


def test_a_deformable_convolution_takes_any_size():
    sizes = [(1, 4, 5), (2, 7, 3)]
    weight = floats(3, 2, 2, 2)
    calls = [(floats(n, 2, h, w), weight, floats(n, 8, h - 1, w - 1)) for n, h, w in sizes]
    source = Case("DeformConv", {}, calls).model()
    model = stored(source)
    for inputs in calls:
        named = {f"x{i}": array for i, array in enumerate(inputs)}
        assert_close(model(*inputs), ReferenceEvaluator(source).run(None, named)[0], np.float32)


def test_columns_must_be_as_many_as_the_windows():
    case = Case("Col2Im", {}, [(floats(1, 5, 4),)], (ints(1, 6), ints(1, 2)))
    with pytest.raises(ValueError, match="axis 2 of the columns must have the length 5"):
        stored(case.model())


IMAGE = floats(1, 2, 4, 4)
ONE_CELL = {"kernel_shape": [1, 1]}


@pytest.mark.parametrize(
    ("op", "attributes", "constants", "message"),
    [
        ("Conv", {"strides": [0, 1]}, [floats(1, 2, 1, 1)], "strides must be 2 numbers from 1"),
        ("Conv", {"kernel_shape": [2, 2]}, [floats(1, 2, 1, 1)], "not that of the weight"),
        ("Conv", {}, [floats(1, 2, 1)], "needs a weight of as many"),
        ("Conv", {}, [floats(1, 2, 9, 1)], "the window spans 9 cells"),
        ("Conv", {"auto_pad": "FULL"}, [floats(1, 2, 1, 1)], "Conv with auto_pad 'FULL'"),
        ("MaxPool", {}, [], "'kernel_shape' is required"),
        ("AveragePool", {"kernel_shape": [2]}, [], "kernel_shape must be 2 numbers"),
        ("GlobalLpPool", {"p": 0}, [], "p must be positive"),
        ("DepthToSpace", {"blocksize": 2}, [], "channels must be a multiple of 4"),
        ("SpaceToDepth", {"blocksize": 3}, [], "height and width must be multiples of 3"),
        ("Resize", {}, [], "expected 4 scales or sizes, got 0"),
        ("Resize", {}, [None, scales(1, 1, 0, 1)], "scales must be positive"),
        ("Resize", {"axes": [2, -2]}, [None, scales(2, 2)], "an axis is repeated"),
        ("Resize", {"mode": "area"}, [None, scales(1, 1, 2, 2)], "Resize with mode 'area'"),
        ("Resize", {"mode": "cubic"}, [None, None, ints(1, 2, -3, 4)], "sizes cannot be negative"),
        ("RoiAlign", {}, [floats(3, 5), ints(0, 0, 0)], r"boxes of shape \(boxes, 4\)"),
        ("RoiAlign", {}, [floats(1, 4), ints(1)], "out of bounds"),
        ("RoiAlign", {}, [floats(1, 4), ints(-1)], "out of bounds"),
        ("MaxUnpool", ONE_CELL, [np.full(IMAGE.shape, -1)], "out of bounds"),
        ("MaxUnpool", ONE_CELL, [np.zeros((1, 4, 4, 2), int)], "axis 1 of the indices .* 2"),
        ("DeformConv", {}, [floats(1, 2, 1, 1), floats(1, 4, 4, 2)], "axis 1 of the offsets .* 2"),
        ("DeformConv", {}, [floats(1, 2, 1, 1), IMAGE, None, floats(1, 1, 2, 8)], "of the masks"),
    ],
)
def test_a_bad_node_is_named(op, attributes, constants, message):
    with pytest.raises((ValueError, IndexError), match=message):
        stored(Case(op, attributes, [(IMAGE,)], constants).model())(IMAGE)
