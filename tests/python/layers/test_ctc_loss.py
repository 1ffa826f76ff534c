"""ctc_loss against PyTorch's, beyond its rows in the table of ops."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import ndnet as nd
from ndnet import nn
from support.small_models import layer
from support.tables.checks import DTYPES, assert_close, assert_same, noise


def problem(rng, batch, steps, classes, longest, blank=0):
    log_probs = torch.tensor(rng.normal(0, 2, (batch, steps, classes))).log_softmax(2).numpy()
    labels = rng.choice([c for c in range(classes) if c != blank], (batch, longest))
    lengths = rng.integers(0, steps + 1, batch), rng.integers(0, longest + 1, batch)
    return log_probs, labels, *lengths


def ours(log_probs, *integers, **options):
    leaf = nd.asarray(log_probs, requires_grad=True)
    loss = nn.ctc_loss(leaf, *integers, **options)
    loss.sum().backward()
    return np.asarray(loss.detach()), np.asarray(leaf.grad)


def theirs(log_probs, *integers, **options):
    leaf = torch.tensor(log_probs, dtype=torch.float64, requires_grad=True)
    loss = F.ctc_loss(leaf.transpose(0, 1), *map(torch.tensor, integers), **options)
    loss.sum().backward()
    return loss.detach().numpy(), leaf.grad.numpy()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("seed", range(12))
def test_padded_and_concatenated_targets_give_pytorchs_loss_and_gradient(seed, dtype):
    rng = np.random.default_rng(seed)
    blank, reduction = seed % 2, ["mean", "sum", "none"][seed % 3]
    sizes = rng.integers([1, 1, 2, 1], [9, 40, 7, 12])
    log_probs, labels, steps, lengths = problem(rng, *sizes, blank)
    options = {"blank": blank, "reduction": reduction, "zero_infinity": True}
    expected = theirs(log_probs, labels, steps, lengths, **options)
    for targets in (labels, labels[np.arange(labels.shape[1]) < lengths[:, None]]):
        found = ours(log_probs.astype(dtype), targets, steps, lengths, **options)
        assert_close(found[0], expected[0], dtype)
        assert_close(found[1], expected[1], dtype)


def test_the_probabilities_of_all_targets_add_up_to_one():
    targets = [t for n in range(5) for t in itertools.product([1, 2], repeat=n)]
    logits = np.broadcast_to(noise((4, 3)), (len(targets), 4, 3))
    labels, lengths = [label for t in targets for label in t], [len(t) for t in targets]
    losses = nn.ctc_loss(logits, labels, [4] * len(targets), lengths, reduction="none")
    assert np.exp(-np.asarray(losses)).sum() == pytest.approx(1, abs=1e-14)


def test_a_long_float32_row_keeps_its_accuracy_on_any_number_of_threads():
    log_probs, labels, _, _ = problem(np.random.default_rng(0), 3, 1000, 30, 150)
    given = labels, [1000, 900, 400], [150, 20, 150]
    found, threads = ours(log_probs.astype(np.float32), *given, reduction="sum"), nd.get_threads()
    assert_close(found[1], theirs(log_probs, *given, reduction="sum")[1], np.float32)
    try:
        nd.set_threads(1)
        assert_same(ours(log_probs.astype(np.float32), *given, reduction="sum")[1], found[1])
    finally:
        nd.set_threads(threads)


def test_a_target_that_does_not_fit_costs_infinity_and_has_no_gradient():
    losses, gradient = ours(noise((2, 2, 3)), [[1, 1], [1, 2]], [2, 2], [2, 2], reduction="none")
    assert np.isinf(losses).tolist() == [True, False]
    assert gradient.any(axis=(1, 2)).tolist() == [False, True]


@pytest.mark.parametrize("targets", [[], [[], []]])
def test_rows_with_no_labels_must_be_all_blanks(targets):
    losses = nn.ctc_loss(np.zeros((2, 3, 4)), targets, [3, 2], [0, 0], reduction="none")
    assert_close(losses, np.log(4) * np.array([3, 2]))


def test_padding_may_hold_anything():
    clean, labels = noise((2, 5, 4)), np.array([[1, 2, 3], [2, 1, 1]])
    dirty, dirty_labels = clean.copy(), np.array([[1, 2, 3], [2, -100, 0]])
    dirty[1, 3], dirty[1, 4] = np.nan, -np.inf
    found, expected = ours(dirty, dirty_labels, [5, 3], [3, 1]), ours(clean, labels, [5, 3], [3, 1])
    assert_same(found[0], expected[0])
    assert_same(found[1], expected[1])


def test_an_impossible_class_is_harmless_and_a_nan_is_not_hidden():
    logits = noise((1, 4, 3))
    logits[0, 1, 2] = -np.inf
    found = ours(logits, [[1, 2]], [4], [2])
    expected = ours(logits.clip(-1000), [[1, 2]], [4], [2])
    assert_close(found[0], expected[0])
    assert_close(found[1], expected[1])
    logits[0, 1, 2] = np.nan
    assert np.isnan(nn.ctc_loss(logits, [[1]], [4], [1], zero_infinity=True).item())


def test_a_file_takes_other_batches_steps_and_targets(tmp_path):
    def forward(self, log_probs, labels, steps, lengths):
        return nn.ctc_loss(log_probs, labels, steps, lengths, reduction="none", zero_infinity=True)

    rng = np.random.default_rng(0)
    axes = {name: {0: "batch"} for name in ("steps", "lengths")}
    axes |= {"log_probs": {0: "batch", 1: "time"}, "labels": {0: "batch", 1: "labels"}}
    nd.save(layer(forward), tmp_path / "model", example=problem(rng, 2, 6, 4, 3), dynamic_axes=axes)
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    for given in (problem(rng, 1, 1, 4, 1), problem(rng, 7, 23, 4, 9)):
        assert_close(predictor(*given), theirs(*given, reduction="none", zero_infinity=True)[0])


def test_it_says_that_it_has_no_second_derivative():
    logits = nd.asarray(noise((1, 4, 3)), requires_grad=True)
    (slope,) = nd.grad(nn.ctc_loss(logits, [[1]], [4], [1]), logits, create_graph=True)
    with pytest.raises(RuntimeError, match=r"ctc_loss.*second derivative is not available"):
        (slope**2).sum().backward()


GOOD = {
    "log_probs": noise((2, 5, 4)),
    "targets": [[1, 2], [3, 1]],
    "input_lengths": (5, 4),
    "target_lengths": (2, 1),
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"log_probs": noise((5, 2, 4))}, r"The batch comes first: use log_probs.swapaxes\(0, 1\)"),
        ({"log_probs": noise((5, 4))}, r"shape \(N, T, C\), got \(5, 4\)"),
        ({"targets": [[1, 0], [3, 1]]}, "the targets hold the blank, 0"),
        ({"targets": [[1, 4], [3, 1]]}, "label 4 is out of range: there are 4 classes"),
        ({"targets": [[1, -1], [3, 1]]}, "label -1 is out of range"),
        ({"targets": [[1.0, 2.0], [3.0, 1.0]]}, "targets must be integers, got float"),
        ({"targets": [[1, 2]]}, r"targets of shape \(2, S\)"),
        ({"targets": [1, 2]}, "must add up to 2, the length of the targets"),
        ({"targets": [1, 2, 3, 1]}, "must add up to 4"),
        (
            {"input_lengths": (5, 6)},
            "input_lengths must be from 0 to 5, the number of steps, got 6",
        ),
        ({"input_lengths": (-1, 5)}, "input_lengths must be from 0 to 5"),
        ({"target_lengths": (2, 3)}, "target_lengths must be from 0 to 2, .* got 3"),
        ({"target_lengths": (2, -1)}, "target_lengths must be from 0 to 2"),
        ({"blank": 4}, "blank must be one of the 4 classes, got 4"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=f"ctc_loss: .*{message}"):
        nn.ctc_loss(**GOOD | change)
