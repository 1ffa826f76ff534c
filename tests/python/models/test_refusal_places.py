"""What cannot be traced is reported with the user's own line and layer."""

import inspect
import re

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.small_models import layer, normal

X = normal(4, 3)
OUTSIDE = nd.array(X)

FAULTS = {
    "item": lambda _, x: x * x.sum().item(),
    "if": lambda _, x: x if x.sum() > 0 else -x,
    "asarray": lambda _, x: x * np.asarray(x),
    "a NumPy function": lambda _, x: x * np.i0(x),
    "mask": lambda _, x: x * x[x > 0].sum(),
    "write": lambda _, x: x * nd.add(X, 1, out=OUTSIDE),
    "in a branch": lambda _, x: nd.cond(x.sum() > 0, lambda: x * x.sum().item(), lambda: x),
}


def place_of(function):
    return re.escape(f"See {__file__}:{inspect.getsourcelines(function)[1]}")


def model_with(forward):
    return nn.Sequential(head=nn.Dense(3, 3), blocks=nn.Sequential(nn.ReLU(), layer(forward)))


def step(model, loss=nn.mse_loss):
    nd.Trainer(model, loss, optim.SGD(model.parameters())).step(X, X)


@pytest.mark.filterwarnings("ignore:NDNet has no counterpart")
@pytest.mark.parametrize("fault", FAULTS)
def test_the_warning_and_the_error_name_the_line_and_the_layer(fault, tmp_path):
    model = model_with(FAULTS[fault])
    place = place_of(FAULTS[fault]) + r", in the layer 'blocks\.1' \(Custom\)"
    with pytest.raises(ValueError, match=place):
        nd.save(model, tmp_path / "model", example=X)
    with pytest.warns(RuntimeWarning, match=place):
        step(model)


LATE_FAULTS = {
    "a loop": lambda m, x: nd.while_loop(lambda y: y.max() > 1, lambda y: y / 2, x),
    "a view, then a write": lambda m, x: [x + m.row, nd.add(m.mean, 1, out=m.mean)][0],
    "a write, then a view": lambda m, x: [nd.add(m.mean, 1, out=m.mean), x + m.row][1],
}


@pytest.mark.parametrize("fault", LATE_FAULTS)
def test_a_fault_that_shows_only_later_is_traced_back(fault):
    model = model_with(LATE_FAULTS[fault])
    model.blocks[1].mean = nn.Buffer(nd.zeros((2, 3), nd.float32))
    model.blocks[1].row = model.blocks[1].mean[0]
    place = place_of(LATE_FAULTS[fault]) + r", in the layer 'blocks\.1' \(Custom\)"
    with pytest.warns(RuntimeWarning, match=place):
        step(model)


def test_a_loss_has_a_line_and_no_layer():
    loss = FAULTS["item"]
    with pytest.warns(RuntimeWarning, match=place_of(loss) + r"\.$"):
        step(nn.Dense(3, 3), lambda y, _: loss(None, y).sum())


def test_a_refusal_that_the_code_swallows_is_not_laid_to_the_next_layer(tmp_path):
    def forward(self, x):
        with pytest.raises(RuntimeError):
            x.sum().item()
        return self.dense(x)

    with pytest.raises(ValueError, match=r"See the layer Custom\.$"):
        nd.save(layer(forward, dense=nn.Dense(3, 3)), tmp_path / "model", example=X)
