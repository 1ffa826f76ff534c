"""A program grows a statement at a time. PyTorch runs each, and so tells its shape and validity."""

import random
import re
from typing import NamedTuple

import numpy as np
import torch

from ndnet import nn

from .dialects import THEIRS, numbers, ours, weights

_MOST_ELEMENTS, _LARGEST = 200_000, 300


class UnfitError(Exception):
    """A statement does not suit the values that it was given."""


class Statement(NamedTuple):
    name: str
    text: str
    # Whether it adds many numbers, which each implementation does in an order of its own.
    sums: bool


class Program:
    """Holds for any length of the first axis of its input, v0."""

    def __init__(self, seed, rows):
        self.seed, self.random = seed, random.Random(seed)
        self.row = self.random.choice(rows)(self.random)
        self.batch, self.other_batch = self.random.choice([1, 1, 2, 3]), 5
        self.dtype = self.random.choice([np.float64, np.float64, np.float32])
        self.members, self.state, self.statements = {}, {}, []
        # Whether a gradient jumps somewhere, as ReLU's does at zero.
        self.has_kinks = False
        self._theirs = torch.nn.Module()
        self._runs = [
            {**THEIRS, "self": self._theirs, "v0": torch.tensor(self.input(batch))}
            for batch in dict.fromkeys([self.batch, 2, self.other_batch])
        ]

    def __str__(self):
        return "\n".join(
            [
                f"# Seed {self.seed}: v0 is {self.dtype.__name__} {(self.batch, *self.row)}.",
                *(f"self.{name} = {text}" for name, text in self.members.items()),
                *(statement.text for statement in self.statements),
                f"return {', '.join(self.outputs)}",
            ]
        )

    @property
    def names(self):
        return ["v0", *(statement.name for statement in self.statements)]

    @property
    def outputs(self):
        """The values that nothing reads."""
        read = {
            name
            for statement in self.statements
            for name in re.findall(r"v\d+", statement.text)
            if name != statement.name
        }
        return [name for name in self.names if name not in read]

    def input(self, batch):
        return numbers((batch, *self.row), self.seed)

    def shape(self, name):
        return tuple(self._runs[0][name].shape)

    def pick(self, *ranks):
        """A value of one of those ranks, or of any: most often the latest."""
        names = [name for name in self.names if not ranks or len(self.shape(name)) in ranks]
        if not names:
            raise UnfitError
        return names[-1] if self.random.random() < 0.6 else self.random.choice(names)

    def member(self, text):
        """Gives the model a layer, a parameter or a constant."""
        name = f"m{len(self.members)}"
        self.members[name] = text
        setattr(self._theirs, name, eval(text, THEIRS))
        for key, array in self._theirs.double().state_dict().items():
            if key not in self.state:
                self.state[key] = self._initial(key, array.numpy())
                array.copy_(torch.tensor(self.state[key]))
        return f"self.{name}"

    def drop_unused(self, kept):
        """Takes back the latest members, past the first `kept`, if no statement uses them."""
        for name in reversed(list(self.members)[kept:]):
            if any(re.search(rf"\b{name}\b", statement.text) for statement in self.statements):
                return
            del self.members[name]
            delattr(self._theirs, name)
            self.state = {k: v for k, v in self.state.items() if k.split(".")[0] != name}

    def assign(self, expression, **traits):
        return self.add(f"$ = {expression}", **traits)

    def add(self, text, *, sums=False, kinks=False):
        """Adds lines that leave a new value in `$`, and returns its name."""
        name = f"v{len(self.names)}"
        text = text.replace("$", name)
        for run in self._runs:
            try:
                exec(text, run)
            except (RuntimeError, ValueError, IndexError) as error:
                raise UnfitError from error
            if run[name].numel() > _MOST_ELEMENTS or not (run[name].abs() < _LARGEST).all():
                raise UnfitError
        self.statements.append(Statement(name, text, sums))
        self.has_kinks |= kinks
        return name

    def ours(self):
        model = _Ours(self).astype(self.dtype)
        model.load_state_dict(self.state)
        return model

    def theirs(self, batch, training, noise=0):
        """The outputs, the gradients and the state afterwards, all in float64.

        With noise, it shows how far rounding alone can move them.
        """
        model = self._theirs.train(training)
        model.load_state_dict({key: torch.tensor(array) for key, array in self.state.items()})
        model.zero_grad()
        x = torch.tensor(self.input(batch), requires_grad=True)
        run = {**THEIRS, "self": model, "v0": x}
        for name, text, sums in self.statements:
            exec(text, run)
            if noise and (sums or self.dtype == np.float32):
                run[name] = run[name] + noise * torch.randn_like(run[name])
        outputs = [run[name] for name in self.outputs]
        loss = sum((y * torch.tensor(weights(y.shape))).sum() for y in outputs)
        if training and loss.requires_grad:
            loss.backward()
        leaves = {"v0": x, **dict(model.named_parameters())}
        return {
            "outputs": {name: run[name].detach().numpy().copy() for name in self.outputs},
            "gradients": {key: v.grad.numpy() for key, v in leaves.items() if v.grad is not None},
            "buffers": {key: array.numpy().copy() for key, array in model.named_buffers()},
        }

    def _initial(self, key, like):
        values = numbers(like.shape, [self.seed, len(self.state)])
        if like.dtype.kind == "i":
            return like.copy()
        if key.endswith("running_var"):
            values = 0.5 + abs(values)
        elif like.ndim > 1 and "weight" in key:
            values = values / np.sqrt(like[0].size)
        elif like.size > 1 and key.endswith(".weight"):
            # A scale of zero makes all of a channel's cells tie.
            values.flat[0] *= self.random.choice([0, 1, 1])
        return np.asarray(values, np.float32).astype(np.float64)


class _Ours(nn.Layer):
    def __init__(self, program):
        super().__init__()
        names = ours(program.dtype)
        for name, text in program.members.items():
            setattr(self, name, eval(text, names))
        lines = [statement.text for statement in program.statements]
        code = compile("\n".join(lines), "<program>", "exec")
        self._parts = code, names, program.outputs

    def forward(self, x):
        code, names, outputs = self._parts
        run = {**names, "self": self, "v0": x}
        exec(code, run)
        return tuple(run[name] for name in outputs)
