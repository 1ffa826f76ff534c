"""Prediction on a snapshot."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.small_models import layer, losses, mlp, normal, same
from support.tables import OPS
from support.tables.checks import assert_close


def test_it_evaluates_a_snapshot_and_leaves_the_model_alone():
    model, x = mlp(), normal(5, 4)
    predictor = nd.Predictor(model)
    losses(model)
    model.replace("head", nn.Dense(6, 9)).astype(np.float64)
    assert isinstance(predictor(x), np.ndarray)
    same(predictor(x), nd.Predictor(mlp())(x))
    np.testing.assert_allclose(predictor(x), mlp().eval()(x), atol=1e-6)
    assert model.training


def test_threads_share_one_over_more_shapes_than_it_keeps_plans_for():
    model = layer(lambda self, x: self.inner(x) / len(x), inner=mlp())
    inputs = [normal(rows, 4) for rows in range(1, 25)] * 3
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(nd.Predictor(model), inputs))
    alone = nd.Predictor(model, threads=1)
    for x, result in zip(inputs, results, strict=True):
        same(result, alone(x))


def test_several_inputs_by_position_or_name_give_a_tuple():
    predictor = nd.Predictor(layer(lambda self, a, b: (a - b, a > b)))
    a, b = normal(3, 2), normal(2, 3).T
    for difference, greater in (predictor(a, b), predictor(a, b=b), predictor(b=b, a=a)):
        same(difference, a - b)
        same(greater, a > b)


def test_code_that_cannot_be_traced_runs_on_every_call():
    predictor = nd.Predictor(layer(lambda self, x: x if x.sum() > 0 else -x))
    ones = np.ones(3, np.float32)
    same(predictor(ones), ones)
    same(predictor(-ones), ones)


def test_it_goes_on_working_after_bad_input_and_takes_an_empty_batch():
    predictor = nd.Predictor(mlp())
    with pytest.raises(ValueError, match=r"Dense: expected input of shape \(\.\.\., 4\)"):
        predictor(normal(2, 5))
    assert predictor(normal(0, 4)).shape == (0, 3)


def test_any_layout_of_input_gives_the_same_bits():
    predictor, x = nd.Predictor(mlp()), normal(6, 4)
    expected = predictor(nd.asarray(x))
    frozen = x.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    spaced = np.repeat(x, 2, axis=1)[:, ::2]
    for given in (x, frozen, unaligned, spaced, np.asfortranarray(x), x.astype(">f4")) * 2:
        same(predictor(given), expected)
    with pytest.raises(TypeError, match="masked"):
        predictor(np.ma.masked_array(x))


def test_a_failure_inside_a_warm_plan_is_raised_and_earlier_results_stay():
    predictor = nd.Predictor(nn.Embedding(5, 3))
    first = predictor(np.array([1, 4]))
    kept = first.copy()
    with pytest.raises((ValueError, IndexError), match="5"):
        predictor(np.array([1, 5]))
    same(predictor(np.array([4, 1]))[::-1], kept)
    same(first, kept)


def test_a_named_input_of_none_is_left_out_as_in_a_call_of_the_model():
    model, x = nn.GRU(3, 4), normal(2, 5, 3)
    same(nd.Predictor(model)(x, lengths=None), nd.Predictor(model)(x))


def test_a_warm_shape_does_not_mistake_another_dtype_of_its_size():
    predictor = nd.Predictor(layer(lambda self, x: x + x))
    for dtype in (np.float32, np.int32, np.uint32, np.int16) * 2:
        same(predictor(np.arange(4, dtype=dtype)), np.arange(0, 8, 2, dtype=dtype))
    same(predictor(np.arange(4, dtype=np.float16)), np.arange(0, 8, 2, dtype=np.float32))


@pytest.mark.parametrize("row", [row for row in OPS if len(row.inputs) > 1], ids=str)
def test_any_inputs_of_an_op_may_be_constants_that_the_plan_prepares(row):
    arrays = row.draw(np.float32)
    for free, given in enumerate([*arrays, np.zeros(1)]):

        def forward(self, x, free=free):
            return row(*[x if i == free else nd.asarray(a) for i, a in enumerate(arrays)])

        predictor = nd.Predictor(layer(forward))
        for _ in range(2):
            assert_close(predictor(given), row.expect(arrays)[0], np.float32, f"input {free}")


@pytest.mark.parametrize(("depth", "columns"), [(1, 1), (3, 70), (2500, 1), (4100, 9), (700, 130)])
@pytest.mark.parametrize("bias", [False, True])
def test_packed_and_folded_weights_serve_every_batch_size(depth, columns, bias):
    dense, norm = nn.Dense(depth, columns, bias=bias), nn.BatchNorm(columns)
    norm(normal(8, columns) + 1)
    for model in (dense, nn.Sequential(dense, norm, nn.ReLU())):
        predictor = nd.Predictor(model)
        for rows in (1, 2, 7, 50):
            x = normal(rows, depth)
            assert_close(predictor(x), model.eval()(x), np.float32)
