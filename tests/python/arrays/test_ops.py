"""Runs every row of the table of ops through every way of computing it."""

import numpy as np
import pytest

import ndnet as nd
from ndnet._bridge import call
from ndnet.testing import gradcheck
from support import dynamic_models
from support.control_programs import PROGRAMS, Program, inputs
from support.fixture_models import buffer_writes, derivatives, integer_products
from support.reference import unbroadcast
from support.tables import LAYERS, OPS, checks
from support.tables.checks import DTYPES, assert_close, assert_same, noise
from support.tables.inputs import LAYOUTS, N, is_float
from support.tables.models import OfInputs, OfParameters, save_op
from support.tables.samplers import SAMPLERS
from support.tables.sequences import CALLS, STATEFUL

TAILS = [1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 64, 67, 129]
DIFFERENTIABLE = [row for row in OPS if row.expect(row.draw())[1]]


each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=str)


def leaves(arrays):
    return [nd.asarray(x, requires_grad=is_float(x)) for x in arrays]


def expected_gradients(row, arrays, g):
    gradients = row.expect(arrays)[1](g.astype(np.float64))
    floats = [(i, x) for i, x in enumerate(arrays) if is_float(x)]
    return {str(i): unbroadcast(np.asarray(gradients[i]), x.shape) for i, x in floats}


def check_against_reference(row, arrays, dtype, what, arrange=lambda g: g):
    originals, inputs = [x.copy() for x in arrays], leaves(arrays)
    y, (expected, backward) = row(*inputs), row.expect(arrays)
    assert_close(y, expected, dtype, what)
    if backward:
        g = arrange(noise(y.shape, dtype))
        arrays, originals = [*arrays, g], [*originals, g.copy()]
        y.backward(g)
        for i, gradient in expected_gradients(row, arrays[:-1], g).items():
            assert_close(inputs[int(i)].grad, gradient, dtype, f"{what}: gradient {i}")
    for x, original in zip(arrays, originals, strict=True):
        assert_same(x, original)


@each_dtype
@each(OPS)
def test_values_and_gradients_at_every_tail_length(row, dtype):
    for length in TAILS if row.has(N) else TAILS[:1]:
        check_against_reference(row, row.draw(dtype, length=length), dtype, f"length {length}")


@each_dtype
@each(OPS)
def test_values_and_gradients_in_every_layout(row, dtype):
    arrays = row.draw(dtype, length=19)
    for name, arrange in LAYOUTS.items():
        check_against_reference(row, [arrange(x) for x in arrays], dtype, name, arrange)
        check_against_reference(row, [arrange(arrays[0]), *arrays[1:]], dtype, f"first {name}")


@each([row for row in DIFFERENTIABLE if row.smooth])
def test_finite_differences(row):
    gradcheck(row, *row.draw())


@each_dtype
@each(OPS)
def test_predictor_replays_it(row, dtype):
    predictor = nd.Predictor(OfInputs(row))
    first = row.draw(dtype)
    other_values = [np.roll(x, 1) for x in first]
    for arrays in (first, other_values, row.draw(dtype, batch=2, length=17), first):
        assert_close(predictor(*arrays), row.expect(arrays)[0], dtype)


@each_dtype
@each(DIFFERENTIABLE)
def test_trainer_finds_the_same_gradients(row, dtype):
    arrays = row.draw(dtype)
    g = noise(row.expect(arrays)[0].shape, dtype)
    found = checks.planned_gradients(OfParameters(row, arrays).astype(dtype), np.zeros(1), g)
    checks.assert_all_close(found, expected_gradients(row, arrays, g), dtype)


@each_dtype
@each(OPS)
def test_saved_and_loaded_at_another_batch_size(row, dtype, tmp_path):
    save_op(row, tmp_path / "model", dtype)
    loaded = nd.load(tmp_path / "model")
    for batch in (1, 7):
        arrays = row.draw(dtype, batch=batch)
        assert_same(loaded(*arrays), row(*leaves(arrays)))
        assert_close(nd.Predictor(loaded)(*arrays), row.expect(arrays)[0], dtype)


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_loaded_sampler_draws_what_its_code_does(name, tmp_path):
    x = noise((9, 4))
    nd.save(OfInputs(SAMPLERS[name]), tmp_path / "model", example=x[:3], store_sample=False)
    loaded = nd.load(tmp_path / "model")
    nd.seed(1)
    expected = [SAMPLERS[name](nd.asarray(x)) for _ in range(2)]
    nd.seed(1)
    assert_same([loaded(x), loaded(x)], expected)
    assert not np.array_equal(*expected)


def test_every_op_that_a_file_can_hold_has_a_row(tmp_path):
    path, covered = tmp_path / "model", set()
    for row in OPS:
        save_op(row, path)
        covered |= checks.stored_ops(path)
    layers = [(row.recipe.build(nd.nn), row.draw()) for row in [*LAYERS, *CALLS, STATEFUL]]
    layers += [(Program(function), inputs()[0]) for function in PROGRAMS]
    layers += [(model, options["example"]) for model, options in (buffer_writes(), derivatives())]
    for model, x in [*layers, *[(OfInputs(f), noise(3)) for f in SAMPLERS.values()]]:
        nd.save(model, path, example=x, store_sample=False)
        covered |= checks.stored_ops(path)
    for write in (dynamic_models.two_rates, dynamic_models.counted):
        covered |= checks.stored_ops(write(path))
    nd.save(integer_products()[0], path)
    covered |= checks.stored_ops(path)
    assert covered == set(call("ModelFacade.OpNames"))
