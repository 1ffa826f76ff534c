"""Imports of graphs written by hand: attributes, state, dynamic axes and fused ops."""

import copy
import json
import pickle

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator
from safetensors import safe_open

import ndnet as nd
from ndnet import nn, optim
from support.onnx_graphs import assert_agrees, floats, ints, model_of, node, single, stored
from support.tables.checks import assert_close


def ops_of(model, path):
    nd.save(model, path / "model.ndnet")
    with safe_open(path / "model.ndnet", "np") as file:
        entry = json.loads(file.metadata()["ndnet.model"])["entries"][0]
    return [stored_node["op"] for stored_node in entry["graph"]["nodes"]]


W, W1, B = floats(4, 2, 3, 2), floats(4, 2, 3), floats(4)
IMAGES, SIGNALS = ["n", 4, "h", "w"], ["n", 4, "h"]
SCALES = np.array([1, 1, 1.5, 2], np.float32)
FORMS = {
    "conv": single("Conv", IMAGES, W, B, group=2, pads=[0, 2, 1, 0], dilations=[2, 1]),
    "conv upper": single("Conv", IMAGES, W, group=2, auto_pad="SAME_UPPER", strides=[2, 3]),
    "conv lower": single("Conv", IMAGES, W, group=2, auto_pad="SAME_LOWER"),
    "conv signal": single("Conv", SIGNALS, W1, B, group=2, pads=[2, 0], strides=[2]),
    "transposed": single(
        "ConvTranspose", IMAGES, W, B, group=2, pads=[0, 1, 2, 0], strides=[2, 3],
        output_padding=[1, 2],
    ),
    "transposed upper": single("ConvTranspose", IMAGES, W, auto_pad="SAME_UPPER", strides=[2, 1]),
    "transposed lower": single("ConvTranspose", SIGNALS, W1, auto_pad="SAME_LOWER", strides=[2]),
    "max": single("MaxPool", IMAGES, kernel_shape=[3, 2], pads=[2, 0, 0, 1], strides=[2, 1]),
    "max volume": single("MaxPool", [*IMAGES, 3], kernel_shape=[2, 3, 2], strides=[2, 1, 1]),
    "average": single("AveragePool", IMAGES, kernel_shape=[2, 3], auto_pad="SAME_UPPER"),
    "average signal": single("AveragePool", SIGNALS, kernel_shape=[3], pads=[1, 2], strides=[2]),
    "lrn": single("LRN", IMAGES, size=3, alpha=0.5),
    "resize": single("Resize", IMAGES, None, SCALES, mode="linear"),
    "resize 10": single("Resize", IMAGES, SCALES, opset=10),
    "resize 10 down": single("Resize", IMAGES, np.float32([1, 1, 0.6, 1.5]), opset=10),
    "resize thirds": single(
        "Resize", IMAGES, None, np.float32([1, 1, 2 / 3, 4 / 3]), nearest_mode="floor",
        coordinate_transformation_mode="asymmetric",
    ),
    "scatter max": single(
        "ScatterElements", SIGNALS, ints(0, -1, 0, 0).reshape(1, 1, 4), floats(1, 1, 4), axis=2,
        reduction="max",
    ),
    "scatter min": single(
        "ScatterND", ["n", 4, 3], ints(0, 1, 0, 2, 0, 1).reshape(3, 2), floats(3, 3),
        reduction="min",
    ),
    "resize signal": single("Resize", SIGNALS, None, SCALES[:3], mode="linear"),
    "upsample 7": single("Upsample", IMAGES, scales=[1.0, 1, 2, 3], mode="linear", opset=7),
    "softmax 11": single("Softmax", IMAGES, axis=2, opset=11),
    "clip 7": single("Clip", SIGNALS, min=-0.5, opset=7),
    "pad 7": single("Pad", SIGNALS, pads=[0, 1, -1, 0, -2, 2], value=1.5, opset=7),
    "pad wrap": single("Pad", SIGNALS, ints(0, 0, 2, 0, 1, 3), mode="wrap", opset=19),
    "slice 9": single("Slice", SIGNALS, starts=[1], ends=[-1], axes=[2], opset=9),
    "slice back": single("Slice", SIGNALS, ints(-1), ints(-(2**63)), ints(2), ints(-2)),
    "slice early": single("Slice", SIGNALS, ints(-9), ints(-(2**63)), ints(1), ints(-1)),
    "reduce 11": single("ReduceSum", IMAGES, axes=[1, -1], keepdims=0, opset=11),
    "flatten": single("Flatten", IMAGES, axis=3),
    "reshape": single("Reshape", IMAGES, ints(0, 2, -1)),
    "tile": single("Tile", SIGNALS, ints(2, 1, 3)),
    "gather": single("Gather", SIGNALS, ints(-1, 0), axis=2),
    "arg max": single("ArgMax", SIGNALS, axis=2, select_last_index=1),
    "gemm": single("Gemm", [4, "n"], floats(4, 3), floats(1, 3), transA=1, alpha=2.0, beta=0.5),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_attributes_hold_at_every_length(form):
    dims = FORMS[form].graph.input[0].type.tensor_type.shape.dim
    lengths = {"n": 1, "h": 7, "w": 6}, {"n": 3, "h": 10, "w": 9}
    calls = [floats(*(d.dim_value or sizes[d.dim_param] for d in dims)) for sizes in lengths]
    assert_agrees(stored(FORMS[form]), FORMS[form], *calls)


def recurrent(op, direction, layout=0, **attributes):
    gates, count = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * 4, 1 + (direction == "bidirectional")
    tensors = {"W": floats(count, gates, 3), "R": floats(count, gates, 4) / 2}
    tensors |= {"B": floats(count, 2 * gates), "P": floats(count, 12)}
    state = ["batch", count, 4] if layout else [count, "batch", 4]
    inputs = {"x": ["batch", "time", 3] if layout else ["time", "batch", 3]}
    inputs |= {"lengths": (np.int32, ["batch"]), "h": state}
    names, outputs = ["x", "W", "R", "B", "lengths", "h"], ["y", "last"]
    if op == "LSTM":
        names, outputs = [*names, "", "P"], [*outputs, "cell"]
    cell = node(op, names, outputs, hidden_size=4, direction=direction, layout=layout, **attributes)
    return model_of([cell], inputs, tensors, outputs), floats(count, 3, 4)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "attributes"),
    [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})],
)
def test_recurrent_operators_in_both_layouts(op, attributes, direction):
    proto, h = recurrent(op, direction, **attributes)
    model, x, lengths = stored(proto), floats(5, 3, 3), np.array([5, 1, 3], np.int32)
    assert_agrees(model, proto, (x, lengths, h))
    assert [name for name, _ in model.named_parameters()] == list("WRBP"[: 3 + (op == "LSTM")])

    # ONNX Runtime lacks the other layout.
    batch_first = stored(recurrent(op, direction, 1, **attributes)[0])
    outputs = batch_first(x.swapaxes(0, 1), lengths, h.swapaxes(0, 1))
    for actual, expected in zip(outputs, model(x, lengths, h), strict=True):
        assert_close(actual, np.moveaxis(np.asarray(expected), -2, 0), np.float32)


