"""Saving a loaded model that reads data, once it has new layers or adapters."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.dynamic_models import CASES, ROWS
from support.onnx_exports import Exported
from support.small_models import description, layer, normal
from support.stored_graphs import StoredGraph

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def saved(model, folder, example):
    nd.save(model, folder / "again", example=example)
    nd.verify(folder / "again")
    return nd.load(folder / "again")


def agree(actual, expected, inputs):
    for arrays in inputs:
        y = np.asarray(expected(*arrays))
        np.testing.assert_allclose(np.asarray(actual(*arrays)), y, 1e-4, 1e-5, strict=True)


def adapt(model):
    nn.add_lora(model, ["weight"], rank=2)
    for name, parameter in model.named_parameters():
        if name.endswith("lora.B"):
            nn.init.glorot_normal(parameter)
    return model


def block(inputs, outputs):
    return nn.Sequential(nn.Dense(inputs, 5), nn.Tanh(), nn.Dropout(0.5), nn.Dense(5, outputs))


@each_case
def test_every_layer_that_the_example_reaches_is_replaced(case, tmp_path):
    model = case.load(tmp_path)
    for name in ("stem", "wide", "head", "cell"):
        if hasattr(model, name):
            setattr(model, name, block(*reversed(getattr(model, name).weight.shape)))
    again = saved(model.eval(), tmp_path, case.inputs[0])
    assert list(again.state_dict()) == list(model.state_dict())
    agree(again, model, case.inputs)
    agree(nd.Predictor(again), model, case.inputs)
    agree(again.stem, model.stem, [(normal(7, 4),)])
    exported = Exported(model, tmp_path, case.inputs[0])
    for arrays in case.inputs:
        exported.check(*arrays)


@each_case
def test_adapters_are_saved_and_merged_after_loading(case, tmp_path):
    model = adapt(case.load(tmp_path))
    again = saved(model, tmp_path, case.inputs[0])
    agree(nd.Predictor(again), model, case.inputs)
    for each in (model, again):
        nd.square(each(*case.inputs[0])).sum().backward()
    np.testing.assert_allclose(again.stem.lora.A.grad, model.stem.lora.A.grad, 1e-3, 1e-4)
    merged = saved(nn.merge_lora(again), tmp_path, case.inputs[0])
    assert list(merged.state_dict()) == list(case.load(tmp_path).state_dict())
    agree(merged, model, case.inputs)


def test_a_new_head_may_give_another_rank_and_follow_lengths(tmp_path):
    """The example has no rows left for it."""
    case = CASES["masked"]
    model = case.load(tmp_path)
    model.head = layer(lambda _, x: x.reshape(x.shape[0] * 2, 3, 1) * x.shape[0])
    again = saved(model, tmp_path, -abs(normal(3, 4)))
    assert nd.Predictor(again).outputs[0].shape == (None, None, None)
    agree(again, model, case.inputs)


def test_a_new_layer_keeps_what_it_does_in_training(tmp_path):
    case = CASES["masked"]
    model = case.load(tmp_path).astype(np.float64)
    model.head = layer(lambda self, x: nd.exp(x) if self.training else -x)
    again = saved(model, tmp_path, case.inputs[0])
    agree(again.train(), model.train(), case.inputs)
    agree(again.eval(), model.eval(), case.inputs)


def test_a_new_layer_refuses_the_lengths_that_its_graph_is_wrong_for(tmp_path):
    model = CASES["masked"].load(tmp_path)
    model.head = layer(lambda _, x: nd.exp(x) if len(x) < 2000 else -x)
    with pytest.raises(ValueError, match=r"runs negative where it ran exp.*new layer 'head'"):
        saved(model, tmp_path, abs(normal(3, 4)))
    nd.save(model.head, tmp_path / "head", example=normal(3, 6), axis_ranges={"batch": (0, 1999)})
    model.head = nd.load(tmp_path / "head")
    again = saved(model, tmp_path, abs(normal(3, 4)))
    agree(again, model, [(abs(normal(1999, 4)),)])
    with pytest.raises(ValueError, match="'head' was not saved for inputs of these lengths"):
        again(abs(normal(2000, 4)))


def test_the_sides_of_a_branch_get_new_layers_one_after_the_other(tmp_path):
    case = CASES["two_rates"]
    model, wide, narrow = case.load(tmp_path), nn.Dense(6, 7), nn.Dense(4, 9)
    model.wide, model.narrow = wide, narrow
    with pytest.raises(ValueError, match="does not reach the new layer 'narrow'"):
        saved(model, tmp_path, case.inputs[0])
    half = case.load(tmp_path)
    half.wide = wide
    half = saved(half, tmp_path, case.inputs[0])
    half.narrow = narrow
    agree(saved(half, tmp_path, case.inputs[1]), model, case.inputs)


def test_a_tied_weight_stays_with_the_layer_that_is_not_replaced(tmp_path):
    g = StoredGraph(x=ROWS)
    y = g.op("nonzero", g.op("relu", g.dense("second", g.dense("first", 0, 4, 4), 4, 4)))
    next(n for n in g.nodes if n["layer"] == "second")["inputs"][1] = "first.weight"
    model = nd.load(g.write(tmp_path / "model", {y: ("int64", (2, None))}, n=2))
    model.second.weight = model.first.weight
    model = saved(model, tmp_path, normal(3, 4))
    assert description(tmp_path / "again")["tensors"][2]["same_as"] == "first.weight"
    model.first = nn.Dense(4, 4)
    agree(saved(model, tmp_path, normal(3, 4)), model, [(normal(50, 4),)])


def test_the_axes_of_a_new_layers_inputs_vary_together(tmp_path):
    g = StoredGraph(x=("float32", ("b", "t", 4)), mask=("float32", ("b", 1, "t", "t")))
    h = g.dense("mixer", 0, 4, 4)
    g.calls[-1]["inputs"] = [0, 1]
    y = g.op("nonzero", g.op("relu", h))
    model = nd.load(g.write(tmp_path / "model", {y: ("int64", (3, None))}, b=1, t=2))
    model.mixer = layer(lambda _, x, mask: mask[:, 0] @ x - 1 / x.shape[1])
    again = saved(model, tmp_path, (normal(1, 3, 4), normal(1, 1, 3, 3)))
    agree(again, model, [(normal(2, 7, 4), normal(2, 1, 7, 7))])


def test_saving_says_why_a_hook_is_refused(tmp_path):
    case = CASES["two_rates"]
    model = case.load(tmp_path)
    model.stem.register_forward_hook(lambda _layer, _inputs, y: y * 2)
    with pytest.raises(ValueError, match=r"depends on the value of an array.*without hooks"):
        nd.save(model, tmp_path / "again", example=case.inputs[0])
