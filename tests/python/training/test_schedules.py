"""Schedules give PyTorch's rates, wherever the steps are taken."""

import copy
import gc
import pickle

import numpy as np
import pytest
import torch
from torch.optim import lr_scheduler as theirs

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import assert_all_close, noise

X = np.ones((6, 1))


class Slope(nn.Layer):
    """Under `mean`, its gradient is 1, so SGD moves it by the sum of the rates."""

    def __init__(self):
        super().__init__()
        self.position = nn.Parameter([0])
        self.astype(np.float64)

    def forward(self, x):
        return x * self.position

    def moved(self):
        return -self.position.item()


def mean(y, _):
    return y.mean()


def rising(t):
    return t + 1


def sloped(schedule):
    model = Slope()
    optimizer = optim.SGD(model.parameters(), lr=0.5, schedule=schedule)
    return model, optimizer, nd.Trainer(model, mean, optimizer)


def warm_cosine(o):
    parts = [theirs.LinearLR(o, 1 / 4, total_iters=3), theirs.CosineAnnealingLR(o, 9, 0.5 * 0.1)]
    return theirs.SequentialLR(o, parts, [3])


SCHEDULES = {
    "inverse": (
        optim.InverseTime,
        [0.3],
        {},
        lambda o: theirs.LambdaLR(o, lambda t: 1 / (1 + 0.3 * t)),
    ),
    "step": (optim.StepDecay, [5, 0.3], {}, lambda o: theirs.StepLR(o, 5, 0.3)),
    "exponential": (optim.Exponential, [0.8], {}, lambda o: theirs.ExponentialLR(o, 0.8)),
    "cosine": (optim.Cosine, [12], {}, lambda o: theirs.CosineAnnealingLR(o, 12)),
    "warm": (optim.Cosine, [12], {"warmup": 3, "floor": 0.1}, warm_cosine),
    "function": (optim.Schedule, [rising], {}, lambda o: theirs.LambdaLR(o, rising)),
}


@pytest.mark.parametrize("name", SCHEDULES)
@pytest.mark.parametrize("per", ["step", "epoch"])
def test_rates_are_pytorchs_also_after_pickling(name, per):
    kind, arguments, options, make_peer = SCHEDULES[name]
    schedule = pickle.loads(pickle.dumps(kind(*arguments, per=per, **options)))
    model, optimizer, trainer = sloped(schedule)
    peer = torch.optim.SGD([torch.zeros(1)], lr=0.5)
    scheduler = make_peer(peer)
    for t in range(12):
        rate, before = scheduler.get_last_lr()[0], model.moved()
        trainer.fit(X, X, epochs=1, progress=False)
        assert [model.moved() - before, 0.5 * schedule(t)] == pytest.approx([rate] * 2, rel=1e-10)
        peer.step()
        scheduler.step()
    assert (optimizer.lr, optimizer.current_lr) == (0.5, pytest.approx(scheduler.get_last_lr()[0]))


def test_a_cosine_stays_at_its_floor():
    assert [optim.Cosine(4, per="step", floor=0.25)(t) for t in (0, 4, 5, 10**15)] == [
        1,
        *[0.25] * 3,
    ]


@pytest.mark.parametrize(("per", "total"), [("step", 1 + 2 + 3 + 4 + 5 + 6), ("epoch", 3 + 6)])
@pytest.mark.parametrize("driver", ["fit", "trainer", "loop", "update"])
def test_two_epochs_of_three_steps(driver, per, total):
    model, optimizer, trainer = sloped(optim.Schedule(rising, per=per))
    if driver == "fit":
        trainer.fit(X, X, epochs=2, batch_size=2, validation=(X, X), progress=False)
    for step in range(0 if driver == "fit" else 6):
        if driver == "trainer":
            trainer.step(X, X)
        elif driver == "loop":
            model.zero_grad()(X).mean().backward()
            optimizer.step()
        else:
            optimizer.update(model.position, [1.0])
        if step % 3 == 2:
            optimizer.end_epoch()
    trainer.evaluate(X, X)
    assert model.moved() == pytest.approx(0.5 * total)
    assert [optimizer.state_dict()[key].item() for key in ("steps", "epochs")] == [6, 2]


