"""A run that is stopped and resumed ends as one that never was.

Run this file as a script to write the fixture of a new checkpoint format.
"""

import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from safetensors import safe_open
from safetensors.numpy import save_file

import ndnet as nd
from ndnet import nn, optim
from support.processes import ROOT

FIXTURE = ROOT / "tests/fixtures/checkpoint-1/mid_epoch.ckpt"
# No generator makes these, so the fixture's data are the same with every release of NumPy.
X = (np.arange(48 * 6).reshape(48, 6) ** 2 % 17 / 8 - 1).astype(np.float32)
Y = np.arange(48) % 3

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It sends signals")


def network(p=0.3):
    return nn.Sequential(nn.Dense(6, 8, bias=False), nn.BatchNorm(8), nn.Dropout(p), nn.Dense(8, 3))


def stateful():
    layers = nn.Reshape(3, 2), nn.LSTM(2, 4, stateful=True), nn.RecurrentLast()
    return nn.Sequential(*layers, nn.Dropout(0.2), nn.Dense(4, 3))


def adam(parameters, lr=0.05, length=40, **options):
    return optim.Adam(parameters, lr, schedule=optim.Cosine(length, per="step"), **options)


def run(path, *data, make=network, optimize=adam, loss=nn.cross_entropy, seed=1, **options):
    """Builds everything anew, as another process would. Returns the history and the weights."""
    nd.seed(0)
    model = make()
    trainer = nd.Trainer(model, loss, optimize(model.parameters()), seed=seed)
    defaults = {
        "epochs": 4,
        "batch_size": 8,
        "validation": (X[:16], Y[15::-1]),
        "metrics": "accuracy",
        "early_stopping": nd.EarlyStopping(9),
        "progress": False,
    }
    history = trainer.fit(*data or (X, Y), checkpoint=path, **defaults | options)
    return dict(history), {name: np.array(array) for name, array in model.state_dict().items()}


def stop_at(step):
    return lambda event: event.step == step and event.stop()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ckpt"


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ((), {}),
        ((), {"make": stateful, "shuffle": False}),
        (
            (),
            {"optimize": lambda p: optim.SGD(p, 0.1, schedule=optim.Exponential(0.5, per="epoch"))},
        ),
        ((), {"early_stopping": nd.EarlyStopping(1, "val_accuracy"), "epochs": 30}),
        ((X.astype(">f2"), Y), {}),
        (([(X[i::5], Y[i::5]) for i in range(5)],), {}),
    ],
    ids=["plain", "stateful", "schedule by epochs", "early stopping", "big-endian", "batches"],
)
def test_stopping_every_few_steps_changes_no_bit(path, data, options):
    steps, expected = [], run(None, *data, **options)

    def on_step(event):
        steps.append(event.step)
        if event.step % 3 == 0:
            event.stop()

    while (result := run(path, *data, on_step=on_step, **options))[0]["loss"] != expected[0][
        "loss"
    ]:
        assert len(steps) < 200
    assert_equal(result, expected)
    assert_equal(run(path, *data, on_step=on_step, **options), expected)
    assert steps == list(range(1, len(steps) + 1))


def test_a_finished_run_takes_more_epochs_but_not_fewer(path):
    run(path, epochs=2)
    assert_equal(run(path), run(None))
    with pytest.raises(ValueError, match="reached epoch 4, which is past epochs=3"):
        run(path, epochs=3)


def test_a_drawn_seed_gives_way_to_the_checkpoints(path):
    path.touch()
    run(path, on_step=stop_at(8))
    assert_equal(run(path, seed=None), run(None))


def test_a_rate_set_by_a_callback_and_an_array_outside_the_model_are_kept(path):
    def train(path, **options):
        gain, made = nd.asarray(np.ones(3, np.float32), requires_grad=True), []
        result = run(
            path,
            optimize=lambda parameters: made.append(adam([*parameters, gain])) or made[0],
            loss=lambda p, t: nn.cross_entropy(p * gain, t),
            on_epoch=lambda _: setattr(made[0], "lr", made[0].lr / 2),
            **options,
        )
        return result, np.array(gain)

    train(path, on_step=stop_at(14))
    assert_equal(train(path), train(None))


@pytest.mark.parametrize(("interval", "resumes_at"), [(0, 9), (3600, 7)])
def test_it_is_written_by_time_and_at_each_epochs_end(path, interval, resumes_at):
    with pytest.raises(ZeroDivisionError):
        run(path, checkpoint_interval=interval, on_step=lambda event: 1 / (event.step - 9))
    steps = []
    run(path, on_step=lambda event: steps.append(event.step))
    assert steps[0] == resumes_at


