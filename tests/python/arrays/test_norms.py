"""Norms give NumPy's values and PyTorch's gradients, and do not overflow on the way."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import linalg
from support.tables.checks import DTYPES, assert_close, assert_same, noise
from support.tables.models import OfInputs

INF = np.inf


def check(x, ord, axis, keepdims):
    ours, theirs = nd.array(x, requires_grad=True), torch.tensor(x, requires_grad=True)
    y = linalg.norm(ours, ord, axis, keepdims)
    with np.errstate(divide="ignore"):
        assert_close(y, np.linalg.norm(x, ord, axis, keepdims))
    if ord != 0:
        y.backward(noise(y.shape))
        torch.linalg.norm(theirs, ord, axis, keepdims).backward(torch.tensor(noise(y.shape)))
        assert_close(ours.grad, theirs.grad.numpy())


@pytest.mark.parametrize("ord", [None, 0, 0.5, 1, 2, 3, -1, -2.5, INF, -INF])
@pytest.mark.parametrize("keepdims", [False, True])
def test_vectors_with_zeros_and_ties(ord, keepdims):
    check(np.array([[0, 0, 0], [3, 0, -4], [2, -2, 1], [0.1, 7, 5]]), ord, 1, keepdims)
    check(noise(5), ord, None, keepdims)


@pytest.mark.parametrize("ord", [None, "fro", "nuc", 1, -1, 2, -2, INF, -INF])
@pytest.mark.parametrize("keepdims", [False, True])
def test_matrices(ord, keepdims):
    check(noise((3, 4)), ord, None, keepdims)
    check(noise((3, 2, 4)), ord, (2, 0), keepdims)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("ord", [2, 3, -3])
def test_no_power_overflows_or_vanishes(ord, dtype):
    limits, vector = np.finfo(dtype), np.array([3.0, -4, 2])
    scales = np.geomspace(float(limits.tiny), float(limits.max) / 8, 200)[:, None]
    x = nd.array((vector * scales).astype(dtype), requires_grad=True)
    y, norm = linalg.vector_norm(x, axis=1, ord=ord), np.linalg.norm(vector, ord)
    assert_allclose(np.asarray(y), norm * scales[:, 0], 8 * limits.eps)
    y.sum().backward()
    slopes = np.sign(vector) * (np.abs(vector) / norm) ** (ord - 1)
    assert_allclose(np.asarray(x.grad), np.broadcast_to(slopes, x.shape), 32 * limits.eps)


@pytest.mark.parametrize("ord", [1, 2, 3, INF])
def test_special_values_and_no_values(ord):
    x = np.array([[1, INF], [1, np.nan], [INF, np.nan]])
    assert_same(linalg.vector_norm(x, axis=1, ord=ord), [INF, np.nan, np.nan])
    assert_same(linalg.vector_norm(np.ones((2, 0)), axis=1, ord=ord), [0.0, 0])
    assert_same(linalg.vector_norm(np.float64(-2), ord=ord), 2.0)


@pytest.mark.parametrize("ord", [1, 2, INF])
def test_a_file_gives_an_empty_matrix_a_norm_of_zero(ord, tmp_path):
    model = OfInputs(lambda a: linalg.matrix_norm(a, ord=ord) + linalg.vector_norm(a, ord=3))
    nd.save(model, tmp_path / "model", example=noise((4, 3)), dynamic_axes=(0, 1))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    assert [predictor(np.ones(shape)) for shape in [(0, 3), (3, 0), (0, 0)]] == [0, 0, 0]
