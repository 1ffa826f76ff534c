"""The progress display in a terminal, a pipe and a notebook, on a clock of the test's own."""

import contextlib
import io
import os
import sys

import pytest

from ndnet._training import progress

FINAL = ["epoch 1/2  loss 0.25  val_loss 0.5", "epoch 2/2  loss 0.25  val_loss 0.5"]


@pytest.fixture
def train(monkeypatch):
    """Reports two epochs of four batches, each of which takes some seconds."""
    monkeypatch.setenv("TERM", "xterm")

    def run(stream, batches=4, seconds=1.0, interrupted=False):
        now = 0.0
        monkeypatch.setattr(progress, "monotonic", lambda: now)
        with contextlib.redirect_stderr(stream), contextlib.closing(progress.Progress(2)) as shown:
            for epoch in (1, 2):
                for done in (1, 2, 3):
                    now += seconds
                    shown.show(epoch, done, batches, False, {"loss": 1 / done})
                if interrupted:
                    return
                shown.show(epoch, 4, batches, True, {"loss": 0.25, "val_loss": 0.5})

    return run


def through(reader, writer, write, encoding="utf-8"):
    with os.fdopen(writer, "w", encoding=encoding) as stream:
        write(stream)
    received = b""
    # A terminal ends with an error, where a pipe ends with nothing.
    with contextlib.suppress(OSError):
        while part := os.read(reader, 4096):
            received += part
    os.close(reader)
    return received.decode(encoding)


def in_terminal(write, columns=80, **options):
    termios = pytest.importorskip("termios")
    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, (24, columns))
    return through(reader, writer, write, **options)


def screen(text):
    """What is left to see once each carriage return has had its effect."""
    lines = []
    for line in text.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return [line for line in lines if line]


def test_a_terminal_gets_a_bar_that_leaves_one_line_an_epoch(train):
    text = in_terminal(train)
    assert f"\repoch 2/2  |{'█' * 10:20}|  batch 2/4  00:02, 00:02 left  loss 0.5" in text
    assert screen(text) == FINAL


@pytest.mark.parametrize("columns", [0, 20, 60])
def test_the_bar_never_wraps(train, columns):
    text = in_terminal(lambda stream: train(stream, interrupted=True), columns)
    assert 0 < max(map(len, text.split("\r"))) < (columns or 100)
    assert screen(text) == []


def test_a_terminal_without_unicode_or_without_a_cursor(train, monkeypatch):
    assert "|##########  " in in_terminal(train, encoding="ascii")
    monkeypatch.setenv("TERM", "dumb")
    assert in_terminal(train).splitlines() == FINAL


def test_an_unknown_number_of_batches_is_counted_without_a_bar(train):
    text = in_terminal(lambda stream: train(stream, batches=None))
    assert "\repoch 1/2  batch 2  00:02  loss 0.5" in text
    assert screen(text) == FINAL


@pytest.mark.parametrize(
    ("batches", "position"), [(4, "batch 2/4  01:20, 01:20 left"), (None, "batch 2  01:20")]
)
def test_a_pipe_gets_whole_lines_and_a_sign_of_life_each_minute(train, batches, position):
    assert through(*os.pipe(), lambda stream: train(stream, batches)).splitlines() == FINAL
    slow = through(*os.pipe(), lambda stream: train(stream, batches, seconds=40))
    assert slow.splitlines()[:2] == [f"epoch 1/2  {position}  loss 0.5", FINAL[0]]


def test_a_notebook_gets_the_bar_on_standard_output(train, capsys):
    errors = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    train(errors)
    text = capsys.readouterr().out
    assert "batch 2/4" in text
    assert (screen(text), errors.getvalue()) == (FINAL, "")


def test_importing_a_kernel_does_not_make_a_log_a_notebook(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert through(*os.pipe(), train).splitlines() == FINAL


def test_a_stream_that_is_gone_does_not_stop_training(train, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    with io.TextIOWrapper(io.FileIO(writer, "w"), "utf-8") as broken:
        train(broken)
    train(broken)
    train(None)
    assert capsys.readouterr() == ("", "")
