"""Draws the ratios of the six models and of the transformers."""

from __future__ import annotations

import math
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from suites import Result

_TITLES = {
    "train": "Training step, against PyTorch",
    "predict": "One row from Python,\nagainst ONNX Runtime",
    "predict-cs": "One row from C#,\nagainst ONNX Runtime",
    "gpt": "GPT training step, against PyTorch",
    "bert": "BERT of MiniLM's shape,\nagainst ONNX Runtime",
}
_COLUMNS = 3


def draw(results: dict[str, list[Result]], path: Path) -> None:
    shown = [name for name in _TITLES if name in results]
    rows, columns = math.ceil(len(shown) / _COLUMNS), min(len(shown), _COLUMNS)
    figure = Figure(figsize=(3.3 * columns, 2.9 * rows), layout="constrained")
    for place, name in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, columns, place)
        cases = [result for result in results[name] if not result.name.endswith("-odd")]
        names = [case.name.removeprefix("GPT, ").replace(", ", ",\n") for case in cases]
        ratios = [case.ratio for case in cases]
        spread = [[c.ratio - c.low for c in cases], [c.high - c.ratio for c in cases]]
        bars = axes.barh(names, ratios, xerr=spread, color="#6a9fd4", ecolor="#666")
        axes.bar_label(bars, [f"{ratio:.2f}×" for ratio in ratios], padding=3)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_title(_TITLES[name], fontsize=10)
        axes.set_xlabel("times as fast")
        axes.invert_yaxis()
        axes.margins(x=0.2)
        axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ndnet"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
