"""Metrics, early stopping, callbacks and cancellation."""

import threading
from concurrent.futures import CancelledError
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_equal
from sklearn.metrics import r2_score

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import state_of
from support.training import X, Y, network, prepare, stays_traced

SCORES = np.random.default_rng(1).normal(size=(23, 5)).astype(np.float32)
LABELS = np.random.default_rng(2).integers(5, size=23)


def passing(loss, width):
    """A trainer whose model gives back its input, and never learns."""
    model = nn.Dense(width, width, bias=False)
    model.load_state_dict({"weight": np.eye(width)})
    return nd.Trainer(model, loss, optim.SGD(model.parameters(), lr=0))


def measured(loss, scores, target, metrics):
    """What evaluation gives in uneven batches, which training must agree with."""
    trainer = passing(loss, scores.shape[1])
    found = trainer.evaluate(scores, target, metrics, batch_size=4)
    history = trainer.fit(scores, target, epochs=1, batch_size=9, metrics=metrics, progress=False)
    assert {name: values[0] for name, values in history.items()} == pytest.approx(found, rel=1e-5)
    return found


@pytest.mark.parametrize("target", [LABELS, LABELS[:, None], np.eye(5)[LABELS], LABELS * 1.0])
def test_accuracy_and_top_k(target):
    found = measured(
        nn.cross_entropy, SCORES, target, ["accuracy", "top1_accuracy", "top3_accuracy"]
    )
    places = (np.argsort(-SCORES) == LABELS[:, None]).argmax(1)
    assert found["accuracy"] == found["top1_accuracy"] == pytest.approx((places < 1).mean())
    assert found["top3_accuracy"] == pytest.approx((places < 3).mean())


@pytest.mark.parametrize("steps", [4, 5])
@pytest.mark.parametrize(
    ("lined_up", "shift"),
    [
        (lambda p, t: (p.transpose(0, 2, 1), t), 0),
        (lambda p, t: (p.reshape(-1, 5), t.reshape(-1)), 0),
        (lambda p, t: (p[:, :-1].swapaxes(1, 2), t[:, 1:]), 1),
    ],
)
def test_accuracy_lines_up_scores_and_labels_as_the_loss_does(lined_up, shift, steps):
    scores, labels = SCORES[:20].reshape(-1, steps, 5), LABELS[:20].reshape(-1, steps)
    trainer = passing(lambda p, t: nn.cross_entropy(*lined_up(p, t)), 5)
    found = trainer.evaluate(scores, labels, ["accuracy", "top3_accuracy"], batch_size=3)
    places = (np.argsort(-scores[:, : steps - shift]) == labels[:, shift:, None]).argmax(-1)
    assert found["accuracy"] == pytest.approx((places < 1).mean())
    assert found["top3_accuracy"] == pytest.approx((places < 3).mean())


def test_accuracy_follows_a_loss_that_renumbers_the_labels():
    found = measured(lambda p, t: nn.cross_entropy(p, t - 1), SCORES, LABELS + 1, "accuracy")
    assert found["accuracy"] == pytest.approx((SCORES.argmax(1) == LABELS).mean())


def test_a_function_of_y_true_and_y_pred_gets_them_in_that_order():
    def loss(y_true, y_pred):
        return (y_true - 2 * y_pred).mean()

    target = SCORES[::-1] * 3 + 1
    found = passing(loss, 5).evaluate(SCORES, target, r2_score)
    assert found["loss"] == pytest.approx((target - 2 * SCORES).mean(), rel=1e-5)
    assert found["r2_score"] == pytest.approx(r2_score(target, SCORES))


def test_equal_or_nan_scores_earn_no_top_k():
    trainer = passing(nn.cross_entropy, 5)
    found = trainer.evaluate(SCORES * 0, LABELS, "top2_accuracy")["top2_accuracy"]
    assert found == pytest.approx((LABELS < 2).mean())
    assert trainer.evaluate(SCORES * np.nan, LABELS, "top2_accuracy")["top2_accuracy"] == 0


