"""Generates a program, and holds each way of running it to PyTorch's results."""

import contextlib
import functools
import os

import numpy as np

import ndnet as nd
from ndnet import optim

from . import array_rules, network_rules
from .dialects import weights
from .program import Program, UnfitError

RULES = {**array_rules.RULES, **network_rules.RULES}
# A tolerance, relative to the largest number; and about the rounding error of a long sum.
PRECISIONS = {np.float32: (1e-4, 1e-6), np.float64: (1e-10, 1e-14)}


def seeds(count):
    """NDNET_PROGRAMS=1000 searches longer, and NDNET_PROGRAMS=731:732 runs one seed."""
    return range(*map(int, os.environ.get("NDNET_PROGRAMS", str(count)).split(":")))


def generate(seed, rules=RULES, lengths=(3, 14)):
    program = Program(seed, network_rules.ROWS)
    length = program.random.randint(*lengths)
    while len(program.statements) < length:
        members = len(program.members)
        with contextlib.suppress(UnfitError):
            program.random.choices(list(rules), rules.values())[0](program)
        program.drop_unused(members)
    return program


class Expected:
    """What PyTorch makes of a program, at one batch size and in one mode."""

    def __init__(self, program, batch, training):
        self.x = program.input(batch).astype(program.dtype)
        self.program, self.run = program, functools.partial(program.theirs, batch, training)
        self.results = self.run()

    @functools.cached_property
    def perturbed(self):
        return [self.run(noise=PRECISIONS[self.program.dtype][1]) for _ in range(6)]

    def check(self, way, kind, found):
        """A gradient that is missing on either side stands for zeros."""
        # In float32 some element often lies within rounding of a kink, where either side is right.
        if kind == "gradients" and self.program.has_kinks and self.program.dtype == np.float32:
            return
        arrays = self.results[kind]
        scale = max([1, *(np.abs(array).max(initial=0) for array in arrays.values())])
        allowed = PRECISIONS[self.program.dtype][0] * scale
        for name, ours in found.items():
            title = f"{way}, batch {len(self.x)}: {name} of the {kind}"
            expected = arrays.get(name, np.zeros(np.shape(ours)))
            actual = np.zeros_like(expected) if ours is None else np.asarray(ours)
            assert actual.shape == expected.shape, title
            error = np.abs(actual - expected).max(initial=0)
            if not error <= allowed:
                moved = max(
                    np.abs(run[kind].get(name, 0) - expected).max() for run in self.perturbed
                )
                assert error <= allowed + 5 * moved, f"{title} is off by {error:.3g}"

    def check_outputs(self, way, outputs):
        self.check(way, "outputs", dict(zip(self.program.outputs, each(outputs), strict=True)))

    def check_buffers(self, way, state):
        self.check(way, "buffers", {name: state[name] for name in self.results["buffers"]})


def each(outputs):
    return outputs if isinstance(outputs, tuple) else (outputs,)


def loss_of(outputs, _target=None):
    return sum((y * weights(y.shape).astype(y.dtype)).sum() for y in each(outputs))


def check_eager_training(way, model, expected):
    model.load_state_dict(expected.program.state)
    x = nd.asarray(expected.x, requires_grad=True)
    outputs = model.train().zero_grad()(x)
    expected.check_outputs(way, outputs)
    if expected.results["gradients"]:
        loss_of(outputs).backward()
    leaves = {"v0": x, **dict(model.named_parameters())}
    expected.check(way, "gradients", {name: leaf.grad for name, leaf in leaves.items()})
    expected.check_buffers(way, model.state_dict())


def check_trainer(way, model, expected, device="cpu"):
    """The second step replays the plan, in memory that the first has used."""
    if not expected.results["gradients"].keys() - {"v0"}:
        return
    trainer = nd.Trainer(model, loss_of, optim.SGD(model.parameters(), lr=1), device=device)
    before = expected.program.state
    for _ in range(2):
        model.load_state_dict(before)
        trainer.step(expected.x, np.zeros(len(expected.x)))
        after = model.state_dict()
        moves = {
            name: before[name] - np.asarray(after[name]) for name in dict(model.named_parameters())
        }
        expected.check(way, "gradients", moves)
        expected.check_buffers(way, after)


def check_prediction(way, model, cases, device="cpu"):
    model.load_state_dict(cases[0].program.state)
    predictor = nd.Predictor(model.eval(), threads=3, device=device)
    for expected in cases:
        expected.check_outputs(f"{way} in evaluation", model(expected.x))
    for expected in cases * 2:
        expected.check_outputs(f"{way} predictor", predictor(expected.x))
