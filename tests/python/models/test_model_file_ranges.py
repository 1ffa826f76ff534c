"""A file is right at every length that it takes, and says which those are."""

import copy
import enum
import math
import pickle

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.small_models import format_of, layer, normal, same

AXES = {"x": {0: "batch", 1: "time"}}

GLOBAL_ARRAY = np.zeros(0)
SIZES = enum.IntEnum("Sizes", {"ODD": 777})
NUMPY_LENGTH = np.int64(777)

pytestmark = pytest.mark.filterwarnings("error:save")


def saved(model, path, example=(4, 8), **options):
    """The model as loaded from a file that was itself loaded and saved again."""
    nd.save(model, path, example=normal(*example), dynamic_axes=AXES, **options)
    first = nd.Predictor(nd.load(path)).axis_ranges
    nd.save(nd.load(path), path)
    assert nd.Predictor(nd.load(path)).axis_ranges == first
    return nd.load(path)


def agree(loaded, model, *shapes):
    for shape in shapes:
        same(loaded(normal(*shape)), model(nd.asarray(normal(*shape))))


def recorded(function):
    return layer(lambda self, x: function(x, *x.shape))


def plain(function):
    """As in C#, where the lengths record nothing and only probing is left."""
    return layer(lambda self, x: function(x, *np.array(x.shape).tolist()))


def with_positions(kind, function):
    table = nd.asarray(normal(4096))
    return kind(lambda x, n, t: function(x + table[:t], n, t))


BOTH = pytest.mark.parametrize("kind", [recorded, plain])


@BOTH
def test_the_last_positions_of_a_table(tmp_path, kind):
    model = with_positions(kind, lambda x, n, t: x[:, -min(t, 2048) :])
    loaded = saved(model, tmp_path / "m")
    agree(loaded, model, *[(2, t) for t in (1, 2047, 2048, 2049, 3000, 4096)])
    assert nd.Predictor(loaded).axis_ranges == {"time": (None, 4096)}
    for run in (loaded, nd.Predictor(loaded)):
        with pytest.raises(ValueError, match="'time' of 'x' to be at most 4,096, got 4,097"):
            run(normal(2, 4097))
    assert format_of(tmp_path / "m") == 2


@BOTH
def test_a_branch_past_the_usual_lengths_ends_the_range(tmp_path, kind):
    model = with_positions(kind, lambda x, n, t: -x if t > 1024 else x)
    with pytest.warns(UserWarning, match=r"time at most 1,024, .*test_model_file_ranges.py:\d+"):
        loaded = saved(model, tmp_path / "m")
    agree(loaded, model, (3, 1024))
    with pytest.raises(ValueError, match="at most 1,024, got 3,000"):
        loaded(normal(3, 3000))


@BOTH
def test_a_branch_on_two_axes_together(tmp_path, kind):
    model = kind(lambda x, n, t: -x if n == 1 and t > 100 else x)
    with pytest.warns(UserWarning, match="something else at batch=1"):
        loaded = saved(model, tmp_path / "m")
    agree(loaded, model, (1, 100), (5, 100), *[(2, 3000)] * (kind is recorded))
    message = "batch != 1 or time <= 100" if kind is recorded else "at most 100"
    with pytest.raises(ValueError, match=message):
        loaded(normal(1, 101))


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: x.shape[1] == 777, (2, 777)),
        (lambda x: 1500 < x.shape[1] < 1510, (2, 1505)),
        (lambda x: x.shape[1] % 997 == 500, (2, 1497)),
        (lambda x: 3 * x.shape[1] + x.shape[0] == 10_001, (2, 3333)),
        (lambda x: x[:, ::3].shape[1] == 259, (2, 776)),
        (lambda x: nd.concat([x[:, ::3], x[:, ::7]], axis=1).shape[1] == 370, (2, 776)),
        (lambda x: x.shape[1] == SIZES.ODD, (2, 777)),
        (lambda x: x.shape[1] == NUMPY_LENGTH, (2, 777)),
        (lambda x: x.shape[1] - NUMPY_LENGTH == 0, (2, 777)),
        (lambda x: x.shape == (17, 19), (17, 19)),
        (lambda x: x.size == 1001, (7, 143)),
        (lambda x: len(x) == 77, (77, 3)),
        (lambda x: int(x.shape[1]) in {77, 99}, (3, 99)),
    ],
)
def test_a_branch_that_no_usual_length_takes_is_found(tmp_path, function, shape):
    model = layer(lambda self, x: -x if function(x) else x)
    with pytest.warns(UserWarning, match="will take only"):
        loaded = saved(model, tmp_path / "m")
    agree(loaded, model, (3, 50))
    with pytest.raises(ValueError, match="The model expects"):
        loaded(normal(*shape))


def test_a_branch_that_is_never_traced_is_not_trusted(tmp_path):
    loaded = saved(recorded(lambda x, n, t: -x if t > 10**9 else x), tmp_path / "m")
    with pytest.raises(ValueError, match="time <= 1000000000"):
        loaded(nd.broadcast_to(nd.zeros((), nd.float32), (1, 10**9 + 1)))


