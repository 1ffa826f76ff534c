"""Runs rows on a device or on the CPU, and compares the two."""

import numpy as np

import ndnet as nd
from ndnet import nn, optim

from .checks import as_tuple, assert_all_close, noise, state_of
from .inputs import is_float


class Probe(nn.Layer):
    """Keeps a function's output, and has its float inputs as parameters."""

    def __init__(self, make, arrays):
        self.function, self.count = make(), len(arrays)
        self.output = nn.Buffer(nd.zeros_like(as_tuple(make()(*map(nd.asarray, arrays)))[0]))
        for position, x in enumerate(arrays):
            setattr(self, f"input{position}", (nn.Parameter if is_float(x) else nn.Buffer)(x))

    def forward(self):
        y = as_tuple(self.function(*[getattr(self, f"input{i}") for i in range(self.count)]))[0]
        self.output[...] = y
        return y


class Probes(nn.Layer):
    """Joins the float outputs in one vector, so that all cases share the kernel of their loss."""

    def __init__(self, cases):
        self.cases = nn.LayerList([Probe(*case) for case in cases])
        self.anchor = nn.Parameter(np.zeros(1))

    def forward(self, unused):
        outputs = [case.forward() for case in self.cases]
        return nd.concat([self.anchor, *[y.ravel() for y in outputs if is_float(y)]])


def stepped(cases, device, dtype=np.float32):
    """The outputs and buffers of one plan, and its gradients, which SGD's momentum keeps whole.

    A case is what makes a function, and the arrays to give it. Results have its number in front.
    """
    model = Probes(cases).astype(dtype)
    size = 1 + sum(case.output.size for case in model.cases if is_float(case.output))
    optimizer = optim.SGD(model.parameters(), lr=1, momentum=0.5)
    trainer = nd.Trainer(model, nd.dot, optimizer, seed=1, device=device)
    trainer.step(np.zeros(1), noise(size, dtype))
    gradients = {name: x for name, x in state_of(optimizer).items() if "momentum" in name}
    assert gradients
    return state_of(model.cases) | gradients


def predicted(model, arrays, device):
    outputs = as_tuple(nd.Predictor(model, device=device)(*arrays))
    return {f"output {position}": y for position, y in enumerate(outputs)}


def computed(row, arrays, device):
    leaves = [nd.asarray(x, requires_grad=is_float(x), device=device) for x in arrays]
    y = row(*leaves)
    if y.requires_grad:
        y.backward(nd.asarray(noise(y.shape, y.dtype), device=device))
    gradients = {f"gradient {i}": x.grad for i, x in enumerate(leaves) if x.grad is not None}
    assert {array.device for array in (y, *gradients.values())} == {device}
    return {"output": y, **gradients}


def compare(run, device, dtype=np.float32):
    """`run` takes a device, and gives arrays by name."""
    assert_all_close(run(device), run("cpu"), dtype)