@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize(
    ("loss", "scale"),
    [
        (nn.binary_cross_entropy_with_logits, lambda s: s),
        (
            lambda p, t: nn.binary_cross_entropy_with_logits(p.reshape(-1), t.reshape(-1)),
            lambda s: s,
        ),
        (nn.binary_cross_entropy, lambda s: 1 / (1 + np.exp(-s))),
    ],
)
def test_the_loss_says_whether_a_score_is_a_logit_or_a_probability(loss, scale, width):
    scores, truth = SCORES[:, :width], SCORES[::-1, :width] > 0
    found = measured(loss, scale(scores), truth, "accuracy")
    assert found["accuracy"] == pytest.approx(((scores > 0) == truth).mean())


def test_accuracy_with_hinge_loss_and_with_a_loss_that_gives_no_clue():
    scores, signs = SCORES[:, :1], np.sign(SCORES[:, 1:2])
    found = measured(nn.hinge_loss, scores, signs, "accuracy")
    assert found["accuracy"] == pytest.approx((np.sign(scores) == signs).mean())
    with pytest.raises(ValueError, match="logit or a probability"):
        measured(lambda p, t: nn.mse_loss(nn.sigmoid(p), t), scores, signs, "accuracy")


@pytest.mark.parametrize("options", [{}, {"ignore_index": 2}, {"weight": np.arange(1.0, 6)}])
def test_means_are_over_the_labels_that_count(options):
    ignored = options.get("ignore_index", -100)
    labels = np.where((np.arange(23) < 4) | (LABELS == 2), ignored, LABELS)
    loss = partial(nn.cross_entropy, **options) if options else nn.cross_entropy
    found = passing(loss, 5).evaluate(SCORES, labels, ["accuracy", "top5_accuracy"], batch_size=4)
    kept = labels != ignored
    assert found == pytest.approx(
        {
            "loss": loss(SCORES, labels).item(),
            "accuracy": (SCORES.argmax(1) == labels)[kept].mean(),
            "top5_accuracy": 1,
        },
        rel=1e-5,
    )
    with pytest.raises(FloatingPointError, match="every label is ignored"):
        passing(loss, 5).fit(SCORES[:4], labels[:4], epochs=1)


@stays_traced
def test_mae_and_functions_of_any_code():
    def worst(prediction, target):
        return np.abs(np.asarray(prediction) - np.asarray(target)).max(1).mean()

    target = SCORES[::-1]
    found = measured(nn.mse_loss, SCORES, target, ["mae", worst, nn.l1_loss])
    assert found["mae"] == pytest.approx(np.abs(SCORES - target).mean())
    assert found["l1_loss"] == pytest.approx(found["mae"])
    assert found["worst"] == pytest.approx(worst(SCORES, target))
    assert measured(nn.mse_loss, SCORES, target, {"one": lambda p, t: 1})["one"] == 1


def test_metrics_leave_the_training_as_it_is():
    def train(metrics):
        model, _, trainer = prepare(network)
        trainer.fit(X, Y, epochs=2, batch_size=8, metrics=metrics, progress=False)
        return state_of(model)

    assert_equal(train(["accuracy", lambda p, t: np.asarray(p).fill(9) or 0]), train([]))


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"metrics": ["top0_accuracy"]}, ValueError, "not a metric"),
        ({"metrics": ["top3_accuracy"]}, ValueError, "at least 3 classes"),
        ({"metrics": ["mae"]}, ValueError, "mae: the prediction has shape"),
        ({"metrics": [lambda p, t: 0, lambda p, t: 1]}, ValueError, "Two metrics"),
        ({"metrics": {"loss": lambda p, t: 0}}, ValueError, "not 'loss'"),
        ({"metrics": [lambda p, t: p]}, ValueError, "single number"),
        ({"metrics": [lambda p, t: 1 / 0]}, ZeroDivisionError, "zero"),
        ({"metrics": [3]}, TypeError, "A metric is a function"),
        ({"on_step": 3}, TypeError, "on_step"),
        ({"early_stopping": 3}, TypeError, "EarlyStopping"),
        ({"early_stopping": nd.EarlyStopping(0)}, ValueError, "patience"),
        ({"early_stopping": nd.EarlyStopping(monitor="val_loss")}, ValueError, "only loss"),
        (
            {"early_stopping": nd.EarlyStopping(monitor="f"), "metrics": {"f": lambda p, t: 0}},
            ValueError,
            "set maximize",
        ),
    ],
)
def test_bad_options_are_refused_before_any_update(options, kind, words):
    model, _, trainer = prepare(network)
    before = state_of(model)
    with pytest.raises(kind, match=words):
        trainer.fit(X, Y, epochs=1, **options)
    assert_equal(state_of(model), before)


