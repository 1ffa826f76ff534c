"""The forms in which a file may hold a model: opsets, functions, types of tensors, data files."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import ndnet as nd
from support.onnx_graphs import assert_agrees, floats, ints, model_of, node, stored
from support.processes import run_python
from support.tables.checks import assert_close

X = {"x": ["n", 2]}
OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]


def function(name, inputs, outputs, nodes, attributes=(), **defaults):
    protos = [helper.make_attribute(*item) for item in defaults.items()]
    return helper.make_function("local", name, inputs, outputs, nodes, OPSETS, attributes, protos)


def calling(nodes, *functions, **options):
    proto = model_of(nodes, X, **options)
    proto.opset_import.append(OPSETS[1])
    proto.functions.extend(functions)
    return proto


def referring(proto, name, reference, kind=onnx.AttributeProto.FLOAT):
    proto.attribute.add(name=name, ref_attr_name=reference, type=kind)
    return proto


def value_of(tensor, **options):
    proto = model_of([node("Identity", ["w"], ["y"])], {}, **options)
    proto.graph.initializer.append(tensor)
    return np.asarray(stored(proto)().detach())


@pytest.mark.parametrize("versions", [(11, 13), (13, 11)])
def test_of_a_domain_listed_twice_the_highest_counts(versions):
    proto = model_of([node("Softmax", ["x"], ["y"])], {"x": [2, 3, 4]}, opset=versions[0])
    proto.opset_import.add(domain="ai.onnx", version=versions[1])
    np.testing.assert_allclose(stored(proto)(floats(2, 3, 4)).sum(-1), 1, rtol=1e-6)


def test_functions_nest_and_pass_attributes_on():
    leaky = referring(node("LeakyRelu", ["t"], ["u"]), "alpha", "slope")
    inner = function("Inner", ["a"], ["u"], [node("Neg", ["a"], ["t"]), leaky], slope=0.5)
    passing = referring(node("Inner", ["a"], ["t"], domain="local"), "slope", "steepness")
    outer = function(
        "Outer", ["a"], ["u"], [passing, node("Mul", ["t", "a"], ["u"])], ["steepness"]
    )
    nodes = [
        node("Outer", ["x"], ["t"], domain="local", steepness=0.25),
        node("Outer", ["t"], ["y"], domain="local"),
    ]

    def expected(x, slope):
        return np.where(x > 0, -slope * x, -x) * x

    x = floats(5, 2)
    actual = stored(calling(nodes, outer, inner))(x)
    np.testing.assert_allclose(actual, expected(expected(x, 0.25), 0.5), rtol=1e-6)


def test_a_function_may_give_its_input_or_lack_one():
    clip = function(
        "F", ["a", "low", "high"], ["b", "a", "b"], [node("Clip", ["a", "low", "high"], ["b"])]
    )
    nodes = [node("F", ["x", "", "top"], ["p", "q", "r"], domain="local")]
    proto = calling(nodes, clip, tensors={"top": np.float32(0)}, outputs="pqr")
    x = floats(3, 2)
    np.testing.assert_array_equal(stored(proto)(x), [np.minimum(x, 0), x, np.minimum(x, 0)])


def test_each_call_has_its_own_branches_and_constants():
    def branch(op):
        return helper.make_graph(
            [node(op, ["a", "k"], ["z"])], op, [], [onnx.ValueInfoProto(name="z")]
        )

    body = [
        referring(node("Constant", [], ["k"]), "value_float", "k"),
        node("ReduceSum", ["a"], ["sum"], keepdims=0),
        node("Greater", ["sum", "k"], ["c"]),
        node("If", ["c"], ["b"], then_branch=branch("Sub"), else_branch=branch("Mul")),
    ]
    nodes = [
        node("F", ["x"], ["z"], domain="local", k=2.0),
        node("F", ["z"], ["y"], domain="local", k=3.0),
    ]
    proto = calling(nodes, function("F", ["a"], ["b"], body, ["k"]))
    assert_agrees(stored(proto), proto, floats(3, 2) + 5, floats(2, 2) - 5)


TYPES = ["bool", "float32", "float64", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))]


@pytest.mark.parametrize("dtype", [*TYPES, "float16"])
@pytest.mark.parametrize("raw", [False, True])
def test_each_type_is_read_from_raw_data_and_from_numbers(dtype, raw):
    array = np.array([[-3, 0, 1], [77, -128, 127]]).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(array.dtype)
    actual = value_of(helper.make_tensor("w", code, (2, 3), array.tobytes() if raw else array, raw))
    np.testing.assert_array_equal(
        actual, array.astype(dtype.replace("float16", "float32")), strict=True
    )


@pytest.mark.parametrize(
    ("kind", "raw", "expected"),
    [
        ("BFLOAT16", b"\x80\x3f\x20\xc0\x80\x7f", np.float32([1, -2.5, np.inf])),
        ("INT4", b"\x78\x0f", np.int8([-8, 7, -1])),
        ("UINT4", b"\x78\x0f", np.uint8([8, 7, 15])),
    ],
)
def test_narrow_types_are_widened(kind, raw, expected):
    fields = {"name": "w", "dims": [3], "data_type": TensorProto.DataType.Value(kind)}
    numbers = np.frombuffer(raw, "<u2" if kind == "BFLOAT16" else "u1").tolist()
    for data in ({"raw_data": raw}, {"int32_data": numbers}):
        np.testing.assert_array_equal(
            value_of(TensorProto(**fields, **data)), expected, strict=True
        )


def test_half_precision_is_computed_in_float32(tmp_path):
    nodes = [node("Add", ["x", "b"], ["a"]), node("MatMul", ["a", "w"], ["y"])]
    tensors = {"b": np.float16([0, 0]), "w": np.float16([[1], [1]])}
    model = stored(model_of(nodes, {"x": (np.float16, ["n", 2])}, tensors))
    x = np.float16([[1, 2], [2048, 1]])
    nd.save(model, tmp_path / "model.ndnet", example=x)
    for run in (model, nd.Predictor(model), nd.load(tmp_path / "model.ndnet")):
        np.testing.assert_array_equal(run(x).tolist(), [[3], [2049]])
        assert run(x).dtype == np.float32


@pytest.mark.parametrize("indices", [ints(1, 5), ints([0, 1], [1, 2])])
def test_a_sparse_initializer_is_filled_with_zeros(indices):
    proto = model_of([node("Neg", ["w"], ["y"])], {})
    parts = numpy_helper.from_array(np.float32([2, 3]), "w"), numpy_helper.from_array(indices)
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    assert stored(proto)().tolist() == [[0, -2, 0], [0, 0, -3]]


def in_data_file(name, dims, **fields):
    entries = [{"key": key, "value": str(value)} for key, value in fields.items()]
    where = {"data_location": TensorProto.EXTERNAL, "external_data": entries}
    return TensorProto(name=name, dims=dims, data_type=TensorProto.FLOAT, **where)


def affine(path, **fields):
    proto = model_of([node("Mul", ["x", "w"], ["a"]), node("Add", ["a", "b"], ["y"])], X)
    proto.graph.initializer.extend(in_data_file(name, [2], **fields) for name in "wb")
    path.write_bytes(proto.SerializeToString())


def test_external_data_may_lie_past_4_gigabytes_and_serve_two_tensors(tmp_path):
    with (tmp_path / "data").open("wb") as file:
        file.seek(5 << 30)
        file.write(np.float32([2, 3]).tobytes())
    affine(tmp_path / "model.onnx", location="data", offset=5 << 30)
    model = stored(tmp_path / "model.onnx")
    assert model([[1, 1]]).tolist() == [[4, 6]]
    with nd.no_grad():
        model.w[...] = 0
    assert model([[1, 1]]).tolist() == [[2, 3]]


def test_a_model_and_its_data_may_be_links_into_one_folder(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main/onnx"
    for folder in (blobs, snapshot):
        folder.mkdir(parents=True)
    for folder in (blobs, tmp_path):
        (folder / "2f").write_bytes(np.float32([2, 3]).tobytes())
    (snapshot / "model.onnx").symlink_to("../../../blobs/1e")
    (snapshot / "data").symlink_to("../../../blobs/2f")
    (snapshot / "elsewhere").symlink_to("../../../2f")

    affine(blobs / "1e", location="data")
    assert stored(snapshot / "model.onnx")([[1, 1]]).tolist() == [[4, 6]]
    for location in ("elsewhere", "../../../blobs/2f"):
        affine(blobs / "1e", location=location)
        with pytest.raises(ValueError, match="outside the model's folder"):
            stored(snapshot / "model.onnx")


def test_the_importer_is_loaded_on_first_use_and_needs_no_onnx_package(tmp_path):
    onnx.save(model_of([node("Neg", ["x"], ["y"])], X), tmp_path / "model.onnx")
    script = f"""
        import sys
        sys.modules["onnx"] = None
        import ndnet as nd, ndnet.onnx

        def loaded():
            from System import AppDomain
            names = {{each.GetName().Name for each in AppDomain.CurrentDomain.GetAssemblies()}}
            return len(names & {{"NDNet.Onnx", "Google.Protobuf"}})

        print(nd.ones(2).sum().item(), loaded())
        model = nd.onnx.load({str(tmp_path / "model.onnx")!r})
        print(model([[1, 2]]).tolist(), loaded())
        try:
            nd.onnx.save(model, "again.onnx")
        except ImportError as error:
            print(error)
    """
    before, after, message = run_python(script).output().splitlines()
    assert (before, after) == ("2.0 0", "[[-1.0, -2.0]] 2")
    assert "pip install onnx" in message


def test_doubles_are_not_read_as_twice_as_many_floats():
    proto = model_of([node("Add", ["x", "w"], ["y"])], X)
    proto.graph.initializer.add(name="w", dims=[2], data_type=TensorProto.FLOAT, double_data=[1])
    with pytest.raises(ValueError, match="'w' does not hold data for its shape"):
        nd.onnx.load(proto)


def test_group_normalization_of_opset_18_scales_each_group():
    x, scale, bias = floats(3, 4, 5), np.float32([2, 3]), np.float32([-1, 1])
    nodes = [node("GroupNormalization", ["x", "scale", "bias"], ["y"], num_groups=2)]
    model = stored(model_of(nodes, {"x": ["n", 4, 5]}, {"scale": scale, "bias": bias}))
    groups = x.reshape(3, 2, 10)
    normal = (groups - groups.mean(2)[..., None]) / np.sqrt(groups.var(2)[..., None] + 1e-5)
    expected = normal * scale[:, None] + bias[:, None]
    assert_close(model(x), expected.reshape(x.shape), np.float32)
