"""Batches whose labels are all ignored, and accuracies that have nothing to go by."""

import numpy as np
import pytest
from numpy.testing import assert_equal

import ndnet as nd
from ndnet import nn, optim

X = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
LABELS = np.array([0, 1, -100, -100])


def untraceable(scores, labels):
    scores.sum().item()
    return nn.cross_entropy(scores, labels)


LOSSES = [
    nn.cross_entropy,
    lambda scores, labels: 0.5 * nn.cross_entropy(scores, labels, label_smoothing=0.1),
    pytest.param(untraceable, marks=pytest.mark.filterwarnings("ignore:NDNet runs")),
]


def trainer_of(loss):
    nd.seed(0)
    model = nn.Sequential(nn.Dense(3, 2), nn.BatchNorm(2), nn.Dropout(0.1))
    optimizer = optim.AdamW(model.parameters())
    return nd.Trainer(model, loss, optimizer), lambda: [
        array.tolist() for part in (model, optimizer) for array in part.state_dict().values()
    ]


@pytest.mark.parametrize("loss", LOSSES)
def test_a_batch_of_ignored_labels_is_skipped(loss):
    options = {"epochs": 2, "batch_size": 2, "shuffle": False, "progress": False}
    (trainer, state), (twin, expected) = trainer_of(loss), trainer_of(loss)
    history = trainer.fit(X, LABELS, metrics="accuracy", **options)
    assert dict(history) == dict(twin.fit(X[:2], LABELS[:2], metrics="accuracy", **options))
    assert np.isnan(trainer.step(X[2:], LABELS[2:]))
    assert state() == expected()
    assert trainer.evaluate(X, LABELS, batch_size=2) == twin.evaluate(X[:2], LABELS[:2])
    with pytest.raises(FloatingPointError, match="every label is ignored"):
        trainer.fit(X[2:], LABELS[2:], **options)


def test_a_skipped_batch_still_moves_carried_state_on():
    def after(first):
        nd.seed(0)
        model = nn.Sequential(nn.GRU(3, 2, stateful=True), nn.RecurrentLast())
        first(model, nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters())))
        return np.asarray(model(X[None]))

    skipped = after(lambda _, trainer: trainer.step(X[None], LABELS[3:]))
    assert_equal(skipped, after(lambda model, _: model(X[None])))


def evaluate(scores, targets, loss, metric="accuracy"):
    unused = optim.SGD(nn.Dense(1, 1).parameters())
    return nd.Trainer(nn.Identity(), loss, unused).evaluate(scores, targets, metric)[metric]


@pytest.mark.parametrize("metric", ["accuracy", "top2_accuracy"])
def test_no_row_with_a_nan_is_right(metric):
    scores = np.array([[np.nan] * 3, [np.nan, 0, 0], [1, np.nan, 0], [1, 0, 0]])
    assert evaluate(scores, np.zeros(4, int), nn.cross_entropy, metric) == 0.25


def test_a_nan_is_neither_yes_nor_no():
    scores = np.array([[np.nan], [np.nan], [-1], [1]])
    assert evaluate(scores, [[0], [1], [0], [0]], nn.binary_cross_entropy_with_logits) == 0.25


@pytest.mark.parametrize(
    ("columns", "loss", "metric"),
    [
        (1, nn.mse_loss, "accuracy"),
        (3, nn.l1_loss, "accuracy"),
        (3, nn.huber_loss, "top2_accuracy"),
        (3, lambda a, b: ((a - b) ** 2).mean(), "accuracy"),
    ],
)
def test_a_regression_has_no_accuracy(columns, loss, metric):
    for targets in (X, np.abs(X) / 3, np.round(10 * X).astype(int)):
        with pytest.raises(ValueError, match=f"{metric}: the targets are not classes"):
            evaluate(X[:, :columns], targets[:, :columns], loss, metric)


def test_classes_have_an_accuracy_under_any_loss():
    scores, one_hot = np.array([[0.9, 0.1], [0.8, 0.2]]), np.eye(2)
    smooth = 0.8 * one_hot + 0.1
    for targets in (one_hot, smooth, np.log(smooth), 2 * one_hot - 1, one_hot > 0):
        assert evaluate(scores, targets, nn.mse_loss) == 0.5
    assert evaluate(scores[:, :1], one_hot[:, :1], nn.mse_loss) == 0.5
