"""What each rank of test_distributed.py runs. One job serves many tests, since starting is slow."""

import contextlib
import io
import pickle
import sys
import threading
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path

import numpy as np

import ndnet as nd
from ndnet import distributed, nn, optim
from ndnet._training import mpi
from support.tables.checks import state_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(35, 6))
Y = RANDOM.integers(3, size=35)
# Whole shards of these count for nothing, but no whole batch does.
PADDED = np.where(np.arange(35) % 11 > 4, -100, Y)
WEIGHTS = RANDOM.integers(4, size=35) / 2


class Untraceable(nn.Layer):
    def __init__(self):
        self.net, self.unused = mlp(), nn.Dense(1, 1)

    def forward(self, x):
        return self.net(x) * (x.sum().item() < np.inf)


def mlp(*extra):
    return nn.Sequential(nn.Dense(6, 8), *extra, nn.Tanh(), nn.Dense(8, 3))


def stateful():
    layers = nn.Reshape(3, 2), nn.GRU(2, 4, stateful=True), nn.RecurrentLast()
    return nn.Sequential(*layers, nn.Dense(4, 3))


def frozen():
    model = mlp()
    model[0].trainable = False
    return model


def prepare(together, make=mlp, loss=nn.cross_entropy, dtype=nd.float64):
    # The ranks start from different weights and seeds, which rank 0's must replace.
    nd.seed(distributed.rank() if together else 0)
    model = make().astype(dtype)
    optimizer = optim.AdamW(model.parameters(), 0.02, eps=1e-3, clip_norm=0.5)
    return model, nd.Trainer(model, loss, optimizer, distributed=together)


def fitted(together, data=(X, Y), make=mlp, loss=nn.cross_entropy, dtype=nd.float64, **options):
    """Batches of 11 leave the shards uneven, and the last one, of 2 rows, leaves some empty."""
    model, trainer = prepare(together, make, loss, dtype)
    defaults = {"epochs": 3, "batch_size": 11, "validation": (X[:13], Y[12::-1]), "progress": False}
    metrics = {"accuracy": "accuracy", "mean": lambda p, t: p.mean()}
    history = trainer.fit(*data, metrics=metrics, **defaults | options)
    return {**history, **state_of(model)}


def stepped(together):
    model, trainer = prepare(together)
    losses = [trainer.step(X[:rows], Y[:rows]) for rows in (7, 1, 35)]
    return {"losses": losses, **trainer.evaluate(X[:3], Y[:3], "accuracy"), **state_of(model)}


def own_batches(together, **options):
    """Rank 0 has a batch more than the others, and one of its batches is empty."""
    rank, size = (distributed.rank(), distributed.size()) if together else (0, 1)
    rows = [np.arange(17)[rank::size], np.arange(17, 30)[rank::size]]
    rows += [np.arange(0), np.arange(30, 35)] if rank == 0 else []
    batches = [(X[part], Y[part]) for part in rows]
    return fitted(together, (batches,), validation=batches, **options)


# Each takes whether to train together, and must give the same either way.
SAME_AS_ALONE = {
    "arrays": fitted,
    "float32": partial(fitted, dtype=nd.float32),
    "ignored labels": partial(fitted, data=(X, PADDED), shuffle=False),
    "class weights": partial(fitted, loss=partial(nn.cross_entropy, weight=[1.0, 5.0, 0.1])),
    "summed loss": partial(fitted, loss=partial(nn.cross_entropy, reduction="sum")),
    "frozen": partial(fitted, make=frozen),
    "untraceable": partial(fitted, make=Untraceable),
    "early stopping": partial(fitted, epochs=40, early_stopping=nd.EarlyStopping(2)),
    "stateful": partial(
        fitted, data=(X[:33], Y[:33]), make=stateful, shuffle=False, validation=(X[:22], Y[:22])
    ),
    "sample weights": partial(fitted, sample_weight=WEIGHTS),
    "accumulated": partial(fitted, data=(X, PADDED), batch_size=3, accumulate=4),
    "own batches accumulated": partial(own_batches, accumulate=3),
    "steps": stepped,
    "own batches": own_batches,
}


def noisy():
    return mlp(nn.BatchNorm(8), nn.Dropout(0.3))


