"""What all optimizers share."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

from ndnet._arrays.ndarray import ArrayLike, NDarray
from ndnet._bridge import call
from ndnet._bridge.handles import Handle, stand_for
from ndnet.nn import Layer, _settings
from ndnet.nn._state import named_arrays

from ._schedules import Schedule

# Keys in an optimizer's __dict__ and in its pickled state. No attribute's name has a dot.
_OURS, _RECIPE, _STATE = "ndnet.", "ndnet.recipe", "ndnet.state"


class Optimizer(Handle):
    """Updates parameters from their gradients, each in one pass. Frozen ones are left alone.

    Pickled or deep-copied in one call with its model, an optimizer trains the model's copy.

    Each option is an attribute. A new value counts from the next step; `params` and Adagrad's
    `initial_accumulator_value` cannot change.

    Beside its own options, each optimizer takes these.

    Args:
        params: What to train. A parameter that is listed twice is updated once.
        lr: The learning rate.
        weight_decay: Adds this multiple of each parameter to its gradient.
        maximize: Whether to go up the gradient, and not down.
        clip_norm: Scales a step's gradients down together, so that their norm is at most this.
        clip_value: Then clamps each element to plus or minus this.
        schedule: Multiplies `lr` by a factor that changes as training goes.
    """

    def __init__(self) -> None:
        raise TypeError(
            "Optimizer is only the base of the built-in ones. For a rule of your own, change the "
            "parameters in place under ndnet.no_grad()."
        )

    def _build(self, name: str, params: Iterable[NDarray], lr: float, **options: Any) -> None:
        if isinstance(params, Layer):
            raise TypeError(f"{name} takes the parameters of a layer: pass layer.parameters().")
        options = _kept(name, options)
        arrays = [params] if isinstance(params, NDarray) else list(params)
        stand_for(self, call(name + ".new", arrays, lr, options))
        # This also keeps a schedule's Python function alive, which C# holds only weakly.
        vars(self)[_RECIPE] = name, arrays, options

    # Hidden from type checkers, which would otherwise accept any misspelt name.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            _, arrays, options = vars(self).get(_RECIPE, ("", None, {}))
            if name == "params" and arrays is not None:
                return list(arrays)
            return options[name] if name in options else object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        recipe = vars(self).get(_RECIPE)
        if recipe is None or not (name == "params" or name in recipe[2]):
            object.__setattr__(self, name, value)
            return
        try:
            _set_option(self, name, value)
        except (TypeError, ValueError):
            if not _settings.is_being_constructed(self):
                raise
            _settings.warn_of_own_attribute(self, recipe[0], name)
        else:
            if name != "params" and name not in vars(self):
                return
        object.__setattr__(self, name, value)

    @property
    def lr(self) -> float:
        """The learning rate, before the schedule's factor. A new one counts from the next step."""
        return float(call("Optimizer.get_Lr", self))

    @lr.setter
    def lr(self, value: float) -> None:
        call("Optimizer.set_Lr", self, value)

    @property
    def current_lr(self) -> float:
        """The rate of the next step: `lr` times the schedule's factor."""
        return float(call("Optimizer.get_CurrentLr", self))

    def step(self) -> None:
        """Updates each parameter that has a `grad`."""
        call("Optimizer.Step", self)

    def zero_grad(self) -> None:
        """Forgets the parameters' gradients."""
        call("Optimizer.ZeroGrad", self)

    def update(self, param: NDarray, grad: ArrayLike) -> None:
        """Updates one of the optimizer's parameters from the given gradient.

        A schedule by steps goes by that parameter's own count, so that updating each parameter in
        turn is one step.
        """
        call("Optimizer.Update", self, param, grad)

    def end_epoch(self) -> None:
        """Moves a schedule by epochs on. `Trainer.fit` does so itself."""
        call("Optimizer.EndEpoch", self)

    def state_dict(self) -> dict[str, NDarray]:
        """Returns copies of all that changes in training. The options are not among them.

        The keys are "lr", "steps", "epochs", and for each parameter "0.step", "0.exp_avg", ….
        """
        return cast("dict[str, NDarray]", call("Optimizer.StateDict", self))

    def load_state_dict(self, mapping: Mapping[str, ArrayLike]) -> None:
        """Restores what `state_dict` gave: all of it, or on any error none."""
        call("Optimizer.LoadStateDict", self, named_arrays(mapping))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _blank, (type(self),), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {**_attributes(vars(self)), _STATE: self.state_dict(), _RECIPE: vars(self)[_RECIPE]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        name, arrays, options = state[_RECIPE]
        self._build(name, arrays, 0, **options)
        self.load_state_dict(state[_STATE])
        vars(self).update(_attributes(state))


def _kept(kind: str, options: dict[str, Any]) -> dict[str, Any]:
    """Returns the options, safe from the caller's later changes to a list."""
    schedule = options["schedule"]
    if schedule is not None and not isinstance(schedule, Schedule):
        raise TypeError(
            f"{kind}: schedule must be an optim.Schedule, got {type(schedule).__name__}. "
            'For a function, pass optim.Schedule(function, per="step").'
        )
    kept = copy.deepcopy({**options, "schedule": None})
    lists = {name: tuple(value) for name, value in kept.items() if isinstance(value, list)}
    return {**kept, **lists, "schedule": schedule}


def _set_option(optimizer: Optimizer, name: str, value: Any) -> None:
    kind, arrays, options = vars(optimizer)[_RECIPE]
    if name == "params":
        if not isinstance(value, (list, tuple)) or [*map(id, value)] != [*map(id, arrays)]:
            raise ValueError(f"{kind}: params cannot change. Make a new {kind}.")
        return
    options = _kept(kind, {**options, name: value})
    call(kind + ".set_Options", optimizer, options)
    vars(optimizer)[_RECIPE] = kind, arrays, options


def _attributes(state: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in state.items() if not name.startswith(_OURS)}


def _blank(cls: type[Optimizer]) -> Optimizer:
    # Pickles name this function, so it keeps its name and parameters.
    return object.__new__(cls)