def test_recurrent_activations():
    names = ["Sigmoid", "Relu", "HardSigmoid", "Tanh"]
    settings = {"activation_alpha": [1 / 6], "activation_beta": [0.5]}
    proto, h = recurrent("GRU", "bidirectional", activations=names, **settings)
    assert_agrees(stored(proto), proto, (floats(5, 3, 3), np.array([5, 1, 3], np.int32), h))
    proto, h = recurrent("GRU", "bidirectional", activations=names)
    assert_agrees(stored(proto), proto, (floats(5, 3, 3), np.array([5, 1, 3], np.int32), h))


def network():
    nodes = [
        node("Identity", ["norm.weight"], ["norm.running_var"]),
        node("Identity", ["norm.bias"], ["norm.running_mean"]),
        node("Identity", ["norm.bias"], ["fc.bias"]),
        node("Div", ["x", "spread"], ["a"]),
        node("MatMul", ["a", "fc.weight"], ["b"]),
        node("Add", ["fc.bias", "b"], ["c"]),
        node("BatchNormalization", ["c", *(f"norm.{name}" for name in NORM)], ["d"], momentum=0.75),
        node("Sigmoid", ["d"], ["e"]),
        node("Mul", ["d", "e"], ["f"]),
        node("Dropout", ["f", "ratio"], ["g"]),
        node("Mul", ["g", "half"], ["y"]),
    ]
    tensors = {"fc.weight": floats(3, 4), "spread": floats(3), "unused": floats(2)}
    tensors |= {"norm.weight": np.ones(4, np.float32), "norm.bias": np.zeros(4, np.float32)}
    tensors |= {"ratio": np.float32(0.25), "half": np.float32(0.5)}
    proto = model_of(nodes, {"x": ["batch", 3]}, tensors)
    helper.set_model_props(proto, {"classes": '["猫"]'})
    return proto


