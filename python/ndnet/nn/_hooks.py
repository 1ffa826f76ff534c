"""Forward hooks. C# calls them, and holds them weakly, so each layer keeps its own."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from ndnet._bridge import Function, call, trees

from . import _subclass

Hook = Callable[[Any, tuple[Any, ...], Any], Any]
# A key in a layer's __dict__. No member's name has a dot.
_HANDLES = "ndnet.hooks"


class HookHandle:
    """What `Layer.register_forward_hook` returns. Leaving a `with` block removes the hook."""

    def __init__(self, layer: Any, hook: Hook) -> None:
        if not callable(hook):
            raise TypeError(
                f"A forward hook is a function of (layer, inputs, output), got {hook!r}."
            )
        self._hook = hook
        self._layer = weakref.ref(layer)
        self._function = Function(self._respond)
        self._registered = call("HookFacade.Register", layer, self._function.id)
        self._siblings: list[HookHandle] = vars(layer).setdefault(_HANDLES, [])
        self._siblings.append(self)

    def remove(self) -> None:
        """Stops the calls of the hook, in predictors that were made meanwhile too."""
        call("HookFacade.Remove", self._registered)
        if self in self._siblings:
            self._siblings.remove(self)

    def __enter__(self) -> HookHandle:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()

    def _respond(self, inputs: list[Any], outputs: list[Any]) -> list[Any] | None:
        layer = self._layer()
        with _subclass.as_written(layer, inputs, outputs) as (arguments, output):
            replacement = self._hook(layer, arguments, output)
        if replacement is None:
            return None
        arrays, skeleton = trees.flatten(replacement)
        wanted = trees.flatten(output)[1]
        if repr(skeleton) != repr(wanted):
            raise TypeError(
                f"A forward hook of {type(layer).__name__} must return None, or what the layer "
                f"does, which is {wanted!r}. It returned {skeleton!r}."
            )
        return arrays


def of(layer: Any) -> list[Hook]:
    """Returns a layer's hooks, for a copy of it."""
    hooks = [handle._hook for handle in vars(layer).get(_HANDLES, [])]
    if len(hooks) != call("HookFacade.Count", layer):
        raise TypeError(
            f"This {type(layer).__name__} has a forward hook written in C#, so it cannot be "
            "pickled or copied. Remove the hook first."
        )
    return hooks
