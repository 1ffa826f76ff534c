"""The cases that are more than the time of a warm call. Each takes a side and a case's name."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np
from workloads import CALLERS, DEPTHS, IDLE_SECONDS, WIDE, WIDE_ROWS, deep, sentences

_STEPS_FOR_MEMORY = 20


def _status_bytes(field: str) -> float:
    """Linux's own count: the one from getrusage starts at the parent's."""
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return 1024.0 * int(status.partition(f"{field}:")[2].split()[0])


_peak_bytes = functools.partial(_status_bytes, "VmHWM")
_resident_bytes = functools.partial(_status_bytes, "VmRSS")


def memory(side: ModuleType, name: str) -> float:
    """The peak over some training steps."""
    step, *others = side.train(name)
    del others
    for _ in range(_STEPS_FOR_MEMORY):
        step()
    return _peak_bytes()


def cold(side: ModuleType, name: str) -> float:
    """Opens MiniLM, and encodes sentences of many lengths, each once."""
    batches = sentences()
    start = time.perf_counter()
    encode = side.open_minilm(Path())
    opened = time.perf_counter()
    if name == "opening":
        return opened - start
    for inputs in batches:
        encode(inputs)
    return _peak_bytes() if name == "peak memory" else time.perf_counter() - opened


def callers(side: ModuleType, name: str) -> float:
    """Many threads call one predictor at the same moment, with one shape after another."""
    predictor = side.new_predictor(WIDE)
    x = np.ones((WIDE.batch, *WIDE.row), np.float32)
    predictor(x)
    if name == "memory after one call":
        return _resident_bytes()
    together = threading.Barrier(CALLERS)

    def call(rows: int) -> None:
        together.wait()
        predictor(x[:rows])

    # The threads outlive the calls, as a server's do.
    with ThreadPoolExecutor(CALLERS) as pool:
        for rows in WIDE_ROWS:
            list(pool.map(call, [rows] * CALLERS))
        if name == "peak memory":
            return _peak_bytes()
        time.sleep(IDLE_SECONDS)
        return _resident_bytes()


def planning(side: ModuleType, name: str) -> float:
    """The time to a new model's first result, once the planner's own code has been compiled."""
    how, depth = DEPTHS[name]
    for _ in range(5):
        side.first_call(how, deep(100))()
    run = side.first_call(how, deep(depth))
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


SCENARIOS: dict[str, Callable[[ModuleType, str], float]] = {
    scenario.__name__: scenario for scenario in (memory, cold, callers, planning)
}
