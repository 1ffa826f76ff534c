"""Inputs that are fixed, optional or of unknown rank, and the sample that saving makes up."""

import copy
import pickle

import numpy as np
import onnx
import pytest
from onnx import helper

import ndnet as nd
from ndnet import nn, optim
from support.onnx_graphs import assert_agrees, floats, ints, model_of, node, stored
from support.tables.checks import assert_close

W, B = floats(3, 2), floats(2)
DENSE = [node("MatMul", ["x", "fc.weight"], ["a"]), node("Add", ["a", "fc.bias"], ["y"])]
STATE = {"fc.weight": W, "fc.bias": B}


def again(model, folder, **options):
    nd.save(model, folder / "model.ndnet", **options)
    return nd.load(folder / "model.ndnet")


def switch():
    def branch(op):
        return helper.make_graph([node(op, ["x"], ["z"])], op, [], [onnx.ValueInfoProto(name="z")])

    nodes = [
        node("Equal", ["sr", "rate"], ["c"]),
        node("If", ["c"], ["y"], then_branch=branch("Neg"), else_branch=branch("Abs")),
    ]
    return model_of(nodes, {"x": ["n"], "sr": (np.int32, [1])}, {"rate": np.int32(16000)})


@pytest.mark.parametrize(("rate", "expected"), [(16000, [-1, 2]), ([8000], [1, 2])])
def test_a_fixed_input_is_no_longer_taken(tmp_path, rate, expected):
    predictor = nd.Predictor(again(nd.onnx.load(switch(), inputs={"sr": rate}), tmp_path))
    assert [given.name for given in predictor.inputs] == ["x"]
    assert predictor([1, -2]).tolist() == expected


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"rate": 1}, "names 'rate', but the model's inputs are x, sr"),
        ({"sr": [1, 2]}, r"'sr' of shape \(1,\), got \(2,\)"),
        ({"sr": 0.5}, "as int32, which cannot hold"),
        ({"sr": 2**40}, "as int32, which cannot hold"),
    ],
)
def test_a_fixed_input_must_suit_the_model(inputs, message):
    with pytest.raises(ValueError, match=message):
        nd.onnx.load(switch(), inputs=inputs)


def test_a_fixed_number_keeps_the_precision_of_its_input():
    inputs = dict.fromkeys("xk", (np.float64, []))
    model = nd.onnx.load(model_of([node("Mul", ["x", "k"], ["y"])], inputs), inputs={"k": 0.1})
    assert model(np.ones(())).item() == 0.1


def test_a_weight_that_is_also_an_input_may_be_given_by_name(tmp_path):
    model = stored(model_of(DENSE, {"x": ["n", 3], "fc.weight": [3, 2], "fc.bias": [2]}, STATE))
    assert list(model.state_dict()) == list(STATE)
    x, loaded = floats(4, 3), again(model, tmp_path)
    for run in (model, nd.Predictor(model), loaded, nd.Predictor(again(loaded, tmp_path))):
        assert_close(run(x, **{"fc.bias": B + 1}), x @ W + B + 1, np.float32)
        assert_close(run(**{"fc.bias": -B, "x": x, "fc.weight": 2 * W}), 2 * x @ W - B, np.float32)
        assert_close(run(x), x @ W + B, np.float32)
        with pytest.raises(ValueError, match=r"'fc.bias' of shape \(2,\), got \(1,\)"):
            run(x, **{"fc.bias": B[:1]})

    model.replace("fc", nn.Dense(3, 2))
    with pytest.raises(ValueError, match="has been replaced"):
        model(x, **{"fc.bias": B})


def test_a_setting_that_is_also_an_input_may_be_given_by_name(tmp_path):
    nodes = [node("TopK", ["x", "k"], ["top", ""]), node("Mul", ["top", "gain"], ["y"])]
    inputs = {"x": ["n"], "k": (np.int64, [1]), "gain": []}
    model = stored(model_of(nodes, inputs, {"k": ints(1), "gain": np.float32(2)}))
    for run in (model, nd.Predictor(model), nd.Predictor(again(model, tmp_path))):
        assert run([1, 3, 2]).tolist() == [6]
        assert run([1, 3, 2], k=[2]).tolist() == [6, 4]
        assert run([1, 3, 2], gain=-1, k=[3]).tolist() == [-3, -2, -1]


def test_a_default_that_the_structure_needs_is_a_constant():
    nodes = [
        node("Neg", ["x"], ["negated"]),
        node("SequenceConstruct", ["x", "negated"], ["both"]),
        node("SequenceErase", ["both", "position"], ["one"]),
        node("ConcatFromSequence", ["one"], ["y"], axis=0),
    ]
    proto = model_of(nodes, {"x": [2, 3], "position": (np.int64, [])}, {"position": np.int64(1)})
    model = stored(proto)
    assert_agrees(model, proto, floats(2, 3))
    assert not model.state_dict()


