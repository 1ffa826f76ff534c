"""Schedules for the learning rate."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from ndnet._bridge import Function, call
from ndnet._bridge.handles import Handle, stand_for
from ndnet.nn._settings import is_being_constructed

Per = Literal["step", "epoch"]

# The options in the order that each maker in C# takes them.
_OPTIONS = {
    "new": ("factor", "per"),
    "InverseTime": ("decay", "per"),
    "StepDecay": ("every", "gamma", "per"),
    "Exponential": ("gamma", "per"),
    "Cosine": ("length", "per", "warmup", "floor"),
}


class Schedule(Handle):
    """A factor on the learning rate, as a function of the number t of steps or epochs done.

    The optimizer keeps that count, so one schedule can serve several. Its options can be read,
    and cannot change.

    Args:
        factor: Gives the factor for each t from 0 on. It must depend on t alone.
        per: What t counts: "step" or "epoch".
    """

    def __init__(self, factor: Callable[[int], float], *, per: Per) -> None:
        if not callable(factor):
            raise TypeError(f"Schedule: factor must be a function of t, got {factor!r}.")
        self._build("new", factor, per)

    def _build(self, maker: str, *arguments: Any) -> None:
        self._recipe = (maker, *arguments)
        if maker == "new":
            # C# holds Python's code weakly, so it is kept alive here.
            self._function = Function(arguments[0])
            arguments = (self._function.id, *arguments[1:])
        stand_for(self, call("Schedule." + maker, *arguments))

    def _options(self) -> dict[str, Any]:
        maker, *arguments = vars(self).get("_recipe", [None])
        return dict(zip(_OPTIONS.get(maker, ()), arguments, strict=True))

    # Hidden from type checkers, which would otherwise accept any misspelt name.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            options = self._options()
            return options[name] if name in options else object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        options = self._options()
        if name in options and options[name] != value and not is_being_constructed(self):
            raise ValueError(
                f"{type(self).__name__}: {name} cannot change. Set optimizer.schedule to a new one."
            )
        object.__setattr__(self, name, value)

    def __call__(self, t: int) -> float:
        """Returns the factor once t steps or epochs are done."""
        return float(call("Schedule.Factor", self, t))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _rebuild, (type(self), *self._recipe)


class InverseTime(Schedule):
    """1 / (1 + decay·t)."""

    def __init__(self, decay: float, *, per: Per) -> None:
        self._build("InverseTime", decay, per)


class StepDecay(Schedule):
    """Multiplies the rate by gamma once in `every` steps or epochs."""

    def __init__(self, every: int, gamma: float, *, per: Per) -> None:
        self._build("StepDecay", every, gamma, per)


class Exponential(Schedule):
    """Multiplies the rate by gamma after each step or epoch."""

    def __init__(self, gamma: float, *, per: Per) -> None:
        self._build("Exponential", gamma, per)


class Cosine(Schedule):
    """Rises in a line to 1 at t = warmup, and falls along half a cosine to the floor at t = length.

    Args:
        length: How many steps or epochs it lasts, the warm-up included. Then it stays at the floor.
        per: What t counts: "step" or "epoch".
        warmup: Before this the factor is (t + 1) / (warmup + 1), so no step has a rate of zero.
        floor: The last factor, from 0 to 1.
    """

    def __init__(self, length: int, *, per: Per, warmup: int = 0, floor: float = 0) -> None:
        self._build("Cosine", length, per, warmup, floor)


def _rebuild(cls: type[Schedule], maker: str, *arguments: Any) -> Schedule:
    # Pickles name this function, so it keeps its name and parameters.
    schedule = object.__new__(cls)
    schedule._build(maker, *arguments)
    return schedule
