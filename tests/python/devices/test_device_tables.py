"""Every row of the tables of ops and layers gives on a device what it gives on the CPU.

Most of the time goes to compiling kernels, so values and gradients come from one plan, and the
ops share theirs, in which independent work is fused.
"""

from functools import partial

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.tables import LAYERS, OPS
from support.tables.checks import as_tuple, noise
from support.tables.models import OfInputs
from support.tables.on_device import compare, computed, predicted, stepped
from support.tables.samplers import SAMPLERS
from support.tables.sequences import CALLS, CELLS, STATEFUL, STATEFUL_CONV

# These make arrays of their own on the CPU, which only a plan takes along to the device.
ONLY_IN_PLANS = ("filled", "plus_full", "plus_ranges")
OPS_IN_A_PLAN = 24


@pytest.mark.parametrize(
    "row", [row for row in OPS if row.function.__name__ not in ONLY_IN_PLANS], ids=str
)
def test_an_op_on_arrays(row, device):
    arrays = row.draw(np.float32, length=19)
    compare(partial(computed, row, arrays), device)


@pytest.mark.parametrize("start", range(0, len(OPS), OPS_IN_A_PLAN))
def test_ops_in_a_plan(start, device):
    rows = OPS[start : start + OPS_IN_A_PLAN]
    print(*(f"{number}: {row}" for number, row in enumerate(rows)), sep="\n")  # noqa: T201
    cases = [(lambda row=row: row, row.draw(np.float32, length=19)) for row in rows]
    compare(partial(stepped, cases), device)


@pytest.mark.parametrize("row", [*LAYERS, *CALLS], ids=str)
def test_a_layer(row, device):
    def make():
        return row.build(nn, np.float32)[0]

    arrays = as_tuple(row.draw(np.float32, batch=5))
    compare(partial(stepped, [(make, arrays)]), device)
    compare(partial(predicted, make(), arrays), device)


@pytest.mark.parametrize("recipe", CELLS, ids=str)
def test_a_recurrent_cell(recipe, device):
    def make():
        nd.seed(0)
        return recipe.build(nn)

    arrays = [noise((3, 4, recipe.args[0]), np.float32)]
    compare(partial(stepped, [(make, arrays)]), device)


@pytest.mark.parametrize("row", [STATEFUL, STATEFUL_CONV], ids=str)
def test_a_stream_carries_its_state(row, device):
    def run(where):
        predictor = nd.Predictor(row.build(nn, np.float32)[0], device=where)
        state = predictor.new_state(3)
        return {f"step {step}": predictor(row.draw(np.float32), state=state) for step in range(3)}

    compare(run, device)


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sampler_draws_the_numbers_of_the_cpu(name, device):
    def run(where):
        nd.seed(1)
        predictor = nd.Predictor(OfInputs(SAMPLERS[name]), device=where)
        return {f"draw {draw}": predictor(noise((9, 4))) for draw in range(2)}

    compare(run, device, np.float64)
