"""The losses."""

import numpy as np

from .network import log_softmax


def _reduce(losses, backward, reduction, count=None):
    if reduction == "none":
        return losses, backward
    share = 1 if reduction == "sum" else 1 / (losses.size if count is None else count)
    return losses.sum() * share, lambda g: backward(np.full(losses.shape, g * share))


def _pointwise(losses, slopes, reduction, weight=1, count=None):
    weight = np.asarray(weight)
    return _reduce(losses * weight, lambda g: [g * weight * s for s in slopes], reduction, count)


def cross_entropy(logits, target, reduction="mean", weight=1, ignore_index=-100, label_smoothing=0):
    axis = min(logits.ndim - 1, 1)
    classes, hard = logits.shape[axis], target.dtype.kind != "f"
    log, through_log = log_softmax(np.moveaxis(logits, axis, -1))
    if hard:
        p, kept = target[..., None] == np.arange(classes), (target != ignore_index)[..., None]
    else:
        p, kept = np.moveaxis(target, axis, -1), True
    weight = kept * np.asarray(weight)
    shares = weight * (p * (1 - label_smoothing) + label_smoothing / classes)

    def backward(g):
        g = np.expand_dims(g, -1)
        gradients = [*through_log(-g * shares), -g * log * weight * (1 - label_smoothing)]
        of_logits, of_target = (np.moveaxis(d, -1, axis) for d in gradients)
        return [of_logits, None if hard else of_target]

    count = (weight * p).sum() if hard else None
    return _reduce(-(shares * log).sum(-1), backward, reduction, count)


def binary_cross_entropy(p, t, reduction="mean", weight=1):
    losses = -t * np.log(p) - (1 - t) * np.log1p(-p)
    slopes = [(1 - t) / (1 - p) - t / p, np.log((1 - p) / p)]
    return _pointwise(losses, slopes, reduction, weight)


def binary_cross_entropy_with_logits(x, t, reduction="mean", weight=1, pos_weight=1):
    if_one, if_zero, factor = np.logaddexp(0, -x), np.logaddexp(0, x), np.asarray(pos_weight)
    slopes = [(1 - t) * np.exp(-if_one) - factor * t * np.exp(-if_zero), factor * if_one - if_zero]
    return _pointwise(factor * t * if_one + (1 - t) * if_zero, slopes, reduction, weight)


def kl_div(x, target, reduction="mean", log_target=False):
    p, log = (np.exp(target), target) if log_target else (target, np.log(target))
    slopes = [-p, (log - x + 1) * (p if log_target else 1)]
    count = len(x) if reduction == "batchmean" else None
    return _pointwise(p * (log - x), slopes, reduction, count=count)


def mse_loss(prediction, target, reduction="mean"):
    error = prediction - target
    return _pointwise(error**2, [2 * error, -2 * error], reduction)


def l1_loss(prediction, target, reduction="mean"):
    error = prediction - target
    return _pointwise(abs(error), [np.sign(error), -np.sign(error)], reduction)


def huber_loss(prediction, target, reduction="mean", delta=1):
    error = prediction - target
    losses = np.where(abs(error) < delta, error**2 / 2, delta * (abs(error) - delta / 2))
    slope = np.clip(error, -delta, delta)
    return _pointwise(losses, [slope, -slope], reduction)


def hinge_loss(prediction, target, reduction="mean"):
    short = np.maximum(1 - prediction * target, 0)
    return _pointwise(short, [(short > 0) * -target, (short > 0) * -prediction], reduction)
