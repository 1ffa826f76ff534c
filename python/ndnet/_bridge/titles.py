"""Puts the name of the function that the user called in front of an error from inside it."""

from __future__ import annotations

import re
import sys
from typing import Any

# The modules whose public functions and methods compute on arrays.
_FUNCTIONS = ("ndnet._arrays.", "ndnet.nn._")
_TITLE = re.compile(r"^\w+: ")
_KINDS = ("AxisError", "IndexError", "LinAlgError", "OverflowError", "TypeError", "ValueError")


def retitle(kind: str, message: str) -> str:
    """Returns the message of a failure in C#, which knows only the step that it was asked for."""
    name = _called_function() if kind in _KINDS else None
    return message if name is None else f"{name}: {_TITLE.sub('', message)}"


def _called_function() -> str | None:
    """The outermost of NDNet's calls in progress, unless that is an operator or a layer's."""
    frame: Any = sys._getframe()
    while frame.f_back is not None and _module(frame.f_back).startswith("ndnet."):
        frame = frame.f_back
    name: str = frame.f_code.co_name
    if not _module(frame).startswith(_FUNCTIONS) or name.startswith(("_", "<")):
        return None
    owner = frame.f_globals["NDarray"] if _module(frame) == "ndnet._arrays.ndarray" else None
    public = frame.f_globals.get(name) if owner is None else vars(owner).get(name)
    return name if getattr(public, "__code__", None) is frame.f_code else None


def _module(frame: Any) -> str:
    return str(frame.f_globals.get("__name__"))