NORM = ("weight", "bias", "running_mean", "running_var")


def test_weights_train_apart_and_constants_do_not():
    model, x = stored(network()), floats(64, 3)
    assert not model.training
    assert_agrees(model, network(), x)
    names = ["fc.weight", "fc.bias", "norm.weight", "norm.bias"]
    assert [name for name, _ in model.named_parameters()] == names

    nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=0.1)).step(x, floats(64, 4))

    state, hidden = model.state_dict(), x / floats(3) @ floats(3, 4)
    assert_close(state["norm.running_mean"], hidden.mean(0) / 4, np.float32)
    assert_close(state["norm.running_var"], 0.75 + hidden.var(0, ddof=1) / 4, np.float32)
    assert np.abs(state["fc.bias"]).max() < 1e-6 < np.abs(state["norm.bias"]).min()
    np.testing.assert_array_equal(state["spread"], floats(3))
    assert 0.15 < np.mean(np.asarray(model.train()(x)) == 0) < 0.35


def test_one_initializer_used_twice_stays_tied():
    nodes = [node("Gather", ["table", "x"], ["a"]), node("Gemm", ["a", "table"], ["y"], transB=1)]
    model = stored(model_of(nodes, {"x": (np.int64, ["n"])}, {"table": floats(5, 3)}))
    assert list(model.state_dict()) == ["table"]


def test_the_weights_of_einsum_and_deformable_convolutions_are_parameters():
    nodes = [
        node("DeformConv", ["x", "conv.weight", "offsets", "conv.bias"], ["a"]),
        node("Einsum", ["a", "head.kernel"], ["y"], equation="nchw,cd->nd"),
    ]
    tensors = {"conv.weight": floats(3, 2, 1, 1), "conv.bias": floats(3)}
    tensors["head.kernel"] = floats(3, 5)
    model = stored(
        model_of(nodes, dict.fromkeys(["x", "offsets"], (np.float32, [1, 2, 4, 4])), tensors)
    )
    assert [name for name, _ in model.named_parameters()] == list(tensors)


def test_a_product_of_two_listed_parameters_keeps_their_names():
    tensors = {"basis": floats(2, 3), "weight": floats(3, 2)}
    nodes = [node("MatMul", list(tensors), ["a"]), node("Add", ["x", "a"], ["y"])]
    call = "%a = call_function[target=torch.ops.aten.matmul.default](args = (%p_basis, %p_weight))"
    nodes[0].metadata_props.add(key="pkg.torch.onnx.fx_node", value=call)
    proto = model_of(nodes, {"x": [2, 2]}, tensors)
    proto.graph.metadata_props.add(
        key="pkg.torch.export.ExportedProgram.graph_signature",
        value="".join(f"p_{name}: PARAMETER target='{name}'\n" for name in tensors),
    )
    shapes = {name: array.shape for name, array in stored(proto).named_parameters()}
    assert shapes == {"basis": (2, 3), "weight": (3, 2)}


