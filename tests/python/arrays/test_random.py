"""Seeded samplers. Counts may stray five standard deviations from what is expected."""

import numpy as np
import pytest

import ndnet as nd
from support.strategies import INTEGERS, assert_same
from support.tables.models import OfInputs

COUNT = 100_000


@pytest.fixture(autouse=True)
def seeded():
    nd.seed(5)


def assert_share(hits, p):
    hits = np.asarray(hits)
    assert np.all(np.abs(hits.mean(axis=0) - p) <= 5 * np.sqrt(p * (1 - p) / len(hits)))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_even_and_independent(dtype):
    values = np.asarray(nd.random.integers(3, 10, COUNT, dtype))
    assert (values.dtype, values.min(), values.max()) == (dtype, 3, 9)
    assert_share(values[:, None] == np.arange(3, 10), 1 / 7)
    assert_share(values[1:] == values[:-1], 1 / 7)


def test_integers_have_no_bias_over_a_wide_range():
    assert_share(nd.random.integers(-(2**63), 2**62, COUNT) < -(2**62), 1 / 3)
    assert set(nd.random.integers(2, size=99, endpoint=True).tolist()) == {0, 1, 2}


def test_bernoulli_follows_each_probability():
    p = np.array([0, 0.01, 0.5, 0.9, 1])
    assert_share(nd.random.bernoulli(p, (COUNT, 5)), p)
    assert_same(nd.random.bernoulli([0.0, 1.0], dtype=nd.float32), np.float32([0, 1]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_uniform_stays_below_high_where_rounding_would_reach_it(dtype):
    step = float(np.finfo(dtype).eps)
    assert set(nd.random.uniform(1, 1 + 2 * step, 999, dtype=dtype).tolist()) == {1, 1 + step}


def test_permutation_moves_whole_slices_of_a_copy():
    x = np.arange(60).reshape(2, 30)
    shuffled = np.asarray(nd.random.permutation(x, axis=1))
    assert not np.array_equal(shuffled, x)
    assert_same(shuffled[:, np.argsort(shuffled[0])], x)


@pytest.mark.parametrize("count", [0, 30, np.uint8(30), np.array(30)])
def test_permutation_of_a_count(count):
    order = nd.random.permutation(count).tolist()
    assert sorted(order) == list(range(count))
    assert count == 0 or order != sorted(order)


def test_no_size_gives_one_number():
    for sampler in (nd.random.uniform, nd.random.normal, nd.random.integers):
        assert sampler(0, 2, None).shape == ()


@pytest.mark.parametrize("shape", [(), (2,)])
def test_normal_passes_gradients_to_its_parameters(shape):
    mean, std = (nd.asarray(np.full(shape, v, np.float32), requires_grad=True) for v in (3, 2))
    y = nd.random.normal(mean, std, (COUNT, *shape))
    noise = (np.asarray(y) - 3) / 2
    assert_share(noise < 1, 0.8413447)
    y.mean(0).sum().backward()
    np.testing.assert_allclose(mean.grad, 1, rtol=1e-5)
    np.testing.assert_allclose(std.grad, noise.mean(0, np.float64), atol=1e-6)
    assert (y.dtype, nd.random.normal(mean, [[1], [2]]).shape[0]) == (np.float32, 2)


def test_threads_do_not_change_the_numbers():
    def draw(threads):
        nd.set_threads(threads)
        nd.seed(1)
        return nd.random.integers(0, 99, COUNT) * nd.random.bernoulli(0.5, COUNT)

    before = nd.get_threads()
    try:
        assert_same(draw(1), draw(3))
    finally:
        nd.set_threads(before)


@pytest.mark.parametrize(
    ("message", "attempt"),
    [
        ("below high", lambda: nd.random.integers(3, 3)),
        ("uint8 cannot hold", lambda: nd.random.integers(257, dtype=nd.uint8)),
        ("probability", lambda: nd.random.bernoulli(1.5)),
        ("probability", lambda: nd.random.bernoulli([0.5, np.nan])),
        ("negative", lambda: nd.random.normal(0, [1, -1])),
        ("do not fit", lambda: nd.random.normal([0, 1], 1, 3)),
        ("negative", lambda: nd.random.permutation(-1)),
        ("finite", lambda: nd.random.uniform(0, 1e39, dtype=nd.float32)),
    ],
)
def test_bad_settings_are_named(message, attempt):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_categorical_draws_each_class_as_often_as_it_should():
    shares = np.array([[0.1, 0, 0.6, 0.3], [0, 0.5, 0.5, 0]])
    with np.errstate(divide="ignore"):
        logits = np.log(shares) + 1000
    together = np.asarray(nd.random.categorical(logits.T, (20_000, 2), axis=0)).T
    alone = [np.asarray(nd.random.categorical(row, 20_000)) for row in logits]
    for draws in (together, alone):
        found = np.array([np.bincount(row, minlength=4) / len(row) for row in draws])
        np.testing.assert_allclose(found, shares, rtol=0.08)
    assert nd.random.categorical(logits).shape == (2,)


def test_many_draws_from_many_classes_are_not_compared_with_each():
    count = 500_000
    logits = np.where(np.arange(count) % 2 == np.arange(2)[:, None, None], 0, -np.inf)
    draws = np.asarray(nd.random.categorical(logits, (2, count)))
    assert (draws % 2 == [[0], [1]]).all()
    np.testing.assert_allclose(draws.mean(1), count / 2, rtol=0.01)


def test_a_file_draws_from_any_number_of_rows_and_classes(tmp_path):
    model = OfInputs(lambda x: nd.random.categorical(x, (3, x.shape[0])))
    nd.save(model, tmp_path / "model", example=np.eye(4, 5) * 1e4, dynamic_axes=(0, 1))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    assert predictor(np.eye(6, 9, 2) * 1e4).tolist() == [[2, 3, 4, 5, 6, 7]] * 3


@pytest.mark.parametrize("logits", [[0, np.nan], [0, np.inf], [-np.inf, -np.inf]])
def test_categorical_refuses_what_is_no_distribution(logits):
    with pytest.raises(ValueError, match=r"^categorical: the logits must not hold NaN"):
        nd.random.categorical([[0, 0], logits])
    for size in (None, 3):
        predictor = nd.Predictor(OfInputs(lambda x, size=size: nd.random.categorical(x, size)))
        assert predictor(np.array([[0, -np.inf], logits, [-np.inf, 0]])).tolist() == [0, 2, 1]
