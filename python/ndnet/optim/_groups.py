"""Parameter groups, as PyTorch's list of dicts gives them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ndnet._arrays.ndarray import NDarray
from ndnet._bridge import call
from ndnet.nn import Layer

Params: TypeAlias = Iterable[NDarray] | Iterable[Mapping[str, Any]]
Group: TypeAlias = dict[str, Any]

# What a group may hold beside the optimizer's options.
_KEYS = ("params", "lr", "name")


def listed(kind: str, params: Any) -> list[Any]:
    """Returns the items of what was given as an optimizer's or a group's params."""
    if isinstance(params, Layer):
        raise TypeError(f"{kind} takes the parameters of a layer: pass layer.parameters().")
    if isinstance(params, Mapping):
        raise TypeError(f"{kind} takes parameters, or a list of groups, got one dict.")
    return [params] if isinstance(params, NDarray) else list(params)


def are_groups(items: list[Any]) -> bool:
    """Whether an optimizer's params are dicts, and not arrays."""
    return any(isinstance(item, Mapping) for item in items)


def checked(kind: str, group: Any, options: Mapping[str, Any]) -> Group:
    """Returns a copy of a group, with a list for its params."""
    if not isinstance(group, Mapping) or "params" not in group:
        got = f"the keys {list(group)}" if isinstance(group, Mapping) else type(group).__name__
        raise TypeError(f'{kind}: each group must be a dict with "params", got {got}.')
    for name in group:
        if name == "clip_norm":
            raise ValueError(
                f"{kind}: clip_norm is over all groups together, so a group cannot have its own."
            )
        if name not in _KEYS and name not in options:
            known = ", ".join(key for key in (*_KEYS, *options) if key != "clip_norm")
            raise TypeError(f"{kind}: a group has no option {name!r}. It may have {known}.")
    return {**group, "params": listed(kind, group["params"])}


def own_options(kind: str, group: Group, options: Mapping[str, Any]) -> Any:
    """Returns C#'s options for a group, or None if it follows the optimizer in all."""
    own = {name: value for name, value in group.items() if name in options}
    merged = {**options, **own, "clip_norm": None}
    return call("OptimizerFacade.Options", kind, merged) if own else None


def to_csharp(kind: str, group: Group, options: Mapping[str, Any]) -> Any:
    """Returns C#'s `ParameterGroup`."""
    own = own_options(kind, group, options)
    return call("OptimizerFacade.Group", group["params"], group.get("lr"), own)
