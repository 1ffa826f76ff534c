"""The seed, the threads, and whether gradients are recorded."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from . import call


def seed(n: int) -> None:
    """Restarts the random numbers, which initialize layers, seed trainers and feed `random`."""
    call("ND.Seed", n)


@contextlib.contextmanager
def own_seed(n: int) -> Iterator[None]:
    """Gives this thread random numbers of its own, and leaves those of `seed` where they are."""
    scope = call("ArrayFacade.UseSpareGenerator", n)
    try:
        yield
    finally:
        call("ArrayFacade.EndScope", scope)


def set_threads(n: int) -> None:
    """Sets how many threads one operation may use. Results have the same bits with any number.

    The default is `NDNET_THREADS`, or else the number of processors.
    """
    call("ND.set_Threads", n)


def get_threads() -> int:
    """Returns how many threads one operation may use."""
    return int(call("ND.get_Threads"))


@contextlib.contextmanager
def no_grad() -> Iterator[None]:
    """Stops recording gradients on this thread, as a `with` block or as a decorator."""
    before = call("ArrayFacade.SetGradEnabled", False)
    try:
        yield
    finally:
        call("ArrayFacade.SetGradEnabled", before)


@contextlib.contextmanager
def enable_grad() -> Iterator[None]:
    """Records gradients again inside `no_grad`, as a `with` block or as a decorator."""
    before = call("ArrayFacade.SetGradEnabled", True)
    try:
        yield
    finally:
        call("ArrayFacade.SetGradEnabled", before)
