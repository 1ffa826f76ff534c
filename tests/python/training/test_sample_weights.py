"""Sample weights: a weight of 2 is as if the row came twice."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import ndnet as nd
from ndnet import nn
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
    prepare,
    repeated,
    steps_first,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NOT_MEANS = {
    "root": (lambda p, t: nd.sqrt(nn.mse_loss(p, t)), VALUES),
    "centred": (lambda p, t: ((p - p.mean(0) - t) ** 2).mean(), VALUES),
    "rows over length": (lambda p, t: (abs(p - t) / len(p)).sum(), VALUES),
    "rows times a share": (lambda p, t: (abs(p - t) * (0.7 / len(p))).sum(), VALUES),
    "count": (lambda p, t: (p * t).sum() / ((t > 0).sum() + 1), VALUES),
}


@pytest.mark.parametrize("name", LOSSES | NOT_MEANS)
def test_weights_equal_repeated_rows(name):
    loss, y = (LOSSES | NOT_MEANS)[name]
    weighted = fitted(loss, X, y, sample_weight=COUNTS)
    assert_equal_runs(weighted, fitted(loss, repeated(X), repeated(y)))


def test_a_loss_that_takes_one_batch_size_only():
    def loss(p, t):
        return abs(p - t).reshape(13, 6).sum() / 13

    expected = fitted(LOSSES["sum over length"][0], repeated(X), repeated(VALUES))
    assert_equal_runs(fitted(loss, X, VALUES, sample_weight=COUNTS), expected)


@pytest.mark.parametrize("name", ["class weights, ignored labels", "sum over 39", "masked"])
def test_a_model_that_runs_op_by_op_is_weighted_too(name):
    loss, y = LOSSES[name]
    run = partial(fitted, loss, make=Untraceable)
    with pytest.warns(RuntimeWarning, match="op by op"):
        assert_equal_runs(run(X, y, sample_weight=COUNTS), run(repeated(X), repeated(y)))


@pytest.mark.parametrize("batch_size", [1, 3, 13])
@pytest.mark.parametrize(
    ("loss", "y", "metrics"),
    [
        (nn.cross_entropy, PADDED, ["accuracy", "top3_accuracy"]),
        (steps_first, STEPS, ["accuracy"]),
        (nn.binary_cross_entropy_with_logits, VALUES > 0, ["accuracy"]),
        (nn.mse_loss, VALUES, ["mae", mean_absolute_error, lambda p, t: (p > t).mean()]),
    ],
)
def test_metrics_are_weighted_whatever_the_batches(loss, y, metrics, batch_size):
    trainer = prepare(loss)[1]
    weighted = trainer.evaluate(X, y, metrics, sample_weight=COUNTS, batch_size=batch_size)
    assert_equal_runs(weighted, trainer.evaluate(repeated(X), repeated(y), metrics))


def test_step_gives_the_weighted_mean_and_tells_weights_from_none():
    model, trainer = prepare(nn.mse_loss)
    for weights in (np.linspace(0.1, 7, 13), None, pd.Series(COUNTS), list(COUNTS > 0)):
        losses = ((np.asarray(model(X).detach()) - VALUES) ** 2).mean(1)
        expected = np.average(losses, weights=weights)
        assert trainer.step(X, VALUES, sample_weight=weights) == pytest.approx(expected, rel=1e-12)


def test_a_batch_of_no_weight_is_skipped():
    model, trainer = prepare(nn.mse_loss)
    before = state_of(model)
    assert np.isnan(trainer.step(X, VALUES, sample_weight=0 * COUNTS))
    assert_equal_runs(state_of(model), before)


def test_weights_follow_their_rows_when_shuffled():
    spoiled = np.where(COUNTS[:, None] > 0, VALUES, 1e6)
    run = partial(fitted, nn.mse_loss, X, sample_weight=COUNTS, batch_size=4)
    assert_equal_runs(run(spoiled), run(VALUES))


def test_validation_and_batches_bring_their_own_weights():
    parts = slice(0, 6), slice(6, 13)
    batches = [nd.Examples(X[p], LABELS[p], COUNTS[p]) for p in parts]
    copies = [(X[p].repeat(COUNTS[p], 0), LABELS[p].repeat(COUNTS[p])) for p in parts]
    expected = fitted(nn.cross_entropy, copies, validation=copies)
    for validation in (nd.Examples(X, LABELS, COUNTS), batches, tuple(batches)):
        assert_equal_runs(fitted(nn.cross_entropy, batches, validation=validation), expected)
    with pytest.raises(TypeError, match=r"nd\.Examples"):
        fitted(nn.cross_entropy, copies, sample_weight=COUNTS)


@pytest.mark.parametrize(
    ("weights", "kind", "words"),
    [
        (np.where(np.arange(13) == 9, -1, 1), ValueError, "not negative, got -1 in row 9"),
        (np.where(np.arange(13) == 9, np.nan, 1), ValueError, "finite.*NaN in row 9"),
        (np.where(np.arange(13) == 9, np.inf, 1), ValueError, "finite.*in row 9"),
        (np.ones(12), ValueError, r"in shape \(13,\), got \(12,\)"),
        (np.ones((13, 1)), ValueError, r"got \(13, 1\)"),
        (2.0, ValueError, r"got \(\)"),
        (["heavy"] * 13, TypeError, "real numbers"),
        ({0: 1, 1: 5}, TypeError, "Weights for classes"),
    ],
)
def test_bad_weights_are_refused_before_any_update(weights, kind, words):
    model, trainer = prepare(nn.cross_entropy)
    before = state_of(model)
    for use in (
        partial(trainer.fit, X, LABELS, sample_weight=weights, epochs=1, batch_size=2),
        partial(trainer.fit, X, LABELS, validation=nd.Examples(X, LABELS, weights), epochs=1),
        partial(trainer.fit, [nd.Examples(X, LABELS, weights)], epochs=1),
        partial(trainer.step, X, LABELS, sample_weight=weights),
        partial(trainer.evaluate, X, LABELS, sample_weight=weights),
    ):
        with pytest.raises(kind, match=f"sample_weight.*{words}"):
            use()
    assert_equal_runs(state_of(model), before)


def test_weights_that_are_all_zero_are_refused():
    with pytest.raises(ValueError, match="zero for every row"):
        fitted(nn.mse_loss, X, VALUES, sample_weight=0 * COUNTS)


@pytest.mark.parametrize(
    ("loss", "words"),
    [
        (lambda p, t: abs(p - t).max(), "max across the rows"),
        (lambda p, t: (p - t).var(), "var across the rows"),
        (lambda p, t: (p @ t.T).mean(), "matmul across the rows"),
        (lambda p, t: (nd.einsum("ij,kj->ik", p, t) ** 2).mean(), "einsum across the rows"),
        (lambda p, t: (nn.linear(p, t) ** 2).mean(), "linear across the rows"),
        (lambda p, t: (nd.linalg.qr(p)[0] * t).mean(), "qr across the rows"),
        (lambda p, t: (p[t.argmax(1)] * t).mean(), "index across the rows"),
        (lambda p, t: nn.scaled_dot_product_attention(p, t, t).mean(), "attention across the rows"),
        (lambda p, t: (p[::-1] * t).mean(), "slice across the rows"),
        (lambda p, t: (nn.softmax(p, 0) * t).mean(), "softmax across the rows"),
        (lambda p, t: abs(p - t).sum() / (len(p) - 1), "uses the number of rows"),
        (lambda p, t: (abs(p - t) / (len(p) - 1)).sum(), "uses the number of rows"),
        (lambda p, t: abs(p - t).mean() * len(p) ** 0.5, "uses the number of rows"),
        (lambda p, t: abs(p - t).sum() / (t.size - (t > 0).sum()), "uses the number of rows"),
        (lambda p, t: abs(p - t).sum() / nd.ones_like(p).sum(), "uses the number of rows"),
    ],
)
def test_a_loss_that_cannot_be_weighted_says_why(loss, words):
    with pytest.raises(ValueError, match=f"sample_weight cannot be applied to the loss.*{words}"):
        fitted(loss, X, VALUES, sample_weight=COUNTS)


def test_a_loss_that_cannot_be_traced_cannot_be_weighted():
    refusal = pytest.raises(ValueError, match="cannot be applied to the loss, since it reads")
    with pytest.warns(RuntimeWarning, match="op by op"), refusal:
        fitted(lambda p, t: (p - t).mean() * t.sum().item(), X, VALUES, sample_weight=COUNTS)


def test_a_metric_outside_ndnet_must_take_the_weights():
    metrics = {"median": lambda p, t: np.percentile(np.asarray(p), 50)}
    with pytest.raises(ValueError, match=r"metric 'median'.*parameter, sample_weight"):
        fitted(nn.mse_loss, X, VALUES, sample_weight=COUNTS, metrics=metrics)


def test_a_checkpoint_knows_its_weights(tmp_path):
    run = partial(fitted, nn.mse_loss, X, VALUES, checkpoint=tmp_path / "run")
    run(sample_weight=COUNTS, epochs=1)
    for other in (None, COUNTS[::-1]):
        with pytest.raises(ValueError, match="another run: training data"):
            run(sample_weight=other)
    assert_equal_runs(run(sample_weight=COUNTS), run(sample_weight=COUNTS, checkpoint=None))
