"""The data that fit takes, and the memory that it needs for them."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_equal
from torch.utils.data import DataLoader, TensorDataset

import ndnet as nd
from ndnet import nn, optim
from support.processes import run_python
from support.tables.checks import state_of
from support.training import X, Y, network, prepare

PIXELS = np.random.default_rng(3).integers(256, size=(33, 6))


def trained(*data, make=network, **options):
    model, _, trainer = prepare(make)
    history = trainer.fit(*data, **{"epochs": 2, "batch_size": 12, "progress": False, **options})
    return history, state_of(model)


def batches_of(x, y, size=12):
    return [(x[start : start + size], y[start : start + size]) for start in range(0, len(x), size)]


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


INPUTS = {
    "float64": lambda x: x.astype(np.float64),
    "float16": lambda x: x.astype(np.float16),
    "uint8": lambda x: x.astype(np.uint8),
    "int64": lambda x: x,
    "big-endian": lambda x: x.astype(">f4"),
    "misaligned": lambda x: misaligned(x.astype(np.float32)),
    "Fortran": np.asfortranarray,
    "list": lambda x: x.tolist(),
    "list of rows": list,
    "DataFrame": pd.DataFrame,
    "nullable": lambda x: pd.DataFrame(x).astype({0: "Int64", 1: "Float32"}),
    "tensor": torch.from_numpy,
    "NDarray": nd.asarray,
}
TARGETS = {
    "column": lambda y: y[:, None],
    "float64": lambda y: y.astype(np.float64),
    "float column": lambda y: y.astype(">f4")[:, None],
    "uint8": lambda y: y.astype(np.uint8),
    "bool": lambda y: y.astype(bool),
    "list": lambda y: y.tolist(),
    "Series": lambda y: pd.Series(y, index=np.arange(len(y))[::-1]),
    "categories": lambda y: pd.Series(y, dtype="category"),
    "DataFrame": pd.DataFrame,
}


@pytest.mark.parametrize("form", INPUTS)
def test_inputs_as_users_bring_them(form):
    x, plain = INPUTS[form](PIXELS), PIXELS.astype(np.float32)
    assert_equal(trained(x, Y, validation=(x, Y)), trained(plain, Y, validation=(plain, Y)))


@pytest.mark.parametrize("form", TARGETS)
def test_labels_as_users_bring_them(form):
    y = TARGETS[form](Y)
    assert_equal(trained(X, y, metrics="accuracy"), trained(X, Y, metrics="accuracy"))


@pytest.mark.parametrize(
    "form",
    [
        lambda: batches_of(X, Y),
        lambda: batches_of(X.astype(">f8"), Y * 1.0),
        lambda: [(X[:0], Y[:0]), *batches_of(X, Y)],
        lambda: DataLoader(TensorDataset(torch.from_numpy(X), torch.from_numpy(Y)), 12),
        lambda: DataLoader([((x,), y) for x, y in zip(X, Y, strict=True)], 12),
        lambda: DataLoader([({"x": x}, y) for x, y in zip(X, Y, strict=True)], 12),
    ],
)
def test_batches_train_as_arrays_do(form):
    expected = trained(X, Y, shuffle=False, validation=(X, Y), metrics="accuracy")
    assert_equal(trained(form(), validation=form(), metrics="accuracy"), expected)


def test_a_list_of_a_loaders_two_batches_is_not_taken_for_x_and_y():
    loader = DataLoader(TensorDataset(torch.from_numpy(X), torch.from_numpy(Y)), 20)
    assert_equal(trained(X, Y, validation=list(loader)), trained(X, Y, validation=loader))


def test_an_iterator_serves_for_one_epoch_only():
    assert_equal(trained(iter(batches_of(X, Y)), epochs=1), trained(batches_of(X, Y), epochs=1))
    with pytest.raises(ValueError, match="only once, but epochs=2"):
        trained(X, Y, validation=iter(batches_of(X, Y)))

    class Disguised:
        def __init__(self):
            self.rest = iter(batches_of(X, Y))

        def __iter__(self):
            return self.rest

    with pytest.raises(ValueError, match="gave no batches"):
        trained(Disguised())


@pytest.mark.parametrize("loaded", [False, True])
def test_a_last_batch_of_one_row_uses_the_running_statistics(loaded, tmp_path):
    def make():
        nd.save(network(), tmp_path / "model", example=X)
        return nd.load(tmp_path / "model") if loaded else network()

    state = trained(batches_of(X, Y, 16), make=make, epochs=1)[1]
    without = trained(batches_of(X[:32], Y[:32], 16), make=make, epochs=1)[1]
    assert_equal(state["1.running_var"], without["1.running_var"])
    assert not np.array_equal(state["0.weight"], without["0.weight"])
    with pytest.raises(ValueError, match="BatchNorm"):
        trained(X, Y, make=make, batch_size=1)


def with_last(array, value):
    return np.append(array[:-1], value)


@pytest.mark.parametrize(
    ("data", "options", "kind", "words"),
    [
        ((X, Y[1:]), {}, ValueError, r"same number of rows.*\(33, 6\), \(32,\)"),
        ((X, with_last(Y, 2)), {}, ValueError, "label 2 is out of range, in row 32 of the train"),
        ((X, with_last(Y, -1)), {}, ValueError, "label -1 is out of range"),
        ((X, with_last(Y, 0.5)), {}, ValueError, "label 0.5 is not a whole number, in row 32"),
        ((X, Y), {"validation": (X, with_last(Y, 7))}, ValueError, "row 32 of the validation"),
        ((X, np.array(["cat", "dog"])[Y]), {}, TypeError, "y must hold real numbers.*Encode"),
        ((X, pd.Series([None, *Y[1:]], dtype=object)), {}, TypeError, "holds None"),
        ((X,), {}, TypeError, "y is missing"),
        (([(X, Y, Y)],), {}, TypeError, "pair .* 3 items"),
        (([(X, Y[1:])],), {}, ValueError, "same number of rows"),
        (([(X, Y + 0.5)],), {}, ValueError, "not a whole number"),
        (([],), {}, ValueError, "gave no batches"),
        ((iter(batches_of(X, Y)),), {}, ValueError, "only once"),
        ((X, Y), {"validation": (X, Y, Y)}, TypeError, "validation must be a pair"),
    ],
)
def test_ambiguous_data_are_refused_before_any_update(data, options, kind, words):
    model, _, trainer = prepare(network)
    before = state_of(model)
    with pytest.raises(kind, match=words):
        trainer.fit(*data, epochs=2, batch_size=8, shuffle=False, **options)
    assert_equal(state_of(model), before)


@pytest.mark.parametrize("loss", [nn.mse_loss, lambda p, t: ((nn.sigmoid(p) - t) ** 2).mean()])
def test_a_target_that_would_broadcast_is_refused(loss):
    model = nn.Dense(6, 1)
    trainer = nd.Trainer(model, loss, optim.SGD(model.parameters()))
    with pytest.raises(ValueError, match=r"\(32, 1\).*\(32,\).*wrong pairs"):
        trainer.fit(X, Y, epochs=1)


def test_a_loss_that_means_all_pairs_is_taken():
    model = nn.Dense(6, 1)
    expected = ((np.asarray(model(X)) - Y) ** 2).mean()
    trainer = nd.Trainer(
        model, lambda p, t: ((p - t[None]) ** 2).mean(), optim.SGD(model.parameters())
    )
    assert trainer.step(X, Y) == pytest.approx(expected)


def test_channels_last_are_named():
    with pytest.raises(ValueError, match="Channels come first"):
        trained(np.zeros((33, 5, 5, 3), np.uint8), Y, make=lambda: nn.Conv2D(3, 2, 5))


@pytest.mark.parametrize("rows", [1000, 65537, 262144])
def test_each_epoch_takes_every_row_once_in_a_new_order(rows):
    seen = []
    model = nn.Dense(1, 1)
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=0), seed=0)
    numbers = np.arange(rows)[:, None]
    note = {"note": lambda p, t: seen.append(np.array(t)) or 0}
    trainer.fit(numbers, numbers, epochs=2, batch_size=30000, metrics=note, progress=False)
    first, second = np.concatenate(seen).reshape(2, rows)
    assert_equal(np.sort([first, second]), [numbers[:, 0]] * 2)
    for a, b in [(first, second), (first, numbers[:, 0]), (first[1:], first[:-1])]:
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / np.sqrt(rows)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks the workers")
def test_a_data_loaders_workers_leave_no_files_open():
    outcome = run_python("""
        import resource
        import torch
        import ndnet as nd

        model = nd.nn.Dense(2, 2)
        trainer = nd.Trainer(model, nd.nn.mse_loss, nd.optim.SGD(model.parameters(), 0.1))
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        rows = torch.utils.data.TensorDataset(torch.ones(150, 2), torch.ones(150, 2))
        history = trainer.fit(torch.utils.data.DataLoader(rows, num_workers=1), epochs=2)
        print(history["loss"][1] < 1e-6 < history["loss"][0])
    """)
    assert outcome.output() == "True"


MEMORY = """
    import json
    import numpy as np
    import ndnet as nd
    from ndnet import nn, optim

    def megabytes(field):
        lines = dict(line.split(":") for line in open("/proc/self/status"))
        return int(lines[field].split()[0]) / 1024

    def trainer_of(*layers):
        model = nn.Sequential(*layers)
        return nd.Trainer(model, nn.cross_entropy, optim.Adam(model.parameters()))
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")


