"""The optimizers. `Optimizer` describes the options that they share."""

from __future__ import annotations

from ._base import Optimizer
from ._groups import Params
from ._schedules import Schedule


class SGD(Optimizer):
    """Gradient descent: v ← momentum·v + (1 − dampening)·g, and p ← p − lr·v.

    With `nesterov`, the step goes along g + momentum·v.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        clip_value: float | None = None,
        clip_norm: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self._build(
            "SGD", params, lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay,
            nesterov=nesterov, maximize=maximize, clip_value=clip_value, clip_norm=clip_norm,
            schedule=schedule,
        )  # fmt: skip


class Adam(Optimizer):
    """p ← p − lr·m̂ / (√v̂ + eps), where m̂ and v̂ are the bias-corrected averages of g and g².

    With `amsgrad`, the largest v so far takes the place of v. With `eps_uncorrected`, eps is added
    to √v before its bias is corrected. With `decoupled_weight_decay`, it is `AdamW`.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        decoupled_weight_decay: bool = False,
        eps_uncorrected: bool = False,
        maximize: bool = False,
        clip_value: float | None = None,
        clip_norm: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self._build(
            "Adam", params, lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad,
            decoupled_weight_decay=decoupled_weight_decay, eps_uncorrected=eps_uncorrected,
            maximize=maximize, clip_value=clip_value, clip_norm=clip_norm, schedule=schedule,
        )  # fmt: skip


class AdamW(Optimizer):
    """`Adam` with decoupled weight decay: p ← p·(1 − lr·weight_decay), and then Adam's step."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        eps_uncorrected: bool = False,
        maximize: bool = False,
        clip_value: float | None = None,
        clip_norm: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self._build(
            "AdamW", params, lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad,
            eps_uncorrected=eps_uncorrected, maximize=maximize, clip_value=clip_value,
            clip_norm=clip_norm, schedule=schedule,
        )  # fmt: skip


class RMSprop(Optimizer):
    """Keeps v ← alpha·v + (1 − alpha)·g², and steps p ← p − lr·g / (√v + eps).

    With `centered`, the gradient's variance takes the place of v.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        *,
        maximize: bool = False,
        clip_value: float | None = None,
        clip_norm: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self._build(
            "RMSprop", params, lr, alpha=alpha, eps=eps, weight_decay=weight_decay,
            momentum=momentum, centered=centered, maximize=maximize, clip_value=clip_value,
            clip_norm=clip_norm, schedule=schedule,
        )  # fmt: skip


class Adagrad(Optimizer):
    """Keeps v ← v + g², and steps p ← p − lr·g / (√v + eps).

    v starts as `initial_accumulator_value`. The rate of a parameter's step t, counted from 0, is
    divided by 1 + lr_decay·t.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        *,
        maximize: bool = False,
        clip_value: float | None = None,
        clip_norm: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self._build(
            "Adagrad", params, lr, lr_decay=lr_decay, weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value, eps=eps, maximize=maximize,
            clip_value=clip_value, clip_norm=clip_norm, schedule=schedule,
        )  # fmt: skip


class Adadelta(Optimizer):
    """p ← p − lr·d, where d = g·√(u + eps) / √(v + eps).

    u and v are averages of d² and g², which decay by `rho`.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        *,
        maximize: bool = False,
        clip_value: float | None = None,
        clip_norm: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self._build(
            "Adadelta", params, lr, rho=rho, eps=eps, weight_decay=weight_decay, maximize=maximize,
            clip_value=clip_value, clip_norm=clip_norm, schedule=schedule,
        )  # fmt: skip


class Adamax(Optimizer):
    """Keeps u ← max(β₂·u, |g| + eps), and steps p ← p − lr·m̂ / u, with m̂ as in `Adam`."""

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        *,
        maximize: bool = False,
        clip_value: float | None = None,
        clip_norm: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self._build(
            "Adamax", params, lr, betas=betas, eps=eps, weight_decay=weight_decay,
            maximize=maximize, clip_value=clip_value, clip_norm=clip_norm, schedule=schedule,
        )  # fmt: skip