def test_saving_needs_no_example(tmp_path):
    assert ops_of(stored(network()), tmp_path)[:5] == [
        "divide", "permute_dims", "linear", "batch_norm", "silu",
    ]  # fmt: skip
    assert nd.Predictor(nd.load(tmp_path / "model.ndnet")).metadata == {"classes": '["猫"]'}
    assert nd.verify(tmp_path / "model.ndnet") == 0


def test_gelu_spelled_out_becomes_one_op(tmp_path):
    steps = ("Div", "x", "root"), ("Erf", "0"), ("Add", "1", "one"), ("Mul", "x", "2")
    nodes = [node(op, inputs, [str(i)]) for i, (op, *inputs) in enumerate(steps)]
    tensors = {"root": np.float32(2**0.5), "one": np.float32(1), "half": np.float32(0.5)}
    proto = model_of([*nodes, node("Mul", ["3", "half"], ["y"])], {"x": ["n"]}, tensors)
    assert ops_of(stored(proto), tmp_path) == ["gelu"]
    assert_agrees(stored(proto), proto, floats(9))


def test_an_imported_model_is_copied_and_converted():
    model, x = stored(network()), floats(5, 3)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        np.testing.assert_array_equal(twin(x), model(x))
    wide = copy.deepcopy(model).astype(nd.float64)(x)
    assert wide.dtype == np.float64
    assert_close(model(x), wide, np.float32)


def test_an_exported_model_comes_back_with_the_same_state(tmp_path):
    class Model(nn.Layer):
        def __init__(self):
            self.body = nn.Sequential(
                nn.Conv1D(2, 3, 2), nn.BatchNorm(3, momentum=0.4), nn.LayerNorm(4)
            )
            self.head = nn.Dense(4, 2)

        def forward(self, x):
            return self.head(self.body(x) * floats(4) + floats(3, 1)) @ floats(2, 2)

    original, x = Model().eval(), floats(3, 2, 5)
    nd.onnx.save(original, tmp_path / "model.onnx", example=x)
    model = stored(tmp_path / "model.onnx")
    assert_close(model(x), original(x), np.float32)
    assert model.state_dict().keys() == original.state_dict().keys()
    assert len(model.parameters()) == len(original.parameters())
    h = floats(3, 3, 4)
    assert_close(model.sublayer("body.2")(h), original.sublayer("body.2")(h), np.float32)
    for twin in (original, model):
        twin.train()(x)
    for key, array in original.state_dict().items():
        assert_close(model.state_dict()[key], array, np.float32, key)


def test_an_exported_model_comes_back_with_the_same_things_to_train(tmp_path):
    class Model(nn.Layer):
        def __init__(self):
            self.shift, self.basis = nn.Buffer(floats(3)), nn.Buffer(floats(3, 3))
            self.heat, self.log_gain = nn.Parameter(np.float32(2)), nn.Parameter(floats(3, seed=1))
            # Both stacked layers' peepholes start at zero, and are not tied for that.
            self.lstm = nn.LSTM(3, 3, 2, peephole=True)

        def forward(self, x):
            x = (x + self.shift) / self.heat * nd.exp(self.log_gain) @ self.basis
            return self.lstm(x) + self.lstm(-x)

    original, x = Model(), floats(2, 4, 3)
    nd.onnx.save(original, tmp_path / "model.onnx", example=x)
    model = stored(tmp_path / "model.onnx")
    assert {"shift", "basis"} == model.state_dict().keys() - dict(model.named_parameters()).keys()
    for twin in (original, model):
        trainer = nd.Trainer(twin, nn.mse_loss, optim.SGD(twin.parameters(), lr=1))
        trainer.step(x, x)
    assert_close(model(x), original(x), np.float32)


def test_float64_weights_keep_their_bits():
    weight, x = np.full((2, 2), 1 + 1e-12), np.eye(2)
    model = stored(single("MatMul", (np.float64, ["n", 2]), weight))
    np.testing.assert_array_equal(model(x), weight, strict=True)


