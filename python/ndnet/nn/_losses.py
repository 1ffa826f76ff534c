"""Loss functions. Any function of a prediction and a target, made of NDNet's, serves too.

A trainer takes a loss with options as `functools.partial(nn.huber_loss, delta=2)`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias, cast

from ndnet._arrays.creation import asarray
from ndnet._arrays.ndarray import ArrayLike, NDarray
from ndnet._bridge import call

Reduction: TypeAlias = Literal["mean", "sum", "none"]


def cross_entropy(
    prediction: ArrayLike,
    target: ArrayLike,
    reduction: Reduction = "mean",
    *,
    weight: ArrayLike | None = None,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> NDarray:
    """Returns −log softmax(prediction) at the target's class.

    Args:
        prediction: Logits of shape (N, C, …), or (C,) for one example.
        target: Integer classes of shape (N, …), or probabilities of the prediction's shape.
        reduction: How the examples are combined.
        weight: A factor for each class. With class indices, the mean is weighted by them.
        ignore_index: A class index whose examples give no loss and do not count in the mean.
        label_smoothing: The share of each target that is spread evenly over all classes.
    """
    options = {
        "reduction": reduction,
        "weight": None if weight is None else asarray(weight),
        "ignore_index": ignore_index,
        "label_smoothing": label_smoothing,
    }
    return _loss("CrossEntropy", prediction, target, options)


def binary_cross_entropy(
    prediction: ArrayLike,
    target: ArrayLike,
    reduction: Reduction = "mean",
    *,
    weight: ArrayLike | None = None,
) -> NDarray:
    """Returns −t·log p − (1 − t)·log(1 − p), each logarithm at least −100.

    Args:
        prediction: Probabilities p, from 0 to 1.
        target: Probabilities t of the same shape.
        reduction: How the elements are combined.
        weight: Factors that broadcast to the prediction's shape.
    """
    return _loss("BinaryCrossEntropy", prediction, target, reduction, weight)


def binary_cross_entropy_with_logits(
    prediction: ArrayLike,
    target: ArrayLike,
    reduction: Reduction = "mean",
    *,
    weight: ArrayLike | None = None,
    pos_weight: ArrayLike | None = None,
) -> NDarray:
    """Returns the binary cross-entropy of sigmoid(prediction), accurate for logits of any size.

    Args:
        prediction: Logits.
        target: Probabilities of the same shape.
        reduction: How the elements are combined.
        weight: Factors that broadcast to the prediction's shape.
        pos_weight: The same, for the term of the positive class alone.
    """
    return _loss("BinaryCrossEntropyWithLogits", prediction, target, reduction, weight, pos_weight)


def kl_div(
    prediction: ArrayLike,
    target: ArrayLike,
    reduction: Reduction | Literal["batchmean"] = "mean",
    *,
    log_target: bool = False,
) -> NDarray:
    """Returns target·(log target − prediction), and 0 where the target is 0.

    Args:
        prediction: Logarithms of probabilities.
        target: Probabilities of the same shape.
        reduction: "batchmean" gives the mean divergence of an example; "mean" is over elements.
        log_target: Whether the target holds logarithms too.
    """
    return _loss("KLDiv", prediction, target, reduction, log_target)


def ctc_loss(
    log_probs: ArrayLike,
    targets: ArrayLike,
    input_lengths: ArrayLike,
    target_lengths: ArrayLike,
    blank: int = 0,
    reduction: Reduction = "mean",
    zero_infinity: bool = False,
) -> NDarray:
    """Returns −log of the probability that the steps spell the target.

    This is connectionist temporal classification: repeated classes are merged, and blanks dropped.

    Args:
        log_probs: Of shape (N, T, C), with the batch first. Each step is normalized, so logits
            serve too.
        targets: Labels, padded to (N, S) or end to end in one vector. None may be the blank.
        input_lengths: Each row's number of steps.
        target_lengths: Each row's number of labels.
        blank: The class that stands for no label.
        reduction: The mean first divides each row's loss by its number of labels.
        zero_infinity: Whether a row with too few steps for its target gives 0, and not infinity.
    """
    integers = map(asarray, (targets, input_lengths, target_lengths))
    return _loss("CtcLoss", log_probs, *integers, blank, reduction, zero_infinity)


def mse_loss(prediction: ArrayLike, target: ArrayLike, reduction: Reduction = "mean") -> NDarray:
    """Returns (prediction − target)², for arrays of one shape."""
    return _loss("MseLoss", prediction, target, reduction)


def l1_loss(prediction: ArrayLike, target: ArrayLike, reduction: Reduction = "mean") -> NDarray:
    """Returns |prediction − target|, for arrays of one shape."""
    return _loss("L1Loss", prediction, target, reduction)


def huber_loss(
    prediction: ArrayLike, target: ArrayLike, reduction: Reduction = "mean", *, delta: float = 1.0
) -> NDarray:
    """Returns ½d² for d = |prediction − target| up to delta, and delta·(d − ½delta) beyond."""
    return _loss("HuberLoss", prediction, target, reduction, delta)


def hinge_loss(prediction: ArrayLike, target: ArrayLike, reduction: Reduction = "mean") -> NDarray:
    """Returns max(0, 1 − target·prediction), for targets of −1 or 1 in the prediction's shape."""
    return _loss("HingeLoss", prediction, target, reduction)


def _loss(name: str, *arguments: object) -> NDarray:
    return cast("NDarray", call("Losses." + name, *arguments))


# A trainer runs these in C# alone, without calling back.
BUILT_IN: dict[Callable[..., NDarray], str] = {
    cross_entropy: "CrossEntropy",
    binary_cross_entropy: "BinaryCrossEntropy",
    binary_cross_entropy_with_logits: "BinaryCrossEntropyWithLogits",
    kl_div: "KLDiv",
    mse_loss: "MseLoss",
    l1_loss: "L1Loss",
    huber_loss: "HuberLoss",
    hinge_loss: "HingeLoss",
}
