"""Programs that branch and loop, each written once for NDNet and for PyTorch.

One takes a library, the parameters `a`, `b` and `v`, and an input of shape (batch, time, 4).
"""

from types import SimpleNamespace

import numpy as np

import ndnet as nd
from ndnet import nn
from support.tables.checks import noise

AXES = {"x": {0: "batch", 1: "time"}}
WEIGHTS = {"a": noise((4, 4), seed=3) / 2, "b": noise((4, 4), seed=4) / 2, "v": noise(4, seed=5)}
PROGRAMS = []


class Program(nn.Layer):
    def __init__(self, function):
        self.function = function
        for name, weight in WEIGHTS.items():
            setattr(self, name, nn.Parameter(weight))
        self.astype(np.float64)

    def forward(self, x):
        return self.function(nd, self, x)


def inputs(batch=2, time=3):
    """Two inputs, whose sums have either sign."""
    x = noise((batch, time, 4)) + 0.25
    return x, -x


def in_pytorch(function, x, g):
    """The result, and the gradients of Σ result·g, with Python's own `if` and `while`."""
    import torch

    def while_loop(cond_fn, body_fn, carried, max_iterations=np.inf):
        carried, count = tuple(map(torch.as_tensor, carried)), 0
        while count < max_iterations and cond_fn(*carried):
            carried, count = body_fn(*carried), count + 1
        return carried

    library = SimpleNamespace(
        cond=lambda pred, f, g, operands=(): f(*operands) if pred else g(*operands),
        while_loop=while_loop,
        take=lambda x, i, axis: x.select(axis, int(i)),
        **{name: getattr(torch, name) for name in ("tanh", "sqrt", "exp", "sin", "zeros_like")},
    )
    weights = {name: torch.tensor(weight, requires_grad=True) for name, weight in WEIGHTS.items()}
    y = function(library, SimpleNamespace(**weights), torch.tensor(x))
    (y * torch.tensor(g(tuple(y.shape)))).sum().backward()
    gradients = {n: torch.zeros_like(w) if w.grad is None else w.grad for n, w in weights.items()}
    return y.detach().numpy(), {name: gradient.numpy() for name, gradient in gradients.items()}


def program(function):
    PROGRAMS.append(function)
    return function


@program
def branches_with_weights_of_their_own(m, p, x):
    return m.cond(x.sum() > 0, lambda h: m.tanh(h @ p.a), lambda h: (h @ p.b) ** 2, (x * p.v,))


@program
def a_branch_that_would_give_nan(m, p, x):
    s = x.sum() * (p.v**2).sum()
    return m.cond(s > 0, lambda: x * m.sqrt(s), lambda: x * m.sqrt(-s))


@program
def a_branch_that_would_index_out_of_range(m, p, x):
    i = (x.sum() < 0) * 99
    return m.cond(i < 4, lambda: x * m.take(p.a, i, axis=0), lambda: x * p.v)


@program
def branches_that_only_pass_arrays_on(m, p, x):
    h = x @ p.a
    first, second, w = m.cond(x.sum() > 0, lambda: (h, x, p.a), lambda: (h, h, p.b.T))
    return (first * second) @ w


@program
def an_unused_result_with_an_infinite_slope(m, p, x):
    h = x * p.v
    return m.cond(x.sum() > 0, lambda: (h * h, m.sqrt(h - h)), lambda: (h + 1, h))[0]


@program
def branches_within_branches(m, p, x):
    def outer(h):
        h = m.tanh(h @ p.a)
        return h * m.cond(h.mean() > 0, lambda: h @ p.b, lambda: m.exp(h) * p.v)

    return m.cond(x.sum() > 0, outer, lambda h: outer(2 * h) + p.v, (x,))


@program
def formulas_in_branches(m, p, x):
    n, t = x.shape[:2]
    rows = m.cond(
        x.sum() > 0,
        lambda: (x.reshape(n * t, 4) @ p.a) / t**0.5,
        lambda: (x * p.v).reshape(n * t, 4) * n,
    )
    return rows.reshape(n, t * 4)


@program
def a_loop_over_time(m, p, x):
    def step(t, h):
        return t + 1, m.tanh(m.take(x, t, axis=1) @ p.a + h @ p.b.T + p.v)

    return m.while_loop(lambda t, h: t < x.shape[1], step, (0, m.zeros_like(x[:, 0])))[1]


@program
def a_loop_that_fills_an_array(m, p, x):
    def step(t, h, states):
        h, states = m.tanh(x[:, t] + h @ p.a), states * 1
        states[:, t] = h
        return t + 1, h, states

    return m.while_loop(lambda t, *_: t < x.shape[1], step, (0, x[:, 0], m.zeros_like(x)))[2]


@program
def a_loop_that_counts_down_and_swaps(m, p, x):
    def step(i, u, w, k):
        return i - 2, w, m.sin(u @ k), k.T

    _, u, w, _ = m.while_loop(lambda i, *_: i >= 0, step, (7, x * p.v, x, p.a))
    return u * w


@program
def a_loop_that_never_runs(m, p, x):
    return m.while_loop(lambda i, h: i < 0, lambda i, h: (i + 1, h @ p.a), (0, x * p.v))[1]


@program
def a_loop_that_ends_by_its_data(m, p, x):
    def step(h, total):
        return h * 0.6 + 0.05 * m.tanh(h @ p.a), total + h * p.v

    start = m.exp(x), m.zeros_like(x)
    return m.while_loop(lambda h, _: h.mean() > 0.3, step, start, max_iterations=20)[1]


@program
def a_loop_that_is_cut_short(m, p, x):
    return m.while_loop(
        lambda h: h.sum() < 1e9, lambda h: (m.sin(h @ p.a),), (x,), max_iterations=3
    )[0]


@program
def a_counter_with_an_early_exit(m, p, x):
    def goes_on(i, h):
        return (i < 6) & (h.sum() > 0.5)

    return m.while_loop(goes_on, lambda i, h: (i + 1, h * 0.4 * m.tanh(p.v) ** 2), (0, x @ p.a))[1]


@program
def a_gradient_that_takes_iterations_to_arrive(m, p, x):
    def step(i, first, second, third):
        return i + 1, first * p.v, first + second, m.sin(second) * third

    return m.while_loop(lambda i, *_: i < 4, step, (0, x, x, x))[3]


@program
def a_branch_within_loops_within_a_branch(m, p, x):
    def inner(j, h):
        return j + 1, m.cond(j % 2 == 0, lambda: m.tanh(h @ p.a), lambda: h * p.v + x)

    def outer(i, h):
        return i + 1, m.while_loop(lambda j, _: j < i, inner, (0, h), max_iterations=3)[1] @ p.b

    def loops():
        return m.while_loop(lambda i, _: i < 4, outer, (0, x))[1]

    return m.cond(x.sum() > 0, loops, lambda: x * p.v)


@program
def an_open_loop_that_needs_no_gradient(m, p, x):
    (scale,) = m.while_loop(lambda s: s > 1, lambda s: (s / 2,), ((x * x).sum(),))
    return x @ p.a * scale
