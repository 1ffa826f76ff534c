"""Derivatives within a computation, and custom rules, give on a device what the CPU gives."""

from functools import partial

import numpy as np

import ndnet as nd
from ndnet import nn
from support import derivative_programs as programs
from support.tables.checks import noise
from support.tables.on_device import compare, computed, predicted, stepped
from support.tables.second_order import Slope


def critic():
    """It has each kind of op whose second derivative is a rule of its own."""
    nd.seed(0)
    return Slope(nn.Sequential(
        nn.Conv2D(2, 3, 3), nn.BatchNorm(3), nn.ReLU(), nn.MaxPool2D(2), nn.GELU(), nn.Flatten(),
        nn.LayerNorm(12), nn.SiLU(), nn.Dense(12, 4), nn.ELU(), nn.Softplus(), nn.HardSwish(),
    ))  # fmt: skip


def test_a_gradient_penalty_in_a_plan(device):
    arrays = [noise((4, 2, 6, 6), np.float32)]
    compare(partial(stepped, [(critic, arrays)]), device)
    compare(partial(predicted, critic(), arrays), device)


def test_branches_loops_and_rules_in_a_plan(device):
    chosen = [
        programs.derivatives_through_a_branch,
        programs.a_rule_within_a_branch_within_a_loop,
        programs.a_second_derivative_through_a_rule,
    ]
    cases = [(partial(programs.Program, function), [noise((2, 3, 4))]) for function in chosen]
    compare(partial(stepped, cases), device)


def test_arrays_on_a_device(device):
    pair = nd.custom_gradient(lambda x: (nd.sin(x), x), lambda g, x: g[0] * x + g[1])

    def slope(x):
        y = nn.gelu(nn.max_pool2d(pair(x)[0], 2)).cumprod(-1)
        unused = nd.asarray(x.detach(), requires_grad=True)
        first, zeros = nd.grad(y.sum(), [x, unused], create_graph=True, materialize_grads=True)
        return first + zeros

    compare(partial(computed, slope, [noise((1, 2, 4, 6), np.float32)]), device)
