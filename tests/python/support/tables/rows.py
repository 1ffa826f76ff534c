"""What a row of each table holds."""

import numpy as np

from .inputs import as_input, is_float

POSITIVE = ("running_var", "std", "kernel")
"""The buffers that must not be negative."""


def _arguments(positional, named):
    return ",".join([*map(str, positional), *(f"{k}={v}" for k, v in named.items())])


class Op:
    """An NDNet function, its reference, its inputs, and keyword arguments for both.

    `smooth=False` says that finite differences do not give the gradient, as at a tie.
    """

    def __init__(self, function, reference, *inputs, smooth=True, **options):
        self.function, self.reference, self.options = function, reference, options
        self.inputs = [as_input(given) for given in inputs]
        self.smooth = smooth

    def __call__(self, *arrays):
        return self.function(*arrays, **self.options)

    def expect(self, arrays):
        wide = [x.astype(np.float64) if is_float(x) else x for x in arrays]
        y, backward = self.reference(*wide, **self.options)
        return np.asarray(y), backward

    def draw(self, dtype=np.float64, **lengths):
        rng = np.random.default_rng(0)
        arrays = [given.draw(rng, **lengths) for given in self.inputs]
        return [x.astype(dtype) if is_float(x) else x for x in arrays]

    def has(self, axis):
        return any(axis in given.axes for given in self.inputs)

    def __str__(self):
        return f"{self.function.__name__}({_arguments(self.inputs, self.options)})".replace(" ", "")


class Recipe:
    """A constructor call, which NDNet, the reference and PyTorch can each carry out."""

    def __init__(self, name, *args, **kwargs):
        self.name, self.args, self.kwargs = name, args, kwargs

    def build(self, library):
        args = [a.build(library) if isinstance(a, Recipe) else a for a in self.args]
        return getattr(library, self.name)(*args, **self.kwargs)

    def __str__(self):
        return f"{self.name}({_arguments(self.args, self.kwargs)})".replace(" ", "")


class _Recipes:
    def __getattr__(self, name):
        return lambda *args, **kwargs: Recipe(name, *args, **kwargs)


make = _Recipes()
"""`make.Dense(3, 4)` is the recipe for that layer."""


class Layer:
    """A layer's recipe and its input. `random=True` leaves training mode to tests of its own."""

    def __init__(self, recipe, given, random=False):
        self.recipe, self.input = recipe, as_input(given)
        self.modes = [False] if random else [True, False]

    def draw(self, dtype=np.float64, **lengths):
        return self.input.draw(np.random.default_rng(0), **lengths).astype(dtype)

    def build(self, library, dtype=np.float64):
        """The layer with random weights and statistics, and those as NumPy arrays."""
        layer, rng = self.recipe.build(library).astype(dtype), np.random.default_rng(1)
        state = {name: np.asarray(value) for name, value in layer.state_dict().items()}
        for name, value in state.items():
            if is_float(value):
                low, high = (0.5, 2) if name.endswith(POSITIVE) else (-1, 1)
                scale = value[0].size ** -0.5 if value.ndim > 1 else 1
                drawn = rng.uniform(low, high, value.shape) * scale
                state[name] = drawn.astype(np.float32).astype(np.float64)
        layer.load_state_dict(state)
        return layer, state

    def __str__(self):
        return f"{self.recipe}-{self.input}"
