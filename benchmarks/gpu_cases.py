"""What the GPU report times. As a script, it gives the report's folder all but the program.

usage: python gpu_cases.py FOLDER
"""

from __future__ import annotations

import json
import shutil
import sys
from dataclasses import asdict, replace
from pathlib import Path

from architectures import PREDICTED, TRAINED
from workloads import ARRAYS, LARGE_NETWORKS, NETWORKS, PRODUCTS

TRAIN = NETWORKS | LARGE_NETWORKS | TRAINED
PREDICT = {name: replace(network, batch=1) for name, network in NETWORKS.items()} | PREDICTED
# A product or an array operation is queued this many times before its result is waited for.
CALLS = 10

_PYTORCH_SIDE = "worker scenarios side_cuda side_torch gpu_cases architectures workloads"


def _fill(folder: Path) -> None:
    cases = {
        "calls": CALLS,
        "train": {name: asdict(network) for name, network in TRAIN.items()},
        "predict": {name: asdict(network) for name, network in PREDICT.items()},
        "gemm": dict.fromkeys(PRODUCTS),
        "arrays": {name: asdict(operation) for name, operation in ARRAYS.items()},
    }
    (folder / "pytorch").mkdir(parents=True, exist_ok=True)
    (folder / "cases.json").write_text(json.dumps(cases), encoding="utf-8")
    for module in _PYTORCH_SIDE.split():
        shutil.copy(Path(__file__).with_name(f"{module}.py"), folder / "pytorch")


if __name__ == "__main__":
    _fill(Path(sys.argv[1]))
