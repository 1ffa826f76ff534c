"""Losses against PyTorch, and what they refuse. Their rows are in the table of ops."""

from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import ndnet as nd
from ndnet import nn
from ndnet.nn import _losses
from support.tables.checks import DTYPES, assert_close, assert_same, noise
from support.tables.inputs import integers, is_float, normal, positive, probabilities, tied
from support.tables.rows import Op

WEIGHT = (0.5, 2.0, 0.25)
CE = nn.cross_entropy, F.cross_entropy
BCE = nn.binary_cross_entropy, F.binary_cross_entropy
BCE_WITH_LOGITS = nn.binary_cross_entropy_with_logits, F.binary_cross_entropy_with_logits
POINTWISE = [loss for loss in _losses.BUILT_IN if loss is not nn.cross_entropy]

ROWS = [
    Op(nn.cross_entropy, F.cross_entropy, (6, 10), integers(6, high=10)),
    Op(nn.cross_entropy, F.cross_entropy, (4, 4), integers(4, high=4)),
    Op(nn.cross_entropy, F.cross_entropy, (6, 1), integers(6, high=1)),
    Op(nn.cross_entropy, F.cross_entropy, (5,), integers(high=5)),
    Op(nn.cross_entropy, F.cross_entropy, (2, 3, 4, 5), integers(2, 4, 5, high=3)),
    Op(nn.cross_entropy, F.cross_entropy, normal(9, 33, deviation=1e4), integers(9, high=33)),
    Op(nn.cross_entropy, F.cross_entropy, normal(9, 5, mean=1e6), integers(9, high=5)),
    Op(nn.cross_entropy, F.cross_entropy, (6, 10), positive(6, 10)),
    Op(nn.cross_entropy, F.cross_entropy, (5,), positive(5)),
    Op(nn.cross_entropy, F.cross_entropy, (2, 3, 4), positive(2, 3, 4)),
    Op(nn.mse_loss, F.mse_loss, (), ()),
    Op(nn.mse_loss, F.mse_loss, (37,), (37,)),
    Op(nn.mse_loss, F.mse_loss, (2, 3, 4), (2, 3, 4)),
    Op(*CE, (9, 3), integers(9, high=3), weight=WEIGHT),
    Op(*CE, (9, 3), integers(9, low=-1, high=3), ignore_index=-1, label_smoothing=0.1),
    Op(*CE, (3,), integers(high=3), weight=WEIGHT, label_smoothing=1.0),
    Op(*CE, (4, 3, 5), integers(4, 5, high=3), weight=WEIGHT, ignore_index=2, label_smoothing=0.3),
    Op(*CE, (4, 3, 5), positive(4, 3, 5), weight=WEIGHT, label_smoothing=0.3),
    Op(*BCE, probabilities(7, 3), probabilities(7, 3), weight=WEIGHT),
    Op(*BCE_WITH_LOGITS, normal(37, deviation=1e3), probabilities(37)),
    Op(*BCE_WITH_LOGITS, tied(7, 3), probabilities(7, 3), weight=WEIGHT, pos_weight=WEIGHT[::-1]),
    Op(nn.kl_div, F.kl_div, (7, 3), probabilities(7, 3)),
    Op(nn.kl_div, F.kl_div, (7, 3), (7, 3), log_target=True),
    Op(nn.l1_loss, F.l1_loss, tied(37), tied(37)),
    Op(nn.huber_loss, F.huber_loss, tied(37), tied(37)),
    Op(nn.huber_loss, F.huber_loss, (7, 3), (7, 3), delta=0.4),
]


@pytest.mark.filterwarnings("ignore:reduction. 'mean' divides")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("row", ROWS, ids=str)
def test_follows_pytorch(row, reduction, dtype):
    ours = [nd.asarray(x, requires_grad=is_float(x)) for x in row.draw(dtype)]
    theirs = [torch.tensor(x, requires_grad=is_float(x)) for x in row.draw()]
    options = {
        name: torch.tensor(value).double() if isinstance(value, tuple) else value
        for name, value in row.options.items()
    }
    loss = row(*ours, reduction)
    expected = row.reference(*theirs, reduction=reduction, **options)
    assert_close(loss, expected.detach(), dtype)
    g = noise(loss.shape)
    loss.backward(g)
    expected.backward(torch.tensor(g))
    for array, tensor in zip(ours, theirs, strict=True):
        if tensor.requires_grad:
            assert_close(array.grad, tensor.grad, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("logits", "target", "loss", "gradient"),
    [
        ([-431, 279, 427], 0, 858, [-1, 0, 1]),
        ([3e38, -3e38, 0], 0, 0, [0, 0, 0]),
        ([0, -np.inf, 0], 2, np.log(2), [0.5, 0, -0.5]),
        ([0, -np.inf, 0], [0.25, 0, 0.75], np.log(2), [0.25, 0, -0.25]),
    ],
)
def test_extreme_logits(logits, target, loss, gradient, dtype):
    x = nd.asarray([logits], dtype, requires_grad=True)
    found = nn.cross_entropy(x, [target])
    found.backward()
    assert_close(found, float(loss), dtype)
    assert_close(x.grad, np.array([gradient], float), dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32, np.uint64])
