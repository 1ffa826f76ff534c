"""What all optimizers share."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, cast

from ndnet._arrays.ndarray import ArrayLike, NDarray
from ndnet._bridge import call
from ndnet._bridge.handles import Handle, stand_for
from ndnet.nn import _settings
from ndnet.nn._state import named_arrays

from . import _groups
from ._schedules import Schedule

# Keys in an optimizer's __dict__ and in its pickled state. No attribute's name has a dot.
_OURS, _RECIPE, _STATE = "ndnet.", "ndnet.recipe", "ndnet.state"


class Optimizer(Handle):
    """Updates parameters from their gradients, each in one pass. Frozen ones are left alone.

    Pickled or deep-copied in one call with its model, an optimizer trains the model's copy.

    Each option is an attribute. A new value counts from the next step; `params` and Adagrad's
    `initial_accumulator_value` cannot change. `param_groups` has a dict for each group, through
    which its own options are read and set.

    Beside its own options, each optimizer takes these.

    Args:
        params: What to train. A parameter that is listed twice is updated once. It may also be a
            list of groups: dicts of "params" and of any options, `lr` among them, in which those
            differ from the optimizer's.
        lr: The learning rate.
        weight_decay: Adds this multiple of each parameter to its gradient.
        maximize: Whether to go up the gradient, and not down.
        clip_norm: Scales a step's gradients down together, so that their norm is at most this.
            It is over all groups.
        clip_value: Then clamps each element to plus or minus this.
        schedule: Multiplies `lr` by a factor that changes as training goes.
    """

    def __init__(self) -> None:
        raise TypeError(
            "Optimizer is only the base of the built-in ones. For a rule of your own, change the "
            "parameters in place under ndnet.no_grad()."
        )

    def _build(self, name: str, params: _groups.Params, lr: float, **options: Any) -> None:
        options = _kept(name, options)
        items = given = _groups.listed(name, params)
        if _groups.are_groups(items):
            items = [_kept(name, _groups.checked(name, item, options)) for item in items]
            given = [_groups.to_csharp(name, group, options) for group in items]
        stand_for(self, call(name + ".new", given, lr, options))
        # This also keeps a schedule's Python function alive, which C# holds only weakly.
        vars(self)[_RECIPE] = name, items, options

    if TYPE_CHECKING:
        param_groups: list[MutableMapping[str, Any]]

    # Hidden from type checkers, which would otherwise accept any misspelt name.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            _, items, options = vars(self).get(_RECIPE, ("", None, {}))
            if name == "params" and items is not None:
                return _arrays(items)
            # No property, so that a subclass may have an attribute of this name.
            if name == "param_groups" and items is not None:
                count = len(items) if _groups.are_groups(items) else 1
                return [_GroupView(self, index) for index in range(count)]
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
        """The first group's rate in the next step: its `lr` times the schedule's factor."""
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
        The rates of groups are "group.0.lr", ….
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


class _GroupView(MutableMapping[str, Any]):
    """One of `param_groups`. What is set in it counts from the next step."""

    def __init__(self, optimizer: Optimizer, index: int) -> None:
        self._optimizer = optimizer
        self._index = index

    def __getitem__(self, name: str) -> Any:
        return self._settings()[name]

    def __setitem__(self, name: str, value: Any) -> None:
        kind, items, options = vars(self._optimizer)[_RECIPE]
        if name == "params":
            raise ValueError(f"{kind}: params cannot change. Make a new {kind}.")
        change = _kept(kind, _groups.checked(kind, {"params": [], name: value}, options))
        if not _groups.are_groups(items):
            setattr(self._optimizer, name, value)
            return
        group = {**items[self._index], name: change[name]}
        if name == "lr":
            call("ParameterGroup.set_Lr", self._handle(), value)
        else:
            own = _groups.own_options(kind, group, options)
            call("ParameterGroup.set_Options", self._handle(), own)
        items = [group if index == self._index else item for index, item in enumerate(items)]
        vars(self._optimizer)[_RECIPE] = kind, items, options

    def __delitem__(self, name: str) -> None:
        raise TypeError("An option of a group can be set, but not deleted.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._settings())

    def __len__(self) -> int:
        return len(self._settings())

    def __repr__(self) -> str:
        return repr(self._settings())

    def _handle(self) -> Any:
        return call("OptimizerFacade.GroupAt", self._optimizer, self._index)

    def _settings(self) -> dict[str, Any]:
        _, items, options = vars(self._optimizer)[_RECIPE]
        group = items[self._index] if _groups.are_groups(items) else {"params": items}
        shared = {name: value for name, value in options.items() if name != "clip_norm"}
        # Loading a state may have changed the rate.
        lr = call("ParameterGroup.get_Lr", self._handle())
        own = {"params": list(group["params"]), "lr": self._optimizer.lr if lr is None else lr}
        return {**shared, **group, **own}


def _arrays(items: list[Any]) -> list[NDarray]:
    if not _groups.are_groups(items):
        return list(items)
    return [array for group in items for array in group["params"]]


def _kept(kind: str, options: dict[str, Any]) -> dict[str, Any]:
    """Returns an optimizer's or a group's options, safe from the caller's later changes."""
    schedule = options.get("schedule")
    if schedule is not None and not isinstance(schedule, Schedule):
        raise TypeError(
            f"{kind}: schedule must be an optim.Schedule, got {type(schedule).__name__}. "
            'For a function, pass optim.Schedule(function, per="step").'
        )
    plain = {name: value for name, value in options.items() if name not in ("schedule", "params")}
    kept = copy.deepcopy(plain)
    lists = {name: tuple(value) for name, value in kept.items() if isinstance(value, list)}
    return {**options, **kept, **lists}


def _set_option(optimizer: Optimizer, name: str, value: Any) -> None:
    kind, items, before = vars(optimizer)[_RECIPE]
    if name == "params":
        if not isinstance(value, (list, tuple)) or [*map(id, value)] != [*map(id, _arrays(items))]:
            raise ValueError(f"{kind}: params cannot change. Make a new {kind}.")
        return
    options = _kept(kind, {**before, name: value})
    try:
        _send_options(optimizer, options)
    except ValueError:
        # It may not suit a group's own options, which shows only once the others have taken it.
        _send_options(optimizer, before)
        raise
    vars(optimizer)[_RECIPE] = kind, items, options


def _send_options(optimizer: Optimizer, options: dict[str, Any]) -> None:
    kind, items, _ = vars(optimizer)[_RECIPE]
    call(kind + ".set_Options", optimizer, options)
    for index, group in enumerate(items if _groups.are_groups(items) else []):
        handle = call("OptimizerFacade.GroupAt", optimizer, index)
        call("ParameterGroup.set_Options", handle, _groups.own_options(kind, group, options))


def _attributes(state: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in state.items() if not name.startswith(_OURS)}


def _blank(cls: type[Optimizer]) -> Optimizer:
    # Pickles name this function, so it keeps its name and parameters.
    return object.__new__(cls)
