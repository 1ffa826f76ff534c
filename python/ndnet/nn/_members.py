"""Ties a layer to its C# side. These are not methods, so a subclass may use any private name."""

from __future__ import annotations

from typing import Any

from ndnet._bridge import call, wire
from ndnet._bridge.handles import Handle, stand_for

from . import _subclass

# Keys in a layer's __dict__. No member's name has a dot.
_KEPT, _RESPONDER = "ndnet.kept", "ndnet.responder"


def create(layer: Any, built_in: Handle | None, has_own_forward: bool) -> None:
    """Makes the C# side: the built-in layer itself, unless Python code must take part."""
    if built_in is None or has_own_forward:
        function = vars(layer)[_RESPONDER] = _subclass.responder(layer)
        built_in = call("PythonLayer.Create", type(layer).__name__, function.id, built_in)
    wire.identities[call("LayerFacade.Identity", built_in)] = layer
    stand_for(layer, built_in)
    for name, member in vars(layer).get(_KEPT, {}).items():
        call("LayerFacade.Set", layer, name, member)


def calls_python(layer: Any) -> bool:
    """Whether C# asks Python for the layer's forward function."""
    return _RESPONDER in vars(layer)


def find(layer: Any, name: str) -> Any:
    """Returns the sublayer, parameter or buffer of that name, or None."""
    return call("LayerFacade.Member", layer, name)


def register(layer: Any, name: str, member: Any) -> None:
    """Gives a name to a sublayer, parameter or buffer; None removes it."""
    call("LayerFacade.Set", layer, name, member)
    keep(layer, name, member)


def keep(layer: Any, name: str, member: Any) -> Any:
    """Holds a member's wrapper: C# holds the code of a Python layer only weakly."""
    if name:
        vars(layer).setdefault(_KEPT, {})[name] = member
        if name in vars(layer):
            vars(layer)[name] = member
    return member