def resumed(folder, **options):
    """The last rank alone asks to stop. Only rank 0's path is ever used."""
    last = distributed.rank() == distributed.size() - 1
    stop = (lambda event: event.step == 6 and event.stop()) if last else None
    path = folder / f"{distributed.rank()}.{'parts' if options else 'ckpt'}"
    options = options or {"data": (X[:33], Y[:33]), "make": noisy, "batch_size": 9}
    stopped = fitted(True, checkpoint=path, on_step=stop, **options)
    return stopped, fitted(True, checkpoint=path, **options), fitted(True, **options)


def cancelled(folder):
    """The last rank alone is told. All must leave, and at one step, or the next run would hang."""
    cancel = threading.Event() if distributed.rank() == distributed.size() - 1 else None
    options = {"make": noisy, "batch_size": 35, "epochs": 10**9, "checkpoint": folder / "cancelled"}
    steps = []

    def on_step(event):
        steps.append(event.step)
        if cancel is not None:
            cancel.set()

    message = refusal(
        CancelledError, lambda: fitted(True, cancel=cancel, on_step=on_step, **options)
    )
    fitted(True, on_step=lambda event: steps.append(event.step) or event.stop(), **options)
    return message, steps


def statistics():
    model, trainer = prepare(True, lambda: nn.Sequential(nn.BatchNorm(6), nn.Dense(6, 3)))
    trainer.step(X[:11], Y[:11])
    return state_of(model)


class Centered(nn.Layer):
    def __init__(self):
        self.mean, self.dense = nn.Buffer(np.zeros(6)), nn.Dense(6, 3)

    def forward(self, x):
        if self.training:
            self.mean[...] = 0.9 * self.mean + 0.1 * x.mean(0)
        return self.dense(x - self.mean)


def own_statistics(folder):
    """The buffer of the model, and of the same once it has been saved and loaded."""
    path = folder / f"centered{distributed.rank()}.ndnet"
    nd.save(Centered(), path, example=X[:2])
    means = []
    for make in (Centered, partial(nd.load, path)):
        model, trainer = prepare(True, make)
        trainer.step(X[:11], Y[:11])
        means.append(np.array(model.mean))
    return means


def dropped():
    seen = []

    def make():
        return nn.Sequential(nn.Dense(6, 64), nn.Dropout(0.5))

    note = {"note": lambda p, t: seen.append(np.asarray(p)[0] == 0) or 0}
    prepare(True, make)[1].fit(X[:8], Y[:8], epochs=2, metrics=note, progress=False)
    return seen


def refusal(kind, action):
    try:
        action()
    except kind as error:
        return str(error)
    return ""


def not_finite():
    model, trainer = prepare(True, noisy)
    before, x = state_of(model), X[:12].copy()
    x[-1] = np.nan
    return refusal(FloatingPointError, lambda: trainer.step(x, Y[:12])), before, state_of(model)


def huge():
    """BatchNorm's state after a row of 1e22 on the last rank; and what Adam makes of that row."""
    x = X[:12].astype("f4")
    x[-1] = 1e22
    normed, trainer = prepare(True, lambda: nn.BatchNorm(6), dtype=nd.float32)
    trainer.step(x, Y[:12])
    model = nn.Dense(6, 3)
    trainer = nd.Trainer(
        model, lambda y, _: y.mean(), optim.Adam(model.parameters()), distributed=True
    )
    before = state_of(model)
    message = refusal(FloatingPointError, lambda: trainer.step(x, Y[:12]))
    return state_of(normed), message, before, state_of(model)


def printed():
    with contextlib.redirect_stderr(io.StringIO()) as text:
        fitted(True, progress=True)
    return text.getvalue()


def main(folder):
    rank = distributed.rank()
    results = {name: case(True) for name, case in SAME_AS_ALONE.items()} | {
        "resumed": resumed(folder),
        "resumed in parts": resumed(folder, batch_size=3, accumulate=3, sample_weight=WEIGHTS),
        "cancelled": cancelled(folder),
        "no checkpoint": refusal(ValueError, lambda: fitted(True, checkpoint=folder)),
        "bad label": refusal(ValueError, lambda: fitted(True, validation=(X[:3], [0, 1, 7]))),
        "statistics": statistics(),
        "own statistics": own_statistics(folder),
        "dropped": dropped(),
        "not finite": not_finite(),
        "huge": huge(),
        "other data": refusal(ValueError, lambda: fitted(True, (X + rank, Y))),
        "other model": refusal(ValueError, lambda: prepare(True, lambda: nn.Dense(6, 3 + rank))),
        "printed": printed(),
        "threads": (mpi.world().threads(), nd.get_threads()),
    }
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