def to(dtype, source, target):
    return node("Cast", [source], [target], to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def test_one_float64_initializer_leaves_a_model_in_float32():
    nodes = [
        to("f", "gain", "g"),
        node("Mul", ["x", "g"], ["a"]),
        node("MatMul", ["a", "w"], ["y"]),
    ]
    proto = model_of(nodes, {"x": ["n", 3]}, {"gain": np.arange(3.0), "w": floats(3, 2)})
    model = stored(proto)
    assert_agrees(model, proto, floats(4, 3))
    assert list(model.state_dict()) == ["w"]


@pytest.mark.parametrize(("given", "held"), ["df", "fd"])
def test_weights_train_if_the_input_is_cast_to_their_dtype(given, held):
    nodes = [to(held, "x", "a"), node("MatMul", ["a", "w"], ["y"])]
    proto = model_of(nodes, {"x": (given, ["n", 3])}, {"w": floats(3, 2).astype(held)})
    model = stored(proto)
    assert_agrees(model, proto, floats(4, 3).astype(given))
    assert len(model.parameters()) == 1


def test_inputs_keep_their_own_precision():
    nodes = [node("Sub", ["x", "epoch"], ["a"]), to("f", "a", "b"), node("Add", ["b", "z"], ["c"])]
    nodes.append(node("MatMul", ["c", "w"], ["y"]))
    inputs = {"x": (np.float64, ["n", 3]), "z": ["n", 3]}
    proto = model_of(nodes, inputs, {"epoch": np.full(3, 1e9), "w": floats(3, 2)})
    with pytest.warns(UserWarning, match="1 of its weights are constants: 'w'"):
        model = nd.onnx.load(proto)
    assert_agrees(model, proto, (floats(4, 3).astype(float) + 1e9, floats(4, 3, seed=1)))


def test_metadata_comes_back_with_its_types(tmp_path):
    metadata = {"classes": ["猫", "b"], "text": "[4]", "rate": 0.5, "none": None, "edited": 1}
    nd.onnx.save(nn.ReLU(), tmp_path / "m.onnx", example=floats(2), metadata=metadata)
    proto = onnx.load(tmp_path / "m.onnx")
    assert nd.Predictor(stored(proto)).metadata == metadata
    for text in ("NaN", "one", '"\\ud800"'):
        proto.metadata_props[-1].value = text
        assert nd.Predictor(stored(proto)).metadata == {**metadata, "edited": text}


def test_clip_other_than_that_of_a_clipped_relu():
    for op, names, clip in [
        ("RNN", ["Relu"], 5.0),
        ("RNN", ["Tanh"], 20.0),
        ("GRU", ["Relu"] * 2, 20.0),
    ]:
        proto, h = recurrent(op, "forward", activations=names, clip=clip)
        assert_agrees(stored(proto), proto, (9 * floats(5, 3, 3), np.int32([5, 1, 3]), h))


def test_lengths_used_as_data_follow_the_axes():
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "one"], ["time"]),
        node("CastLike", ["time", "x"], ["real"]),
        node("Log", ["real"], ["log"]),
        node("Mul", ["x", "log"], ["y"]),
    ]
    proto = model_of(nodes, {"x": ["n", "t"]}, {"one": np.int64(1)}, ("y", "shape"))
    assert_agrees(stored(proto), proto, floats(3, 77), floats(1, 2))


def test_integer_division_cuts_towards_zero():
    proto = single("Div", (np.int64, [4]), ints(2, -2, 2, -2))
    assert_agrees(stored(proto), proto, ints(7, 7, -7, -7))


def choice(condition, *nodes, inputs):
    def branch(op):
        return helper.make_graph([node(op, ["x"], ["z"])], op, [], [onnx.ValueInfoProto(name="z")])

    last = node("If", [condition], ["y"], then_branch=branch("Neg"), else_branch=branch("Abs"))
    return model_of([*nodes, last], inputs, {"three": ints(3)})


