"""What Python does on behalf of C#: warnings, and what .NET lacks of the system."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
import traceback
import warnings
from collections.abc import Iterable
from types import FrameType, TracebackType

_LIBRARIES = {"ndnet", "numpy", *sys.stdlib_module_names}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the user's line, however deep in the package the cause was met."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and _package_of(frame) == "ndnet":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def handle_signals() -> None:
    """Does nothing. Calling it lets Python run its signal handlers, and so raise on Ctrl-C."""


def line_that_raised(trace: TracebackType | None) -> str | None:
    """Returns the innermost line of a traceback that is the user's, as "model.py:12"."""
    return _first_of_the_users(reversed(list(traceback.walk_tb(trace))))


def users_line() -> str | None:
    """Returns the innermost line of the user's that is running now."""
    return _first_of_the_users(traceback.walk_stack(inspect.currentframe()))


def _first_of_the_users(lines: Iterable[tuple[FrameType, int]]) -> str | None:
    own = ((frame, n) for frame, n in lines if _package_of(frame) not in _LIBRARIES)
    return next((f"{frame.f_code.co_filename}:{number}" for frame, number in own), None)


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def copy_owner(path: str, descriptor: int) -> bool:
    """Gives an open file the owner and group of a path, and returns whether it has them."""
    if sys.platform == "win32":
        return True
    old = os.stat(path)  # noqa: PTH116 - to pair with fstat
    # Only root may give a file away, but anyone may give it to a group of their own.
    for user in (old.st_uid, -1):
        with contextlib.suppress(OSError):
            os.fchown(descriptor, user, old.st_gid)
            break
    new = os.fstat(descriptor)
    return (new.st_uid, new.st_gid) == (old.st_uid, old.st_gid)


def os_error(kind: type[OSError], message: str, code: int) -> OSError:
    """Makes the exception for an errno, or for a Windows code made negative."""
    return kind(code, message) if code > 0 else kind(0, message, None, -code)
