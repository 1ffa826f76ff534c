"""Runs every row of the table of layers, with random weights, against the reference."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from ndnet.testing import gradcheck
from support.reference import layers as reference
from support.tables import LAYERS, checks
from support.tables.checks import (
    DTYPES,
    assert_all_close,
    assert_close,
    assert_same,
    gradients_of,
    noise,
)
from support.tables.inputs import LAYOUTS
from support.tables.models import Shifted
from support.tables.sequences import CALLS

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
each_row = pytest.mark.parametrize("row", LAYERS, ids=str)


def expect(row, state, x, training):
    """The reference's output, a gradient for it, and those of the input and the parameters."""
    y, backward = row.recipe.build(reference)(state, x.astype(np.float64), training)
    g = noise(y.shape)
    return y, g.astype(x.dtype), *backward(g)


def check_forward_and_backward(row, layer, state, x, training):
    dtype = x.dtype.type
    y, g, dx, gradients = expect(row, state, x, training)
    assert_close(layer.zero_grad().train(training)(x), y, dtype)
    assert_close(layer.backward(g), dx, dtype)
    assert_same(g, noise(g.shape, dtype))
    assert_all_close(gradients_of(layer), gradients, dtype)
    assert_all_close(layer.state_dict(), state, dtype)


@each_dtype
@each_row
def test_forward_backward_and_statistics(row, dtype):
    layer, state = row.build(nn, dtype)
    x = row.draw(dtype, batch=5)
    for training in row.modes:
        for given in (x, LAYOUTS["transposed"](x), LAYOUTS["reversed"](x)):
            check_forward_and_backward(row, layer, state, given, training)


@each_row
def test_finite_differences(row):
    for training in row.modes:
        gradcheck(row.build(nn)[0].train(training), row.draw())


@each_dtype
@pytest.mark.parametrize("row", [row for row in LAYERS if True in row.modes], ids=str)
def test_a_fused_plan_finds_the_same_gradients(row, dtype):
    layer, state = row.build(nn, dtype)
    x = row.draw(dtype, batch=5)
    _, g, dx, gradients = expect(row, state, x, training=True)
    found = checks.planned_gradients(Shifted(layer, x.shape).astype(dtype), x, g)
    assert_close(found.pop("input"), dx, dtype)
    assert_all_close(found, {f"layer.{name}": d for name, d in gradients.items()}, dtype)
    for name in state.keys() - gradients.keys():
        assert_close(layer.state_dict()[name], state[name], dtype, name)


@each_dtype
@each_row
def test_saved_and_loaded_at_another_batch_size(row, dtype, tmp_path):
    layer, state = row.build(nn, dtype)
    nd.save(layer, tmp_path / "model", example=row.draw(dtype))
    loaded, x = nd.load(tmp_path / "model"), row.draw(dtype, batch=7)
    assert nd.verify(tmp_path / "model") == 0
    assert_same(nd.Predictor(loaded)(x), nd.Predictor(layer)(x))
    assert_close(nd.Predictor(loaded)(x), expect(row, state, x, training=False)[0], dtype)
    for training in row.modes:
        check_forward_and_backward(row, loaded, state, x, training)


@each_row
def test_a_frozen_layer_passes_gradients_and_keeps_its_state(row):
    layer, state = row.build(nn)
    layer.train(row.modes[0]).trainable = False
    y, g, dx, _ = expect(row, state, row.draw(), training=False)
    assert_close(layer(row.draw()), y)
    assert_close(layer.backward(g), dx)
    assert all(gradient is None for gradient in gradients_of(layer).values())
    assert_all_close(layer.state_dict(), state)


@each_row
def test_an_empty_batch_gives_empty_results_and_zero_gradients(row):
    layer, _ = row.build(nn)
    x = row.draw(batch=0)
    y = layer.eval()(x)
    assert y.shape == (0, *layer(row.draw()).shape[1:])
    assert layer.backward(np.zeros(layer(x).shape)).shape == x.shape
    for parameter in layer.parameters():
        assert_same(parameter.grad, np.zeros(parameter.shape))


def test_every_public_layer_has_a_row():
    classes = [value for value in map(vars(nn).get, nn.__all__) if isinstance(value, type)]
    computing = {c for c in classes if issubclass(c, nn.Layer)}
    computing -= {nn.Layer, nn.LayerList, nn.LayerDict}
    # A row has one input. test_transformers.py gives these their two.
    computing -= {nn.TransformerDecoderLayer, nn.TransformerDecoder}
    assert {c.__name__ for c in computing} == {row.recipe.name for row in [*LAYERS, *CALLS]}
