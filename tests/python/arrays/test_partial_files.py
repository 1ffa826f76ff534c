"""Files with members that NDNet cannot read, and weights that come in shards."""

import json
import sys
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

import ndnet as nd

SHARDS = {"b": "two.safetensors", "a": "one.safetensors", "é": "two.safetensors"}
INDEX = json.dumps(
    {"metadata": {"total_size": 24}, "weight_map": SHARDS}, indent=2, ensure_ascii=False
)
EXPECTED = [("b", [2]), ("a", [1]), ("é", [3])]


def read(path):
    return [(name, array.tolist()) for name, array in nd.io.read(path).items()]


@pytest.fixture
def index(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    nd.io.write(folder / "one.safetensors", {"a": [1]})
    nd.io.write(folder / "two.safetensors", {"é": [3], "b": [2]})
    path = folder / "model.safetensors.index.json"
    path.write_text(INDEX, encoding="utf-8")
    return path


def test_a_float8_tensor_is_left_out_and_named(tmp_path):
    path = tmp_path / "w.safetensors"
    odd = torch.ones(5).to(torch.float8_e4m3fn)
    tensors = {"a": torch.ones(1), "odd": odd, "z": torch.tensor([True])}
    safetensors.torch.save_file(tensors, path, {"k": "v"})
    assert nd.io.read_metadata(path) == {"k": "v"}
    with pytest.warns(UserWarning, match="'odd': Its dtype is 'F8_E4M3'"):
        assert read(path) == [("a", [1]), ("z", [True])]


def fit(checkpoint):
    model, x = nd.nn.Dense(1, 1), np.ones((2, 1), "f4")
    trainer = nd.Trainer(model, nd.nn.mse_loss, nd.optim.SGD(model.parameters()))
    trainer.fit(x, x, epochs=1, checkpoint=checkpoint, progress=False)


def save_model(path):
    nd.save(nd.nn.Dense(1, 1), path, example=np.ones((2, 1), "f4"))


@pytest.mark.parametrize(
    ("write", "reader"),
    [
        (save_model, nd.load),
        (save_model, lambda path: nd.load(path, mmap=True)),
        (save_model, nd.verify),
        (fit, fit),
    ],
)
def test_a_model_or_a_checkpoint_is_read_whole_or_not_at_all(tmp_path, write, reader):
    path = tmp_path / "file"
    write(path)
    tensors = {name: torch.tensor(array.tolist()) for name, array in nd.io.read(path).items()}
    tensors["odd"] = torch.ones(5).to(torch.float8_e4m3fn)
    safetensors.torch.save_file(tensors, path, nd.io.read_metadata(path))
    with pytest.raises(ValueError, match="F8_E4M3"):
        reader(path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("odd", [["cat"], [1j], np.array([{}]), np.zeros(1, "i4,f4")])
def test_an_odd_entry_of_an_npz_file_is_left_out_and_named(tmp_path, save, odd):
    path = tmp_path / "data.npz"
    save(path, x=[1], odd=odd, y=[2])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("README", "hi")
    with pytest.warns(UserWarning, match=r"'odd\.npy'.*'README'"):
        assert read(path) == [("x", [1]), ("y", [2])]


def test_a_damaged_entry_is_not_taken_for_an_odd_one(tmp_path):
    path = tmp_path / "data.npz"
    np.savez(path, x=[1], y=[2.0])
    path.write_bytes(path.read_bytes().replace(b"<f8", b"<c8"))
    with pytest.raises(ValueError, match="CRC-32"):
        nd.io.read(path)


@pytest.mark.parametrize(
    "contents",
    [
        INDEX.encode(),
        INDEX.encode("utf-8-sig"),
        INDEX.encode("utf-16"),
        ("\n" + INDEX).replace("\n", "\r\n").encode(),
        ("// edited\n" + INDEX[:-2] + ",}").encode(),
        INDEX.replace('"one', '"./one').encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "comment and comma", "dot"],
)
def test_shards_are_followed(index, contents):
    index.write_bytes(contents)
    assert read(index) == EXPECTED
    assert nd.io.read_metadata(index) == {"total_size": "24"}


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege")
def test_the_index_and_its_shards_may_be_links_into_a_cache(index, tmp_path):
    for number, path in enumerate(list(index.parent.iterdir())):
        path.rename(tmp_path / f"blob{number}")
        path.symlink_to(f"../blob{number}")
    assert read(index) == EXPECTED


@pytest.mark.parametrize("name", ["../x.safetensors", "..\\x.safetensors", "{}", "C:x", "", "a\0"])
def test_a_shard_outside_the_folder_is_refused(index, tmp_path, name):
    outside = tmp_path / "x.safetensors"
    nd.io.write(outside, {"a": [1]})
    index.write_text(json.dumps({"weight_map": {"a": name.format(outside)}}))
    with pytest.raises(ValueError, match="within the index's folder"):
        nd.io.read(index)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (INDEX.replace("one.", "two."), "'a' in this shard, which does not hold it"),
        (INDEX.replace('"b"', '"a"'), "'a' twice"),
        (INDEX.replace("one.safetensors", "model.safetensors.index.json"), "looks like JSON"),
        (INDEX[:-9], "not valid JSON, at byte .* of line 8"),
        ('{"weight_map": {"a": 1}}', "not a file's name"),
        ("```json\n" + INDEX, "the text '```json"),
        ('{"hidden_size": 8}', "no object named 'weight_map'"),
    ],
    ids=range(7),
)
def test_a_wrong_index_is_refused_with_the_cause(index, text, cause):
    index.write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=cause):
        nd.io.read(index)


def test_a_tensor_that_the_index_does_not_list_is_named(index):
    index.write_text(json.dumps({"weight_map": {"b": "two.safetensors"}}))
    with pytest.warns(UserWarning, match="'é': A shard holds it"):
        assert read(index) == [("b", [2])]
