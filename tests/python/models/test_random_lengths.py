"""Models with random thresholds and arithmetic on two dynamic axes: no file is silently wrong."""

import os
import random

import numpy as np
import pytest

import ndnet as nd
from support.small_models import layer, normal, same

MODELS = int(os.environ.get("NDNET_RANDOM_MODELS", "24"))
TABLE = 3000


class Program:
    """Random Python code, with the constants that it compares lengths with."""

    def __init__(self, seed):
        self.random, self.constants = random.Random(seed), [1, TABLE]
        steps = [self.step() for _ in range(self.random.randint(1, 3))]
        table = ["x = x + table[:t]"] * self.random.randint(0, 1)
        self.text = "\n    ".join(["def forward(self, x):", "n, t = x.shape", *table, *steps])
        scope = {"nd": nd, "table": nd.asarray(normal(TABLE))}
        exec(self.text + "\n    return x", scope)
        self.model = layer(scope["forward"])

    def constant(self):
        self.constants.append(round(2500 ** self.random.uniform(0.1, 1)))
        return self.constants[-1]

    def number(self, depth=2):
        if depth == 0 or self.random.random() < 0.2:
            return self.random.choice(["n", "t", "t", "x.shape[1]"])
        forms = ["({a} // {c})", "({a} % {c})", "(-{a} % {c})", "min({a}, {c})", "max({a}, {c})"]
        forms += ["({a} + {b})", "({a} - {c})", "({a} * 3)", "min({a}, {b})", "({a} // n)"]
        a, b = self.number(depth - 1), self.number(0)
        return self.random.choice(forms).format(a=a, b=b, c=self.constant())

    def condition(self):
        tests = [
            f"{self.number(1)} {self.random.choice(['>', '>', '<', '=='])} {self.constant()}"
            for _ in range(self.random.randint(1, 2))
        ]
        return " and ".join(tests)

    def step(self):
        forms = ["x = x + {a}", "x = x[:, : max({a}, 1)]", "x = x * ({a} if {test} else 2)"]
        forms += ["x = -x if {test} else x", "x = nd.roll(x, {a}, axis=1)"]
        return self.random.choice(forms).format(a=self.number(), test=self.condition())

    def length(self, greatest):
        near = self.random.choice(self.constants) * self.random.choice([1, 1, 2, 3])
        anywhere = round(greatest ** self.random.random())
        return max(1, self.random.choice([near + self.random.randint(-1, 1), anywhere]))

    def shapes(self):
        while True:
            n, t = self.length(300), self.length(10_000)
            if n * t <= 200_000:
                yield n, t


def compare(program, path):
    """Returns at how many of some random shapes the file answered, each time as the model does."""
    try:
        nd.save(program.model, path, example=normal(4, 8), dynamic_axes=(0, 1))
    except ValueError as error:
        assert "does something else" in str(error), program.text  # noqa: PT017 - it may also save
        return 0
    loaded, answered = nd.load(path), 0
    for _, shape in zip(range(40), program.shapes(), strict=False):
        x = nd.asarray(np.resize(normal(97), shape))
        try:
            actual = loaded(x)
        except ValueError:
            continue
        same(actual, program.model(x))
        answered += 1
    return answered


@pytest.mark.filterwarnings("ignore:save. the file will take only")
def test_a_file_is_right_or_refuses(tmp_path):
    answered = []
    for seed in range(MODELS):
        program = Program(seed)
        try:
            answered.append(compare(program, tmp_path / "m"))
        except Exception as error:
            raise AssertionError(f"Seed {seed}:\n{program.text}") from error
    # Refusing everything would be right too.
    assert sum(answered) > 0.6 * 40 * MODELS
