"""Every op and layer has the same planned gradient in a branch within a loop as it has outside."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.small_models import layer
from support.tables import LAYERS, OPS
from support.tables.checks import as_tuple, assert_all_close, planned_gradients
from support.tables.inputs import is_float
from support.tables.sequences import CALLS


def plain(function, arrays):
    return function(arrays) + function(arrays)


def nested(function, arrays):
    """The arrays are carried, so all that the gradient reads must come out of both subgraphs."""

    def step(i, total, arrays):
        return i + 1, total + nd.cond(i < 2, function, lambda _: total, (arrays,)), arrays

    return nd.while_loop(lambda i, *_: i < 2, step, (0, 0.0, arrays))[1]


def gradients(structure, part, arrays):
    def forward(m, x):
        def function(given):
            return nd.sin(as_tuple(m.part(*given))[0].astype(np.float64)).sum() * m.gain

        return structure(function, [getattr(m, f"x{i}") for i in range(len(arrays))]) * x

    members = {
        f"x{i}": (nn.Parameter if is_float(x) else nn.Buffer)(x) for i, x in enumerate(arrays)
    }
    model = layer(forward, part=part, gain=nn.Parameter(np.ones(())), **members).astype(np.float64)
    return planned_gradients(model, np.ones(1), np.ones(1))


@pytest.mark.parametrize("row", OPS, ids=str)
def test_an_op(row):
    arrays = row.draw(np.float64, batch=2, length=3)
    assert_all_close(gradients(nested, row, arrays), gradients(plain, row, arrays))


@pytest.mark.parametrize("row", [*LAYERS, *CALLS], ids=str)
def test_a_layer(row):
    def run(structure):
        nd.seed(0)
        return gradients(structure, row.build(nn, np.float64)[0], as_tuple(arrays))

    arrays = row.draw(np.float64, batch=2)
    assert_all_close(run(nested), run(plain))