def test_updating_each_parameter_in_turn_is_one_step():
    parameters = [nn.Parameter([0]), nn.Parameter([0])]
    optimizer = optim.SGD(parameters, lr=1, schedule=optim.Schedule(rising, per="step"))
    for p in parameters * 2:
        optimizer.update(p, [1.0])
    assert [p.item() for p in parameters] == [-3, -3]
    assert optimizer.current_lr == 3


@pytest.mark.parametrize(("per", "factor"), [("step", 7), ("epoch", 3)])
def test_the_position_is_part_of_the_state(per, factor):
    schedule = optim.Schedule(rising, per=per)
    (_, optimizer, trainer), (_, fresh, _) = sloped(schedule), sloped(schedule)
    trainer.fit(X, X, epochs=2, batch_size=2, progress=False)
    optimizer.lr = 2
    assert fresh.current_lr == 0.5
    fresh.load_state_dict(optimizer.state_dict())
    assert fresh.current_lr == copy.deepcopy(optimizer).current_lr == 2 * factor


def test_a_trainer_keeps_the_function_alive_and_asks_once_for_each_t():
    asked = []
    trainer = sloped(optim.Schedule(lambda t: asked.append(t) or 1, per="epoch"))[2]
    gc.collect()
    trainer.fit(X, X, epochs=3, batch_size=2, progress=False)
    assert asked == [0, 1, 2]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda t: 1 / (1 - t), ZeroDivisionError, "division"),
        (lambda t: 1 - 2 * t, ValueError, "Schedule: .* got -1 at t = 1"),
        (lambda t: [1, np.nan][t], ValueError, "Schedule: .* got NaN"),
        (lambda t: [1, None][t], TypeError, "must be a number"),
    ],
)
def test_a_failing_function_changes_nothing(function, error, message):
    model, x = nn.Sequential(nn.Dense(2, 2), nn.BatchNorm(2)).astype(np.float64), noise((5, 2))
    plain = optim.Adam(model[0].parameters())
    failing = optim.Adam(model[1].parameters(), schedule=optim.Schedule(function, per="step"))
    trainer = nd.Trainer(model, nn.mse_loss, [plain, failing])
    trainer.step(x, x)
    before = [(owner, owner.state_dict()) for owner in (model, plain, failing)]
    with pytest.raises(error, match=message):
        trainer.step(x, x)
    for owner, state in before:
        assert_all_close(owner.state_dict(), state)


def test_a_failed_step_does_not_count():
    _, optimizer, trainer = sloped(optim.Schedule(rising, per="step"))
    with pytest.raises(FloatingPointError):
        trainer.step(X * np.nan, X)
    assert optimizer.current_lr == 0.5


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: optim.InverseTime(-1, per="step"), ValueError, "InverseTime: decay .* got -1"),
        (lambda: optim.StepDecay(0, 0.5, per="step"), ValueError, "StepDecay: every .* got 0"),
        (lambda: optim.Exponential(np.nan, per="step"), ValueError, "Exponential: gamma"),
        (lambda: optim.Cosine(0, per="step"), ValueError, "Cosine: length"),
        (lambda: optim.Cosine(2.5, per="step"), TypeError, "length must be an integer"),
        (lambda: optim.Cosine(3, per="step", warmup=3), ValueError, "Cosine: warmup"),
        (lambda: optim.Cosine(3, per="step", floor=2), ValueError, "Cosine: floor"),
        (lambda: optim.Cosine(3, per="batch"), ValueError, "per must be one of 'step', 'epoch'"),
        (lambda: optim.Cosine(3, per="step")(-1), ValueError, "t must not be negative"),
        (lambda: optim.Schedule(0.5, per="step"), TypeError, "function of t"),
        (lambda: sloped(rising), TypeError, r"SGD: .* optim\.Schedule\(function"),
    ],
)
def test_bad_settings_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
