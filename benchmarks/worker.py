"""One side of a comparison, in a process of its own. It answers each line of JSON with another."""

from __future__ import annotations

import functools
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from scenarios import SCENARIOS
from workloads import TOKEN_BATCHES, Encoder, tokens


def _median_time(run: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _time(run: Callable[[], object], seconds: float) -> float:
    run()
    _median_time(run, seconds)
    return _median_time(run, seconds)


@functools.cache
def _encoder(side: ModuleType, model: str, *options: str) -> Encoder:
    encoder: Encoder = getattr(side, f"open_{model}")(Path(), *options)
    return encoder


def _measure(side: ModuleType, task: str, seconds: float, name: str) -> float:
    if task in SCENARIOS:
        return SCENARIOS[task](side, name)
    if task in {"minilm", "bert", "narrow"}:
        *weights, batch = name.split(", ")
        encode = _encoder(side, task, *weights)
        return _time(functools.partial(encode, tokens(*TOKEN_BATCHES[batch])), seconds)
    return min(_time(run, seconds) for run in getattr(side, task)(name))


def main() -> None:
    side = importlib.import_module("side_" + sys.argv[1])
    print(json.dumps(side.start(int(sys.argv[2]))), flush=True)
    for line in sys.stdin:
        task, seconds, names = json.loads(line)
        print(json.dumps([_measure(side, task, seconds, name) for name in names]), flush=True)


if __name__ == "__main__":
    main()
