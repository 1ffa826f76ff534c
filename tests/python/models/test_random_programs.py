"""Random programs give PyTorch's values and gradients: eagerly, as plans, and from a file.

Much longer ones give the same bits in fused plans as in unfused ones.
NDNET_PROGRAMS=1000 searches longer, and NDNET_PROGRAMS=731:732 runs one seed.
"""

import contextlib
import functools
import os

import numpy as np
import pytest

import ndnet as nd
from ndnet import optim
from ndnet._bridge import call
from support.programs import array_rules, network_rules
from support.programs.dialects import weights
from support.programs.program import Program, UnfitError

SEEDS = range(*map(int, os.environ.get("NDNET_PROGRAMS", "60").split(":")))
RULES = {**array_rules.RULES, **network_rules.RULES}
# Mostly what can be fused, with enough of the rest to get in its way.
CHAIN_RULES = {**RULES, array_rules.unary: 40, array_rules.binary: 50, array_rules.reduction: 5}
# A tolerance, relative to the largest number; and about the rounding error of a long sum.
PRECISIONS = {np.float32: (1e-4, 1e-6), np.float64: (1e-10, 1e-14)}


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


def check_trainer(way, model, expected):
    """The second step replays the plan, in memory that the first has used."""
    if not expected.results["gradients"].keys() - {"v0"}:
        return
    trainer = nd.Trainer(model, loss_of, optim.SGD(model.parameters(), lr=1))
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


def check_prediction(way, model, cases):
    model.load_state_dict(cases[0].program.state)
    predictor = nd.Predictor(model.eval(), threads=3)
    for expected in cases:
        expected.check_outputs(f"{way} in evaluation", model(expected.x))
    for expected in cases * 2:
        expected.check_outputs(f"{way} predictor", predictor(expected.x))


def check_empty_batch(model, program):
    """PyTorch refuses many of these, so the eager call is the reference."""
    x = program.input(0).astype(program.dtype)
    try:
        outputs = each(model(x))
    except (ValueError, IndexError):
        # Of two faults, a trace meets one in a shape before one in the data.
        with pytest.raises((ValueError, IndexError)):
            nd.Predictor(model)(x)
        return
    for planned, eager in zip(each(nd.Predictor(model)(x)), outputs, strict=True):
        np.testing.assert_allclose(planned, eager, rtol=1e-3, atol=1e-3, strict=True)
    if (loss := loss_of(outputs)).requires_grad:
        loss.backward()


def check(program, path):
    batches = program.batch, program.other_batch
    training = [Expected(program, batch, training=True) for batch in batches]
    evaluation = [Expected(program, batch, training=False) for batch in batches]
    model = program.ours()
    nd.save(model, path, example=evaluation[0].x)
    loaded = nd.load(path)
    for name, array in loaded.state_dict().items():
        np.testing.assert_array_equal(array, program.state[name], name)
    for way, layer, expected in [("original", model, training[0]), ("loaded", loaded, training[1])]:
        check_eager_training(f"{way} in training", layer, expected)
        check_trainer(f"{way} trainer", layer, expected)
        check_prediction(way, layer, evaluation)
    check_empty_batch(model, program)


# A trainer that could not make a plan would warn, and run eagerly.
@pytest.mark.filterwarnings("error:NDNet runs this model op by op")
@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_of_running_a_program_agrees_with_pytorch(seed, tmp_path):
    program = generate(seed)
    try:
        check(program, tmp_path / "model.ndnet")
    except Exception as error:
        raise AssertionError(f"{error}\n\n{program}") from error


def planned_results(program):
    """The outputs of a predictor, and the state after two steps of a trainer."""
    model = program.ours()
    x = program.input(program.other_batch).astype(program.dtype)
    results = dict(zip(program.outputs, each(nd.Predictor(model, threads=3)(x)), strict=True))
    if loss_of(model(x)).requires_grad:
        trainer = nd.Trainer(model, loss_of, optim.SGD(model.parameters(), lr=1e-4, clip_norm=1))
        results["losses"] = [trainer.step(x, np.zeros(len(x))) for _ in range(2)]
    return {**results, **model.state_dict()}


@pytest.mark.filterwarnings("error:NDNet runs this model op by op")
@pytest.mark.parametrize("seed", SEEDS)
def test_fusion_changes_no_bit_of_a_long_program(seed):
    program = generate(seed, CHAIN_RULES, lengths=(60, 160))
    fused = planned_results(program)
    call("ModelFacade.SetFusion", False)
    try:
        unfused = planned_results(program)
    finally:
        call("ModelFacade.SetFusion", True)
    for name, expected in unfused.items():
        np.testing.assert_array_equal(fused[name], expected, f"{name} of\n{program}")
