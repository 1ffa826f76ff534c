"""The options of a built-in layer's constructor, as attributes. C# holds their values."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from ndnet._bridge import call, host, wire
from ndnet._bridge.handles import Handle

from . import _members
from ._spatial_functions import as_pair

# Options that are sublayers or arrays, and so are read and replaced as members; or data.
_MEMBERS = {"decoder", "encoder", "kernel", "layer", "layers", "mean", "std", "table"}
_MEMBERS |= {"decoder_layer", "encoder_layer", "norm"}
# PyTorch's options that change no result, and are taken so that its calls work.
_IGNORED = {"enable_nested_tensor", "mask_check"}
_ALIASES = {"dim": "axis"}
# Options that take only one value, and that C# therefore lacks.
_CONSTANTS = {"batch_first": True}


@functools.cache
def _options_of(constructor: Callable[..., None]) -> tuple[str, ...]:
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    named = (p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return tuple(name for name in named if name not in _MEMBERS | _IGNORED)


def _built_in(layer: Any) -> type[Any]:
    return next(c for c in type(layer).__mro__ if c in wire.layer_classes.values())


def _resolve(layer: Any, name: str) -> str:
    """An alias counts only beside the option that it stands for."""
    meant = _ALIASES.get(name, name)
    return meant if meant in _options_of(_built_in(layer).__init__) else name


def require_batch_first(kind: str, batch_first: bool) -> None:
    """For the constructors that take PyTorch's `batch_first`."""
    if not batch_first:
        raise ValueError(
            f"{kind}: sequences are always (batch, time, features). The weights are the same "
            "either way, so leave out batch_first, and pass x.swapaxes(0, 1)."
        )


def is_option(layer: Any, name: str) -> bool:
    """Whether the layer has a built-in part, whose constructor takes this name."""
    return name in _options_of(_built_in(layer).__init__) and bool(
        call("SettingsFacade.Exist", layer)
    )


def read(layer: Any, name: str) -> Any:
    """Returns an option's value. Sizes along two axes come as a pair."""
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    value = call("SettingsFacade.Get", layer, _resolve(layer, name))
    return tuple(value) if isinstance(value, list) else value


def assign(layer: Any, name: str, value: Any) -> bool:
    """Sets an option, or raises. Returns whether that is all, and no attribute is to be stored."""
    if not is_option(layer, name):
        _refuse_if_loaded(layer, name, value)
        return False
    if name == "bias" and _is_parameter_name(layer):
        if not (value is None or value is False or isinstance(value, Handle)):
            raise TypeError(f"'bias' takes an nn.Parameter or None, got {type(value).__name__}.")
        return False
    if type(layer) is _built_in(layer):
        _set(layer, _changes(layer, name, value))
        vars(layer).pop(name, None)
        return True
    return _assign_in_subclass(layer, name, value)


def _assign_in_subclass(layer: Any, name: str, value: Any) -> bool:
    """A subclass may use an option's name for a value of its own, and reads back what it gave."""
    is_own = name in vars(layer) and not _has(layer, name, vars(layer)[name])
    if is_own or (callable(value) and _members.calls_python(layer)):
        return False
    if not is_being_constructed(layer):
        _set(layer, _changes(layer, name, value))
    elif not _has(layer, name, value) and not _takes_in_constructor(layer, name, value):
        warn_of_own_attribute(layer, _built_in(layer).__name__, name)
    return False


def _takes_in_constructor(layer: Any, name: str, value: Any) -> bool:
    # Its own forward may apply the value itself, as a causal convolution does its padding.
    if _members.calls_python(layer):
        return False
    try:
        _set(layer, _changes(layer, name, value))
    except (TypeError, ValueError):
        return False
    return True


def is_being_constructed(owner: object) -> bool:
    """Whether an `__init__` of this object is running on this thread."""
    frame: Any = sys._getframe()
    while frame is not None:
        code = frame.f_code
        is_init = code.co_name == "__init__" and code.co_argcount > 0
        if is_init and frame.f_locals.get(code.co_varnames[0]) is owner:
            return True
        frame = frame.f_back
    return False


def warn_of_own_attribute(owner: object, built_in: str, name: str) -> None:
    """Says that a subclass's attribute hides an option, and leaves it as it was."""
    host.warn(
        f"{type(owner).__name__} sets its own '{name}', which {built_in} does not use. "
        "Pass the value to super().__init__, or give the attribute another name."
    )


def values_of(layer: Any) -> dict[str, Any]:
    """Returns the options that a copy must be given."""
    names = _options_of(_built_in(layer).__init__)
    skipped = {"bias", *_ALIASES, *_CONSTANTS}
    return {n: read(layer, n) for n in names if n not in skipped and is_option(layer, n)}


def restore(layer: Any, values: dict[str, Any]) -> None:
    """Gives a layer what `values_of` returned."""
    if "ceil_mode" in values:
        # A pool's padding is limited by its window, and none suits any window.
        _set(layer, {"padding": 0})
    if values:
        _set(layer, values)


def _is_parameter_name(layer: Any) -> bool:
    return any("bias" in inspect.get_annotations(cls) for cls in _built_in(layer).__mro__)


def _changes(layer: Any, name: str, value: Any) -> dict[str, Any]:
    """What an assignment means for C#, as the constructor would have passed it."""
    if name in ("scale_factor", "size") and value is not None:
        given = as_pair(value) if name == "scale_factor" else value
        return {"scale_factor": None, "size": None, name: given}
    if name == "output_size":
        value = as_pair(value)
    if value is None and name == "align_corners":
        value = False
    if value is None and name == "stride" and is_option(layer, "ceil_mode"):
        value = read(layer, "kernel_size")
    return {_resolve(layer, name): value}


def _has(layer: Any, name: str, value: Any) -> bool:
    if name in _CONSTANTS:
        return bool(value == _CONSTANTS[name])
    try:
        changes = _changes(layer, name, value).items()
        return all(call("SettingsFacade.Has", layer, *change) for change in changes)
    except (TypeError, ValueError):
        return False


def _set(layer: Any, changes: dict[str, Any]) -> None:
    for name in changes.keys() & _CONSTANTS.keys():
        if changes.pop(name) != _CONSTANTS[name]:
            raise ValueError(f"{_built_in(layer).__name__}: {name} cannot change.")
    call("SettingsFacade.Set", layer, changes)


def _refuse_if_loaded(layer: Any, name: str, value: Any) -> None:
    """The options of a loaded layer are numbers in its file's graph."""
    if type(layer) is not wire.layer_classes[None] or isinstance(value, Handle):
        return
    kind = call("SettingsFacade.LoadedKind", layer)
    built_in = wire.layer_classes.get(kind) if kind else None
    if built_in is not None and name in _options_of(built_in.__init__):
        raise ValueError(
            f"This {kind} was loaded from a file, so its {name} cannot change. "
            f"Put a new nn.{kind} in its place with model.replace."
        )
