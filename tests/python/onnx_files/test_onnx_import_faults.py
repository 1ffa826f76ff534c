"""Files that cannot be imported get a clear error."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import ndnet as nd
from onnx_files.test_onnx_import import network, single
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
    "Add node 'y' fails: input 1 is required": model_of([node("Add", ["x"], ["y"])], X),
    "unknown attribute, 'slope'": single("Relu", [2], slope=1.0),
    "'axis' must be an integer": single("Softmax", [2], axis="last"),
    "Constant node 'y' must have": model_of([node("Constant", [], ["y"])], X),
    "'then_branch' must be a graph": model_of([node("If", ["x"], ["y"])], {"x": (np.bool_, [])}),
    "opset 999": single("Relu", [2], opset=999),
    "lacks: ai.onnx.linear": single("linear", [2], floats(2, 2)),
    "has no outputs": onnx.ModelProto(),
    "input 'x' has the type complex64": single("Relu", (np.complex64, [2])),
    "tensor 'w' has the type number 77": with_tensor(data_type=77),
    "impossible shape": with_tensor(dims=[-1], float_data=[1, 2]),
    "does not hold data for its shape": with_tensor(dims=[2**20, 2**20], raw_data=b"1234"),
    r"not hold data for its shape \(2,\)": with_tensor(dims=[2], float_data=[1, 2, 3]),
    r"not hold data for its shape \(1,\)": with_tensor(dims=[1], data_type=7, int64_data=[1, 2]),
    "Cannot allocate": vast(node("ReduceSum", ["c"], ["y"]), shape=[2**20, 2**20]),
    "ConstantOfShape node 'c' fails": vast(node("Neg", ["c"], ["y"]), shape=[2**62]),
    "Reshape node 'y' fails": vast(
        node("Cast", ["c"], ["to"], to=7), node("Reshape", ["x", "to"], ["y"]), shape=[2**30]
    ),
    "MatMul node 'y' fails.* n=2, and no other": single("MatMul", ["n", 2], floats(3, 3)),
    "axis 5 is out of bounds": single("Flatten", [2], axis=5),
    "strides must be 1 numbers": single("MaxPool", [1, 1, 4], kernel_shape=[2], strides=[0]),
    "expected integers": single("Reshape", [2], floats(1)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_malformed_graph(message):
    with pytest.raises(ValueError, match=f"^onnx.load: .*{message}"):
        nd.onnx.load(FAULTS[message])


def test_one_error_lists_all_that_is_unsupported():
    body = helper.make_graph(
        [node("TfIdfVectorizer", ["x"], ["z"])], "", [], [onnx.ValueInfoProto(name="z")]
    )
    nodes = [
        node("ImageDecoder", ["x"], ["a"]),
        node("ImageDecoder", ["a"], ["b"]),
        node("Relu", ["b"], ["c"], domain="com.example"),
        node("Resize", ["c", "", "c"], ["d"], mode="area"),
        node("Cast", ["d"], ["e"], to=TensorProto.FLOAT8E5M2),
        node("Loop", ["", "", "e"], ["y"], body=body),
    ]
    with pytest.raises(ValueError, match="operators that NDNet lacks") as caught:
        nd.onnx.load(model_of(nodes, X))
    assert str(caught.value).endswith(
        ": Cast to float8e5m2, ImageDecoder (2 nodes), Resize with mode 'area', "
        "TfIdfVectorizer, com.example.Relu."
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