@on_linux
def test_resident_memory_is_flat_over_20000_steps():
    script = """
        x, y = np.random.rand(8000, 64), np.arange(8000) % 3
        trainer = trainer_of(nn.Dense(64, 16), nn.BatchNorm(16), nn.Dropout(0.1), nn.Dense(16, 3))
        sizes = []
        trainer.fit(
            x, y, epochs=60, batch_size=16, metrics="accuracy", progress=False,
            on_step=lambda event: event.step % 250 or sizes.append(megabytes("VmRSS")),
        )
        print(json.dumps(sizes))
    """
    sizes = json.loads(run_python(MEMORY, script).output())
    # The first 10,000 steps fill the pool. A leak of 1 kB a step would then add 20 MB.
    assert len(sizes) == 120
    assert max(sizes[40:]) - max(sizes[:40]) < 12


@on_linux
def test_the_heap_does_not_grow_with_a_memory_mapped_data_set():
    # The files are sparse, and pages of files do not count in RssAnon.
    script = """
        def peak(rows, dtype):
            x = np.memmap(f"x{rows}", dtype, "w+", shape=(rows, 64))
            y = np.memmap(f"y{rows}", np.uint8, "w+", shape=rows)
            sizes = []

            def watch(event):
                sizes.append(megabytes("RssAnon"))
                if event.step == 200:
                    event.stop()

            trainer_of(nn.Dense(64, 2)).fit(
                x, y, epochs=99, batch_size=4096, on_step=watch, progress=False,
                checkpoint=f"run{rows}{np.dtype(dtype).name}",
            )
            return max(sizes)

        small = max(peak(100_000, dtype) for dtype in ("<f4", ">f2"))
        print(json.dumps([peak(2_000_000, dtype) - small for dtype in ("<f4", ">f2")]))
    """
    # A copy would take 512 MB.
    assert max(json.loads(run_python(MEMORY, script).output())) < 48
