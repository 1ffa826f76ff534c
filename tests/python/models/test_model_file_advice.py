"""An error of saving names the user's line and layer, and doing as it says cures it."""

import ast
import math
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.small_models import layer, normal, same

AXES = {0: "batch", 1: "time"}
RANDOM = random.Random(0)


def zero_first(x):
    x[0] = 0
    return x


def on_a_thread(x):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(nd.exp, x).result()


# The code, the advice that its error gives, and the code that follows that advice.
REWRITES = {
    "branch": (
        lambda x: -x if x.shape[1] > 20 else x,
        "nd.cond",
        lambda x: nd.cond(nd.asarray(x.shape[1]) > 20, lambda: -x, lambda: x),
    ),
    "data": (
        lambda x: x if x.sum() > 0 else -x,
        "nd.cond",
        lambda x: nd.cond(x.sum() > 0, lambda: x, lambda: -x),
    ),
    "logarithm": (
        lambda x: x * math.log(x.shape[1] + 1),
        "nd.log(nd.asarray(n, nd.float32))",
        lambda x: x * nd.log(nd.asarray(x.shape[1] + 1, nd.float32)),
    ),
    "bound": (
        lambda x: x[:, : round(0.37 * x.shape[1])],
        "+, -, *, //, %, min and max",
        lambda x: x[:, : (x.shape[1] * 37 + 50) // 100],
    ),
    "numpy": (
        lambda x: x + np.arange(x.shape[1], dtype=np.float32),
        "make it with NDNet's functions",
        lambda x: x + nd.arange(x.shape[1], dtype=nd.float32),
    ),
    "random": (
        lambda x: x * RANDOM.random(),
        "nd.random",
        lambda x: x * nd.random.uniform(size=()).astype(nd.float32),
    ),
    "mask": (lambda x: x[x > 0].sum(), "nd.where", lambda x: nd.where(x > 0, x, 0).sum()),
    "write": (zero_first, "write to a copy", lambda x: zero_first(x.copy())),
    "thread": (on_a_thread, "on the thread that called", nd.exp),
}

# Code whose error offers other settings of `save`.
SETTINGS = {
    "threshold": lambda x: -x if x.shape[1] > 20 else x,
    "one row": lambda x: x if len(x) == 1 else -x,
    "both axes": lambda x: -x if len(x) == 2 or x.shape[1] == 64 else x,
    "equal axes": lambda x: -x if x.shape[0] == x.shape[1] else x,
    "parity": lambda x: -x if x.shape[1] % 2 else x,
    "loop": lambda x: sum(x[:, i] for i in range(x.shape[1])),
    "loop and threshold": lambda x: sum(row for row in (x if x.shape[1] < 99 else -x)),
    "logarithm": lambda x: x * math.log(x.shape[1] + 1),
    "numpy": lambda x: x + np.arange(x.shape[1], dtype=np.float32),
}


def save(function, path, axes=AXES, **options):
    model = nn.Sequential(part=layer(lambda self, x: function(x)))
    nd.save(model, path, example=normal(4, 8), dynamic_axes={"x": axes}, **options)
    return model


def refusal(function, path):
    with pytest.raises(ValueError, match=r"^save: ") as caught:
        save(function, path)
    message, code = str(caught.value), function.__code__
    line = int(re.search(r"test_model_file_advice\.py:(\d+), in the layer 'part'", message)[1])
    assert line in {number for _, _, number in code.co_lines()}
    return message


@pytest.mark.parametrize("name", REWRITES)
def test_changing_the_code_as_advised(tmp_path, name):
    function, advice, cured = REWRITES[name]
    assert advice in refusal(function, tmp_path / "m")
    save(cured, tmp_path / "m")
    loaded, x = nd.load(tmp_path / "m"), normal(3, 33)
    nd.seed(0)
    expected = cured(nd.asarray(x))
    nd.seed(0)
    same(loaded(x), expected)


@pytest.mark.filterwarnings("ignore:save. the file will take only")
@pytest.mark.parametrize("name", SETTINGS)
def test_changing_the_settings_as_advised(tmp_path, name):
    message = refusal(SETTINGS[name], tmp_path / "m")
    fixed = re.search(r"leave (.*) out of dynamic_axes", message)
    axes = {axis: name for axis, name in AXES.items() if not fixed or repr(name) not in fixed[1]}
    ranges = re.search(r"axis_ranges=(\{.*\})", message)
    assert axes, "The advice gives up more than it must."
    model = save(
        SETTINGS[name], tmp_path / "m", axes, axis_ranges=ranges and ast.literal_eval(ranges[1])
    )
    same(nd.load(tmp_path / "m")(normal(4, 8)), model(normal(4, 8)))


def test_the_advised_range_is_the_widest(tmp_path):
    message = refusal(SETTINGS["both axes"], tmp_path / "m")
    assert "it also runs negative" in message
    assert 'axis_ranges={"batch": (3, None), "time": (None, 63)}' in message
