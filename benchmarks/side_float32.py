"""MiniLM in NDNet with its float32 weights, whichever narrow ones a case names."""

from __future__ import annotations

from pathlib import Path

import side_ndnet
from workloads import Encoder


def start(threads: int) -> str:
    return f"{side_ndnet.start(threads)} in float32"


def open_narrow(folder: Path, weights: str) -> Encoder:
    return side_ndnet.open_minilm(folder)
