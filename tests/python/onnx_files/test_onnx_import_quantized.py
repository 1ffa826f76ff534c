"""Quantized files give ONNX Runtime's numbers, and their weights stay narrow."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnxruntime import quantization

import ndnet as nd
from support.onnx_graphs import assert_agrees, floats, model_of, node, ops_of, stored


def codes(dtype, *shape, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng([seed, *shape]).integers(
        limits.min, limits.max, shape, dtype, endpoint=True
    )


def scales(*shape):
    return np.float32(0.01) + abs(floats(*shape)) / 50


def saved(model, tmp_path):
    """The model from a file, and that file's size without its sample."""
    nd.save(model, tmp_path / "bare.ndnet", store_sample=False)
    nd.save(model, tmp_path / "model.ndnet")
    assert nd.verify(tmp_path / "model.ndnet") == 0
    return nd.load(tmp_path / "model.ndnet"), (tmp_path / "bare.ndnet").stat().st_size


def exported(model, tmp_path):
    nd.onnx.save(model, tmp_path / "again.onnx")
    return tmp_path / "again.onnx"


def test_ties_round_to_even_and_codes_saturate():
    tensors = {"scale": np.float32(2), "zero": np.int8(1)}
    model = stored(model_of([node("QuantizeLinear", ["x", *tensors], ["y"])], {"x": [6]}, tensors))

    assert model(np.float32([1, 3, 5, -1, -5, 600])).tolist() == [1, 3, 3, 1, -1, 127]


def test_products_of_bytes_do_not_saturate():
    product = node("MatMulInteger", ["x", "w"], ["y"])
    model = stored(model_of([product], {"x": (np.uint8, [1, 2])}, {"w": np.int8([[127], [127]])}))

    assert model(np.uint8([[255, 255]])).tolist() == [[64_770]]


@pytest.mark.parametrize("is_held", [True, False])
@pytest.mark.parametrize("kinds", [(np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8)])
def test_integer_product_is_exact(kinds, is_held, tmp_path):
    x, w = codes(kinds[0], 2, 5, 1031), codes(kinds[1], 1031, 37)
    zeros = {"rows": codes(kinds[0], 2, 5, 1), "columns": codes(kinds[1], 37)}
    inputs = {"x": (x.dtype, [2, 5, 1031])} | ({} if is_held else {"w": (w.dtype, [1031, 37])})
    tensors = zeros | ({"w": w} if is_held else {})
    model = stored(model_of([node("MatMulInteger", ["x", "w", *zeros], ["y"])], inputs, tensors))

    y = saved(model, tmp_path)[0](*((x,) if is_held else (x, w)))

    np.testing.assert_array_equal(
        y, (x - np.int64(zeros["rows"])) @ (w - np.int64(zeros["columns"]))
    )
    assert ("integer_linear" in ops_of(model)) == is_held
    assert_agrees(model, exported(model, tmp_path), (x,) if is_held else (x, w))


