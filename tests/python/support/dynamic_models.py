"""Model files whose shapes or branches depend on data, each with what it computes in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

import ndnet as nd
from support.small_models import normal
from support.stored_graphs import StoredGraph, dim, item, less

ROWS = ("float32", ("n", 4))
NUMBER = ("int64", ())


@dataclass
class Case:
    """`reference` takes a function that applies a dense layer by name, and then the inputs."""

    write: Callable
    reference: Callable
    inputs: list

    def load(self, folder):
        return nd.load(self.write(folder / f"{self.write.__name__}.ndnet"))

    def expected(self, model, arrays):
        """The output, and the parameters from which PyTorch made it."""
        weights = {
            name: torch.tensor(np.array(p), requires_grad=True)
            for name, p in model.named_parameters()
        }

        def dense(name, x):
            return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

        return self.reference(dense, *map(torch.tensor, arrays)), weights


def two_rates(path):
    """As a voice detector is: an input chooses between two networks."""
    g = StoredGraph(x=ROWS, rate=NUMBER)
    h = g.op("tanh", g.dense("stem", 0, 4, 6))
    wide = item(g.op("equal", 1, g.constant(16000)))
    y = g.branch(wide, lambda: g.dense("wide", h, 6, 3), lambda: g.dense("narrow", 0, 4, 2))
    return g.write(path, {y: ("float32", ("n", None))}, n=2)


def _two_rates(dense, x, rate):
    return dense("wide", dense("stem", x).tanh()) if rate == 16000 else dense("narrow", x)


def given_shape(path):
    g = StoredGraph(x=ROWS, shape=("int64", (2,)))
    h = g.op("reshape", g.dense("stem", 0, 4, 6), shape=[item(1, 0), item(1, 1)])
    return g.write(path, {g.op("softmax", h, axis=1): ("float32", (None, None))}, n=2)


def _given_shape(dense, x, shape):
    return dense("stem", x).reshape(*shape).softmax(1)


def by_lengths(path):
    """Reads no data: a ratio in float32, a branch on a length, and a check."""
    g = StoredGraph(x=ROWS)
    x = g.op("check", 0, condition=less(0, dim(0, 0)), message="There must be a row.")
    kept = g.op("multiply", g.full(dim(0, 0), "float32"), g.constant(0.7, np.float32))
    h = g.op("slice", g.dense("stem", x, 4, 6), axis=0, stop={"floor": [item(g.op("ceil", kept))]})
    y = g.branch(
        less(2, dim(h, 0)), lambda: g.op("select", h, axis=0, index=2), lambda: _flat(g, h)
    )
    return g.write(path, {y: ("float32", (None,))}, n=2)


def _flat(g, x):
    return g.op("reshape", x, shape=[-1])


def _by_lengths(dense, x):
    h = dense("stem", x)[: int(np.ceil(np.float32(len(x)) * np.float32(0.7)))]
    return h[2] if len(h) > 2 else h.reshape(-1)


def masked(path):
    """Keeps the rows whose first feature is positive."""
    g = StoredGraph(x=ROWS)
    h = g.dense("stem", 0, 4, 6)
    mask = g.op("less", g.full(0.0, "float32"), g.op("select", 0, axis=1, index=0))
    rows = g.op("select", g.op("nonzero", mask), axis=0, index=0)
    y = g.dense("head", g.op("gather", h, rows, axes=[0], at=0), 6, 3)
    y = g.op("add", y, g.full(dim(rows, 0), "float32"))
    return g.write(path, {y: ("float32", (None, 3))}, n=2)


def _masked(dense, x):
    y = dense("head", dense("stem", x)[x[:, 0] > 0])
    return y + len(y)


def _growing_loop(g, steps, **attributes):
    """Each step appends a row that is made of the mean of those so far, and stacks its sum."""

    def body(i, rows):
        row = g.op("tanh", g.dense("cell", g.op("mean", rows, axes=[0], keepdims=True), 4, 4))
        total = g.op("sum", row, axes=[0])
        return g.op("add", i, g.constant(1)), g.op("concat", rows, row, axis=0), total

    start = [g.full(0), g.dense("stem", 0, 4, 4)]
    _, rows, sums = g.loop(
        start,
        lambda i, _: g.op("less", i, steps),
        body,
        1,
        shape0=[4],
        dtype0="float32",
        **attributes,
    )
    return {g.op("concat", rows, g.op("square", sums), axis=0): ("float32", (None, 4))}


def growing(path):
    g = StoredGraph(x=ROWS, steps=NUMBER)
    return g.write(path, _growing_loop(g, 1, max_iterations=5), n=2)


def scan(path):
    """The same loop, for a number of steps that follows a length."""
    g = StoredGraph(x=ROWS)
    steps = {"add": [dim(0, 0), -1]}
    return g.write(path, _growing_loop(g, g.full(steps), max_iterations=steps), n=2)


def _growing(dense, x, steps):
    rows = dense("stem", x)
    for _ in range(steps):
        rows = torch.cat([rows, dense("cell", rows.mean(0, keepdim=True)).tanh()])
    return torch.cat([rows, rows[len(x) :].square()])


def detector(path):
    """Gives the scores of the boxes that suppression leaves. The boxes are the input."""
    g = StoredGraph(x=ROWS)
    return g.write(path, {_best_scores(g, "stem"): ("float32", (None,))}, n=2)


def _best_scores(g, layer):
    scores = g.op("permute_dims", g.dense(layer, 0, 4, 2), axes=[1, 0])
    boxes, scores = (g.op("expand_dims", x, axes=[0]) for x in (0, scores))
    settings = {"max_per_class": 3, "iou_threshold": 0.1, "score_threshold": -0.5, "center": False}
    kept = g.op("non_max_suppression", boxes, scores, **settings)
    places = [g.op("select", kept, axis=1, index=i) for i in range(3)]
    return g.op("gather", scores, *places, axes=[0, 1, 2], at=0)


def _detector(dense, x):
    low, high = torch.minimum(x[:, :2], x[:, 2:]), torch.maximum(x[:, :2], x[:, 2:])
    area = (high - low).prod(1)
    shared = (torch.minimum(high, high[:, None]) - torch.maximum(low, low[:, None])).relu().prod(2)
    overlaps = shared / (area + area[:, None] - shared) > 0.1
    found = []
    for scores in dense("stem", x).T:
        kept = []
        for box in scores.argsort(descending=True).tolist():
            if scores[box] > -0.5 and not overlaps[box, kept].any():
                kept.append(box)
        found.append(scores[kept[:3]])
    return torch.cat(found)


def counted(path):
    """Has a check, a loop and both searches, for a fixture."""
    g = StoredGraph(x=ROWS)
    x = g.op("check", 0, condition=less(1, dim(0, 0)), message="There must be two rows.")
    positive = g.op("nonzero", g.op("relu", x))
    (rows,) = _growing_loop(g, g.full(dim(positive, 1)), max_iterations=40)
    y = g.op("concat", _flat(g, rows), _best_scores(g, "scorer"), axis=0)
    return g.write(path, {y: ("float32", (None,))}, n=2)


def endless(path, op="loop"):
    """Negates its input for as long as that has a number in it."""
    g = StoredGraph(x=ROWS)
    y = g.loop(
        [0], lambda x: g.op("any", g.op("isfinite", x)), lambda x: g.op("negative", x), op=op
    )
    return g.write(path, {y: ROWS}, n=2)


def _with(*others):
    return [(normal(n, 4), np.array(other)) for n, other in others]


ALONE = [(normal(n, 4),) for n in (3, 1, 2, 10, 40)]
MASKS = [*ALONE, (-abs(normal(3, 4)),), (abs(normal(3, 4)),)]
CASES = {
    "two_rates": Case(two_rates, _two_rates, _with((3, 16000), (3, 8000), (1, 0), (1, 16000))),
    "given_shape": Case(given_shape, _given_shape, _with((2, [3, 4]), (2, [4, -1]), (5, [1, 30]))),
    "by_lengths": Case(by_lengths, _by_lengths, ALONE),
    "masked": Case(masked, _masked, MASKS),
    "growing": Case(
        growing,
        lambda dense, x, steps: _growing(dense, x, min(steps, 5)),
        _with((2, 3), (2, 0), (2, 9), (1, 1)),
    ),
    "scan": Case(scan, lambda dense, x: _growing(dense, x, len(x) - 1), ALONE),
    "detector": Case(detector, _detector, ALONE),
}
