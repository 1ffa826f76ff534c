"""Joins the ranks of an MPI job, through mpi4py."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ndnet._bridge import Function, call, host
from ndnet._bridge.settings import get_threads

# Before MPI 4, a count is a 32-bit integer.
_PIECE_BYTES = 1 << 30
# How long a rank that exits waits to hear the same from its neighbour.
_FAREWELL_SECONDS = 1.0
# How long the launcher gets to pass on the last output.
_FORWARDING_SECONDS = 0.5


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
    # mpi4py raises a RuntimeError if it finds no MPI library.
    except (ImportError, RuntimeError) as error:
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
        finally:
            _abort()

    return report_and_abort


def _abort() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    time.sleep(_FORWARDING_SECONDS)
    _library().COMM_WORLD.Abort(1)
    # MPICH may return before the launcher has ended this process.
    os._exit(1)


class _Attendance:
    """Ends the job if a rank exits while the others still need it.

    A rank that exits tells the next, in a ring, how many meetings it came to. If some ranks have
    gone and others wait, one that waits follows one that has gone, and hears of it.
    """

    def __init__(self, ranks: Any) -> None:
        self._ranks = ranks
        self._previous = (ranks.rank - 1) % ranks.size
        self._meetings = 0
        self._previous_meetings: int | None = None
        self._process = os.getpid()
        atexit.register(self._leave)

    def meet(self) -> None:
        """Returns once every rank is here, so that a collective operation cannot wait for ever."""
        self._meetings += 1
        arrival = self._ranks.Ibarrier()
        while not arrival.Test():
            attended = self._farewell()
            if attended is not None and attended < self._meetings:
                sys.stderr.write(
                    f"ndnet: rank {self._previous} has exited while others are still training, "
                    "so the job ends. To stop all ranks, call event.stop() in a callback.\n"
                )
                _abort()
            if sys.platform != "win32":
                os.sched_yield()

    def _farewell(self) -> int | None:
        """Returns how many meetings the previous rank came to, if it has exited."""
        if self._previous_meetings is None and self._ranks.Iprobe(self._previous):
            self._previous_meetings = self._ranks.recv(source=self._previous)
        return self._previous_meetings

    def _leave(self) -> None:
        if os.getpid() != self._process or _library().Is_finalized():
            return
        self._ranks.send(self._meetings, (self._ranks.rank + 1) % self._ranks.size)
        # Some libraries complain of a message that nobody took.
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while self._farewell() is None and time.monotonic() < deadline:
            time.sleep(0.001)


class _World:
    """The collective operations that C# calls. They work on .NET's memory where it lies."""

    def __init__(self) -> None:
        mpi = _library()
        # A communicator of its own keeps these messages apart from the script's.
        ranks = mpi.COMM_WORLD.Dup()
        self._attendance = _Attendance(ranks) if ranks.size > 1 else None
        self._sum = self._collective(lambda piece: ranks.Allreduce(mpi.IN_PLACE, piece))
        self._broadcast = self._collective(lambda piece: ranks.Bcast(piece.view(np.uint8)))
        self.handle = call(
            "TrainingFacade.Communicator", ranks.rank, ranks.size, self._sum.id, self._broadcast.id
        )
        machine = ranks.Split_type(mpi.COMM_TYPE_SHARED)
        self.local_rank = int(machine.rank)
        cores = _cores_of(0)
        cores_by_rank = machine.allgather(cores)
        self._neighbours = sum(bool(cores & others) for others in cores_by_rank)
        self._cores_in_use = set().union(*cores_by_rank) if machine.rank == 0 else None
        machine.Free()

    def threads(self) -> int | None:
        """Divides the threads among the ranks that run on the same cores, unless they were set."""
        if os.environ.get("NDNET_THREADS", "").strip():
            return None
        if self._cores_in_use is not None and "OMPI_COMM_WORLD_SIZE" in os.environ:
            _warn_of_idle_cores(self._cores_in_use)
        return max(1, get_threads() // self._neighbours)

    def _collective(self, operation: Callable[[Any], None]) -> Function:
        def in_pieces(buffer: Any) -> None:
            if self._attendance is not None:
                self._attendance.meet()
            flat = np.asarray(buffer).reshape(-1)
            length = _PIECE_BYTES // flat.itemsize
            for start in range(0, flat.size, length):
                operation(flat[start : start + length])

        return Function(in_pieces)


def _cores_of(process: int) -> set[int]:
    return set(getattr(os, "sched_getaffinity", lambda _: {0})(process))


def _warn_of_idle_cores(in_use: set[int]) -> None:
    """Open MPI binds ranks to cores unless told not to. Its launcher still has them all."""
    offered = _cores_of(os.getppid())
    if in_use < offered:
        host.warn(
            f"Open MPI has bound this machine's ranks to {len(in_use)} of its {len(offered)} "
            "cores, and the rest stay idle. Start the job with `mpiexec --bind-to none`."
        )


world = functools.cache(_World)
