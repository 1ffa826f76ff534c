"""Small models that put a row of a table through plans and files."""

import numpy as np

import ndnet as nd
from ndnet import nn

from .inputs import B, is_float


class OfInputs(nn.Layer):
    """Applies a function to the model's inputs."""

    def __init__(self, function):
        self.function = function

    def forward(self, a, b=None, c=None):
        return self.function(*[x for x in (a, b, c) if x is not None])


class OfParameters(nn.Layer):
    """Applies a function to fixed arrays, adding to each float one a parameter named by position.

    The parameters are zeros, so that a step shows their gradients without rounding.
    """

    def __init__(self, function, arrays):
        self.function, self.arrays = function, [nd.asarray(x) for x in arrays]
        for position, x in enumerate(arrays):
            if is_float(x):
                setattr(self, str(position), nn.Parameter(np.zeros(x.shape)))

    def forward(self, unused):
        arrays = enumerate(self.arrays)
        return self.function(*[x + getattr(self, str(i)) if is_float(x) else x for i, x in arrays])


class Shifted(nn.Layer):
    """Adds a parameter of zeros to a layer's input, so that a trainer shows that gradient too."""

    def __init__(self, layer, shape):
        self.input = nn.Parameter(np.zeros(shape))
        self.layer = layer

    def forward(self, x):
        return self.layer(x + self.input)


def save_op(row, path, dtype=np.float32):
    named = dict(zip("abc", row.inputs, strict=False))
    axes = {name: {x.axes.index(B): "batch"} for name, x in named.items() if B in x.axes}
    nd.save(OfInputs(row), path, example=tuple(row.draw(dtype)), dynamic_axes=axes or ())
