"""Errors, interrupts and callbacks on their way between Python and .NET."""

import gc
import signal
import sys
import threading
import traceback
import weakref

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.processes import run_python

X, Y = np.ones((4, 3), np.float32), np.ones((4, 2), np.float32)


class Hooked(nn.Layer):
    def __init__(self, hook=lambda: None):
        self.dense, self.hook = nn.Dense(3, 2), hook

    def forward(self, x):
        self.hook()
        return self.dense(x)


def trainer_of(model, loss=nn.mse_loss):
    return nd.Trainer(model, loss, optim.SGD(model.parameters(), 0.1))


ENTRIES = {
    "call": lambda model: model(X),
    "nested": lambda model: nn.Sequential(nn.Sequential(model))(X),
    "step": lambda model: trainer_of(model).step(X, Y),
    "fit": lambda model: trainer_of(model).fit(X, Y, epochs=1, progress=False),
    "evaluate": lambda model: trainer_of(model).evaluate(X, Y),
    "predict": lambda model: nd.Predictor(model)(X),
    "summary": lambda model: model.summary(X),
}


@pytest.mark.parametrize(
    ("action", "kind", "words"),
    [
        (lambda: nd.add(X, Y), ValueError, r"\(4, 3\).*\(4, 2\)"),
        (lambda: nd.asarray(X)[4], IndexError, "4"),
        (lambda: nd.sum(X, 2), np.exceptions.AxisError, "2"),
        (lambda: nd.exp(None), TypeError, "exp: x must be an array, got None"),
        (lambda: nd.concat([X, None]), TypeError, "each item an array"),
        (lambda: nd.exp(X.astype(np.float16)), TypeError, "float16"),
        (lambda: nn.Dense(3.5, 2), TypeError, "in_features must be an integer, got 3.5"),
        (lambda: nn.Dense(3, 2).astype(None), TypeError, "None"),
        (lambda: nd.zeros((1 << 24, 1 << 24)), (MemoryError, ValueError), "."),
        (lambda: nd.load("absent.ndnet"), FileNotFoundError, "absent.ndnet"),
        (lambda: nd.asarray(X).backward(), RuntimeError, "requires a gradient"),
    ],
)
def test_errors_are_pythons_own(action, kind, words):
    with pytest.raises(kind, match=words) as caught:
        action()
    assert "\n" not in str(caught.value)
    assert "NDNet." not in str(caught.value)


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("kind", [KeyError, UnprintableError, KeyboardInterrupt, SystemExit])
def test_a_callbacks_exception_comes_back_as_itself(entry, kind):
    error = kind("mine")

    def fail():
        raise error

    model = Hooked(fail)
    with pytest.raises(kind) as caught:
        ENTRIES[entry](model)
    assert caught.value is error
    assert traceback.extract_tb(error.__traceback__)[-1].name == "fail"
    model.hook = lambda: None
    assert model(X).shape == (4, 2)


def test_endless_recursion_is_a_recursion_error():
    model = Hooked()
    model.hook = lambda: model(X)
    with pytest.raises(RecursionError):
        model(X)


def test_callbacks_run_on_the_calling_thread():
    seen = []
    model = Hooked(lambda: seen.append(threading.current_thread()))
    thread = threading.Thread(target=ENTRIES["step"], args=(model,))
    thread.start()
    thread.join()
    assert seen == [thread]


def test_dropped_layers_trainers_and_predictors_are_collected_on_both_sides():
    class Early(nn.Dense):
        def __init__(self):
            self.first = nn.Dense(3, 3)
            super().__init__(3, 2)

        def __del__(self):
            pass

    nd.zeros(1)
    import System

    here, there = [], []
    for _ in range(200):
        model = Hooked()
        model.early = Early()
        trainer, predictor = trainer_of(model, lambda p, t: (p - t).sum()), nd.Predictor(model)
        model.cycle = trainer
        model(X), trainer.step(X, Y), predictor(X)
        here += map(weakref.ref, (model, trainer, predictor))
        there += [System.WeakReference(layer.clr) for layer in (model, model.early.first)]
    del model, trainer, predictor
    gc.collect()
    nd.zeros(1)
    System.GC.Collect()
    assert not any(reference() for reference in here)
    assert not any(reference.IsAlive for reference in there)


def test_dropping_an_array_runs_no_python_code_that_could_swallow_ctrl_c():
    array, events = nd.zeros(3), []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    del array
    sys.setprofile(None)
    assert "call" not in events


def test_ctrl_c_inside_a_python_forward_leaves_the_weights_alone():
    model = Hooked(lambda: signal.raise_signal(signal.SIGINT))
    before = model.dense.weight.tolist()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            trainer_of(model).step(X, Y)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert model.dense.weight.tolist() == before


def test_ctrl_c_stops_fit_within_an_epoch():
    outcome = run_python("""
        import signal, threading
        import numpy as np, ndnet as nd
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = nd.nn.Dense(1, 1)
        trainer = nd.Trainer(model, nd.nn.mse_loss, nd.optim.SGD(model.parameters(), 0.01))
        x = np.broadcast_to(np.float32(1), (2_000_000_000, 1))
        first = trainer.step(x[:1], x[:1])
        try:
            threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
            trainer.fit(x, x, epochs=1, batch_size=1, shuffle=False)
        except KeyboardInterrupt:
            print(trainer.step(x[:1], x[:1]) < first)
    """)
    assert outcome.output() == "True"