def test_a_branch_in_training_alone_counts(tmp_path):
    model = layer(lambda self, x: -x if self.training and x.shape[1] == 777 else x)
    with pytest.warns(UserWarning, match="time != 777.* in training"):
        saved(model, tmp_path / "m")


def test_a_condition_that_both_modes_need_is_stored_once(tmp_path):
    with pytest.warns(UserWarning, match="only inputs with time != 777, because"):
        saved(recorded(lambda x, n, t: -x if t == 777 else x), tmp_path / "m")


def test_the_code_s_own_checks_are_kept(tmp_path):
    def function(x, n, t):
        assert t % 4 == 0
        return x

    loaded = saved(recorded(function), tmp_path / "m")
    same(loaded(normal(1, 404)), normal(1, 404))
    with pytest.raises(ValueError, match="time % 4 == 0, got batch=1, time=402"):
        loaded(normal(1, 402))


ARITHMETIC = {
    "n // 160": lambda n: n // 160,
    "n // 2 * 2": lambda n: n // 2 * 2,
    "-n % 8": lambda n: -n % 8,
    "n % 1000": lambda n: n % 1000,
    "min": lambda n: min(n, 512),
    "clamp": lambda n: max(40, min(n, 700)),
    "frames": lambda n: (n - 400) // 64 + 1,
    "offset": lambda n: (n + 1234) // 3001,
    "ceil": lambda n: math.ceil(n / 48),
    "threshold": lambda n: 3 if n > 1500 else n,
}
LENGTHS = [*range(1, 20), 39, 41, 159, 160, 399, 400, 463, 464, 511, 513, 701, 1500, 1501]
LENGTHS += [1766, 1767, 2999, 4767, 4768, 54_321]


@BOTH
@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic_on_a_length_is_saved(tmp_path, kind, name):
    model = kind(lambda x, n, t: x[:, : ARITHMETIC[name](t)] + ARITHMETIC[name](t))
    agree(saved(model, tmp_path / "m"), model, *[(2, t) for t in LENGTHS])


@pytest.mark.parametrize(
    "function",
    [
        lambda n, t: t // n + t % (n + 1),
        lambda n, t: int(t * 0.7),
        lambda n, t: round(t / 4) + round(n / -2),
        lambda n, t: (t / 3 + 1) / n,
        lambda n, t: 5 if t == 777 else 1,
        lambda n, t: min(n, t) * max(t // 7, 3),
        lambda n, t: t % 4001 // 4000,
        lambda n, t: t // 2 + t % 4001 // 4000 if n == 3 else t // 2,
        lambda n, t: t if n == 3 else t + t % 4001 // 4000,
        lambda n, t: next(size for size in (2**k for k in range(31)) if size >= t),
    ],
)
def test_what_python_records_needs_no_simple_form(tmp_path, function):
    model = recorded(lambda x, n, t: x + function(n, t))
    shapes = [(n, t) for n in (1, 3, 50) for t in (1, 22, 90, 777, 778, 4000, 8001)]
    agree(saved(model, tmp_path / "m"), model, *shapes)


def test_rounding_to_even_is_not_taken_for_a_staircase(tmp_path):
    model = plain(lambda x, n, t: x + round(t / 3000))
    with pytest.warns(UserWarning, match="will take only"):
        loaded = saved(model, tmp_path / "m")
    agree(loaded, model, (1, 1500))
    with pytest.raises(ValueError, match="The model expects"):
        loaded(normal(1, 4500))


def test_code_that_counts_up_to_a_length_is_probed(tmp_path):
    def function(x, n, t):
        assert t in range(1, 50_000)
        return inner(x)

    with pytest.warns(UserWarning, match="will take only"):
        inner = saved(recorded(lambda x, n, t: -x if n == 777 else x), tmp_path / "m")
    model = recorded(function)
    model.inner = inner
    loaded = saved(model, tmp_path / "m")
    agree(loaded, model, (2, 57), (1, 49_999))
    assert nd.Predictor(loaded).axis_ranges == {"time": (None, 49_999)}
    with pytest.raises(ValueError, match="batch != 777"):
        loaded(normal(777, 2))


@BOTH
def test_a_least_length(tmp_path, kind):
    def frames(x, n, t):
        count = (t - 400) // 64 + 1
        return x[:, 399:400] * x[:, 399, None] + x[:, : count * 64].reshape(n, count, 64).sum(2)

    model = kind(frames)
    loaded = saved(model, tmp_path / "m", (2, 1000))
    agree(loaded, model, (1, 400), (3, 463), (3, 464), (2, 16_000))
    with pytest.raises(ValueError, match="at least 400, got 399"):
        loaded(normal(1, 399))


@pytest.mark.parametrize(
    ("function", "example", "shapes"),
    [
        (lambda x, n, t: x.reshape(n, -1, 160), (2, 16_000), [(1, 160), (1, 8000)]),
        (lambda x, n, t: x.reshape(-1) + nd.asarray(normal(9999))[: n * t], (4, 8), [(1, 9999)]),
        (lambda x, n, t: x[:, n - 1], (4, 8), [(500, 500), (1, 1)]),
    ],
)
def test_a_range_leaves_out_nothing_that_works(tmp_path, function, example, shapes):
    model = plain(function)
    agree(saved(model, tmp_path / "m", example), model, *shapes)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n, t: x.reshape(n * t)[: t // 2] / math.sqrt(t),
        lambda x, n, t: x[:, : math.ceil(t / 8)] if t > 0 and x.shape == (-x).shape else None,
        lambda x, n, t: nd.broadcast_to(x[..., None], (n, t, 30_000)).reshape(n * t * 30_000)[:9],
    ],
)
def test_a_file_that_needs_nothing_new_is_of_format_1(tmp_path, function):
    saved(recorded(function), tmp_path / "m")
    assert format_of(tmp_path / "m") == 1


