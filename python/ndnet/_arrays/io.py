"""Reads and writes array files."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any, cast

from ndnet._bridge import call

from .creation import asarray
from .ndarray import ArrayLike, NDarray

# IDX has no settled extension: MNIST's files end in "-idx3-ubyte" or ".idx3-ubyte".
_ENDING = re.compile(r"\.(npy|npz|safetensors)\Z|[.-](idx)(?:\d+-[a-z]+)?(?:\.gz)?\Z")


def read(path: str | os.PathLike[str]) -> Any:
    """Reads a file, whose format is told from its contents. float16 and bfloat16 become float32.

    Returns:
        An `NDarray` for npy and IDX, plain or gzipped. For npz and safetensors, a dict of them by
        name, in the file's order. Each is writable, row-major and has its own memory. A shard index
        (`*.index.json`) gives the tensors of all its shards.

    Raises:
        ValueError: The file is damaged, is of another format, or holds only dtypes that NDNet
            lacks. Pickles and object arrays are never read.

    Warns:
        UserWarning: Some members cannot be read, and are left out. It names them.
    """
    return call("ArrayFile.Read", os.fsdecode(path))


def read_metadata(path: str | os.PathLike[str]) -> dict[str, str]:
    """Reads the metadata of a safetensors file, without its arrays."""
    return cast("dict[str, str]", call("Safetensors.ReadMetadata", os.fsdecode(path)))


def write(
    path: str | os.PathLike[str],
    array_or_dict: ArrayLike | Mapping[str, ArrayLike],
    *,
    metadata: Mapping[str, str] | None = None,
    compress: bool = False,
) -> None:
    """Writes a file in the format that its name says. If that fails, an older file stays whole.

    Args:
        path: Ends in `.npy`, `.npz`, `.safetensors`, or for IDX in `.idx` or as MNIST's files do
            (`-idx3-ubyte`). An IDX file is gzipped if `.gz` follows.
        array_or_dict: One array for npy and IDX; a dict of arrays by name for npz and safetensors.
        metadata: Text to store in a safetensors file.
        compress: Whether to deflate an npz file.
    """
    path = os.fsdecode(path)
    kind = _kind_of(path)
    if metadata is not None and kind != "safetensors":
        raise ValueError(f"write: only a .safetensors file holds metadata, but got {path!r}.")
    if compress and kind != "npz":
        raise ValueError(f"write: compress is for .npz files, but got {path!r}.")

    if kind == "npz":
        call("Npz.Write", path, _named(array_or_dict, kind), compress)
    elif kind == "safetensors":
        call("Safetensors.Write", path, _named(array_or_dict, kind), _texts(metadata))
    elif isinstance(array_or_dict, Mapping):
        raise TypeError(f"write: {kind} holds one array. For a dict, use .npz or .safetensors.")
    else:
        call("Npy.Write" if kind == "npy" else "Idx.Write", path, asarray(array_or_dict))


def _kind_of(path: str) -> str:
    ending = _ENDING.search(path.lower())
    if ending is None:
        raise ValueError(
            f"write: the name must end in .npy, .npz, .safetensors, .idx or .idx.gz, got {path!r}."
        )
    return ending[1] or ending[2]


def _named(arrays: object, kind: str) -> dict[str, NDarray]:
    if not isinstance(arrays, Mapping):
        raise TypeError(f"write: {kind} takes a dict of arrays, got {type(arrays).__name__}.")
    named = {}
    for name, array in arrays.items():
        if not isinstance(name, str):
            raise TypeError(f"write: an array's name must be a str, got {name!r}.")
        try:
            named[name] = asarray(array)
        except (TypeError, ValueError) as error:
            fault = TypeError if isinstance(error, TypeError) else ValueError
            raise fault(f"write: array {name!r}: {error}") from None
    return named


def _texts(metadata: object) -> Mapping[str, str] | None:
    if metadata is None:
        return None
    if not isinstance(metadata, Mapping):
        raise TypeError(f"write: metadata must be a dict, got {type(metadata).__name__}.")
    for key, value in metadata.items():
        if not (isinstance(key, str) and isinstance(value, str)):
            raise TypeError(f"write: metadata {key!r}: keys and values must be of type str.")
    return metadata
