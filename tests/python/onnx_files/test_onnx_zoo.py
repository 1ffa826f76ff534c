"""Well-known architectures, from each of PyTorch's exporters, run and train as they did there."""

import pytest

import ndnet as nd
from support.onnx_graphs import assert_agrees, load_with_warnings, stored
from support.onnx_zoo import ZOO, assert_same_gradients, export, trained

# By default, the exporters fold these models' BatchNorms, and Whisper's table of positions.
FOLDED = {"resnet", "mobilenet", "deeplab", "whisper"}
CURES = {"script": "do_constant_folding=False", "dynamo": "optimize=False"}


@pytest.mark.parametrize(
    ("name", "exporter"), [(name, exporter) for name in ZOO for exporter in ZOO[name].exporters]
)
def test_a_model_agrees_is_saved_and_trains(name, exporter, tmp_path):
    entry = ZOO[name]
    original = trained(entry.make)
    default, whole = export(original, entry.draw(2, 5), entry.axes, exporter, tmp_path)
    calls = entry.draw(1, 2), entry.draw(3, 9)

    model, told = load_with_warnings(default)
    assert bool(told) == (name in FOLDED), told
    assert all(CURES[exporter] in text for text in told)
    assert_agrees(model, default, *calls)
    nd.save(model, tmp_path / "model.ndnet")
    nd.verify(tmp_path / "model.ndnet")
    assert_agrees(nd.load(tmp_path / "model.ndnet"), default, entry.draw(4, 7))
    if not told:
        assert_same_gradients(model, original, calls[1])

    model = stored(whole)
    assert_agrees(model, whole, calls[0])
    assert_same_gradients(model, original, calls[1])
