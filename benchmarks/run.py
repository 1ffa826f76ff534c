"""Measures NDNet against its peers, side by side, and prints Markdown tables.

Each side runs in its own process, and they take turns, so that a noisy machine treats them alike.
A ratio is the peer's figure over NDNet's, so above 1 NDNet is ahead. Run nothing else meanwhile.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sides import Bench, Side
from suites import SUITES, Result, Suite

# Longer than any peer's threads spin once their work is done.
_SETTLE_SECONDS = 0.25


def _round(suite: Suite, names: list[str], ours: Side, peer: Side) -> list[list[float]]:
    """The sides swap every second or so, as a shared machine's speed changes about that often."""
    figures: list[list[float]] = [[], []]
    count = max(1, int(0.2 / suite.seconds)) if suite.seconds else 1
    for start in range(0, len(names), count):
        for side, found in zip((ours, peer), figures, strict=True):
            found.extend(side.measure(suite, names[start : start + count]))
        time.sleep(_SETTLE_SECONDS)
    return figures


def _compare(
    bench: Bench, suite: Suite, peer_name: str, names: list[str], rounds: int
) -> list[Result]:
    with contextlib.closing(bench.side(suite.ours)) as ours:
        with contextlib.closing(bench.side(peer_name)) as peer:
            turns = [_round(suite, names, ours, peer) for _ in range(rounds)]
        print(f"\n| {suite.name} | {ours.title} | {peer.title} | Ratio | Spread |")
    print("|---|---|---|---|---|")
    results = []
    for index, name in enumerate(names):
        mine, theirs = ([turn[side][index] for turn in turns] for side in (0, 1))
        ratios = [other / own for own, other in zip(mine, theirs, strict=True)]
        results.append(result := Result(name, statistics.median(ratios), min(ratios), max(ratios)))
        figures = " | ".join(suite.figure(name, statistics.median(one)) for one in (mine, theirs))
        print(f"| {name} | {figures} | {result.ratio:.2f} | {result.low:.2f}–{result.high:.2f} |")
    return results


def _measure_alone(bench: Bench, suite: Suite, names: list[str], rounds: int) -> None:
    with contextlib.closing(bench.side(suite.ours)) as ours:
        turns = [ours.measure(suite, names) for _ in range(rounds)]
    print(f"\n| {suite.name} | {ours.title} | Lowest | Highest |\n|---|---|---|---|")
    for name, figures in zip(names, zip(*turns, strict=True), strict=True):
        shown = (statistics.median(figures), min(figures), max(figures))
        print(f"| {name} | {' | '.join(suite.figure(name, one) for one in shown)} |", flush=True)


def _summarize(group_of: Callable[[str], str], results: list[Result]) -> None:
    print()
    ordered = sorted(results, key=lambda result: group_of(result.name))
    for group, members in itertools.groupby(ordered, key=lambda result: group_of(result.name)):
        ratios = [member.ratio for member in members]
        mean = statistics.geometric_mean(ratios)
        print(f"- {group}: geometric mean {mean:.2f}, lowest {min(ratios):.2f}", flush=True)


def main() -> None:
    usual = [name for name, suite in SUITES.items() if suite.usual]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)}; by default {usual}")
    parser.add_argument("--only", default="", help="a regular expression that cases must match")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--avx2", action="store_true", help="turn AVX-512 off where a switch can")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the models' ratios")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")

    results = {}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.threads, options.avx2)
        for suite in map(SUITES.__getitem__, options.suites or usual):
            names = [name for name in suite.cases if re.search(options.only, name)]
            if not names:
                continue
            bench.prepare(suite, names)
            if suite.peer is None:
                _measure_alone(bench, suite, names, options.rounds)
                continue
            results[suite.name] = _compare(bench, suite, suite.peer, names, options.rounds)
            if suite.group:
                _summarize(suite.group, results[suite.name])
    if options.chart:
        import chart

        chart.draw(results, options.chart)


if __name__ == "__main__":
    main()
