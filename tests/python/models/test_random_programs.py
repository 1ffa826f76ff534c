"""Random programs give PyTorch's values and gradients: eagerly, as plans, and from a file.

Much longer ones give the same bits in fused plans as in unfused ones.
"""

import numpy as np
import pytest

import ndnet as nd
from ndnet import optim
from ndnet._bridge import call
from support.programs import array_rules
from support.programs.checks import (
    RULES,
    Expected,
    check_eager_training,
    check_prediction,
    check_trainer,
    each,
    generate,
    loss_of,
    seeds,
)

SEEDS = seeds(60)
# Mostly what can be fused, with enough of the rest to get in its way.
CHAIN_RULES = {**RULES, array_rules.unary: 40, array_rules.binary: 50, array_rules.reduction: 5}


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
