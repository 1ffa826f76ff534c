"""Small inputs that other array libraries have got wrong."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn


def test_broadcasting_along_an_empty_axis_gives_zero_gradients():
    a, b = (nd.asarray(np.ones((2, n)), requires_grad=True) for n in (0, 1))
    total = a + b
    total.sum().backward()
    assert (total.shape, a.grad.shape, b.grad.tolist()) == ((2, 0), (2, 0), [[0], [0]])


@pytest.mark.parametrize("product", [nd.matmul, nd.gemm, nd.dot])
def test_an_empty_product_clears_a_used_buffer(product):
    used = np.full((4, 4), np.nan)
    product(np.ones((4, 0)), np.ones((0, 4)), out=used)
    assert used.tolist() == [[0] * 4] * 4


def test_a_column_broadcasts_along_rows():
    product = nd.asarray([[2, 3, 5], [7, 11, 13]]) * [[-2], [-3]]
    assert product.tolist() == [[-4, -6, -10], [-21, -33, -39]]


def test_a_reshaped_column_keeps_its_stride():
    assert nd.asarray([[0, 1], [2, 3]])[:, 0].reshape(2, 1).tolist() == [[0], [2]]


def test_reversed_columns_read_backwards():
    assert nd.asarray(np.arange(12).reshape(3, 4)[:, ::-1])[0].copy().tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("wrap", [nd.asarray, np.asarray])
def test_a_matrix_takes_its_own_transpose_in_place(wrap):
    a = wrap([[1, 2], [3, 4]])
    a += nd.asarray(a).T
    assert a.tolist() == [[2, 5], [5, 8]]


def test_the_mean_of_twenty_million_ones_is_one():
    assert nd.ones((20_000_000, 2), nd.float32).mean(axis=0).tolist() == [1, 1]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [3, 16, 64, 1025])
@pytest.mark.parametrize("at", [0, -1])
def test_nan_survives_vector_code(at, length, dtype):
    x = np.ones(length, dtype)
    x[at] = np.nan
    for y in nn.relu(x), nd.clip(x, 0, 0.5), nd.maximum(x, 2), nd.maximum(2, x):
        assert np.isnan(y).tolist() == np.isnan(x).tolist()
    assert np.isnan(nd.max(x).item())


@pytest.mark.parametrize("values", [np.asfortranarray([[1, 2, 3], [4, 5, 6]]), np.array(7)])
def test_a_file_in_any_layout_gives_the_same_values(values, tmp_path):
    np.save(tmp_path / "a.npy", values)
    assert nd.io.read(tmp_path / "a.npy").tolist() == values.tolist()


def test_a_saved_view_gives_the_same_values(tmp_path):
    a = nd.asarray([[1, 2, 3], [4, 5, 6]])
    for view, values in (
        (a.T, [[1, 4], [2, 5], [3, 6]]),
        (nd.broadcast_to(a[:, 0], (2, 2)), [[1, 4]] * 2),
    ):
        nd.io.write(tmp_path / "a.npy", view)
        assert np.load(tmp_path / "a.npy").tolist() == values


def test_repeated_indices_add_their_gradients():
    a = nd.asarray([1.0, 2.0], requires_grad=True)
    a[[0, 0]].backward([0.2, 0.3])
    assert a.grad.tolist() == [0.5, 0]
