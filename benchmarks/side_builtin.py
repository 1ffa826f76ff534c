"""NDNet's own LayerNorm and GELU, in a `Predictor`."""

from __future__ import annotations

import formulas
from workloads import FORMULAS, Variants

import ndnet as nd


def start(threads: int) -> str:
    nd.set_threads(threads)
    return "Built in"


def formula(name: str) -> Variants:
    function, shape = FORMULAS[name]
    _, built_in = formulas.both_forms(function, shape[-1])
    predictor, x = nd.Predictor(formulas.Formula(built_in)), formulas.normal(shape)
    return formulas.calls(predictor, x)
