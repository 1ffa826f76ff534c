"""The array operations in NumPy, which runs all but `linalg` on one thread."""

from __future__ import annotations

import numpy as np
from workloads import ARRAYS, FACTORIZATIONS, Variants


def start(threads: int) -> str:
    return f"NumPy {np.__version__}"


def arrays(name: str) -> Variants:
    return [ARRAYS[name].bind(np)]


def linalg(name: str) -> Variants:
    return [FACTORIZATIONS[name].bind(np)]
