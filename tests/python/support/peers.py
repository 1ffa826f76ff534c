"""Holds a model to a PyTorch module with the same state_dict: eagerly, in plans and from a file."""

import numpy as np
import torch

import ndnet as nd
from ndnet import nn
from support.tables.checks import (
    assert_all_close,
    assert_close,
    gradients_of,
    noise,
    planned_gradients,
    state_of,
)
from support.tables.models import Shifted
from support.tables.second_order import Slope


def randomize(model, seed=0):
    """Gives every parameter and statistic, biases included, random values that float32 holds."""
    state = state_of(model)
    for index, (name, value) in enumerate(state.items()):
        if value.dtype.kind == "f" and not name.endswith("lora.scale"):
            drawn = noise(value.shape, seed=seed + index) / 4
            state[name] = np.abs(drawn) + 0.5 if name.endswith("running_var") else drawn
    model.load_state_dict(state)
    return model


def pair(model, peer, dtype=np.float64):
    """Both, with the same random weights. The peer computes in float64."""
    randomize(model.astype(dtype))
    assert list(model.state_dict()) == list(peer.state_dict())
    peer.double().load_state_dict({k: torch.tensor(v) for k, v in state_of(model).items()})
    return model, peer


def as_torch(value):
    return torch.tensor(value) if isinstance(value, np.ndarray) else value


class WithOptions(nn.Layer):
    """Calls a layer with keywords that are no inputs of the model."""

    def __init__(self, layer, **options):
        self.layer, self.options = layer, options

    def forward(self, *arrays):
        return self.layer(*arrays, **self.options)


def assert_matches(model, peer, arrays, options=None, peer_options=None, dtype=np.float64):
    """Compares outputs, state and all gradients; then does so in plans."""
    options = options or {}
    given = {k: as_torch(v) for k, v in (options if peer_options is None else peer_options).items()}
    theirs = {id(x): torch.tensor(x, requires_grad=True) for x in arrays}
    ours = {id(x): nd.asarray(x.astype(dtype), requires_grad=True) for x in arrays}

    def expect():
        y = peer(*[theirs[id(x)] for x in arrays], **given)
        return y[0] if isinstance(y, tuple) else y

    expected, y = expect(), model(*[ours[id(x)] for x in arrays], **options)
    g = noise(y.shape, seed=9)
    expected.backward(torch.tensor(g))
    y.backward(g.astype(dtype))
    assert_close(y, expected.detach(), dtype)
    assert_all_close(gradients_of(model), gradients_of(peer), dtype)
    assert_all_close(
        {k: x.grad for k, x in ours.items()}, {k: x.grad for k, x in theirs.items()}, dtype
    )
    assert_all_close(model.state_dict(), peer.state_dict(), dtype)

    whole = WithOptions(model, **options)
    peer.eval()
    assert_close(nd.Predictor(whole)(*arrays), expect().detach(), dtype)
    if model.parameters():
        planned = planned_gradients(whole, tuple(arrays), g.astype(dtype))
        wanted = {f"layer.{name}": gradient for name, gradient in gradients_of(peer).items()}
        assert_all_close(planned, wanted, dtype)


def assert_second_derivatives_match(model, peer, x):
    """Compares the gradients of a weighted sum of the input's gradient, eagerly and in a plan."""
    g, theirs, ours = (
        noise(x.shape, seed=9),
        torch.tensor(x, requires_grad=True),
        nd.asarray(x, requires_grad=True),
    )
    (slope,) = torch.autograd.grad(peer(theirs).sin().sum(), theirs, create_graph=True)
    slope.backward(torch.tensor(g))
    expected = {f"layer.{name}": y for name, y in gradients_of(peer).items()} | {
        "input": theirs.grad
    }

    slopes = Slope(model)
    slopes(ours).backward(g)
    assert_all_close(gradients_of(slopes) | {"input": ours.grad}, expected)
    planned = planned_gradients(Shifted(slopes, x.shape).astype(np.float64), x, g)
    assert_all_close({name.removeprefix("layer."): y for name, y in planned.items()}, expected)
