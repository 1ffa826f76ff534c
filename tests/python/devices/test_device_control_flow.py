"""Programs that branch and loop give on a device what they give on the CPU."""

from functools import partial

import numpy as np
import pytest

from support.control_programs import PROGRAMS, Program, inputs
from support.tables.on_device import compare, stepped


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_values_and_gradients_down_either_branch(function, device):
    def without_input_gradient(m, p, x):
        return function(m, p, x.detach())

    chosen = without_input_gradient if "needs_no_gradient" in function.__name__ else function
    for x in inputs():
        run = partial(stepped, [(partial(Program, chosen), [x])], dtype=np.float64)
        compare(run, device, np.float64)
