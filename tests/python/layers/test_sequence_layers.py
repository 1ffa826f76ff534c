"""Runs the layers that take ids, lengths or several inputs, against each row run alone."""

import copy
import pickle

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from ndnet.testing import gradcheck
from support.reference import layers as reference
from support.tables import checks
from support.tables.checks import (
    DTYPES,
    assert_all_close,
    assert_close,
    assert_same,
    gradients_of,
    noise,
)
from support.tables.inputs import LAYOUTS, is_float
from support.tables.sequences import CALLS

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
each_row = pytest.mark.parametrize("row", CALLS, ids=str)


def corner(x):
    return tuple(map(slice, x.shape))


def numbered(arrays):
    return {f"input {i}": x for i, x in enumerate(arrays)}


def expect(row, state, arrays, g):
    """The output, the gradient of each float input, and those of the parameters."""
    run = row.recipe.build(reference)
    inputs = [x.astype(np.float64) if is_float(x) else x for x in arrays]
    lengths = inputs.pop() if row.lengths else None
    y, gradients = np.zeros(g.shape), dict.fromkeys(state, 0)
    dinputs = [np.zeros(x.shape) for x in inputs]
    for i in range(len(g)):
        own = [x[i : i + 1] for x in inputs]
        own[0] = own[0][:, : lengths[i]] if row.lengths else own[0]
        part, backward = run(state, own[0] if len(own) == 1 else own, False)
        y[i:][corner(part)] = part
        dx, shares = backward(g[i:][corner(part)].astype(np.float64))
        for total, d in zip(dinputs, dx if isinstance(dx, tuple) else [dx], strict=True):
            if d is not None:
                total[i:][corner(d)] = d
        gradients = {name: gradients[name] + shares[name] for name in state}
    return y, [d for d, x in zip(dinputs, inputs, strict=True) if is_float(x)], gradients


def check(row, layer, state, arrays, dtype):
    y = layer.zero_grad()(*arrays)
    g = noise(y.shape, dtype)
    expected, dinputs, gradients = expect(row, state, arrays, g)
    assert_close(y, expected, dtype)
    found = layer.backward(g)
    found = [] if found is None else found if isinstance(found, tuple) else [found]
    assert_all_close(numbered(found), numbered(dinputs), dtype)
    assert_all_close(gradients_of(layer), gradients, dtype)


@each_dtype
@each_row
def test_forward_and_backward(row, dtype):
    layer, state = row.build(nn, dtype)
    for arrange in (np.asarray, LAYOUTS["transposed"], LAYOUTS["reversed"]):
        check(row, layer, state, [arrange(x) for x in row.draw(dtype, batch=5)], dtype)


@pytest.mark.parametrize("row", [r for r in CALLS if r.lengths and is_float(r.draw()[0])], ids=str)
def test_padding_may_hold_nan(row):
    arrays = row.draw(batch=5)
    padding = np.arange(arrays[0].shape[1]) >= arrays[-1][:, None]
    assert padding.any()
    arrays[0][padding] = np.nan
    check(row, *row.build(nn), arrays, np.float64)


@each_row
def test_finite_differences(row):
    (layer, _), arrays = row.build(nn), row.draw()
    # A padding row is used, but by definition gets no gradient.
    if (padding := row.recipe.kwargs.get("padding_idx")) is not None:
        ids, rows = arrays[0], row.recipe.args[0]
        ids[ids == padding % rows] = (padding + 1) % rows
    elif "padding_idx" in repr(layer):
        for name, parameter in layer.named_parameters():
            parameter.requires_grad = not name.endswith("weight")
    gradcheck(layer, *arrays)


@pytest.mark.parametrize("row", [r for r in CALLS if "Recurrent" not in r.recipe.name], ids=str)
def test_a_plan_finds_the_same_gradients(row):
    (layer, state), arrays = row.build(nn), row.draw(batch=5)
    g = noise(layer(*arrays).shape)
    assert_all_close(checks.planned_gradients(layer, arrays, g), expect(row, state, arrays, g)[2])


@each_row
def test_saved_and_loaded_at_another_batch_size(row, tmp_path):
    layer, state = row.build(nn, np.float32)
    nd.save(layer, tmp_path / "model", example=row.draw(np.float32))
    loaded, arrays = nd.load(tmp_path / "model"), row.draw(np.float32, batch=7)
    assert nd.verify(tmp_path / "model") == 0
    assert_close(nd.Predictor(loaded)(*arrays), layer(*arrays), np.float32)
    check(row, loaded, state, arrays, np.float32)
    if row.lengths:
        assert_same(loaded(*arrays[:-1], lengths=arrays[-1]), loaded(*arrays))


@each_row
def test_copies_compute_the_same(row):
    layer, state = row.build(nn)
    for twin in (pickle.loads(pickle.dumps(layer)), copy.deepcopy(layer), copy.copy(layer)):
        assert repr(twin) == repr(layer)
        check(row, twin, state, row.draw(), np.float64)


@each_row
def test_an_empty_batch_gives_empty_results_and_zero_gradients(row):
    layer, _ = row.build(nn)
    shape = (0, *layer(*row.draw()).shape[1:])
    assert layer(*row.draw(batch=0)).shape == shape
    layer.backward(np.zeros(shape))
    for parameter in layer.parameters():
        assert_same(parameter.grad, np.zeros(parameter.shape))