@pytest.mark.parametrize(
    ("values", "rule", "epochs", "best"),
    [
        ([3, 2, 2, 4, 1], {"maximize": False}, 4, 2),
        ([3, 4, 2, 5, 1], {"maximize": True}, 5, 4),
        ([3, 2.9, 2.8, 1, 1], {"maximize": False, "min_delta": 0.5}, 3, 3),
        ([np.nan, 2, np.nan, 3, 1], {"maximize": False}, 4, 2),
    ],
)
def test_early_stopping_restores_the_best_epoch(values, rule, epochs, best):
    model, _, trainer = prepare(network)
    states = []
    history = trainer.fit(
        X,
        Y,
        epochs=5,
        metrics={"score": lambda p, t: values[len(states)]},
        early_stopping=nd.EarlyStopping(2, "score", **rule),
        on_epoch=lambda event: states.append(state_of(model)),
        progress=False,
    )
    assert len(history["score"]) == epochs
    assert_equal(state_of(model), states[best - 1])


@pytest.mark.parametrize(("monitor", "pick"), [(None, min), ("val_accuracy", max)])
def test_early_stopping_knows_the_built_in_measures(monitor, pick):
    trainer, held_out = prepare(network)[2], (X, 1 - Y)
    rule = nd.EarlyStopping(3, monitor)
    history = trainer.fit(
        X,
        Y,
        epochs=50,
        validation=held_out,
        metrics="accuracy",
        early_stopping=rule,
        progress=False,
    )
    name = monitor or "val_loss"
    series = history[name]
    assert len(series) == series.index(pick(series)) + 4
    assert trainer.evaluate(*held_out, "accuracy")[name[4:]] == pytest.approx(pick(series))


def test_callbacks_are_told_and_may_stop():
    steps, epochs = [], []

    def on_step(event):
        steps.append(event)
        if event.step == 5:
            event.stop()

    options = {"batch_size": 11, "progress": False}
    trainer = prepare(network)[2]
    history = trainer.fit(X, Y, epochs=9, on_step=on_step, on_epoch=epochs.append, **options)
    assert [(e.epoch, e.step) for e in steps] == [(1, 1), (1, 2), (1, 3), (2, 4), (2, 5)]
    assert epochs == [nd.FitEvent(1, 3, {"loss": history["loss"][0]})]
    assert history["loss"] == [pytest.approx(np.mean([e.values["loss"] for e in steps[:3]]))]
    assert len(trainer.fit(X, Y, epochs=9, on_epoch=nd.FitEvent.stop, **options)["loss"]) == 1


def test_runs_that_are_cut_short_do_not_all_see_the_same_rows():
    trainer, seen = passing(nn.mse_loss, 5), []
    note = {"note": lambda p, t: seen.append(np.array(t)) or 0}
    for _ in range(2):
        trainer.fit(SCORES, SCORES, epochs=1, batch_size=8, metrics=note, on_step=nd.FitEvent.stop)
    assert len(seen) == 2
    assert not np.array_equal(*seen)


def test_cancelling_leaves_the_model_ready_to_predict():
    model, _, trainer = prepare(network)
    cancel = threading.Event()
    with pytest.raises(CancelledError):
        trainer.fit(
            X, Y, epochs=10**9, cancel=cancel, on_step=lambda _: cancel.set(), progress=False
        )
    assert not model.training


def test_a_step_that_is_not_finite_is_named_and_changes_nothing():
    model, optimizer, trainer = prepare(network)
    x, states = X.copy(), []
    x[25, 0] = np.inf
    with pytest.raises(FloatingPointError, match="at step 3"):
        trainer.fit(
            x,
            Y,
            epochs=1,
            batch_size=11,
            shuffle=False,
            on_step=lambda _: states.append((state_of(model), state_of(optimizer))),
        )
    assert_equal((state_of(model), state_of(optimizer)), states[1])
