"""Joins the ranks of an MPI job, through mpi4py."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ndnet._bridge import Function, call
from ndnet._bridge.settings import get_threads


def rank() -> int:
    """Returns this process's number, from 0. Let rank 0 alone save and print."""
    return int(_library().COMM_WORLD.rank)


def size() -> int:
    """Returns how many processes there are."""
    return int(_library().COMM_WORLD.size)


@functools.cache
def _library() -> Any:
    try:
        from mpi4py import MPI
    except ImportError as error:
        raise ImportError(
            "ndnet.distributed needs mpi4py and an MPI library: pip install mpi4py mpich"
        ) from error
    if MPI.COMM_WORLD.size > 1:
        sys.excepthook = _then_abort(sys.excepthook)
    return MPI


def _then_abort(hook: Callable[..., Any]) -> Callable[..., None]:
    """Makes an uncaught exception end every rank, since the others would wait for ever."""

    def report_and_abort(*arguments: Any) -> None:
        try:
            hook(*arguments)
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(AttributeError, OSError, ValueError):
                    stream.flush()
        finally:
            _library().COMM_WORLD.Abort(1)

    return report_and_abort


class _World:
    """The collective operations that C# calls. They work on .NET's memory where it lies."""

    def __init__(self) -> None:
        mpi = _library()
        # A communicator of its own keeps these messages apart from the script's.
        ranks = mpi.COMM_WORLD.Dup()
        self._sum = Function(lambda buffer: ranks.Allreduce(mpi.IN_PLACE, np.asarray(buffer)))
        self._broadcast = Function(
            lambda buffer: ranks.Bcast(np.asarray(buffer).reshape(-1).view(np.uint8))
        )
        self.handle = call(
            "TrainingFacade.Communicator", ranks.rank, ranks.size, self._sum.id, self._broadcast.id
        )
        machine = ranks.Split_type(mpi.COMM_TYPE_SHARED)
        cores = getattr(os, "sched_getaffinity", lambda _: {0})(0)
        self._neighbours = sum(bool(cores & others) for others in machine.allgather(cores))
        machine.Free()

    def threads(self) -> int | None:
        """Divides the threads among the ranks that run on the same cores, unless they were set."""
        if os.environ.get("NDNET_THREADS", "").strip():
            return None
        return max(1, get_threads() // self._neighbours)


world = functools.cache(_World)
