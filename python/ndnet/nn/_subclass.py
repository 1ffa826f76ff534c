"""Runs the Python code of a layer when C# asks for it."""

from __future__ import annotations

import contextlib
import inspect
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ndnet._bridge import Function, call, trees


class _Call(NamedTuple):
    """The structure of a call of a layer's code, whose arrays C# has as flat lists."""

    layer: Callable[[], Any]
    arguments: Any
    result: Any


class _Latest(threading.local):
    """The call that last returned to C# on this thread."""

    call = _Call(lambda: None, None, None)


_latest = _Latest()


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
            result = method(
                **dict(zip(names, arrays, strict=True)), **dict.fromkeys(flags or (), True)
            )
        else:
            result = method(*arrays)
        outputs, skeleton = _outputs(reference(), result)
        _latest.call = _Call(reference, None, skeleton)
        return outputs

    return Function(respond)


def restructure(layer: Any, outputs: list[Any]) -> Any:
    """Gives outputs that C# has just had from a layer the structure that its code gave them."""
    if _latest.call.layer() is layer:
        return trees.rebuild(_latest.call.result, outputs)
    return trees.one_or_tuple(outputs)


@contextlib.contextmanager
def as_written(layer: Any, inputs: list[Any], outputs: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Gives the positional arguments and the result of a layer's call that has just ended.

    The block may call other layers, after which this one's call is the latest again.
    """
    latest = _latest.call
    is_known = latest.layer() is layer and latest.arguments is not None
    arguments = trees.rebuild(latest.arguments, inputs)[0] if is_known else tuple(inputs)
    try:
        yield arguments, restructure(layer, outputs)
    finally:
        _latest.call = latest


def call_through(layer: Any, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Calls a forward function with any arguments, so that C# sees the arrays go in and out."""
    inputs, skeleton = trees.flatten((args, kwargs))
    result = []

    def body(arrays: list[Any]) -> list[Any]:
        given, named = trees.rebuild(skeleton, arrays)
        outputs, shape = _outputs(layer, forward(*given, **named))
        result.append(shape)
        _latest.call = _Call(weakref.ref(layer), skeleton, shape)
        return outputs

    function = Function(body)
    before = _latest.call
    try:
        outputs = call("LayerFacade.CallAs", layer, inputs, function.id)
    finally:
        _latest.call = before
    return trees.rebuild(result[0], outputs)


def _outputs(layer: Any, result: Any) -> tuple[list[Any], Any]:
    outputs, skeleton = trees.flatten(result)
    if not outputs:
        raise TypeError(
            f"{type(layer).__name__} must return an array, or several, but returned {result!r}."
        )
    return outputs, skeleton
