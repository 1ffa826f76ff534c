"""Code that depends on a dynamic axis is stored right for every length, or is refused."""

import itertools
import math
import random

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.small_models import layer, normal, same

# None of these is a usual length for an example of 4 or 6 rows.
LENGTHS = [17, 19, 23, 29, 37, 63, 65, 97, 250, 1023, 19_999, 20_001]

FOLLOWING = {
    "reshape": lambda x: x.reshape(x.shape[0], -1),
    "product": lambda x: x.reshape(x.shape[0] * x.shape[1], x.shape[2]),
    "size": lambda x: x.reshape(x.size) / x.size,
    "half": lambda x: x[: len(x) // 2],
    "half rounded up": lambda x: x[(len(x) + 1) // 2 :],
    "seventh": lambda x: x[: len(x) // 7],
    "last": lambda x: x[len(x) - 1],
    "divide": lambda x: x / len(x),
    "reciprocal": lambda x: x * (1 / len(x)),
    "unbiased": lambda x: x * (1.0 / (len(x) - 1)),
    "root": lambda x: x / math.sqrt(len(x)),
    "square": lambda x: x + len(x) ** 2,
    "ones": lambda x: nd.concat([x, nd.ones((len(x) + 2, 3, 2), dtype=nd.float32)]),
    "broadcast": lambda x: nd.broadcast_to(x[:1], (len(x), 3, 2)) + x,
    "mean": lambda x: x - x.mean(axis=0),
    "constant": lambda x: x * np.arange(6, dtype=np.float32).reshape(3, 2),
    "loss": lambda x: nn.mse_loss(x, x * 2),
    "parity": lambda x: x * (len(x) % 2),
    "minimum": lambda x: x / min(len(x), 20_000),
    "maximum": lambda x: x / max(len(x), 2),
    "large divisor": lambda x: x + len(x) // 10_000,
    "infinite once": lambda x: x * (math.inf if len(x) == 1 else float(len(x))),
    "derived axis": lambda x: (y := x[::2]).reshape(len(y), -1) / len(y),
}


def overwritten(x, scratch=np.zeros(2, np.float32)):  # noqa: B008 - it must outlive the call
    scratch[:] = len(x)
    return x * scratch


REFUSED = {
    "one row": lambda x: x if len(x) == 1 else -x,
    "two rows": lambda x: x if len(x) == 2 else -x,
    "a usual batch": lambda x: x if len(x) == 32 else -x,
    "a multiple": lambda x: x if len(x) % 100 == 0 else -x,
    "a threshold": lambda x: x if len(x) > 50_000 else -x,
    "logarithm": lambda x: x * math.log(len(x) + 1),
    "a rare multiple": lambda x: x * (2 if len(x) % 1000 == 0 else 1),
    "loop": lambda x: sum(row for row in x),
    "chunks": lambda x: nd.concat([x[i : i + 8192] for i in range(0, len(x), 8192)]),
    "numpy shape": lambda x: x * np.ones((len(x), 1, 1), np.float32),
    "numpy values": lambda x: x * np.full(2, len(x), np.float32),
    "overwritten": overwritten,
    "item": lambda x: x * x.sum().item(),
    "bool": lambda x: x if x.sum() > 0 else -x,
    "asarray": lambda x: nd.asarray(np.asarray(x)),
    "random number": lambda x, rng=random.Random(0): x * rng.random(),  # noqa: B008
    "random branch": lambda x, rng=random.Random(0): x if rng.random() < 0.5 else -x,  # noqa: B008
    "counter": lambda x, count=itertools.count(): x * next(count),  # noqa: B008
}


@pytest.mark.parametrize("rows", [4, 6])
@pytest.mark.parametrize("name", FOLLOWING)
def test_numbers_follow_the_batch(tmp_path, name, rows):
    model, path = layer(lambda self, x: FOLLOWING[name](x)), tmp_path / "m"
    nd.save(model, path, example=normal(rows, 3, 2))
    nd.save(nd.load(path), path)
    loaded = nd.load(path)
    for x in (normal(length, 3, 2) for length in LENGTHS):
        same(loaded(x), model(x))


@pytest.mark.parametrize("axes", [(0, 1), {"x": {0: "batch", -2: "time"}}])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, n, t: x.reshape(n * t, 2).reshape(t, n, 2),
        lambda x, n, t: x / math.sqrt(t) + n,
        lambda x, n, t: x * (n - t) / (n * t),
        lambda x, n, t: x[:, : t // 2] * (n + t),
    ],
)
def test_axes_of_equal_length_in_the_example_stay_apart(tmp_path, function, axes):
    model = layer(lambda self, x: function(x, *x.shape[:2]))
    nd.save(model, tmp_path / "m", example=normal(4, 4, 2), dynamic_axes=axes)
    loaded = nd.load(tmp_path / "m")
    for n, t in itertools.product(LENGTHS[:7:2], LENGTHS[1:7:2]):
        same(loaded(normal(n, t, 2)), model(normal(n, t, 2)))


@pytest.mark.parametrize("store_sample", [True, False])
@pytest.mark.parametrize("name", REFUSED)
def test_anything_else_is_refused(tmp_path, name, store_sample):
    model = layer(lambda self, x: REFUSED[name](x))
    with pytest.raises(ValueError, match=r"^save: "):
        nd.save(model, tmp_path / "m", example=normal(4, 3, 2), store_sample=store_sample)
    assert not list(tmp_path.iterdir())


def test_a_branch_on_two_axes_being_equal_is_refused(tmp_path):
    model = layer(lambda self, x: x if x.shape[0] == x.shape[1] else -x)
    with pytest.raises(ValueError, match="does something else"):
        nd.save(model, tmp_path / "m", example=normal(19, 23), dynamic_axes=(0, 1))


def test_a_loop_over_a_fixed_axis_is_stored(tmp_path):
    model, x = layer(lambda self, x: sum(row for row in x)), normal(4, 3)
    nd.save(model, tmp_path / "m", example=x, dynamic_axes=())
    same(nd.load(tmp_path / "m")(x), model(x))


@pytest.mark.parametrize(
    ("axes", "message"),
    [((1,), "'axis1' cannot be dynamic"), ((2,), "no input has"), ({"y": {0: "n"}}, "input 'y'")],
)
def test_wrong_dynamic_axes_are_named(tmp_path, axes, message):
    with pytest.raises(ValueError, match=message):
        nd.save(nn.Dense(3, 2), tmp_path / "m", example=normal(4, 3), dynamic_axes=axes)
