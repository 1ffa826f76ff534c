"""Python objects that stand for .NET ones."""

from __future__ import annotations

from functools import partial
from typing import Any

# Handles, and negated addresses of replies, that go back with the next call. A finalizer only
# appends here: it may run in a forked child or during exit, where calling .NET would crash.
finished: list[int] = []


class Handle:
    """Keeps a .NET object alive, by its number."""

    # Each instance's finalizer is a built-in callable: Python would discard a Ctrl-C that landed
    # in one written in Python.
    __slots__ = ("__del__", "__weakref__", "_handle")
    _handle: int

    def __reduce_ex__(self, protocol: Any) -> Any:
        # A copy of the number would release the object twice, or mean another in a new process.
        raise TypeError(f"A {type(self).__name__} cannot be pickled or copied.")


_set_finalizer = vars(Handle)["__del__"].__set__
_set_handle = vars(Handle)["_handle"].__set__
_finish = finished.append


def wrap(cls: type[Handle], handle: int) -> Any:
    """Makes an instance that owns a handle, without running its constructor."""
    wrapper = object.__new__(cls)
    _set_handle(wrapper, handle)
    _set_finalizer(wrapper, partial(_finish, handle))
    return wrapper


def stand_for(owner: Handle, made: Handle) -> None:
    """Makes an instance with a `__dict__` stand for the object that another wrapper keeps alive."""
    _set_handle(owner, made._handle)
    vars(owner)["ndnet.keeper"] = made
