"""Saves and loads models."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Mapping, Sequence
from typing import IO, Any, cast

import numpy as np

from ndnet._bridge import call, columns, dataframes, lengths, model_input, trees
from ndnet._bridge.devices import resolve
from ndnet.nn import Layer, _columns


class _Default(tuple[int, ...]):
    """Axes that the caller did not choose, so a loaded model keeps its own."""

    __slots__ = ()


FIRST_AXIS = _Default((0,))
AxisRanges = Mapping[str, tuple[int | None, int | None]]


def save(
    model: Layer,
    path: str | os.PathLike[str],
    *,
    example: Any = None,
    dynamic_axes: Sequence[int] | Mapping[str, Mapping[int, str]] | None = FIRST_AXIS,
    metadata: Mapping[str, Any] | None = None,
    store_sample: bool = True,
    methods: Mapping[str, Any] | None = None,
    axis_ranges: AxisRanges | None = None,
) -> None:
    """Saves a model as one file that holds its weights and its graph, and no code.

    The model is traced at several lengths of its dynamic axes. Numbers that follow those are stored
    as formulas; every other Python value is stored as it is now. The file refuses lengths at which
    the model fails or does something else. An older file at the path stays whole until the new one
    is complete. A loaded model keeps its signature and metadata.

    Args:
        model: Any model that can be traced.
        path: Where to write it.
        example: An input, or a tuple or dict of the model's arguments. A loaded model needs none,
            nor does one whose only input goes to an `nn.TableEncoder`.
        dynamic_axes: The axes whose length may vary; all others are checked on each call.
            Or by input, with names: `{"ids": {0: "batch", 1: "time"}}`.
        metadata: Anything that JSON can hold, such as the names of the classes. The columns of
            a table that the model was trained on, or that is the example, go in "feature_names".
        store_sample: Whether to store the example, or its first 16 rows, with the model's output,
            for `verify`. That is real data, which anyone with the file can read. A model that
            fails on fewer rows stores them all.
        methods: Further methods of the model to store, by name, each with its example.
        axis_ranges: The least and greatest length of dynamic axes, by name, with None for an open
            end: `{"time": (1, 4096)}`. Axes given by position are "batch", "axis1" and so on.

    Raises:
        ValueError: The model does something that a graph cannot express. The message says what.

    Warns:
        UserWarning: The file will refuse some lengths at which the model works.
    """
    example, metadata = with_columns(model, example, metadata)
    examples = {**({} if example is None else {"forward": example}), **(methods or {})}
    inputs = [
        (name, *trees.inputs_of(_columns.encoded(model, x), model_input))
        for name, x in examples.items()
    ]
    options = save_options(dynamic_axes, axis_ranges, metadata, store_sample)
    with lengths.recording():
        call("ModelFacade.Save", model, path, inputs, options)


def with_columns(model: object, example: Any, metadata: Any) -> tuple[Any, Any]:
    """Returns the example with its tables in order, and the metadata with their columns."""
    if not isinstance(model, Layer) or not isinstance(metadata, Mapping | None):
        return example, metadata
    example = _columns.encoded(model, example)
    known = _columns.known(model)
    if not known and not columns.has_table(example):
        return example, metadata
    names = _columns.input_names(model)

    def note(name: str, table: Any) -> Any:
        return columns.select(table, known.setdefault(name, dataframes.names_of(table)), name)

    example = columns.map_tables(note, example, names)
    if metadata is None:
        stored = json.loads(call("LayerFacade.Metadata", model) or "{}")
        return example, {**stored, **columns.to_metadata(known, names)}
    return example, {**columns.to_metadata(known, names), **metadata}


def save_options(
    dynamic_axes: object,
    axis_ranges: AxisRanges | None,
    metadata: Mapping[str, Any] | None,
    store_sample: bool,
) -> dict[str, Any]:
    """Returns C#'s SaveOptions."""
    axes = None if isinstance(dynamic_axes, _Default) else dynamic_axes
    return {
        "named_axes" if isinstance(axes, Mapping) else "dynamic_axes": axes,
        "axis_ranges": axis_ranges,
        "metadata": None if metadata is None else _as_json(metadata),
        "store_sample": store_sample,
    }


def load(
    path: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes], *, mmap: bool = False
) -> Layer:
    """Loads a model, in evaluation mode, with the names and paths that it was saved with.

    Args:
        path: A path; or the file's bytes; or a binary file, which is read to its end and left open.
        mmap: Whether the weights stay in the file's pages, which processes share, until they are
            written to. Training never changes the file. While the model lives, the file may be
            replaced or deleted, but not changed in place: truncating it ends the process.

    Raises:
        ValueError: The file is damaged, is not a model, or needs a newer release.
    """
    call("WarmUp.Start")
    if not mmap:
        return cast("Layer", _read("Load", path))
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"load: mmap=True needs a path, got {type(path).__name__}.")
    return cast("Layer", call("ModelFile.Load", path, {"memory_map": True}))


def verify(
    path: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes],
    *,
    device: str = "cpu",
) -> float:
    """Replays a file's sample, and returns the largest difference from the stored output.

    Args:
        path: As for `load`.
        device: Where to run it: see `ndnet.devices`.

    Raises:
        ValueError: The difference is past the file's tolerance, or there is no sample.
    """
    return float(_read("Verify", path, resolve(device)))


def _read(action: str, source: Any, *options: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        return call(f"ModelFile.{action}", source, *options)
    is_file = hasattr(source, "read") and not isinstance(source, io.TextIOBase)
    contents = source.read() if is_file else source
    if not isinstance(contents, bytes | bytearray | memoryview):
        raise TypeError(
            f"{action.lower()} takes a path, bytes or a binary file, got {type(source).__name__}."
        )
    return call(f"ModelFacade.{action}", np.frombuffer(bytes(contents), np.uint8), *options)


def _as_json(metadata: Mapping[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if not hasattr(value, "__array__"):
            raise TypeError(f"The metadata holds a {type(value).__name__}, which JSON cannot.")
        return np.asarray(value).tolist()

    if not isinstance(metadata, Mapping):
        raise TypeError(f"metadata must be a dict, got {type(metadata).__name__}.")
    text = json.dumps(dict(metadata), default=plain, allow_nan=False, ensure_ascii=False)
    # Refuses half of a surrogate pair, which UTF-8 cannot hold.
    return text.encode().decode()
