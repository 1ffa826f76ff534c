"""The model files that every later release must open, and the script that adds to them.

Run `python -m support.format_fixtures` in `tests/python` after adding a stored op, attribute or
formula. It writes new files for what is not yet covered, and never changes one that exists.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors import safe_open

import ndnet as nd
import ndnet.onnx
from ndnet import nn, optim
from support.fixture_models import MODELS
from support.small_models import description, format_of
from support.tables import LAYERS, OPS
from support.tables.checks import noise
from support.tables.inputs import is_float
from support.tables.samplers import SAMPLERS
from support.tables.sequences import CALLS, CELLS

FOLDER = Path(__file__).resolve().parents[2] / "fixtures"
PARTS_PER_FILE = 10
RATE = 0.01
BUNDLE = {"example": np.ones(1, np.float32), "dynamic_axes": ()}


def fixtures():
    return sorted(FOLDER.glob("format-*/*.ndnet"))


def exists(name):
    return any(path.stem == name for path in fixtures())


def nodes_of(path):
    for entry in description(path)["entries"]:
        for graph in filter(None, [entry["graph"], entry.get("training_graph")]):
            yield from graph["nodes"]


def features(path):
    """What a reader must know to run the file's nodes."""
    found = set()
    for use in nodes_of(path):
        op = use["op"]
        found |= {op, f"{op} version {use['version']}", f"{op} of {min(len(use['inputs']), 3)}"}
        for name, value in use["attributes"].items():
            is_choice = isinstance(value, (bool, str)) and name != "dtype"
            found.add(f"{op} {name}={value}" if is_choice else f"{op} {name}")
    return found


def sample(path, side):
    prefix = f"__ndnet__.sample.forward.{side}."
    with safe_open(path, "np") as file:
        count = sum(name.startswith(prefix) for name in list(file.keys()))
        return tuple(file.get_tensor(f"{prefix}{i}") for i in range(count))


def step(model, path):
    """Trains once on the file's sample. Returns the loss, and how far the parameters moved."""
    before = [np.array(p, np.float64) for p in model.parameters()]
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=RATE), seed=0)
    loss = trainer.step(sample(path, "input"), np.zeros_like(sample(path, "output")[0]))
    after = [np.asarray(p) for p in model.parameters()]
    return {
        "loss": loss,
        "movement": float(sum(np.abs(a - b).sum() for a, b in zip(after, before, strict=True))),
    }


class Part(nn.Layer):
    """A function or a layer, on inputs of its own: parameters if they are floats."""

    def __init__(self, function, arrays):
        self.function, self.count = function, len(arrays)
        for i, x in enumerate(arrays):
            setattr(self, str(i), nn.Parameter(x) if is_float(x) else nn.Buffer(x))
        # A file has one tolerance, so large results would hide the errors in small ones.
        self.scale = 1.0
        self.scale /= float(np.abs(np.asarray(self())).max(initial=1))

    def forward(self):
        y = self.function(*[getattr(self, str(i)) for i in range(self.count)])
        return y.astype(np.float32).reshape(-1) * self.scale


class Bundle(nn.Layer):
    def __init__(self, parts):
        self.parts = nn.LayerList(parts)
        self.gain = nn.Parameter(np.ones(()))

    def forward(self, x):
        return nd.concat([part() for part in self.parts]) * x * self.gain


def parts():
    """The rows of the tables of ops and layers."""
    for row in OPS:
        yield Part(row, row.draw(np.float32, batch=2, length=3))
    for sampler in SAMPLERS.values():
        yield Part(sampler, [noise((2, 3))])
    for row in [*LAYERS, *CALLS]:
        given = row.draw(np.float32, batch=2)
        yield Part(row.build(nn, np.float32)[0], given if isinstance(given, tuple) else [given])
    for cell in CELLS:
        small = getattr(nn, cell.name)(2, 2, **cell.kwargs)
        yield Part(small, [noise((2, 4, 2))])


def add(name, model, options, scratch):
    """Stores the model, with what a step of training does to it as its metadata."""
    nd.save(model, scratch, **options)
    metadata = {**step(nd.load(scratch), scratch), "text": 'a "猫" \\ 😀\n', "list": [1, None]}
    nd.save(model, scratch, metadata=metadata, **options)
    folder = FOLDER / f"format-{format_of(scratch)}"
    folder.mkdir(exist_ok=True)
    with (folder / f"{name}.ndnet").open("xb") as file:
        file.write(scratch.read_bytes())
    sys.stdout.write(f"Added {name}.ndnet\n")


def is_tame(path):
    """Whether the gradients are finite, and would not drown those of the file's other parts."""
    try:
        return step(nd.load(path), path)["movement"] < 1
    except ArithmeticError:
        return False


def missing_parts(covered, scratch):
    """The smallest parts that bring something new."""
    candidates = []
    for part in parts():
        nd.save(Bundle([part]), scratch, **BUNDLE)
        if new := features(scratch) - covered:
            candidates.append((scratch.stat().st_size, new, part))
    for _, new, part in sorted(candidates, key=lambda candidate: candidate[0]):
        if not new <= covered:
            nd.save(Bundle([part]), scratch, **BUNDLE)
            if is_tame(scratch):
                covered = covered | new
                yield part


def main(scratch):
    for make in MODELS:
        nd.seed(0)
        if not exists(make.__name__):
            add(make.__name__, *make(), scratch)
    missing = list(missing_parts(set().union(*map(features, fixtures())), scratch))
    names = (f"ops_{number:02}" for number in itertools.count(1))
    for start in range(0, len(missing), PARTS_PER_FILE):
        name = next(name for name in names if not exists(name))
        add(name, Bundle(missing[start : start + PARTS_PER_FILE]), BUNDLE, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "model.ndnet"))
