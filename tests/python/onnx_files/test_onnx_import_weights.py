"""An import fine-tunes the model that was meant, or says what it could not recover."""

import copy
import warnings

import numpy as np
import onnx
import pytest
import torch
from onnx import helper
from torch import nn as T

import ndnet as nd
from ndnet import nn
from support.onnx_graphs import assert_agrees, floats, load_with_warnings, model_of, node, stored
from support.onnx_zoo import assert_same_gradients, export, ids, trained
from support.tables.checks import assert_close

both_exporters = pytest.mark.parametrize("exporter", ["script", "dynamo"])


def files(original, x, exporter, folder, **options):
    return export(original.eval(), [x], {"x": {0: "batch"}}, exporter, folder, **options)


def names(model):
    return [name for name, _ in model.named_parameters()]


@both_exporters
def test_equal_layers_stay_separate_and_a_dropped_bias_is_reported(exporter, tmp_path):
    torch.manual_seed(0)
    layer, x = T.TransformerEncoderLayer(8, 2, 12, batch_first=True), floats(3, 5, 8)
    original = T.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    default, whole = files(original, x, exporter, tmp_path)
    model, told = load_with_warnings(default)
    dropped = [f"layers.{i}.self_attn.out_proj.bias" for i in range(2) if exporter == "dynamo"]

    assert_same_gradients(model, original, [x], without=dropped)
    assert len(told) == bool(dropped)
    assert all(f"'{name}'" in told[0] and "optimize=False" in told[0] for name in dropped)
    assert_same_gradients(stored(whole), original, [x])


def test_copies_that_lost_their_notes_are_told_from_a_second_call(tmp_path):
    class Towers(T.Module):
        def __init__(self):
            super().__init__()
            self.stack = T.Sequential(*(T.Linear(4, 4) for _ in range(3)))
            self.query = T.Sequential(T.Tanh(), T.Linear(4, 4), T.Tanh())
            self.key, self.twice = copy.deepcopy(self.query), T.Linear(4, 4)

        def forward(self, x):
            x = self.stack(x)
            return self.twice(self.query(x)) * self.twice(self.key(-x))

    torch.manual_seed(0)
    original, x = Towers(), floats(3, 4)
    for layer in original.stack[1:]:
        layer.load_state_dict(original.stack[0].state_dict())
    biases = {name: p.data.zero_() for name, p in original.named_parameters() if "bias" in name}
    model, told = load_with_warnings(files(original, x, "dynamo", tmp_path)[0])
    assert_same_gradients(model, original, [x], without=biases)
    assert "6 of its weights" in told[0]


def test_ones_and_zeros_are_not_taken_for_a_fresh_layers(tmp_path):
    norms = T.LayerNorm(4), T.LayerNorm(4, elementwise_affine=False), T.GroupNorm(4, 8)
    original, x = T.Sequential(*norms, T.InstanceNorm1d(8)), floats(3, 8, 4)
    model = stored(files(original, x, "dynamo", tmp_path)[0])
    assert names(model) == ["0.weight", "0.bias", "2.weight", "2.bias"]
    with torch.no_grad():
        original[0].weight += torch.arange(4)
        original[0].bias += torch.arange(4)
    model.sublayer("0").load_state_dict(original[0].state_dict())
    assert_close(model(x), original(torch.from_numpy(x)).detach().numpy(), np.float32)


class Tied(T.Module):
    def __init__(self, width):
        super().__init__()
        self.embedding, self.head = T.Embedding(23, width), T.Linear(width, 23, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, x):
        return self.head(self.embedding(x).tanh())


@both_exporters
@pytest.mark.parametrize("width", [23, 400], ids=["square", "too large to fold"])
def test_a_tied_head_holds_and_can_be_replaced(exporter, width, tmp_path):
    original, x = trained(lambda: Tied(width)), ids(3, 5)
    nd.save(stored(files(original, x, exporter, tmp_path)[0]), tmp_path / "model.ndnet")
    model = nd.load(tmp_path / "model.ndnet")
    assert_same_gradients(model, original, [x])
    assert model.state_dict().keys() == original.state_dict().keys()
    model.replace("head", nn.Dense(width, 2))
    assert model(x).shape == (3, 5, 2)


def test_tables_that_differ_in_one_element_are_not_tied(tmp_path):
    original, x = trained(lambda: Tied(6)), ids(3, 5)
    original.head.weight = T.Parameter(original.embedding.weight.detach().clone())
    original.head.weight.data[3, 3] += 1
    assert_same_gradients(stored(files(original, x, "script", tmp_path)[0]), original, [x])


@pytest.mark.parametrize("name", ["onnx::Expand_7", "rotary.inv_freq"])
def test_rotary_frequencies_do_not_train(name):
    nodes = [
        node("MatMul", [name, "x"], ["turns"]),
        node("Concat", ["turns", "turns"], ["angles"], axis=0),
        node("Cos", ["angles"], ["cos"]),
        node("Sin", ["angles"], ["sin"]),
        node("Add", ["cos", "sin"], ["y"]),
    ]
    assert names(stored(model_of(nodes, {"x": [1, "time"]}, {name: floats(3, 1)}))) == []


class Branches(T.Module):
    def __init__(self, channels):
        super().__init__()
        self.left, self.right = (
            T.Sequential(T.Conv1d(2, n, 1, bias=False), T.BatchNorm1d(n)) for n in (3, channels)
        )

    def forward(self, x):
        return torch.cat([self.left(x), self.right(-x)], 1)