def test_cancelling_keeps_every_step(path):
    cancel, steps = threading.Event(), []

    def on_step(event):
        steps.append(event.step)
        if event.step == 2:
            cancel.set()
            time.sleep(0.15)

    with pytest.raises(CancelledError):
        run(path, cancel=cancel, on_step=on_step)
    assert_equal(run(path, on_step=on_step), run(None))
    assert steps == list(range(1, 25))


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ((np.where(np.arange(48)[:, None] == 47, 0, X), Y), {}, "training data is float32"),
        ((X, Y[::-1]), {}, "training data"),
        ((), {"validation": (X[:16], Y[:16])}, "validation data"),
        ((), {"batch_size": 16}, "batch_size is 8 there, but 16 here"),
        ((), {"shuffle": False}, "shuffle"),
        ((), {"metrics": ()}, "metrics"),
        ((), {"seed": 2}, "seed is 1 there, but 2 here"),
        ((), {"early_stopping": None}, "early_stopping"),
        ((), {"loss": lambda p, t: nn.cross_entropy(p, t)}, "loss is cross_entropy there"),  # noqa: PLW0108
        ((), {"make": lambda: network(0.5)}, r"layer 2 is Dropout\(.*0.3"),
        ((), {"make": lambda: network().astype(nd.float64)}, "model.0.weight is float32"),
        ((), {"optimize": lambda p: adam(p, lr=0.1)}, "lr is 0.05 there, but 0.1 here"),
        ((), {"optimize": lambda p: adam(p, betas=(0.9, 0.5))}, r"betas is \(0.9, 0.999\)"),
        ((), {"optimize": lambda p: adam(p, clip_norm=2)}, "clip_norm is none there, but 2 here"),
        ((), {"optimize": lambda p: adam(p, length=50)}, r"schedule is cosine\(40"),
        ((), {"optimize": lambda p: adam(p[::-1])}, "params"),
        ((), {"optimize": optim.SGD}, "kind is Adam there, but SGD here"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_with_the_reason(path, data, options, words):
    shutil.copy(FIXTURE, path)
    with pytest.raises(ValueError, match=f"from another run: .*{words}"):
        run(path, *data, **options)
    assert path.read_bytes() == FIXTURE.read_bytes()


def test_a_loaded_model_resumes_but_not_from_another_graphs_checkpoint(path):
    def loaded(p):
        nd.save(network(p), path.with_suffix(".ndnet"), example=X)
        return nd.load(path.with_suffix(".ndnet"))

    run(path, make=partial(loaded, 0.3), on_step=stop_at(8))
    with pytest.raises(ValueError, match="from another run: loaded graph"):
        run(path, make=partial(loaded, 0.5))
    assert_equal(run(path, make=partial(loaded, 0.3)), run(None, make=partial(loaded, 0.3)))


def test_an_iterable_that_ends_before_the_checkpoints_place_is_refused(path):
    run(path, iter([(X, Y)] * 5), epochs=1, on_step=stop_at(4))
    with pytest.raises(ValueError, match="at batch 4 of an epoch, but the iterable gave only 3"):
        run(path, iter([(X, Y)] * 3), epochs=1)


def newer(path):
    with safe_open(FIXTURE, "numpy") as file:
        save_file({}, path, file.metadata() | {"ndnet.checkpoint": "2"})


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: path.write_bytes(FIXTURE.read_bytes()[:-1] + b"\x55"), "checksum"),
        (lambda path: nd.save(network(), path, example=X), "not an NDNet checkpoint"),
        (newer, "in format 2"),
        (Path.mkdir, "is a folder"),
    ],
)
def test_other_files_are_refused(path, write, words):
    write(path)
    with pytest.raises(ValueError, match=words):
        run(path)


def test_a_missing_folder_is_found_out_before_training(path):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        run(path / "run.ckpt", on_step=pytest.fail)


def test_a_checkpoint_of_format_1_resumes(path):
    shutil.copy(FIXTURE, path)
    steps = []
    resumed = run(path, on_step=lambda event: steps.append(event.step))
    assert steps[0] == 16
    for actual, expected in zip(resumed, run(None), strict=True):
        for name, values in expected.items():
            assert_allclose(actual[name], values, rtol=1e-3, atol=1e-5, err_msg=name)


def long_run(path, **options):
    return run(path, epochs=100, optimize=partial(adam, length=600), early_stopping=None, **options)


# It says when it has made its first step, and writes a checkpoint after each.
CHILD = """
import itertools, sys, time
from training.test_checkpoints import long_run

steps = itertools.count()

def on_step(event):
    made = next(steps)
    if made == 1:
        print(event.step, flush=True)
    # However late the signal comes, the run must not have ended.
    time.sleep(0.002 if made < 100 else 300)

long_run(sys.argv[1], checkpoint_interval=0, on_step=on_step)
"""


@posix_only
def test_a_run_killed_at_random_moments_ends_with_the_same_bits(path):
    moments, starts = random.Random(0), []
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("python", "tests/python", "."))
    for _ in range(4):
        with subprocess.Popen(
            [sys.executable, "-c", CHILD, path],
            env={**os.environ, "PYTHONPATH": paths},
            stdout=subprocess.PIPE,
        ) as child:
            starts.append(int(child.stdout.readline()))
            time.sleep(moments.uniform(0.005, 0.06))
            child.kill()
        assert child.returncode == -signal.SIGKILL
    assert starts == sorted(set(starts))
    assert_equal(long_run(path), long_run(None))


@posix_only
def test_ctrl_c_keeps_every_step_and_leaves_a_usable_model(path, request):
    # A shell starts its background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    model = network()
    trainer = nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters()))
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])

    def batches():
        yield from [(X, Y)] * 2
        timer.start()
        yield from itertools.repeat((X, Y))

    with pytest.raises(KeyboardInterrupt):
        trainer.fit(batches(), epochs=1, checkpoint=path, progress=False)
    timer.join()
    assert not model.training
    assert np.isfinite(np.asarray(model(X))).all()
    saved = nd.io.read(path)
    assert saved["fit.batches"].item() >= 2
    for name, array in model.state_dict().items():
        assert_equal(np.asarray(saved[f"model.{name}"]), np.asarray(array))


if __name__ == "__main__" and not FIXTURE.exists():
    FIXTURE.parent.mkdir()
    run(FIXTURE, on_step=stop_at(15))
