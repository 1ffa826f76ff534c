"""Bad files and bad arguments get Python's usual exceptions, and lose nothing."""

import io
import os
import pickle
import stat
import sys
import threading

import numpy as np
import pytest

import ndnet as nd

ONES = np.ones(3, np.float32)

posix = pytest.mark.skipif(sys.platform == "win32", reason="Unix permissions, links and pipes")


def saved(save, value):
    buffer = io.BytesIO()
    save(buffer, value)
    return buffer.getvalue()


def claiming(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (saved(np.save, np.array([{}])), "object array, which is a pickle"),
        (saved(np.savez, np.array([{}])), "entry 'arr_0.npy': The file holds an object array"),
        (pickle.dumps(ONES), "it is a pickle"),
        (pickle.dumps(ONES, protocol=2), "it is a pickle"),
        (saved(np.save, np.zeros(2, complex)), "complex numbers"),
        (saved(np.save, np.array(["text"])), "strings"),
        (saved(np.save, np.zeros(2, "f4,i4")), "structured array"),
        (saved(np.save, ONES)[:-1], "cut short"),
        (saved(np.savez_compressed, ONES)[:-1], "cut short"),
        (claiming((25_000, 1_000_000)), "cut short"),
        (claiming((2**30,) * 3), r"2\^44 elements"),
        (b"", "it is empty"),
        (b"x,y\n1,2\n3,4\n", "not an npy, npz, safetensors or IDX file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_path_and_cause(tmp_path, contents, cause):
    (tmp_path / "bad").write_bytes(contents)
    with pytest.raises(ValueError, match=f"bad: .*{cause}"):
        nd.io.read(tmp_path / "bad")


def test_a_pytorch_checkpoint_is_refused_as_a_pickle(tmp_path):
    import torch

    torch.save({"w": torch.ones(2)}, tmp_path / "w.pt")
    with pytest.raises(ValueError, match="it is a pickle"):
        nd.io.read(tmp_path / "w.pt")


@pytest.mark.parametrize(
    ("name", "data", "options", "error", "cause"),
    [
        ("a.csv", ONES, {}, ValueError, r"\.npy, \.npz"),
        ("a.npy.gz", ONES, {}, ValueError, r"\.npy, \.npz"),
        ("a.npy", {"a": ONES}, {}, TypeError, "one array"),
        ("a.npz", ONES, {}, TypeError, "dict"),
        ("a.npz", {1: ONES}, {}, TypeError, "must be a str"),
        ("a.npz", {"a": ONES, "b": np.zeros(2, complex)}, {}, TypeError, "'b'.*complex"),
        ("a.npz", {"../a": ONES}, {}, ValueError, "leads out"),
        ("a.npz", {"\ud800": ONES}, {}, ValueError, "surrogate"),
        ("a.npz", {"a": ONES}, {"metadata": {"k": "v"}}, ValueError, "metadata"),
        ("a.npy", ONES, {"compress": True}, ValueError, "compress"),
        ("a.safetensors", {"__metadata__": ONES}, {}, ValueError, "__metadata__"),
        ("a.safetensors", {"a": ONES}, {"metadata": {"epochs": 5}}, TypeError, "'epochs'.*str"),
        ("a.safetensors", {"a": ONES}, {"metadata": {"k": "\udc80"}}, ValueError, "surrogate"),
        ("a.idx", np.arange(3, dtype=np.int64), {}, TypeError, "cannot hold int64"),
    ],
)
def test_a_refused_write_keeps_the_old_file(tmp_path, name, data, options, error, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(error, match=cause):
        nd.io.write(tmp_path / name, data, **options)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_a_bad_path_is_an_os_error(tmp_path):
    (tmp_path / "folder.npy").mkdir()
    with pytest.raises(FileNotFoundError, match=r"none\.npy"):
        nd.io.read(tmp_path / "none.npy")
    with pytest.raises(FileNotFoundError, match=r"a\.npy"):
        nd.io.write(tmp_path / "none" / "a.npy", ONES)
    with pytest.raises(OSError, match=r"folder\.npy"):
        nd.io.read(tmp_path / "folder.npy")
    with pytest.raises(OSError, match=r"folder\.npy"):
        nd.io.write(tmp_path / "folder.npy", ONES)


def test_a_path_that_is_not_unicode_is_refused_rather_than_changed(tmp_path):
    with pytest.raises(ValueError, match="surrogate"):
        nd.io.write(tmp_path / "\udcff.npy", ONES)
    assert not list(tmp_path.iterdir())


def test_a_relative_path_follows_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nd.io.write("a.npy", ONES)
    assert np.load(tmp_path / "a.npy").tolist() == [1, 1, 1]


@posix
def test_a_write_goes_through_a_link_and_keeps_the_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link.npy"
    target.touch(0o600)
    link.symlink_to("target")
    nd.io.write(link, ONES)
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    assert np.load(target).tolist() == [1, 1, 1]


@posix
def test_a_named_pipe_is_written_and_read_in_place(tmp_path):
    path = tmp_path / "pipe.npz"
    os.mkfifo(path)
    writer = threading.Thread(target=nd.io.write, args=(path, {"a": ONES}), daemon=True)
    writer.start()
    assert np.asarray(nd.io.read(path)["a"]).tolist() == [1, 1, 1]
    writer.join()
    assert path.is_fifo()
