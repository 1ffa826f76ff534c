"""`cond` and `while_loop` become ONNX's If and Loop."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.control_programs import AXES, PROGRAMS, Program, inputs
from support.onnx_exports import Exported
from support.small_models import layer, normal


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_a_program_at_other_sizes(function, tmp_path):
    model = Program(function).astype(np.float32)
    exported = Exported(model, tmp_path, inputs()[0].astype(np.float32), dynamic_axes=AXES)
    assert {"If", "Loop"} & set(exported.ops)
    for x in inputs(batch=3, time=5):
        exported.check(x.astype(np.float32))


def test_a_recurrent_layer_in_both_branches_is_stored_once(tmp_path):
    def forward(m, x):
        return nd.cond(x.sum() > 0, m.lstm, lambda x: m.lstm(2 * x), (x,))

    x = normal(2, 3, 4) + 1
    exported = Exported(layer(forward, lstm=nn.LSTM(4, 3, bidirectional=True)), tmp_path, x)
    assert sum(len(tensor.dims) == 3 for tensor in exported.proto.graph.initializer) == 2
    exported.check(x)
    exported.check(-x)


def test_the_condition_is_not_tested_past_the_last_iteration(tmp_path):
    def forward(m, x):
        return nd.while_loop(
            lambda i: nd.take(x, i) > 0, lambda i: i + 1, [0], max_iterations=len(x)
        )

    exported = Exported(layer(forward), tmp_path, normal(3))
    assert exported(np.ones(5, np.float32)) == [5]


@pytest.mark.parametrize(
    ("branch", "reason"),
    [
        (nn.GRU(4, 4, stateful=True), "carry_in .* inside a branch"),
        (lambda x: nd.nextafter(x, -x), "a float's bits"),
    ],
)
def test_what_a_branch_cannot_hold_is_named(branch, reason, tmp_path):
    def forward(m, x):
        return nd.cond(x.sum() > 0, m.branch, lambda x: x, (x,))

    example = normal(2, 3, 4) if isinstance(branch, nn.Layer) else normal(4)
    with pytest.raises(ValueError, match=reason):
        Exported(layer(forward, branch=branch), tmp_path, example)
