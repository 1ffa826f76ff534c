"""A path means to NDNet what it means to the system, and replacing a file harms nothing else."""

import errno
import io
import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest

import ndnet as nd
from ndnet import _cli, onnx
from support.processes import run_python
from support.small_models import mlp, normal

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Links and locks are Unix's")

NAMES = ["a", "b", "x.npy", "y.npy"]


def encoded(number):
    stream = io.BytesIO()
    np.save(stream, np.array([number]))
    return stream.getvalue()


def random_steps(chance, count):
    return [chance.choice([*NAMES[:2] * 3, "..", "..", ".", NAMES[2]]) for _ in range(count)]


def grow(root, seed):
    """Makes folders, numbered files and links: relative, absolute, dangling and in loops."""
    chance = random.Random(seed)
    folders = [root]
    for folder in folders:
        folder.mkdir(parents=True)
        for name in NAMES:
            kind, is_file = chance.random(), name.endswith(".npy")
            if kind < 0.45:
                steps = [*random_steps(chance, chance.randrange(3)), name, chance.choice(NAMES)]
                steps = [step for step in steps if chance.random() < 0.6] or ["."]
                start = [str(chance.choice(folders))] if chance.random() < 0.2 else []
                (folder / name).symlink_to("/".join(start + steps))
            elif is_file and kind < 0.85:
                (folder / name).write_bytes(encoded(chance.randrange(10**9)))
            elif not is_file and len(folders) < 8:
                folders.append(folder / name)


def contents(top):
    return {
        path.relative_to(top): "link" if path.is_symlink() else path.read_bytes()
        for folder, _, names in os.walk(top)
        for path in map(Path(folder).joinpath, names)
    }


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except OSError as error:
        assert error.errno  # noqa: PT017
        return "refused"


def open_and_read(path):
    with open(path, "rb") as file:  # noqa: PTH123 - pathlib would tidy the path
        return np.load(file).tolist()


def open_and_write(path, number):
    with open(path, "wb") as file:  # noqa: PTH123
        file.write(encoded(number))


def test_random_trees_are_read_and_written_as_open_does(tmp_path, monkeypatch):
    # So deep that no path within the temporary folder can climb out of it.
    depth, reached = Path(*"d" * 100), 0
    for seed in range(25):
        theirs, ours = tmp_path / f"theirs{seed}", tmp_path / f"ours{seed}"
        grow(theirs / depth, seed)
        grow(ours / depth, seed)
        chance = random.Random(seed)
        for number in range(30):
            path = "/".join([*random_steps(chance, chance.randrange(4)), chance.choice(NAMES[2:])])
            monkeypatch.chdir(theirs / depth)
            expected = outcome(open_and_read, path), outcome(open_and_write, path, number)
            monkeypatch.chdir(ours / depth)
            read = outcome(lambda name: nd.io.read(name).tolist(), path)
            assert (read, outcome(nd.io.write, path, np.array([number]))) == expected, (seed, path)
            reached += read != "refused"
        assert contents(ours) == contents(theirs), seed
    assert reached > 100


def fit(path):
    nd.seed(0)
    model = nd.nn.Dense(4, 4)
    trainer = nd.Trainer(model, nd.nn.mse_loss, nd.optim.SGD(model.parameters()))
    x, steps = np.ones((4, 4)), []
    trainer.fit(x, x, epochs=1, checkpoint=path, on_step=steps.append, progress=False)
    return len(steps)


def save(path):
    nd.save(mlp(), path, example=normal(2, 4))


# How each kind of file is written, and whether it is then found.
KINDS = {
    "model": (save, lambda path: nd.verify(path) == 0),
    "mapped": (save, lambda path: nd.load(path, mmap=True).parameters()),
    "command": (save, lambda path: _cli.main(["verify", path]) == 0),
    "checkpoint": (fit, lambda path: fit(path) == 0),
    "onnx": (
        lambda path: onnx.save(mlp(), path, example=normal(2, 4)),
        lambda path: onnx.load(path).parameters(),
    ),
}


@pytest.mark.parametrize("path", ["current/model", "current/../model"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_file_goes_where_the_links_lead(kind, path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("releases/v2").mkdir(parents=True)
    Path("current").symlink_to("releases/v2")
    Path("releases/v2/model").symlink_to("../model")
    Path("model").write_text("unrelated")
    write, is_found = KINDS[kind]
    write(path)
    assert Path("model").read_bytes() == b"unrelated"
    assert Path("releases/model").is_file()
    assert Path("releases/v2/model").is_symlink()
    assert is_found(path)


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /proc")
def test_a_link_to_an_open_file_writes_to_that_file(tmp_path):
    with (tmp_path / "gone").open("w+b") as file:
        (tmp_path / "gone").unlink()
        (tmp_path / "x.npy").symlink_to(f"/dev/fd/{file.fileno()}")
        nd.io.write(tmp_path / "x.npy", [7])
        assert np.load(file).tolist() == [7]
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]


def test_an_os_error_has_its_errno(tmp_path):
    (tmp_path / "loop.npy").symlink_to("loop.npy")
    cases = {"no/x.npy": errno.ENOENT, "loop.npy": errno.ELOOP, "loop.npy/../x.npy": errno.ELOOP}
    for name, number in (cases | {"n" * 300 + ".npy": errno.ENAMETOOLONG}).items():
        for action in (nd.io.read, lambda path: nd.io.write(path, [1])):
            with pytest.raises(OSError, match="npy") as caught:
                action(tmp_path / name)
            assert caught.value.errno == number


def test_a_file_that_the_caller_has_locked_is_read_and_replaced(tmp_path):
    import fcntl

    path = tmp_path / "x.npy"
    nd.io.write(path, [1])
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        nd.io.write(path, nd.io.read(path) + 1)
    assert np.load(path).tolist() == [2]


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="It needs root")
def test_root_keeps_the_owner(tmp_path):
    path = tmp_path / "x.npy"
    nd.io.write(path, [1])
    os.chown(path, 12345, 54321)
    nd.io.write(path, [2])
    assert (path.stat().st_uid, path.stat().st_gid) == (12345, 54321)


def test_an_owner_that_cannot_be_kept_is_reported(tmp_path, monkeypatch):
    path = tmp_path / "x.npy"
    nd.io.write(path, [1])
    stranger = os.stat_result((0, 0, 0, 0, 12345, 54321, 0, 0, 0, 0))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fstat", lambda _: stranger)
        with pytest.warns(UserWarning, match="owner and group could not be kept") as caught:
            nd.io.write(path, [2])
    assert caught[0].filename == __file__
    assert np.load(path).tolist() == [2]


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a leftover is told by its age")
def test_a_write_in_another_process_is_not_taken_for_a_leftover(tmp_path, monkeypatch):
    path, replace_owner = tmp_path / "x.npy", os.fchown
    nd.io.write(path, [1])
    names = []
    monkeypatch.setattr(
        os, "fchown", lambda *given: names.extend(tmp_path.glob(".*")) or replace_owner(*given)
    )
    nd.io.write(path, [2])
    script = "import os, ndnet; ndnet.io.write(os.environ['FILE'], [3])"
    with names[0].open("wb", buffering=0) as file:
        os.lockf(file.fileno(), os.F_LOCK, 0)
        file.write(b"half")
        run_python(script, env={"FILE": path}).output()
        assert names[0].exists()
    nd.io.write(path, [4])
    assert list(tmp_path.iterdir()) == [path]
