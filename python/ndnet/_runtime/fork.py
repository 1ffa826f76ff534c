"""Keeps a forked child away from the .NET runtime that it inherits.

The child gets the runtime's memory, pipes and signal handlers, but none of its threads. Managed
code that runs there can hang or crash, and a signal handled there is delivered to the parent.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_WRITE_XOR_EXECUTE = "DOTNET_EnableWriteXorExecute"


@contextmanager
def private_code_pages() -> Iterator[None]:
    """Makes a runtime started in this block keep its compiled code out of shared memory.

    By default .NET maps that code twice, once writable and once executable, which takes a shared
    mapping. A child that so much as drops a pythonnet object then compiles over its parent's code.
    """
    if sys.platform == "win32" or _WRITE_XOR_EXECUTE in os.environ:
        yield
        return
    os.environ[_WRITE_XOR_EXECUTE] = "0"
    try:
        yield
    finally:
        os.environ.pop(_WRITE_XOR_EXECUTE, None)


@functools.cache
def protect_children() -> None:
    """Cuts every child forked from now on loose from the runtime."""
    if sys.platform == "win32":
        return
    # .NET's handlers for these write to a pipe that a thread of the parent reads.
    forwarded = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGCHLD)
    forking = threading.local()

    def hold_signals() -> None:
        # terminate() right after start() would otherwise arrive before the handlers are replaced.
        forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, forwarded)

    def release_signals() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, forking.mask)

    def detach() -> None:
        try:
            for number in forwarded:
                signal.signal(number, signal.getsignal(number) or signal.SIG_DFL)
            _abandon_pythonnet()
        finally:
            release_signals()

    os.register_at_fork(before=hold_signals, after_in_parent=release_signals, after_in_child=detach)


def cancel_shutdown() -> None:
    """Lets the runtime end with the process, without being shut down first."""
    if pythonnet := sys.modules.get("pythonnet"):
        atexit.unregister(pythonnet.unload)
        # Its host object has a finalizer, which fails noisily once Python is half torn down.
        _leak(list(vars(pythonnet).values()))


def _abandon_pythonnet() -> None:
    """Closes the ways in which Python calls into pythonnet without being asked to."""
    # The cycle collector would run managed code to traverse each pythonnet object.
    gc.freeze()
    cancel_shutdown()
    for finder in [finder for finder in sys.meta_path if type(finder).__name__ == "DotNetFinder"]:
        _leak(finder)
        sys.meta_path.remove(finder)
    _leak(list(getattr(sys.modules.get("clr"), "__dict__", {}).values()))
    # pickle and inspect look through every module, and exit frees them.
    for name, module in list(sys.modules.items()):
        if type(module).__module__ == "CLR":
            _leak(module)
            del sys.modules[name]


def _leak(value: object) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
