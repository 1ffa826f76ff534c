"""Random programs on a device are held to the same results, as closely, as on the CPU."""

import pytest

from support.programs.checks import Expected, check_prediction, check_trainer, generate, seeds


@pytest.mark.parametrize("seed", seeds(4))
def test_a_program_trains_and_predicts_there(seed, device):
    program = generate(seed)
    model, batch = program.ours(), program.other_batch
    try:
        check_trainer("trainer", model, Expected(program, batch, training=True), device)
        check_prediction("original", model, [Expected(program, batch, training=False)], device)
    except Exception as error:
        raise AssertionError(f"{error}\n\n{program}") from error