@pytest.mark.parametrize(
    ("exporter", "cure"), [("script", "do_constant_folding=False"), ("dynamo", "optimize=False")]
)
def test_a_folded_norm_is_reported_and_its_bias_goes_with_its_layer(exporter, cure, tmp_path):
    original, x = trained(lambda: Branches(3)), floats(3, 2, 5)
    model, (told,) = load_with_warnings(files(original, x, exporter, tmp_path)[0])
    assert cure in told
    assert "'left." in told
    assert names(model) == ["left.0.weight", "left.0.bias", "right.0.weight", "right.0.bias"]


def overwritten_bias(channels):
    """What onnxscript 0.5 makes of two convolutions of one input, each with a BatchNorm."""
    nodes = [node("Conv", ["x", f"{side}.weight", "x_bias"], [side]) for side in "ab"]
    tensors = {"a.weight": floats(3, 2, 1), "b.weight": floats(channels, 2, 1)}
    proto = model_of(nodes, {"x": [1, 2, 5]}, tensors | {"x_bias": floats(channels)}, "ab")
    listed = "".join(f"p_{side}_weight: PARAMETER target='{side}.weight'\n" for side in "ab")
    key = "pkg.torch.export.ExportedProgram.graph_signature"
    proto.graph.metadata_props.add(key=key, value=listed)
    return proto


def test_a_file_that_the_exporter_got_wrong_is_reported():
    fault = r"does not compute what PyTorch did.*'a', 'b'\. Export with optimize=False"
    with pytest.warns(UserWarning, match=fault):
        nd.onnx.load(overwritten_bias(3))
    with pytest.raises(ValueError, match=fault):
        nd.onnx.load(overwritten_bias(4))


@both_exporters
def test_a_parameter_that_stays_constant_is_reported(exporter, tmp_path):
    class Scaled(T.Module):
        def __init__(self):
            super().__init__()
            self.log_scale, self.unused = T.Parameter(torch.tensor(0.5)), T.Linear(2, 2)

        def forward(self, x):
            return x * self.log_scale.exp()

    default, whole = files(Scaled(), floats(3, 2), exporter, tmp_path)
    with pytest.warns(UserWarning, match="'log_scale'.* optimize=False"):
        assert names(nd.onnx.load(default)) == []
    if exporter == "dynamo":
        assert names(stored(whole)) == ["log_scale"]


def test_modules_that_were_exported_as_functions(tmp_path):
    def network():
        encoder = T.Sequential(T.Linear(4, 4), T.ReLU(), T.Linear(4, 4))
        return T.Sequential(encoder, T.LayerNorm(4), T.Linear(4, 2))

    original, x, path = trained(network), floats(3, 5, 4), tmp_path / "model.onnx"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            original, (torch.from_numpy(x),), path, dynamo=False, export_modules_as_functions=True
        )
    assert onnx.load(path).functions
    assert_same_gradients(stored(path), original, [x])


def test_a_linear_that_is_called_twice_is_known_by_its_bias():
    nodes = [node("Identity", ["onnx::MatMul_0"], ["onnx::MatMul_1"])]
    for i in range(2):
        nodes.append(node("MatMul", [f"v{i}", f"onnx::MatMul_{i}"], [f"p{i}"]))
        nodes.append(node("Add", ["fc.bias", f"p{i}"], [f"v{i + 1}"]))
    tensors = {"onnx::MatMul_0": floats(3, 3), "fc.bias": floats(3)}
    model = stored(model_of(nodes, {"v0": ["n", 3]}, tensors, ["v2"]))
    assert names(model) == ["fc.weight", "fc.bias"]


def test_the_weights_of_subgraphs_are_parameters():
    def branch(name, *nodes, **tensors):
        arrays = [onnx.numpy_helper.from_array(array, key) for key, array in tensors.items()]
        return helper.make_graph(nodes, name, [], [onnx.ValueInfoProto(name=name)], arrays)

    inner, outer, x = floats(3, 2), floats(3, 2, seed=1), floats(4, 3)
    own = branch("a", node("MatMul", ["x", "fc.weight"], ["a"]), **{"fc.weight": inner})
    captured = branch("b", node("MatMul", ["x", "outer"], ["b"]))
    choice = node("If", ["flag"], ["y"], then_branch=own, else_branch=captured)
    proto = model_of([choice], {"x": ["n", 3], "flag": (np.bool_, [])}, {"outer": outer})
    for flag, key in [(True, "fc.weight"), (False, "outer")]:
        model = stored(proto)
        assert sorted(names(model)) == ["fc.weight", "outer"]
        assert_agrees(model, proto, (x, np.array(flag)))
        nd.sum(model(x, np.array(flag))).backward()
        expected = np.tile(x.sum(0)[:, None], 2)
        assert_close(dict(model.named_parameters())[key].grad, expected, np.float32)


def test_transposed_matrices_share_no_memory():
    """Each is transposed into what the one before it left, but the first is a constant too."""
    matrices = {f"onnx::MatMul_{i}": floats(3, 3, seed=i) for i in range(4)}
    nodes = [
        node("MatMul", [f"v{i}", name], [f"v{i + 1}"], name=f"/fc{i}/MatMul")
        for i, name in enumerate(matrices)
    ]
    proto = model_of(nodes, {"v0": ["n", 3]}, matrices, ["v4", "onnx::MatMul_0"])
    model = stored(proto)
    assert_agrees(model, proto, floats(2, 3))
    for weight, matrix in zip(model.parameters(), matrices.values(), strict=True):
        np.testing.assert_array_equal(weight, matrix.T)