def test_a_branch_on_a_fixed_length_is_settled():
    test = node("Shape", ["x"], ["s"], start=1), node("Equal", ["s", "three"], ["c"])
    for length in (2, 3):
        proto = choice("c", *test, inputs={"x": ["n", length]})
        assert_agrees(stored(proto), proto, floats(4, length))


def test_a_branch_on_a_dynamic_length_is_stored():
    test = node("Shape", ["x"], ["s"]), node("Equal", ["s", "three"], ["c"])
    proto = choice("c", *test, inputs={"x": ["n"]})
    assert_agrees(stored(proto), proto, floats(3), floats(4))


def test_a_shape_that_is_data_runs_trains_and_is_saved(tmp_path):
    nodes = [node("Reshape", ["x", "to"], ["a"]), node("MatMul", ["a", "fc.weight"], ["y"])]
    proto = model_of(nodes, {"x": ["n"], "to": (np.int64, [2])}, {"fc.weight": floats(3, 2)})
    model = stored(proto)
    inputs = floats(6), ints(2, 3)
    assert_agrees(model, proto, inputs, (floats(12), ints(-1, 3)))
    nd.sum(model(*inputs)).backward()
    expected = np.tile(inputs[0].reshape(2, 3).sum(0)[:, None], 2)
    assert_close(model.sublayer("fc").weight.grad, expected, np.float32)
    nd.save(model, tmp_path / "model.ndnet", example=inputs)
    assert_agrees(nd.load(tmp_path / "model.ndnet"), proto, (floats(12), ints(-1, 3)))
    with pytest.raises(ValueError, match=r"expects 2 inputs \(x, to\)"):
        model(inputs[0])


def test_unnamed_axes_that_must_agree_get_one_name():
    inputs = {"a": [None, 2], "b": [None, 3]}
    proto = model_of([node("Concat", ["a", "b"], ["y"], axis=1)], inputs)
    model = stored(proto)
    assert [x.shape for x in nd.Predictor(model).inputs] == [("a_axis0", 2), ("a_axis0", 3)]
    assert_agrees(model, proto, (floats(7, 2), floats(7, 3)))


def test_an_axis_that_cannot_vary_is_fixed_with_a_warning():
    proto = single("Reshape", ["n", 2], ints(6))
    with pytest.warns(UserWarning, match="works only with n=3"):
        assert nd.Predictor(nd.onnx.load(proto)).inputs[0].shape == (3, 2)


def test_any_names_will_do():
    names = ["a", "a.b", "..", "__ndnet__", "forward", "training.x", "é/ 猫", "x." * 300]
    nodes = [node("Add", [f"v{i}", name], [f"v{i + 1}"]) for i, name in enumerate(names)]
    tensors = {name: floats(2, seed=i) for i, name in enumerate(names)}
    proto = model_of(nodes[::-1], {"v0": [2]}, tensors, [f"v{len(names)}"])
    model = stored(proto)
    assert len(model.parameters()) == len(names)
    assert_agrees(model, proto, floats(2))


def test_a_long_chain_of_constants():
    nodes = [node("Add", [f"v{i}", "v0"], [f"v{i + 1}"]) for i in range(1000)]
    proto = model_of([*nodes, node("Add", ["x", "v1000"], ["y"])], {"x": []}, {"v0": np.float32(1)})
    assert stored(proto)(np.float32(1)).item() == 1002


def test_statistics_of_the_batch_as_outputs():
    inputs, outputs = ["x", *NORM], ["y", "mean", "var"]
    norm = node("BatchNormalization", inputs, outputs, training_mode=1)
    proto = model_of([norm], {"x": ["n", 4]}, dict.fromkeys(NORM, B), outputs)
    expected = ReferenceEvaluator(proto).run(None, {"x": floats(6, 4)})
    for actual, wanted in zip(stored(proto)(floats(6, 4)), expected, strict=True):
        assert_close(actual, wanted, np.float32)
