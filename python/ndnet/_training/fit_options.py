"""What `Trainer.fit` takes and tells beside plain values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field

from ndnet._bridge import Function


@dataclass(frozen=True)
class EarlyStopping:
    """Ends a run once it has stopped improving, and restores the weights of its best epoch.

    Attributes:
        patience: How many epochs in a row without improvement end the run.
        monitor: A name in the history. By default "val_loss", or "loss" without validation.
        min_delta: An improvement must be larger than this to count against the patience.
        maximize: Whether higher is better. It must be given for a metric of your own.
    """

    patience: int = 5
    monitor: str | None = None
    _: KW_ONLY
    min_delta: float = 0.0
    maximize: bool | None = None


@dataclass
class FitEvent:
    """What a callback is told.

    Attributes:
        epoch: The epoch, from 1.
        step: How many updates the trainer has made.
        values: "loss" and each metric; after an epoch with validation, the same after "val_".
    """

    epoch: int
    step: int
    values: dict[str, float]
    _stops: bool = field(default=False, init=False, repr=False)

    def stop(self) -> None:
        """Ends the run once the callback has returned. A checkpoint can resume it from there."""
        self._stops = True


def callback(name: str, function: Callable[[FitEvent], object] | None) -> Function | None:
    """Wraps a callback for C#, which it tells whether to stop."""
    if function is None:
        return None
    if not callable(function):
        raise TypeError(f"{name} must be a function of one event, got {function!r}.")

    def tell(epoch: int, step: int, values: dict[str, float]) -> bool:
        event = FitEvent(epoch, step, values)
        function(event)
        return event._stops

    return Function(tell)