def test_an_input_of_unknown_rank_takes_any_and_the_state_is_one(tmp_path):
    nodes = [*DENSE, node("Mul", ["y", "two"], ["z"])]
    proto = model_of(nodes, {"x": None}, STATE | {"two": np.float32(2)}, ["z"])
    model = stored(proto)
    optimizer = optim.SGD(model.parameters(), lr=0.5)
    assert_agrees(model, proto, floats(3), floats(4, 3), floats(2, 5, 3), floats(1, 3))

    model(floats(3)).sum().backward()
    optimizer.step()
    x, weight = floats(2, 5, 3), W - floats(3)[:, None]
    assert_close(model(x), 2 * (x @ weight + B - 1), np.float32)
    assert_close(again(model, tmp_path, example=x)(x[:1]), model(x[:1]), np.float32)

    with pytest.raises(ValueError, match=r"With inputs of the ranks \(0\)"):
        model(1.0)
    with pytest.raises(ValueError, match="an example input is needed"):
        nd.save(model, tmp_path / "model.ndnet")
    assert model.replace("fc", nn.Dense(3, 7))(x).shape == (2, 5, 7)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_model_of_unknown_rank_is_copied_with_its_present_weights(duplicate):
    nodes = [*DENSE, node("Mul", ["y", "gain"], ["z"])]
    proto = model_of(nodes, {"x": None, "gain": [], "fc.bias": [2]}, STATE, ["z"])
    model, x = nd.onnx.load(proto, inputs={"gain": 3}), floats(4, 3)
    model(x)
    model.load_state_dict({"fc.weight": 2 * W, "fc.bias": B})
    twin, shallow = duplicate(duplicate(model)), copy.copy(model)
    model.load_state_dict(STATE)

    assert_close(twin(x[0]), 3 * (2 * x[0] @ W + B), np.float32)
    assert_close(twin(x, **{"fc.bias": -B}), 3 * (2 * x @ W - B), np.float32)
    assert_close(shallow(x), 3 * (x @ W + B), np.float32)
    wide = duplicate(twin.astype(nd.float64))(x)
    assert wide.dtype == nd.float64
    assert_close(wide.astype(nd.float32), 3 * (2 * x @ W + B), np.float32)


def test_a_model_of_unknown_rank_is_quantized_only_once_it_is_saved():
    with pytest.raises(ValueError, match=r"any rank.*Save it with an example"):
        nd.quantize(stored(model_of(DENSE, {"x": None}, STATE)), "int8")


def test_a_model_of_unknown_rank_is_not_pickled_without_its_external_data(tmp_path):
    path = tmp_path / "model.onnx"
    proto = model_of(DENSE, {"x": None}, STATE)
    onnx.save(proto, path, save_as_external_data=True, size_threshold=0)
    with pytest.raises(TypeError, match=r"external data.*Save it with an example"):
        pickle.dumps(stored(path))


def test_saving_makes_up_a_sample(tmp_path):
    lookup = node("Gather", ["table", "ids"], ["x"])
    proto = model_of([lookup, *DENSE], {"ids": (np.int64, ["n"])}, STATE | {"table": floats(1, 3)})
    model = stored(proto)
    assert_agrees(again(model, tmp_path), proto, ints(0, -1, 0))
    assert nd.verify(tmp_path / "model.ndnet") == 0

    again(model.replace("fc", nn.Dense(3, 5)), tmp_path)
    assert nd.verify(tmp_path / "model.ndnet") == 0
    again(model, tmp_path, store_sample=False)
    with pytest.raises(ValueError, match="without a sample"):
        nd.verify(tmp_path / "model.ndnet")


def endless():
    outputs = [onnx.ValueInfoProto(name=name) for name in ("again", "next")]
    inputs = [onnx.ValueInfoProto(name=name) for name in ("i", "go", "v")]
    nodes = [node("Abs", ["v"], ["next"]), node("Greater", ["next", "zero"], ["again"])]
    loop = node(
        "Loop", ["", "true", "x"], ["y"], body=helper.make_graph(nodes, "", inputs, outputs)
    )
    return model_of([loop], {"x": []}, {"true": np.True_, "zero": np.float32(0)}), [
        np.zeros((), "f")
    ]


def reshaping():
    inputs = {"x": [6], "to": (np.int64, [2])}
    return model_of([node("Reshape", ["x", "to"], ["y"])], inputs), [floats(6), ints(2, 3)]


@pytest.mark.parametrize("make", [endless, reshaping])
def test_a_model_that_no_made_up_input_suits_is_saved_without_a_sample(tmp_path, make):
    proto, inputs = make()
    assert again(stored(proto), tmp_path)(*inputs).ravel().tolist() == inputs[0].ravel().tolist()
    with pytest.raises(ValueError, match="without a sample"):
        nd.verify(tmp_path / "model.ndnet")
