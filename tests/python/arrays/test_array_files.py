"""Array files, both ways against NumPy and the safetensors package."""

import gzip
import struct
import zipfile

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given, settings, strategies as st
from hypothesis.extra import numpy as hnp

import ndnet as nd

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
IDX_CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}

seeded = settings(max_examples=60)


@st.composite
def views(draw, dtypes=DTYPES):
    """Arrays of any rank, empty ones too: sliced with any step, permuted and broadcast."""
    shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)
    array = draw(hnp.arrays(st.sampled_from(dtypes), shapes))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -2])) for _ in array.shape]
    array = array[(*(slice(None, None, step) for step in steps), ...)]
    array = array.transpose(draw(st.permutations(range(array.ndim))))
    return np.broadcast_to(array, (2, *array.shape)) if draw(st.booleans()) else array


def named(names, dtypes=DTYPES):
    return st.dictionaries(names, views(dtypes), max_size=4)


texts = st.text(max_size=8)
zip_names = st.text(st.characters(codec="utf-8", exclude_characters="\0\\/"), max_size=8)
# np.savez takes names as keywords, beside its own "file".
keywords = zip_names.filter(lambda name: name != "file")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def assert_same(actual, expected):
    """Bit for bit, once `expected` is in the byte order and width that NDNet reads it as."""
    dtype = expected.dtype.newbyteorder("=")
    actual = np.asarray(actual)
    assert actual.shape == expected.shape
    if dtype == np.float16:
        np.testing.assert_array_equal(actual, expected.astype(np.float32), strict=True)
    else:
        assert actual.dtype == dtype
        assert actual.tobytes() == expected.astype(dtype).tobytes()


def assert_all_same(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, array in expected.items():
        assert_same(actual[name], array)


@seeded
@given(
    views([*DTYPES, "f2"]), st.sampled_from("<>"), st.sampled_from("CF"), st.sampled_from([1, 2, 3])
)
def test_reads_numpys_npy(folder, array, byte_order, memory_order, version):
    stored = array.astype(array.dtype.newbyteorder(byte_order), order=memory_order)
    with (folder / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, stored, version=(version, 0))
    read = nd.io.read(folder / "a.npy")
    assert isinstance(read, nd.NDarray)
    assert np.asarray(read).flags.carray
    assert_same(read, stored)


@seeded
@given(views())
def test_numpy_reads_npy(folder, array):
    nd.io.write(folder / "a.npy", array)
    assert_same(np.load(folder / "a.npy"), array)


@seeded
@given(named(keywords, [*DTYPES, "f2", ">i4"]), st.sampled_from([np.savez, np.savez_compressed]))
def test_reads_numpys_npz(folder, arrays, save):
    save(folder / "a.npz", **arrays)
    read = nd.io.read(folder / "a.npz")
    assert list(read) == list(arrays)
    assert_all_same(read, arrays)


@seeded
@given(named(zip_names), st.booleans())
def test_numpy_reads_npz(folder, arrays, compress):
    nd.io.write(folder / "a.npz", arrays, compress=compress)
    with np.load(folder / "a.npz") as read:
        assert read.files == list(arrays)
        assert_all_same(read, arrays)
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        assert all(entry.compress_type == method for entry in read.zip.infolist())


@seeded
@given(named(texts, [*DTYPES, "f2"]), st.dictionaries(texts, texts, max_size=3))
def test_reads_the_safetensors_packages_files(folder, arrays, metadata):
    path = folder / "a.safetensors"
    copies = {name: array.copy() for name, array in arrays.items()}
    path.write_bytes(safetensors.numpy.save(copies, metadata or None))
    assert_all_same(nd.io.read(path), arrays)
    assert nd.io.read_metadata(path) == metadata


@seeded
@given(named(texts), st.dictionaries(texts, texts, max_size=3))
def test_the_safetensors_package_reads_safetensors(folder, arrays, metadata):
    path = folder / "a.safetensors"
    nd.io.write(path, arrays, metadata=metadata)
    assert_all_same(safetensors.numpy.load(path.read_bytes()), arrays)
    with safetensors.safe_open(path, "numpy") as file:
        assert (file.metadata() or {}) == metadata
    assert list(nd.io.read(path)) == list(arrays)


def test_every_bfloat16_is_read_as_pytorch_widens_it(tmp_path):
    import torch
    from safetensors.torch import save_file

    values = torch.arange(-(2**15), 2**15).to(torch.int16).view(torch.bfloat16)
    save_file({"w": values}, tmp_path / "w.safetensors")
    assert_same(nd.io.read(tmp_path / "w.safetensors")["w"], values.float().numpy())


@seeded
@given(views(list(IDX_CODES)), st.sampled_from(["a.idx", "t10k-images-idx3-ubyte"]), st.booleans())
def test_idx_both_ways(folder, array, name, zipped):
    code = IDX_CODES[array.dtype.str[1:]]
    contents = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
    contents += array.astype(array.dtype.newbyteorder(">")).tobytes()
    path = folder / (name + ".gz" * zipped)

    nd.io.write(path, array)
    assert (gzip.decompress(path.read_bytes()) if zipped else path.read_bytes()) == contents
    path.write_bytes(gzip.compress(contents) if zipped else contents)
    assert_same(nd.io.read(path), array)


@pytest.mark.parametrize("name", ["a.npy", "A.NPZ", "a.safetensors", "a.idx", "é 🙂.idx.gz"])
def test_read_goes_by_contents(tmp_path, name):
    array = np.arange(6, dtype=np.int32).reshape(2, 3)
    is_named = name in ("A.NPZ", "a.safetensors")
    nd.io.write(str(tmp_path / name), {"a": array} if is_named else array)
    read = nd.io.read((tmp_path / name).rename(tmp_path / "misnamed.npy"))
    assert_same(read["a"] if is_named else read, array)


@pytest.mark.parametrize("length", [0x0280, 0x088B1F, 0x080000])
def test_a_header_length_is_not_taken_for_a_pickle_gzip_or_idx(tmp_path, length):
    (tmp_path / "a").write_bytes(struct.pack("<Q", length) + b"{}".ljust(length))
    assert nd.io.read(tmp_path / "a") == {}


def test_writes_whatever_is_array_like(tmp_path):
    weight = nd.asarray(np.ones((2, 3), np.float32), requires_grad=True)
    nd.io.write(tmp_path / "a.npz", {"w": weight, "list": [[1, 2]], "number": 0.5})
    expected = {
        "w": np.ones((2, 3), np.float32),
        "list": np.array([[1, 2]]),
        "number": np.array(0.5),
    }
    with np.load(tmp_path / "a.npz") as read:
        assert_all_same(read, expected)
