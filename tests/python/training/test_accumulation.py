"""Gradient accumulation gives the update of one large batch."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_equal

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import state_of
from support.weighted import (
    COUNTS,
    LABELS,
    LOSSES,
    PADDED,
    STEPS,
    VALUES,
    Untraceable,
    X,
    assert_equal_runs,
    fitted,
    masked,
    mlp,
    prepare,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assert_equals_large_batch(loss, y, **options):
    """Thirteen rows make a step of three batches of 3, and one of a 3 and a 1."""
    in_parts = fitted(loss, X, y, batch_size=3, accumulate=3, shuffle=False, **options)
    whole = fitted(loss, X, y, batch_size=9, shuffle=False, **options)
    # An epoch's mean of a user's loss goes by rows, unless accumulation has found its count.
    if loss in (LOSSES["masked"][0], LOSSES["flattened"][0]):
        del in_parts["loss"], whole["loss"]
    assert_equal_runs(in_parts, whole)


@pytest.mark.parametrize("name", LOSSES)
def test_accumulating_equals_the_large_batch(name):
    assert_equals_large_batch(*LOSSES[name])


@pytest.mark.parametrize("name", ["class weights, ignored labels", "own sum", "sum over length"])
def test_with_sample_weights(name):
    assert_equals_large_batch(*LOSSES[name], sample_weight=COUNTS)


@pytest.mark.parametrize("name", ["class weights, ignored labels", "own sum"])
def test_op_by_op(name):
    with pytest.warns(RuntimeWarning, match="op by op"):
        assert_equals_large_batch(*LOSSES[name], make=Untraceable)


def test_clipping_schedules_metrics_and_callbacks_go_by_whole_steps():
    def run(**options):
        nd.seed(0)
        model, seen = mlp().astype(nd.float64), []
        schedule = optim.Exponential(0.7, per="step")
        optimizer = optim.Adam(model.parameters(), 0.1, eps=0.01, clip_norm=0.1, schedule=schedule)
        history = nd.Trainer(model, nn.cross_entropy, optimizer, seed=0).fit(
            X,
            PADDED,
            epochs=3,
            metrics=["accuracy", lambda p, t: p.mean()],
            on_step=lambda event: seen.append([event.step, *event.values.values()]),
            progress=False,
            **options,
        )
        return {**history, **state_of(model), "seen": seen}

    assert_equal_runs(run(batch_size=2, accumulate=4), run(batch_size=8))


def test_an_iterable_may_reuse_its_memory_and_have_uneven_batches():
    class Batches:
        def __iter__(self):
            x, y = np.empty_like(X), np.empty_like(LABELS)
            for part in np.split(np.arange(13), [1, 5, 5, 7, 11]):
                x[: len(part)], y[: len(part)] = X[part], LABELS[part]
                yield x[: len(part)], y[: len(part)]

    whole = [(X[:7], LABELS[:7]), (X[7:], LABELS[7:])]
    in_parts = fitted(nn.cross_entropy, Batches(), accumulate=4)
    assert_equal_runs(in_parts, fitted(nn.cross_entropy, whole))


class Routed(nn.Layer):
    """Each row goes through one layer, and a batch that has none for a layer does not call it."""

    def __init__(self, how):
        self.how, self.common, self.rare = how, nn.Dense(4, 6), nn.Dense(4, 6)

    def forward(self, x):
        is_rare, y = x[:, :1] > 100, self.common(x)

        def both():
            return nd.where(is_rare, self.rare(x / 100), y)

        if self.how == "cond":
            return nd.cond(is_rare.any(), both, lambda: y * 1)
        return both() if is_rare.any() else y


@pytest.mark.parametrize("how", ["cond", "if"])
def test_a_parameter_that_only_some_parts_reach(how):
    x = X.copy()
    x[4, 0] = 101
    run = partial(fitted, nn.mse_loss, x, VALUES, make=partial(Routed, how), shuffle=False)
    with pytest.warns(RuntimeWarning, match="op by op") if how == "if" else nullcontext():
        assert_equal_runs(run(batch_size=3, accumulate=3), run(batch_size=9))


def noisy():
    return nn.Sequential(nn.BatchNorm(4), nn.Dropout(0.3), nn.Dense(4, 6))


def test_a_step_that_fails_in_a_later_part_changes_nothing():
    x = X.copy()
    x[7] = np.nan
    model, trainer = prepare(nn.mse_loss, noisy)
    fit = partial(trainer.fit, epochs=2, batch_size=3, accumulate=3, shuffle=False, progress=False)
    with pytest.raises(FloatingPointError, match="at step 1"):
        fit(x, VALUES)
    expected = fitted(nn.mse_loss, X, VALUES, make=noisy, **fit.keywords)
    assert_equal({**fit(X, VALUES), **state_of(model)}, expected)
    assert expected["0.num_batches_tracked"] == 8


@pytest.mark.parametrize("stop_at", [2, 3, 4])
@pytest.mark.parametrize("as_batches", [False, True])
def test_a_stopped_run_resumes_to_the_same_bits(tmp_path, stop_at, as_batches):
    data = (
        [[(X[i : i + 3], VALUES[i : i + 3]) for i in range(0, 10, 2)]]
        if as_batches
        else [X, VALUES]
    )
    run = partial(fitted, nn.mse_loss, *data, make=noisy, batch_size=2, accumulate=2)
    path = tmp_path / "run"
    run(checkpoint=path, on_step=lambda event: event.step == stop_at and event.stop())
    with pytest.raises(ValueError, match="accumulate is 2 there"):
        run(checkpoint=path, accumulate=1)
    assert_equal(run(checkpoint=path), run())


@pytest.mark.parametrize(
    ("loss", "y"),
    [
        (lambda p, t: nd.sqrt(nn.mse_loss(p, t)), VALUES),
        (lambda p, t: nn.cross_entropy(p, t) + abs(p).mean(), PADDED),
        (lambda p, t: abs(p - t).sum() / (len(p) + 1), VALUES),
        (lambda p, t: (nd.einsum("ij,kj->ik", p, t) ** 2).mean(), VALUES),
        (lambda p, t: nn.cross_entropy(p @ t.T, nd.arange(len(p))), VALUES),
        (lambda p, t: masked(p, t) + masked(p, -t), VALUES),
    ],
)
def test_a_loss_that_needs_the_whole_batch_is_reported(loss, y):
    with pytest.warns(RuntimeWarning, match="not a sum or a mean over the rows") as caught:
        fitted(loss, X, y, batch_size=4, accumulate=2, shuffle=False)
    assert len(caught) == 1


def test_a_lone_last_row_does_not_hide_what_the_loss_is():
    with pytest.warns(RuntimeWarning, match="not a sum or a mean over the rows"):
        fitted(lambda p, t: ((p @ t.T) ** 2).mean(), X, VALUES, batch_size=6, accumulate=3)
    assert_equals_large_batch(lambda p, t: ((p - t).squeeze() ** 2).sum(-1).mean(), VALUES)


def test_a_model_may_flatten_its_rows_for_a_built_in_loss():
    class Flat(nn.Layer):
        def __init__(self):
            self.net = mlp()

        def forward(self, x):
            return self.net(x).reshape(-1, 3)

    assert_equals_large_batch(lambda p, t: nn.cross_entropy(p, t.reshape(-1)), STEPS, make=Flat)


@pytest.mark.parametrize(("bad", "kind"), [(0, ValueError), (-2, ValueError), (1.5, TypeError)])
def test_accumulate_is_a_positive_integer(bad, kind):
    with pytest.raises(kind, match="accumulate"):
        fitted(nn.mse_loss, X, VALUES, accumulate=bad)


def test_more_parts_than_there_are_batches():
    in_parts = fitted(nn.mse_loss, X, VALUES, batch_size=5, accumulate=2**31 - 1)
    assert_equal_runs(in_parts, fitted(nn.mse_loss, X, VALUES))
