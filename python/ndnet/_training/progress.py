"""Shows how training is going."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from time import monotonic
from typing import TextIO

# Seconds between reports from within an epoch. A notebook stores each one that it is sent.
_TERMINAL_PAUSE, _NOTEBOOK_PAUSE, _LOG_PAUSE = 0.1, 0.5, 60.0
_DEFAULT_WIDTH = 100
_BAR_WIDTH = 20


class Progress:
    """Writes a line for each epoch, and tells how far the current one has come.

    A terminal or a notebook gets a bar that the epoch's line then replaces. A log file gets whole
    lines only. A stream that fails is given up, since a lost terminal must not end the training.
    """

    def __init__(self, epochs: int) -> None:
        self._epochs = epochs
        self._stream, self._pause = _destination()
        self._began = self._reported = monotonic()
        # The epoch's first known time and count. A resumed epoch does not start at zero.
        self._first: tuple[float, int] | None = None
        self._drawn = 0

    def show(
        self, epoch: int, done: int, batches: int | None, ended: bool, measures: Mapping[str, float]
    ) -> None:
        """Brings the display up to date. `batches` is None if their number is not known."""
        now = monotonic()
        title = f"epoch {epoch}/{self._epochs}"
        figures = "  ".join(f"{name} {value:.4g}" for name, value in measures.items())
        if ended:
            self.close()
            self._write(f"{title}  {figures}\n")
            self._began, self._reported, self._first = now, now, None
            return
        since, start = self._first = self._first or (now, done)
        if now - self._reported < self._pause:
            return
        self._reported = now
        rate = (done - start) / (now - since) if now > since else 0
        status = f"{_position(done, batches, now - self._began, rate)}  {figures}"
        if self._pause == _LOG_PAUSE:
            self._write(f"{title}  {status}\n")
        else:
            self._draw(title, min(done / batches, 1) if batches else None, status)

    def close(self) -> None:
        """Takes the bar away."""
        if self._drawn:
            self._write("\r" + " " * min(self._drawn, self._width()) + "\r")
            self._drawn = 0

    def _draw(self, title: str, fraction: float | None, status: str) -> None:
        from tqdm import tqdm

        width, line = self._width(), f"{title}  {status}"
        room = min(_BAR_WIDTH, width - len(line) - len("||  "))
        if fraction is not None and room >= _BAR_WIDTH // 4:
            plain = "utf" not in str(getattr(self._stream, "encoding", "")).lower()
            bar = tqdm.format_meter(fraction, 1, 0, room + 2, ascii=plain, bar_format="|{bar}|")
            line = f"{title}  {bar}  {status}"
        # A line that wrapped could not be drawn over.
        line = line.ljust(self._drawn)[:width]
        self._drawn = len(line)
        self._write("\r" + line)

    def _width(self) -> int:
        if self._stream is None or self._pause != _TERMINAL_PAUSE:
            return _DEFAULT_WIDTH
        try:
            return (os.get_terminal_size(self._stream.fileno()).columns or _DEFAULT_WIDTH) - 1
        except (AttributeError, OSError, ValueError):
            return _DEFAULT_WIDTH

    def _write(self, text: str) -> None:
        if self._stream is None:
            return
        try:
            self._stream.write(text)
            self._stream.flush()
        except (OSError, ValueError):
            self._stream = None


def _destination() -> tuple[TextIO | None, float]:
    # Asking the stream, and not sys.modules, respects a redirection inside a notebook.
    if type(sys.stderr).__module__.startswith("ipykernel."):
        # A notebook shows standard error in red.
        return sys.stdout, _NOTEBOOK_PAUSE
    try:
        live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    except (AttributeError, ValueError):
        live = False
    return sys.stderr, _TERMINAL_PAUSE if live else _LOG_PAUSE


def _position(done: int, batches: int | None, elapsed: float, rate: float) -> str:
    from tqdm import tqdm

    text = f"batch {done}{f'/{batches}' if batches else ''}  {tqdm.format_interval(elapsed)}"
    if batches and done < batches and rate > 0:
        text += f", {tqdm.format_interval((batches - done) / rate)} left"
    return text
