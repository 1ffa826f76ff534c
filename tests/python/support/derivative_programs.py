"""Programs that take derivatives or bring rules, each written once for NDNet and for PyTorch.

One takes a library, the parameters `a`, `b` and `v`, and an input of shape (batch, time, 4). Its
result has that shape too.
"""

from types import SimpleNamespace

import torch

from support.control_programs import AXES, WEIGHTS, Program

__all__ = ["AXES", "PROGRAMS", "RULES", "Program", "in_pytorch"]

PROGRAMS = []
RULES = []
"""Those that take no derivative themselves."""


class _Torch:
    """PyTorch, with NDNet's names for what these programs use."""

    @staticmethod
    def grad(*args, **kwargs):
        return torch.autograd.grad(*args, **kwargs, retain_graph=True)

    @staticmethod
    def asarray(x, requires_grad):
        return x if x.requires_grad else x.detach().requires_grad_(requires_grad)

    @staticmethod
    def cond(pred, true_fn, false_fn):
        return true_fn() if pred else false_fn()

    @staticmethod
    def while_loop(cond_fn, body_fn, carried):
        while cond_fn(*carried):
            carried = body_fn(*carried)
        return carried

    @staticmethod
    def custom_gradient(forward, backward):
        class Function(torch.autograd.Function):
            @staticmethod
            def forward(context, *inputs):
                outputs = forward(*inputs)
                context.is_tuple = isinstance(outputs, tuple)
                context.save_for_backward(*inputs, outputs[0] if context.is_tuple else outputs)
                return outputs

            @staticmethod
            def backward(context, *gradients):
                *inputs, output = context.saved_tensors
                named = {"output": output} if backward.__code__.co_kwonlyargcount else {}
                return backward(gradients if context.is_tuple else gradients[0], *inputs, **named)

        return Function.apply

    def __getattr__(self, name):
        return getattr(torch, name)


def in_pytorch(function, x, g):
    """The result, and the gradients of Σ result·g that exist."""
    weights = {name: torch.tensor(weight, requires_grad=True) for name, weight in WEIGHTS.items()}
    y = function(_Torch(), SimpleNamespace(**weights), torch.tensor(x))
    y.backward(torch.tensor(g))
    return y.detach().numpy(), {k: w.grad.numpy() for k, w in weights.items() if w.grad is not None}


def program(function):
    PROGRAMS.append(function)
    return function


def rule(function):
    RULES.append(function)
    return program(function)


def network(m, p, x):
    return m.tanh(x @ p.a) @ p.b * p.v


@program
def a_laplacian(m, p, x):
    x.requires_grad = True
    (slope,) = m.grad(network(m, p, x).mean(), x, create_graph=True)
    return sum(m.grad(slope[..., i].sum(), x, create_graph=True)[0] for i in range(2))


@program
def a_derivative_that_is_a_constant(m, p, x):
    x = m.asarray(x, requires_grad=True)
    y = network(m, p, x)
    return m.grad(y, x, m.cos(y))[0] * y


@program
def a_seed_that_needs_a_gradient(m, p, x):
    x = m.asarray(x, requires_grad=True)
    y = m.sin(x @ p.a)
    return m.grad([y, y.sum()], x, [x @ p.b, None], create_graph=True)[0]


@program
def inputs_that_depend_on_each_other(m, p, x):
    x = m.asarray(x, requires_grad=True)
    h = m.tanh(x @ p.a)
    first, second = m.grad((m.sin(h @ p.b) * x).sum(), [x, h], create_graph=True)
    return first * second


@program
def a_step_of_descent_on_the_weights(m, p, x):
    a, v = m.grad((network(m, p, x) ** 2).mean(), [p.a, p.v], create_graph=True)
    return network(m, SimpleNamespace(a=p.a - 0.1 * a, b=p.b, v=p.v - 0.1 * v), x)


@program
def a_use_before_the_gradient_was_required(m, p, x):
    h = x * 2
    before = m.sin(h)
    h.requires_grad = True
    return m.grad((network(m, p, h) * before).sum(), h, create_graph=True)[0]


@program
def a_detached_part_and_a_write(m, p, x):
    x = m.asarray(x, requires_grad=True)
    h = x @ p.a
    h[..., 1:3] *= x[..., :2].detach()
    return m.grad(m.sin(h).sum(), x, create_graph=True)[0]


@program
def a_derivative_for_an_outside_array(m, p, x):
    points = m.asarray(m.from_dlpack(WEIGHTS["b"].copy()), requires_grad=True)
    return x @ m.grad(network(m, p, points).sum(), points, create_graph=True)[0]


@program
def derivatives_through_a_branch(m, p, x):
    x = m.asarray(x, requires_grad=True)
    y = m.cond(x.sum() > 0, lambda: m.sin(x @ p.a), lambda: m.exp(x * p.v))
    (slope,) = m.grad((y @ p.b).sum(), x, create_graph=True)
    return m.grad((slope * slope).sum(), x, create_graph=True)[0]


@program
def a_derivative_within_a_loop(m, p, x):
    def descend(i, h):
        h = m.asarray(h, requires_grad=True)
        return i + 1, h - 0.1 * m.grad(network(m, p, h).sum(), h, create_graph=True)[0]

    return m.while_loop(lambda i, _: i < 3, descend, (0, x))[1]


@rule
def rounding_with_a_straight_gradient(m, p, x):
    return m.custom_gradient(m.round, lambda g, x: g * (abs(x) < 1))(x @ p.a) @ p.b


@rule
def a_reversed_gradient_that_follows_a_length(m, p, x):
    reverse = m.custom_gradient(lambda x: x * 1, lambda g, x: -g / x.shape[1])
    return m.sin(reverse(x @ p.a)) * p.v


@rule
def a_rule_for_several_arrays(m, p, x):
    def backward(g, x, v, w):
        return g[0] * 2 + g[2], g[0] * x, None

    function = m.custom_gradient(lambda x, v, w: (x * v, x > 0, x + w), backward)
    scaled, positive, _ = function(x @ p.a, p.v, p.b[0].detach())
    return scaled * positive


@rule
def a_rule_that_reads_arrays_from_outside(m, p, x):
    h = m.cos(x)
    return m.custom_gradient(m.tanh, lambda g, x: (g * h) @ p.b)(x @ p.a)


@rule
def a_rule_within_a_branch_within_a_loop(m, p, x):
    def step(i, h):
        outside = m.cos(h).detach()
        function = m.custom_gradient(m.sin, lambda g, x, *, output: g * output * outside)
        return i + 1, m.cond(i != 1, lambda: function(h @ p.a), lambda: h * p.v)

    return m.while_loop(lambda i, _: i < 3, step, (0, x))[1]


@program
def a_second_derivative_through_a_rule(m, p, x):
    x = m.asarray(x, requires_grad=True)
    function = m.custom_gradient(m.exp, lambda g, x, *, output: g * output * m.cos(x))
    return m.grad((function(x @ p.a) * p.v).sum(), x, create_graph=True)[0]
