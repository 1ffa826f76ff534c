"""Runs a row on a device or on the CPU, and compares the two."""

import numpy as np

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import as_tuple, assert_all_close, noise, state_of
from support.tables.inputs import is_float


class Probe(nn.Layer):
    """Keeps a function's output, and has its float inputs as parameters."""

    def __init__(self, function, arrays, like):
        self.function, self.count = function, len(arrays)
        self.output = nn.Buffer(np.zeros(like.shape))
        for position, x in enumerate(arrays):
            setattr(self, f"input{position}", (nn.Parameter if is_float(x) else nn.Buffer)(x))

    def forward(self, unused):
        y = as_tuple(self.function(*[getattr(self, f"input{i}") for i in range(self.count)]))[0]
        self.output[...] = y
        return y


def stepped(make, arrays, device, dtype=np.float32):
    """The output, the buffers and the gradients, which a step leaves whole in SGD's momentum."""
    y = as_tuple(make()(*map(nd.asarray, arrays)))[0]
    model = Probe(make(), arrays, y).astype(dtype)
    optimizer = optim.SGD(model.parameters(), lr=1, momentum=0.5)
    trainer = nd.Trainer(model, lambda y, g: (y * g).sum(), optimizer, seed=1, device=device)
    trainer.step(np.zeros(1), noise(y.shape, dtype))
    gradients = {name: x for name, x in state_of(optimizer).items() if "momentum" in name}
    assert gradients
    return state_of(model) | gradients


def predicted(model, arrays, device):
    return dict(enumerate(as_tuple(nd.Predictor(model, device=device)(*arrays))))


def computed(row, arrays, device):
    leaves = [nd.asarray(x, requires_grad=is_float(x), device=device) for x in arrays]
    results = {"output": row(*leaves)}
    if (y := results["output"]).requires_grad:
        y.backward(nd.asarray(noise(y.shape, y.dtype), device=device))
        results |= {str(i): leaf.grad for i, leaf in enumerate(leaves) if leaf.grad is not None}
    assert {array.device for array in results.values()} == {device}
    return results


def compare(run, device, dtype=np.float32):
    actual, expected = run(device), run("cpu")
    assert_all_close(*({str(k): v for k, v in each.items()} for each in (actual, expected)), dtype)
