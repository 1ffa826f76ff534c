"""The chain of elementwise ops in NDNet, op by op."""

from __future__ import annotations

import formulas
from workloads import CHAINS, Variants

import ndnet as nd


def start(threads: int) -> str:
    nd.set_threads(threads)
    return "Op by op"


def chain(name: str) -> Variants:
    x, y = (nd.asarray(formulas.normal(CHAINS[name], seed)) for seed in (0, 1))
    return [lambda: formulas.chain(x, y)]