def test_labels_of_any_integer_type_as_a_column_or_one_hot(dtype):
    logits, labels = noise((4, 3)), np.array([2, 0, 1, 2])
    expected = nn.cross_entropy(logits, labels)
    assert_same(nn.cross_entropy(logits, labels.astype(dtype)), expected)
    assert_same(nn.cross_entropy(logits, labels.astype(dtype)[:, None]), expected)
    assert_close(nn.cross_entropy(logits, np.eye(3, dtype=dtype)[labels]), expected)


@pytest.mark.parametrize("loss", _losses.BUILT_IN)
def test_the_target_takes_the_dtype_of_the_prediction(loss):
    assert loss(np.full((2, 3), 0.5, np.float32), np.full((2, 3), 1 / 3)).dtype == np.float32


@pytest.mark.parametrize(
    ("loss", "shape", "target", "message"),
    [
        (nn.cross_entropy, (2, 3), [0, 3], r"cross_entropy.*3"),
        (nn.cross_entropy, (2, 3), [-1, 0], r"cross_entropy.*-1"),
        (nn.cross_entropy, (2, 3), [0.0, 1.0], r"must be integers, got float64"),
        (nn.cross_entropy, (2, 3), [0, 1, 2], r"indices of shape \(2,\).*got \(3,\)"),
        (nn.cross_entropy, (2, 3), [1], r"indices of shape \(2,\).*got \(1,\)"),
        (nn.cross_entropy, (2, 3), np.ones((2, 4)), r"probabilities of its own shape"),
        (nn.cross_entropy, (2, 1), [[0], [1]], r"cross_entropy.*1"),
        (nn.cross_entropy, (), 0, r"got a single number"),
        (nn.mse_loss, (2, 1), [1.0, 2.0], r"shape \(2, 1\).*shape \(2,\)"),
    ],
)
def test_a_wrong_target_is_named(loss, shape, target, message):
    with pytest.raises(ValueError, match=message):
        loss(noise(shape), target)


@pytest.mark.parametrize("loss", _losses.BUILT_IN)
def test_an_unknown_reduction_is_named(loss):
    with pytest.raises(ValueError, match="average"):
        loss(np.ones((2, 3)), np.ones((2, 3)), "average")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("loss", "prediction", "target", "values", "gradient"),
    [
        (BCE[0], [0, 1, 0, 1], [0, 1, 1, 0], [0, 0, 100, 100], [0, 0, -1e12, 1e12]),
        (BCE[0], [1e-10], [0], [1e-10], [1]),
        (BCE_WITH_LOGITS[0], [3e38, -3e38], [0, 0], [3e38, 0], [1, 0]),
        (BCE_WITH_LOGITS[0], [np.inf, -np.inf, np.inf], [1, 0, 0], [0, 0, np.inf], [0, 0, 1]),
        (BCE_WITH_LOGITS[0], [50], [1], [np.exp(-50)], [-np.exp(-50)]),
        (nn.kl_div, [-np.inf, -3, -1], [0, 0, 1], [0, 0, 1], [0, 0, -1]),
        (partial(nn.kl_div, log_target=True), [-np.inf, -1], [-np.inf, 0], [0, 1], [0, -1]),
        (nn.huber_loss, [3e38, -np.inf], [0, 0], [3e38, np.inf], [1, -1]),
        (nn.hinge_loss, [1, 0.5, 2, 2], [1, 1, 1, -1], [0, 0.5, 0, 3], [0, -1, 0, 1]),
    ],
)
def test_extreme_predictions(loss, prediction, target, values, gradient, dtype):
    x = nd.asarray(prediction, dtype, requires_grad=True)
    found = loss(x, target, "none")
    found.sum().backward()
    np.testing.assert_allclose(np.asarray(found), values, rtol=1e-6)
    np.testing.assert_allclose(np.asarray(x.grad), gradient, rtol=1e-6)


