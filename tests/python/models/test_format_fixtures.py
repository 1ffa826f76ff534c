"""Files that earlier releases wrote still work."""

import json

import pytest

import ndnet as nd
from ndnet._bridge import call
from support.format_fixtures import features, fixtures, nodes_of, sample, step
from support.small_models import description, format_of, same


@pytest.mark.filterwarnings("ignore:NDNet runs this model op by op.*depends on")
@pytest.mark.parametrize("path", fixtures(), ids=lambda path: path.stem)
def test_it_verifies_trains_and_saves_again(path, tmp_path):
    nd.verify(path)
    model = nd.load(path)
    before = nd.Predictor(model)
    found = step(model, path)
    assert found["loss"] == pytest.approx(before.metadata["loss"], rel=1e-4)
    assert found["movement"] == pytest.approx(before.metadata["movement"], rel=1e-3)
    assert before.metadata["text"] == 'a "猫" \\ 😀\n'

    nd.save(model, tmp_path / "again")
    again = nd.load(tmp_path / "again")
    after = nd.Predictor(again)
    assert (after.inputs, after.outputs) == (before.inputs, before.outputs)
    assert after.axis_ranges == before.axis_ranges
    assert format_of(tmp_path / "again") == format_of(path) or after.axis_ranges
    assert after.metadata == before.metadata
    assert description(tmp_path / "again")["tensors"] == description(path)["tensors"]
    for name, array in model.state_dict().items():
        same(again.state_dict()[name], array)
    for old, new in zip(sample(path, "input"), sample(tmp_path / "again", "input"), strict=True):
        same(new, old)


def test_stored_adapters_are_merged():
    (path,) = (path for path in fixtures() if path.stem == "adapters")
    model = nd.nn.merge_lora(nd.load(path))
    assert not any("lora" in name for name in model.state_dict())
    (expected,) = sample(path, "output")
    assert nd.Predictor(model)(*sample(path, "input")) == pytest.approx(expected, abs=1e-4)


def test_a_stored_optional_input_may_be_given():
    (path,) = (path for path in fixtures() if path.stem == "optional_inputs")
    assert nd.load(path)([[0, 0, 0]], bias=[3, 4]).tolist() == [[3, 4]]


def test_they_cover_every_stored_op():
    missing = set(call("ModelFacade.OpNames")).difference(*map(features, fixtures()))
    assert not missing, "Run support.format_fixtures in tests/python."


def test_they_cover_every_feature_of_the_format():
    attributes = json.dumps([node["attributes"] for path in fixtures() for node in nodes_of(path)])
    for name in ("dim", "add", "mul", "floordiv", "div", "sqrt", "training", "training_unfrozen"):
        assert f'{{"{name}": [' in attributes
    for name in ("min", "max", "mod", "floor", "select", "less", "equal", "item"):
        assert f'{{"{name}": [' in attributes
    for number in ("-0", "Infinity", "-Infinity", "NaN", "-NaN"):
        assert f'{{"float": "{number}"}}' in attributes

    models = [description(path) for path in fixtures()]
    entries, tensors, layers = (
        [item for model in models for item in model[part]]
        for part in ("entries", "tensors", "layers")
    )
    assert {model["dtype"] for model in models} == {"float32", "float64"}
    assert {entry["name"] for entry in entries} >= {"forward", "embed", "encode", "step"}
    limits = json.dumps([[entry.get("ranges"), entry.get("conditions")] for entry in entries])
    assert all(f'"{name}": ' in limits for name in ("least", "greatest", "or", "not"))
    assert any("training_graph" in entry for entry in entries)
    assert any(None in output["shape"] for entry in entries for output in entry["outputs"])
    assert all(any(tensor.get(field) for tensor in tensors) for field in ("same_as", "frozen"))
    assert any("same_as" in layer for layer in layers)
    assert any("columns" in layer for layer in layers)
    assert not all(layer["trainable"] for layer in layers)
