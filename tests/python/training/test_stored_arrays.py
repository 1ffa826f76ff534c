"""Arrays in files, as h5py and zarr give them, are read a batch at a time."""

from functools import partial

import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_equal

from ndnet import nn
from support.weighted import COUNTS, LABELS, X, fitted, prepare


class Watched:
    """Notes how many rows are read at once. It has no way to be read whole."""

    def __init__(self, array, counts):
        self.array, self.counts, self.shape, self.dtype = array, counts, array.shape, array.dtype

    def __getitem__(self, rows):
        taken = self.array[rows]
        self.counts.append(len(taken))
        return taken


@pytest.fixture(params=["h5py", "zarr"])
def store(request, tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:

        def in_file(array):
            return file.create_dataset(str(len(file)), data=array)

        yield in_file if request.param == "h5py" else zarr.array


@pytest.mark.parametrize("dtype", ["f8", "f2", ">f4"])
def test_fit_and_evaluate_give_the_bits_of_arrays_in_memory(store, tmp_path, dtype):
    def run(x, y, w, name):
        options = {"sample_weight": w, "batch_size": 4}
        trained = fitted(
            nn.cross_entropy, x, y, validation=(x, y), checkpoint=tmp_path / name, **options
        )
        return trained, prepare(nn.cross_entropy)[1].evaluate(x, y, "accuracy", **options)

    arrays, counts = (X.astype(dtype), LABELS, COUNTS), []
    expected = run(*arrays, "memory")
    assert_equal(run(*map(store, arrays), "stored"), expected)
    assert_equal(run(*(Watched(store(a), counts) for a in arrays), "watched"), expected)
    assert max(counts) == 4


def test_a_run_in_memory_resumes_from_the_file(store, tmp_path):
    run = partial(fitted, nn.cross_entropy, batch_size=4)
    run(X, LABELS, epochs=1, checkpoint=tmp_path / "run")
    assert_equal(run(store(X), store(LABELS), checkpoint=tmp_path / "run"), run(X, LABELS))


def test_faults_are_named(store):
    with pytest.raises(ValueError, match="label 6 is out of range, in row 11"):
        fitted(nn.cross_entropy, X, store(np.where(np.arange(13) == 11, 6, 0)), batch_size=4)
    with pytest.raises(TypeError, match="x must hold real numbers"):
        fitted(nn.cross_entropy, store(X * 1j), LABELS)
    with pytest.raises(TypeError, match="y is missing"):
        fitted(nn.cross_entropy, store(X))
    short = Watched(X[:, :3], [])
    short.shape = X.shape
    with pytest.raises(ValueError, match=r"x has shape \(13, 4\), but 13 of its rows came in"):
        fitted(nn.cross_entropy, short, LABELS)
