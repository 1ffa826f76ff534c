"""Exports imported models, whose ops have attributes and inputs that no built-in layer gives."""

import numpy as np
import onnx
import pytest

import ndnet as nd
from ndnet import nn
from support.onnx_exports import Exported
from support.tables.checks import noise
from support.tables.layers import CNN
from support.tables.rows import Layer, make
from support.tables.spatial import DECODER


def imported(inputs, output, body):
    """Imports a graph that is written in ONNX's own syntax."""
    header = '<ir_version: 9, opset_import: ["" : 20]>'
    return nd.onnx.load(onnx.parser.parse_model(f"{header} g ({inputs}) => ({output}) {{{body}}}"))


@pytest.mark.parametrize(
    "row",
    [
        Layer(CNN, (3, 2, 6, 6)),
        Layer(DECODER, (3, 3)),
        Layer(make.LSTM(3, 5, 2, bidirectional=True, peephole=True), (3, 4, 3)),
        Layer(make.GRU(3, 5, bidirectional=True, diagonal=True, reset_after=False), (3, 4, 3)),
    ],
    ids=str,
)
def test_a_model_that_came_back_is_exported_again(row, tmp_path):
    layer, _ = row.build(nn, np.float32)
    back = nd.onnx.load(Exported(layer, tmp_path, row.draw(np.float32)).path)
    again = Exported(back, tmp_path)
    again.model = layer
    again.check(row.draw(np.float32)[:2])


@pytest.mark.parametrize("mode", ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil", None])
@pytest.mark.parametrize(
    "coordinates",
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
)
def test_every_way_of_resizing(mode, coordinates, tmp_path):
    how = f'mode="nearest", nearest_mode="{mode}"' if mode else 'mode="linear"'
    how += f', coordinate_transformation_mode="{coordinates}"'
    for scales in ("0.5, 2", "0.6, 1.3"):
        body = f"s = Constant<value=float[4] {{1, 1, {scales}}}>() y = Resize<{how}>(x, , s)"
        exported = Exported(imported("float[1,2,h,w] x", "float[1,2,?,?] y", body), tmp_path)
        for sizes in [(2, 3), (3, 1), (9, 10)]:
            exported.check(noise((1, 2, *sizes), np.float32))


@pytest.mark.parametrize(
    "node",
    [
        "MaxPool<kernel_shape=[3,2], strides=[2,3], pads=[2,0,1,1], ceil_mode=1>(x)",
        "AveragePool<kernel_shape=[3,2], pads=[0,1,2,0], count_include_pad=1, dilations=[1,2]>(x)",
        'AveragePool<kernel_shape=[2,2], strides=[2,2], auto_pad="SAME_UPPER">(x)',
    ],
)
def test_uneven_padding(node, tmp_path):
    exported = Exported(imported("float[n,2,h,w] x", "float[n,2,?,?] y", f"y = {node}"), tmp_path)
    for sizes in [(4, 5), (7, 6), (9, 10)]:
        exported.check(noise((2, 2, *sizes), np.float32))


def test_recurrent_weights_that_are_inputs(tmp_path):
    inputs = "float[t,n,3] x, float[2,12,3] w, float[2,12,4] r, float[2,24] b"
    body = 'y = GRU<hidden_size=4, direction="bidirectional">(x, w, r, b)'
    shapes = [(5, 2, 3), (2, 12, 3), (2, 12, 4), (2, 24)]
    exported = Exported(imported(inputs, "float[t,2,n,4] y", body), tmp_path)
    exported.check(*(noise(shape, np.float32) / 2 for shape in shapes))
