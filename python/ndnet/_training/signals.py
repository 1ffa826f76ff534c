"""Keeps the user's signal handlers out of a trace."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from ndnet._bridge import Function, call

Handler = Callable[[int, FrameType | None], object]


@contextlib.contextmanager
def handled_apart() -> Iterator[None]:
    """Within this, a signal's handler runs as plain eager code.

    Python runs a handler between any two lines, and so also inside a `forward` that is being
    traced, where its ops would be taken for the model's.
    """
    is_main = threading.current_thread() is threading.main_thread()
    replaced = []
    try:
        for number in signal.valid_signals() if is_main else ():
            handler = signal.getsignal(number)
            if callable(handler) and handler is not signal.default_int_handler:
                replaced.append((number, handler, wrapper := _apart(handler)))
                signal.signal(number, wrapper)
        yield
    finally:
        for number, handler, wrapper in replaced:
            if signal.getsignal(number) is wrapper:
                signal.signal(number, handler)


def _apart(handler: Handler) -> Handler:
    def handle(number: int, frame: FrameType | None) -> None:
        def run() -> None:
            handler(number, frame)

        function = Function(run)
        call("LayerFacade.RunApart", function.id)

    return handle
