"""topk, median and quantile at ties, special values and any length."""

import numpy as np
import pytest
import torch

import ndnet as nd
from support.tables.checks import assert_close, assert_same, noise
from support.tables.models import OfInputs

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize("dtype", [np.bool, np.int8, np.int64, np.float32])
def test_topk_is_the_start_of_a_stable_sort(largest, dtype):
    x = (noise((3, 700)) * 20).round()
    x[1] = np.sort(x[1])
    x[2, ::50] = NAN if dtype == np.float32 else 0
    x = x.astype(dtype).T
    values, indices = torch.sort(torch.tensor(x), dim=0, descending=largest, stable=True)
    for k in (0, 1, 5, 100, 400, 700):
        found = nd.topk(x, k, 0, largest)
        assert_same(found.values, values[:k])
        assert_same(found.indices, indices[:k])


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
@pytest.mark.parametrize("dtype", [np.int16, np.float64])
def test_quantiles_are_numpys(method, dtype):
    x = (noise((3, 4, 5)) * 100).astype(dtype)
    for q in (0.0, 0.5, 1.0, [0.1, 0.125, 0.375], [[0.3], [0.99]]):
        for axis, keepdims in [(None, False), (1, False), (-1, True), ((2, 0), True), ((), False)]:
            options = {"method": method, "keepdims": keepdims}
            found, expected = nd.quantile(x, q, axis, **options), np.quantile(x, q, axis, **options)
            assert_close(found, np.asarray(expected))


@pytest.mark.parametrize("dtype", [np.bool, np.uint8, np.float32])
def test_medians_are_numpys_to_the_bit(dtype):
    x = np.abs(noise((6, 7)) * 70).astype(dtype)
    for axis in (None, 0, 1):
        assert_same(nd.median(x, axis), np.median(x, axis))


def test_special_values():
    x = np.array([[1, NAN, 2], [1, 2, INF], [-INF, INF, INF], [-1e308, 1e308, 1e308]])
    assert_same(nd.median(x, 1), [NAN, 2, INF, 1e308])
    assert_same(nd.quantile(x, 0.25, 1), [NAN, 1.5, NAN, 0])
    assert_same(nd.quantile(x, 0.75, 1), [NAN, INF, INF, 1e308])
    assert_same(nd.quantile(x, 0, 1, method="lower"), [NAN, 1, -INF, -1e308])


def test_a_file_follows_the_length(tmp_path):
    def function(x):
        return nd.stack([nd.median(x), nd.quantile(x, 0.3), nd.topk(x, 1).values[0]])

    nd.save(OfInputs(function), tmp_path / "model", example=noise(6))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    for x in map(noise, (1, 2, 7, 1000)):
        assert_close(predictor(x), [np.median(x), np.quantile(x, 0.3), x.max()])


def test_a_traced_share_out_of_range_gives_nan():
    predictor = nd.Predictor(OfInputs(nd.quantile))
    assert_same(predictor(np.arange(3.0), np.array([-0.1, 0.5, 2, NAN])), [NAN, 1, NAN, NAN])


@pytest.mark.parametrize("method", ["lower", "higher", "nearest"])
def test_among_integers_it_is_an_error(method):
    predictor = nd.Predictor(OfInputs(lambda x, q: nd.quantile(x, q, method=method)))
    assert_same(predictor(np.arange(5, 8), np.array([0.0, 1])), [5, 7])
    for share in (-0.1, 2, NAN):
        with pytest.raises(IndexError, match="out of bounds"):
            predictor(np.arange(5, 8), np.array([0.5, share]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nd.topk([1, 2], 3), "topk: k must be from 0 to 2"),
        (lambda: nd.topk([1, 2], -1), "topk: k must be from 0 to 2"),
        (lambda: nd.median(np.ones((2, 0)), 1), "median: an empty axis"),
        (lambda: nd.quantile([1, 2], 50), "quantile: q must be from 0 to 1"),
        (lambda: nd.quantile([1, 2], [0.5, NAN]), "quantile: q must be from 0 to 1"),
        (lambda: nd.quantile([1, 2], 0.5, method="hazen"), "quantile: .*must be one of 'linear'"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        call()