def test_a_stated_range_is_all_that_is_traced_and_taken(tmp_path):
    seen = []
    model = plain(lambda x, n, t: seen.append((n, t)) or x)
    ranges = {"batch": (20, None), "time": (5, 300)}
    loaded = saved(model, tmp_path / "m", (30, 8), axis_ranges=ranges)
    batches, times = zip(*seen, strict=True)
    assert (min(batches), min(times), max(times)) == (20, 5, 300)
    assert nd.Predictor(loaded).axis_ranges == ranges
    with pytest.raises(ValueError, match="at least 5 and at most 300, got 4"):
        loaded(normal(20, 4))


@pytest.mark.parametrize(
    ("ranges", "error", "message"),
    [
        ({"time": (1, 9)}, ValueError, r"names 'time', but the dynamic axes are \[batch\]"),
        ({"batch": (5, 9)}, ValueError, "include the example's, 4"),
        ({"batch": (-1, 9)}, ValueError, "must be lengths"),
        ({"batch": 9}, TypeError, r"\(least, greatest\)"),
    ],
)
def test_a_wrong_range_is_named(tmp_path, ranges, error, message):
    with pytest.raises(error, match=message):
        nd.save(nn.Dense(3, 2), tmp_path / "m", example=normal(4, 3), axis_ranges=ranges)


def test_a_model_around_a_loaded_one_gets_its_limits(tmp_path):
    with pytest.warns(UserWarning, match="will take only"):
        inner = saved(recorded(lambda x, n, t: -x if t == 777 else x), tmp_path / "m")
    outer = saved(nn.Sequential(inner, nn.ReLU()), tmp_path / "m")
    with pytest.raises(ValueError, match="time != 777"):
        outer(normal(2, 777))


def test_a_recording_length_passes_for_an_int(tmp_path):
    def forward(self, x):
        self.width = width = x.shape[1]
        assert isinstance(width, int)
        assert [width <= bound for bound in (math.inf, math.nan)] == [True, False]
        assert len(x) != len(GLOBAL_ARRAY)
        assert (f"{width}", {3: "found"}[width], [0] * width) == ("3", "found", [0, 0, 0])
        scale = np.arange(width, dtype=np.float32) / width * (np.float32(2) * width)
        assert scale.dtype == np.float32
        return x * scale + (x.shape[0] if x.shape[0] == 777 else 0)

    model = layer(forward)
    nd.save(model, tmp_path / "m", example=normal(4, 3))
    assert type(pickle.loads(pickle.dumps(model.width))) is type(copy.copy(model.width)) is int
    agree(nd.load(tmp_path / "m"), model, (777, 3), (778, 3))


def test_code_that_insists_on_a_plain_int_gets_one(tmp_path):
    model = recorded(lambda x, n, t: x * n if type(n) is int else None)
    agree(saved(model, tmp_path / "m"), model, (19, 3))


@pytest.mark.parametrize("narrow", [np.int8, np.uint8, np.int32, np.int64])
@pytest.mark.parametrize("given", [list, np.int64, np.uint64, np.int16])
def test_any_integers_that_fit_are_taken(tmp_path, narrow, given):
    model = nn.Embedding(5, 2)
    nd.save(model, tmp_path / "m", example=np.array([1, 2], narrow))
    loaded, ids = nd.load(tmp_path / "m"), [0, 4] if given is list else np.array([0, 4], given)
    for run in (loaded, nd.Predictor(loaded)):
        same(run(ids), model(np.array([0, 4])))


@pytest.mark.parametrize(("narrow", "value"), [(np.int8, 128), (np.int8, 257), (np.uint8, -1)])
def test_an_integer_that_does_not_fit_is_named(tmp_path, narrow, value):
    nd.save(layer(lambda self, x: x + 1), tmp_path / "m", example=np.array([1, 2], narrow))
    loaded = nd.load(tmp_path / "m")
    for run in (loaded, nd.Predictor(loaded)):
        same(run(np.array([0, 100])), np.array([1, 101], narrow))
        with pytest.raises(ValueError, match=f"'x' as u?int8, which cannot hold {value}"):
            run(np.array([0, value]))
        with pytest.raises(ValueError, match="cannot hold all float64"):
            run(np.array([0.0, 1.0]))
