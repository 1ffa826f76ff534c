"""Runs the Python code of a layer when C# asks for it."""

from __future__ import annotations

import inspect
import threading
import weakref
from collections.abc import Callable
from typing import Any

from ndnet._bridge import Function, call, trees

# The structure of what a layer's code last returned to C# on this thread.
_latest = threading.local()


def responder(layer: Any) -> Function:
    """Makes the function through which a PythonLayer reaches its layer, which it holds weakly."""
    reference = weakref.ref(layer)

    def respond(
        question: str, name: str, arrays: Any = None, names: Any = None, flags: Any = None
    ) -> list[Any]:
        method = getattr(reference(), name, None)
        if not callable(method):
            raise ValueError(f"{type(reference()).__name__} has no method '{name}'.")
        if question == "inputs":
            parameters = inspect.signature(method).parameters.values()
            return [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if names:
            result = method(**dict(zip(names, arrays, strict=True)), **dict.fromkeys(flags or (), True))
        else:
            result = method(*arrays)
        outputs, _latest.skeleton = _outputs(reference(), result)
        _latest.layer = reference
        return outputs

    return Function(respond)


def restructure(layer: Any, outputs: list[Any]) -> Any:
    """Gives outputs that C# has just had from a layer the structure that its code gave them."""
    if getattr(_latest, "layer", lambda: None)() is layer:
        return trees.rebuild(_latest.skeleton, outputs)
    return trees.one_or_tuple(outputs)


def call_through(layer: Any, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Calls a forward function with any arguments, so that C# sees the arrays go in and out."""
    inputs, skeleton = trees.flatten((args, kwargs))
    result = []

    def body(arrays: list[Any]) -> list[Any]:
        given, named = trees.rebuild(skeleton, arrays)
        outputs, shape = _outputs(layer, forward(*given, **named))
        result.append(shape)
        return outputs

    function = Function(body)
    outputs = call("LayerFacade.CallAs", layer, inputs, function.id)
    return trees.rebuild(result[0], outputs)


def _outputs(layer: Any, result: Any) -> tuple[list[Any], Any]:
    outputs, skeleton = trees.flatten(result)
    if not outputs:
        raise TypeError(
            f"{type(layer).__name__} must return an array, or several, but returned {result!r}."
        )
    return outputs, skeleton