@pytest.mark.parametrize("loss", _losses.BUILT_IN)
@pytest.mark.parametrize("target", [0.0, 1.0])
def test_a_nan_prediction_gives_a_nan_loss(loss, target):
    assert np.isnan(loss([[0.5, np.nan]], [[0.5, target]]).item())


@pytest.mark.parametrize("shape", [(), (5,), (5, 3), (5, 3, 2)])
def test_batchmean_divides_by_the_first_axis(shape):
    x, target = np.asarray(noise(shape)), np.full(shape, 0.3)
    expected = F.kl_div(torch.tensor(x), torch.tensor(target), reduction="batchmean")
    assert_close(nn.kl_div(x, target, "batchmean"), expected)


def test_ignored_examples_give_nothing():
    x = nd.asarray([[0, -np.inf], [1, 2]], requires_grad=True)
    assert_close(nn.cross_entropy(x, [-100, 0], label_smoothing=0.5), np.log1p(np.e) - 0.25)
    loss = nn.cross_entropy(x, [-100, -100])
    loss.backward()
    assert np.isnan(loss.item())
    assert_same(x.grad, np.zeros((2, 2)))


@pytest.mark.parametrize("loss", POINTWISE)
def test_a_target_that_would_broadcast_is_refused(loss):
    with pytest.raises(ValueError, match=rf"{loss.__name__}: .*shape \(2, 1\).*shape \(2,\)"):
        loss(np.ones((2, 1)), np.ones(2))


@pytest.mark.parametrize(
    ("loss", "options", "message"),
    [
        (CE[0], {"weight": [1, 2]}, r"one number for each class, in shape \(3,\), got \(2,\)"),
        (CE[0], {"label_smoothing": 1.5}, "label_smoothing must be from 0 to 1, got 1.5"),
        (CE[0], {"ignore_index": 1}, "ignore_index=1 needs class indices"),
        (BCE[0], {"weight": np.ones((4, 2, 3))}, r"weight of shape \(4, 2, 3\) does not"),
        (BCE_WITH_LOGITS[0], {"pos_weight": [1, 2]}, r"pos_weight of shape \(2,\) does not"),
        (nn.huber_loss, {"delta": 0}, "delta must be positive, got 0"),
        (nn.l1_loss, {"reduction": "batchmean"}, "l1_loss: .*Only kl_div"),
    ],
)
def test_a_wrong_option_is_named(loss, options, message):
    with pytest.raises(ValueError, match=message):
        loss(np.ones((2, 3)), np.ones((2, 3)), **options)


@pytest.mark.parametrize("length", [1, 9, 100_000])
def test_binary_cross_entropy_takes_only_probabilities(length):
    right, wrong = np.full(length, 0.5), np.append(np.zeros(length - 1), 1.5)
    with pytest.raises(ValueError, match=r"binary_cross_entropy: the predictions .* got 1\.5"):
        nn.binary_cross_entropy(wrong, right)
    with pytest.raises(ValueError, match=r"the targets .* got -1\.5"):
        nn.binary_cross_entropy(right, -wrong)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "loss",
    [
        *_losses.BUILT_IN,
        partial(nn.cross_entropy, weight=WEIGHT, label_smoothing=0.1),
        partial(nn.binary_cross_entropy_with_logits, pos_weight=np.array(WEIGHT)),
        partial(nn.kl_div, reduction="batchmean"),
        partial(nn.huber_loss, delta=0.1),
    ],
)
def test_a_trainer_steps_as_a_loop_by_hand_does(loss):
    model = nn.Dense(4, 3, activation="sigmoid").astype(np.float64)
    trainer = nd.Trainer(model, loss, nd.optim.SGD(model.parameters(), lr=1))
    for seed in range(3):
        x, y = noise((5, 4), seed=seed), np.eye(3)[(np.arange(5) + seed) % 3]
        expected = loss(model.zero_grad()(x), y)
        expected.backward()
        after = np.asarray(model.weight) - np.asarray(model.weight.grad)
        assert_close(trainer.step(x, y), expected)
        assert_close(model.weight, after)