@pytest.mark.parametrize(
    ("kernel", "groups"), [((3,), 1), ((3, 2), 1), ((3, 3), 2), ((2, 2, 2), 1)]
)
def test_quantized_convolutions_agree(kernel, groups, tmp_path):
    tensors = {
        "xs": np.float32(0.02), "xz": np.uint8(121),
        "w": codes(np.uint8, 6, 4 // groups, *kernel), "ws": scales(6), "wz": np.uint8(130),
        "ys": np.float32(0.4), "yz": np.uint8(100), "b": np.int32(codes(np.int8, 6)),
    }  # fmt: skip
    window = {"group": groups, "pads": [1] * 2 * len(kernel), "strides": [2] * len(kernel)}
    nodes = [
        node("QLinearConv", ["x", *tensors], ["y"], **window),
        node("ConvInteger", ["x", "w", "xz", "wz"], ["z"], **window),
    ]
    shape = ["n", 4, *"dhw"[: len(kernel)]]
    proto = model_of(nodes, {"x": (np.uint8, shape)}, tensors, outputs=("y", "z"))

    model, x = saved(stored(proto), tmp_path)[0], codes(np.uint8, 2, 4, *(7, 6, 5)[: len(kernel)])

    assert_agrees(model, proto, x)
    if len(kernel) < 3:
        assert_agrees(model, exported(model, tmp_path), x)


@pytest.mark.parametrize(
    ("layout", "settings", "scale_shape"),
    [
        ("MatMul", {}, ()),
        ("MatMul", {"axis": 1}, (256,)),
        ("MatMul", {"axis": 0}, (256,)),
        ("MatMul", {"axis": 0, "block_size": 32}, (8, 256)),
        ("Gemm", {"axis": 0}, (256,)),
    ],
)
def test_dequantized_weight_stays_narrow_under_its_name(layout, settings, scale_shape, tmp_path):
    tensors = {"fc.weight_quantized": codes(np.int8, 256, 256), "s": scales(*scale_shape)}
    tensors["z"] = codes(np.int8, *scale_shape)
    nodes = [
        node("DequantizeLinear", list(tensors), ["w"], **settings),
        node(layout, ["x", "w"], ["y"], **({"transB": 1} if layout == "Gemm" else {})),
    ]
    proto = model_of(nodes, {"x": ["batch", 256]}, tensors, opset=21)

    model, size = saved(stored(proto), tmp_path)

    assert_agrees(model, proto, floats(1, 256), floats(9, 256))
    assert size < 1.3 * 256 * 256
    assert [(name, p.requires_grad) for name, p in model.named_parameters()] == [
        ("fc.weight", False)
    ]


def test_four_bit_codes_take_half_a_byte(tmp_path):
    dequantize = node("DequantizeLinear", ["codes", "s"], ["w"], axis=0, block_size=64)
    proto = model_of(
        [dequantize, node("MatMul", ["x", "w"], ["y"])],
        {"x": [3, 256]},
        {"s": scales(4, 256)},
        opset=21,
    )
    values = codes(np.int8, 256 * 256) // 16
    proto.graph.initializer.append(
        helper.make_tensor("codes", TensorProto.INT4, (256, 256), values)
    )

    model, size = saved(stored(proto), tmp_path)

    assert_agrees(model, proto, floats(3, 256))
    assert size < 0.7 * 256 * 256


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("bits", [4, 8])
def test_matmul_nbits_agrees_and_takes_lora(bits, has_zero_points, tmp_path):
    rows, depth, blocks = 200, 150, 5
    tensors = {"fc.weight_Q4": codes(np.uint8, rows, blocks, 4 * bits), "s": scales(rows * blocks)}
    tensors |= {"z": codes(np.uint8, rows * -(-blocks * bits // 8))} if has_zero_points else {}
    settings = {"K": depth, "N": rows, "bits": bits, "block_size": 32, "domain": "com.microsoft"}
    product = node("MatMulNBits", ["x", *tensors], ["y"], "/fc/MatMul_Q4", **settings)
    proto = model_of([product], {"x": ["batch", depth]}, tensors)
    proto.opset_import.append(helper.make_opsetid("com.microsoft", 1))

    model, size = saved(stored(proto), tmp_path)
    assert_agrees(model, proto, floats(1, depth), floats(7, depth))
    nd.nn.add_lora(model, ["fc"], rank=2)
    model(floats(7, depth)).sum().backward()

    assert size < rows * depth * (bits / 8 + 0.4)
    assert any(p.grad is not None and p.grad.any() for p in model.parameters())


class Rows(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter({"x": floats(4, 3, 8, 8, seed=seed)} for seed in range(3))

    def get_next(self):
        return next(self.batches, None)


@pytest.mark.parametrize("scheme", ["dynamic", "QDQ", "QOperator"])
def test_what_onnx_runtime_has_quantized_agrees(scheme, tmp_path):
    nodes = [
        node("Conv", ["x", "conv.weight", "conv.bias"], ["c"], "conv"),
        node("Flatten", ["c"], ["f"], "flatten"),
        node("MatMul", ["f", "fc.weight"], ["y"], "fc"),
    ]
    weights = {
        "conv.weight": floats(4, 3, 3, 3),
        "conv.bias": floats(4),
        "fc.weight": floats(144, 500),
    }
    plain = model_of(nodes, {"x": ["batch", 3, 8, 8]}, weights)
    plain.graph.output[0].CopyFrom(
        helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 500])
    )
    onnx.save(plain, source := tmp_path / "plain.onnx")
    path, unsigned = tmp_path / "narrow.onnx", quantization.QuantType.QUInt8
    if scheme == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=unsigned)
    else:
        kinds = {"weight_type": unsigned, "activation_type": unsigned}
        quantization.quantize_static(
            source, path, Rows(), quantization.QuantFormat[scheme], **kinds
        )

    model, size = saved(stored(path), tmp_path)

    assert_agrees(model, path, floats(2, 3, 8, 8, seed=7))
    assert size < 0.33 * source.stat().st_size


def test_four_bit_zero_point_keeps_its_range_through_other_nodes():
    nodes = [
        node("Identity", ["z"], ["same"]),
        node("Transpose", ["same"], ["zero"]),
        node("QuantizeLinear", ["x", "s", "zero"], ["codes"], axis=0),
        node("DequantizeLinear", ["codes", "s", "zero"], ["y"], axis=0),
    ]
    proto = model_of(nodes, {"x": [2]}, {"s": np.float32([1, 1])}, opset=21)
    proto.graph.initializer.append(helper.make_tensor("z", TensorProto.INT4, [2], [0, 1]))

    assert stored(proto)(np.float32([100, -100])).tolist() == [7, -9]


def test_shared_codes_are_saved_once(tmp_path):
    nodes = [node("MatMulInteger", [x, "w"], [y]) for x, y in ("ay", "bz")]
    inputs = dict.fromkeys("ab", (np.uint8, [1, 256]))
    proto = model_of(nodes, inputs, {"w": codes(np.int8, 256, 256)}, outputs=("y", "z"))

    assert saved(stored(proto), tmp_path)[1] < 1.3 * 256 * 256


@pytest.mark.parametrize("kind", [TensorProto.INT4, TensorProto.UINT4, TensorProto.UINT8])
@pytest.mark.parametrize(
    ("settings", "scale_shape"),
    [({}, ()), ({"axis": -1}, (21,)), ({"axis": 1, "block_size": 16}, (37, 2))],
)
def test_odd_weight_with_scales_of_any_sign_agrees(kind, settings, scale_shape):
    nodes = [
        node("DequantizeLinear", ["w_quantized", "s", "z"], ["weight"], **settings),
        node("MatMul", ["x", "weight"], ["y"]),
    ]
    signed = floats(*scale_shape) * (floats(*scale_shape, seed=1) < 1)
    proto = model_of(nodes, {"x": [3, 37], "w": [37, 21]}, {"s": signed / 9}, opset=21)
    for name, shape in (("w_quantized", (37, 21)), ("z", scale_shape)):
        values = np.ravel(codes(np.uint8, *shape) // 32)
        proto.graph.initializer.append(helper.make_tensor(name, kind, shape, values))

    assert_agrees(stored(proto), proto, (floats(3, 37), floats(37, 21)))
