"""Pickles and copies layers.

A layer is made again as it was first made, and then takes its members, modes and attributes. Each
sublayer and parameter is an object of its own to pickle and copy, so what was tied stays tied.
"""

from __future__ import annotations

import copy
import inspect
import weakref
from typing import Any, NamedTuple

from ndnet._bridge import call
from ndnet._bridge.handles import Handle
from ndnet._bridge.settings import own_seed

from . import _columns, _hooks, _members, _settings
from ._state import State

# Keys in a layer's __dict__ and in its pickled state. No member's name has a dot.
_OURS, _RECIPE, _CONTENTS, _SLOTS = "ndnet.", "ndnet.recipe", "ndnet.contents", "ndnet.slots"
_SETTINGS, _HOOKS = "ndnet.settings", "ndnet.hooks"


class Recipe(NamedTuple):
    """A call of a C# constructor, and the path of the layer that is meant within what it makes.

    A name with a dot is that of a static method, which is called in a constructor's place.
    """

    name: str
    arguments: tuple[Any, ...]
    path: tuple[str, ...] = ()


class LoadedModel:
    """The graph and tensors that the layers of one loaded model share."""

    def __init__(self, handle: Handle) -> None:
        self.handle = handle

    def __reduce__(self) -> tuple[Any, ...]:
        return _model_maker(self.handle)


# One for each model, for as long as a memo holds it.
_models: weakref.WeakValueDictionary[int, LoadedModel] = weakref.WeakValueDictionary()


def remember(layer: Any, recipe: Recipe) -> None:
    """Notes how a built-in layer was made, and so were the sublayers that its constructor made."""
    vars(layer)[_RECIPE] = recipe._replace(arguments=_snapshot(recipe.arguments))
    for name in call("LayerFacade.ChildNames", layer):
        child = _members.keep(layer, name, _members.find(layer, name))
        if _maker(child) is None and not any(child is given for given in recipe.arguments):
            remember(child, recipe._replace(path=(*recipe.path, name)))


def reduce(layer: Any) -> tuple[Any, ...]:
    """Returns what `__reduce_ex__` does."""
    maker = _maker(layer)
    if maker is None:
        raise TypeError(
            f"This {repr(layer).partition('(')[0]} was made by C# code, so it cannot be pickled or "
            "copied. Save the model with ndnet.save, and load it."
        )
    return *maker, layer.__getstate__()


def can_copy(layer: Any) -> bool:
    """Whether a layer came from Python or from a file, and not from other C# code."""
    return _maker(layer) is not None


def state_of(layer: Any) -> dict[str, Any]:
    """Returns a layer's attributes, with its members and modes."""
    state = _attributes(vars(layer))
    slots = {
        name: getattr(layer, name)
        for cls in type(layer).__mro__
        for name, member in vars(cls).items()
        if cls is not Handle and inspect.ismemberdescriptor(member) and hasattr(layer, name)
    }
    state |= {_SETTINGS: _settings.values_of(layer), _HOOKS: _hooks.of(layer)}
    return {**state, _SLOTS: slots, _CONTENTS: call("CopyFacade.Contents", layer)}


def restore(layer: Any, state: dict[str, Any]) -> None:
    """Gives a layer what `state_of` returned."""
    members, training, trainable = state[_CONTENTS]
    call("CopyFacade.Restore", layer, members, training, trainable)
    _settings.restore(layer, state.get(_SETTINGS, {}))
    vars(layer).update(_attributes(state))
    for name, value in state[_SLOTS].items():
        object.__setattr__(layer, name, value)
    for name, member in members:
        _members.keep(layer, name, member)
    for hook in state.get(_HOOKS, ()):
        _hooks.HookHandle(layer, hook)


def shallow_copy(layer: Any) -> Any:
    """Returns a layer with the same members.

    The parts of a loaded model run one graph together, so they are made anew over the same arrays.
    """
    if (origin := call("CopyFacade.Origin", layer)) is None:
        make, arguments, state = reduce(layer)
        twin = make(*arguments)
        twin.__setstate__(state)
        return twin
    _, (_, tensors, _) = _model_maker(origin[0])
    shared = list(tensors.values())
    parts = [layer]
    while parts:
        for _, member in call("CopyFacade.Contents", parts.pop())[0]:
            is_part = not isinstance(member, State) and call("CopyFacade.Origin", member)
            (parts if is_part else shared).append(member)
    return copy.deepcopy(layer, {id(member): member for member in shared})


def _attributes(state: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in state.items() if not k.startswith(_OURS) or k == _columns.KEY}


def _maker(layer: Any) -> tuple[Any, tuple[Any, ...]] | None:
    # Asked first, since the C# side of a layer written in Python comes to be on first use.
    if (origin := call("CopyFacade.Origin", layer)) is not None:
        handle, path = origin
        model = _models.setdefault(call("LayerFacade.Identity", handle), LoadedModel(handle))
        return _rebuild_part, (model, path)
    recipe, calls_python = vars(layer).get(_RECIPE), _members.calls_python(layer)
    return (_rebuild, (type(layer), recipe, calls_python)) if recipe or calls_python else None


def _model_maker(handle: Handle) -> tuple[Any, tuple[Any, ...]]:
    if call("CopyFacade.TakesAnyRank", handle):
        return _import_again, tuple(call("OnnxFacade.ModelParts", handle))
    return _rebuild_model, tuple(call("CopyFacade.ModelParts", handle))


def _snapshot(value: Any) -> Any:
    """The caller may go on to change a list or a dict that it passed."""
    if type(value) is dict:
        return {key: _snapshot(item) for key, item in value.items()}
    return tuple(map(_snapshot, value)) if isinstance(value, (list, tuple)) else value


# Pickles name the functions below, so they keep their names and parameters.


def _rebuild(cls: type[Handle], recipe: Recipe | None, calls_python: bool) -> Any:
    layer = object.__new__(cls)
    built_in = None
    if recipe is not None:
        vars(layer)[_RECIPE] = recipe
        with own_seed(0):
            method = recipe.name if "." in recipe.name else recipe.name + ".new"
            built_in = call(method, *recipe.arguments)
        for name in recipe.path:
            built_in = _members.find(built_in, name)
    _members.create(layer, built_in, calls_python)
    return layer


def _rebuild_model(description: str, tensors: dict[str, Any], metadata: str) -> LoadedModel:
    return LoadedModel(call("CopyFacade.Model", description, tensors, metadata))


def _import_again(contents: Any, state: dict[str, Any], inputs: dict[str, Any]) -> LoadedModel:
    return LoadedModel(call("OnnxFacade.Model", contents, state, inputs))


def _rebuild_part(model: LoadedModel, path: str) -> Any:
    return call("CopyFacade.LayerOf", model.handle, path)
