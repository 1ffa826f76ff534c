"""Files that cannot be imported get a clear error."""

import contextlib
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import ndnet as nd
from onnx_files.test_onnx_import import FORMS, network, single
from support.onnx_graphs import assert_agrees, floats, ints, model_of, node, stored

X = {"x": ["n", 2]}


def with_tensor(**fields):
    proto = model_of([node("Add", ["x", "w"], ["y"])], X)
    proto.graph.initializer.add(**{"name": "w", "data_type": TensorProto.FLOAT, **fields})
    return proto


def vast(*nodes, shape):
    return model_of([node("ConstantOfShape", ["s"], ["c"]), *nodes], X, {"s": ints(*shape)})


FAULTS = {
    "has a cycle": model_of([node("Add", ["x", "y"], ["a"]), node("Neg", ["a"], ["y"])], X),
    "dangling input: nothing makes 'w'": model_of([node("Add", ["x", "w"], ["y"])], X),
    "output 'y' is dangling": model_of([node("Neg", ["x"], ["z"])], X),
    "'y' is defined more than once": model_of([node("Neg", ["x"], ["y"])] * 2, X),
    "Add node 'y' is malformed": model_of([node("Add", ["x"], ["y"])], X),
    "malformed: Unrecognized attribute: slope": single("Relu", [2], slope=1.0),
    "malformed: Mismatched attribute type": single("Softmax", [2], axis="last"),
    "Constant node 'y' must have": model_of([node("Constant", [], ["y"])], X),
    "needs a then_branch": model_of([node("If", ["x"], ["y"])], X),
    "opset 999": single("Relu", [2], opset=999),
    "Add of opset 6": single("Add", [2], floats(2), opset=6),
    "Gelu in opset 18": single("Gelu", [2]),
    "has no outputs": onnx.ModelProto(),
    "input 'x' has the type float16": single("Relu", (np.float16, [2])),
    "tensor 'w' has the type number 77": with_tensor(data_type=77),
    "impossible shape": with_tensor(dims=[-1], float_data=[1, 2]),
    "does not hold data for its shape": with_tensor(dims=[2**30, 2**30], raw_data=b"1234"),
    "Cannot allocate": vast(node("ReduceSum", ["c"], ["y"]), shape=[2**20, 2**20]),
    "ConstantOfShape node 'c' fails": vast(node("Neg", ["c"], ["y"]), shape=[2**62]),
    "arrays of 65536 elements": vast(node("Reshape", ["x", "c"], ["y"]), shape=[2**30]),
    "MatMul node 'y' fails.* n=2, and no other": single("MatMul", ["n", 2], floats(3, 3)),
    "axis 5 is out of bounds": single("Flatten", [2], axis=5),
    "strides must be 1 numbers": single("MaxPool", [1, 1, 4], kernel_shape=[2], strides=[0]),
    "must hold integers": single("Reshape", [2], floats(1)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_malformed_graph(message):
    with pytest.raises(ValueError, match=f"^onnx.load: .*{message}"):
        nd.onnx.load(FAULTS[message])


def test_one_error_lists_all_that_is_unsupported():
    body = helper.make_graph([node("DFT", ["x"], ["z"])], "body", [], [])
    nodes = [
        node("ImageDecoder", ["x"], ["a"]),
        node("ImageDecoder", ["a"], ["b"]),
        node("Relu", ["b"], ["c"], domain="com.example"),
        node("Resize", ["c", "", "c"], ["d"], mode="cubic"),
        node("Cast", ["d"], ["e"], to=TensorProto.FLOAT16),
        node("Loop", ["", "", "e"], ["y"], body=body),
    ]
    with pytest.raises(ValueError, match="operators that NDNet lacks") as caught:
        nd.onnx.load(model_of(nodes, X))
    assert str(caught.value).endswith(
        ": Cast to float16, DFT, ImageDecoder (2 nodes), Loop, "
        "Resize with mode='cubic', com.example.Relu."
    )


def test_a_file_that_is_no_model(tmp_path):
    path = tmp_path / "model.onnx"
    with pytest.raises(FileNotFoundError):
        nd.onnx.load(path)
    path.write_bytes(network().SerializeToString()[:200])
    with pytest.raises(ValueError, match="is not an ONNX model, or is damaged"):
        nd.onnx.load(path)
    with pytest.raises(TypeError, match="a path or a ModelProto, got int"):
        nd.onnx.load(3)


@pytest.mark.parametrize("proto", [network(), FORMS["transposed"], FORMS["resize"]], ids=range(3))
def test_an_altered_file_loads_or_raises_a_value_error(tmp_path, proto):
    data, rng = proto.SerializeToString(), np.random.default_rng(0)
    path, refused = tmp_path / "model.onnx", 0
    for _ in range(100):
        altered = bytearray(data)
        altered[rng.integers(len(data))] = rng.integers(256)
        path.write_bytes(altered)
        refused += 1
        with warnings.catch_warnings(), contextlib.suppress(ValueError):
            warnings.simplefilter("ignore")
            nd.onnx.load(path)
            refused -= 1
    assert 0 < refused < 100


@pytest.fixture
def external(tmp_path):
    """Writes a model whose weight is said to be in a data file, and gives its path."""
    folder = tmp_path / "model"
    folder.mkdir()
    for place in (tmp_path, folder):
        (place / "data").write_bytes(floats(4).tobytes())

    def write(**fields):
        entries = [{"key": key, "value": str(value)} for key, value in fields.items()]
        proto = with_tensor(dims=[2], data_location=TensorProto.EXTERNAL, external_data=entries)
        (folder / "model.onnx").write_bytes(proto.SerializeToString())
        return folder / "model.onnx"

    return write


def test_external_data_is_read_from_the_models_folder(external):
    path = external(location="data", offset=8, length=8)
    assert_agrees(stored(path), path, floats(3, 2))
    with pytest.raises(ValueError, match="Pass the model's path"):
        nd.onnx.load(onnx.load(path, load_external_data=False))


def test_external_data_is_read_from_nowhere_else(external, tmp_path):
    (tmp_path / "model/link").symlink_to(tmp_path / "data")
    for location in ("../data", tmp_path / "data", "link"):
        with pytest.raises(ValueError, match="outside the model's folder"):
            nd.onnx.load(external(location=location))
    for location in ("", "absent"):
        with pytest.raises(ValueError, match="no such file"):
            nd.onnx.load(external(location=location))


@pytest.mark.parametrize("fields", [{"offset": 12}, {"offset": -4}, {"length": 2**60}])
def test_external_data_must_fit_its_file(external, fields):
    with pytest.raises(ValueError, match="needs 8 bytes"):
        nd.onnx.load(external(location="data", **fields))
