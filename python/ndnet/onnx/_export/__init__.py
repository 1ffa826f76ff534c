"""Writes a model as an ONNX file, from the graph that its model file would store."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ndnet._bridge import call, lengths, trees
from ndnet._models import files
from ndnet._runtime import extras, version
from ndnet.nn import Layer

if TYPE_CHECKING:
    from .graph import Node


def save(
    model: Layer,
    path: str | os.PathLike[str],
    *,
    example: Any = None,
    dynamic_axes: Sequence[int] | Mapping[str, Mapping[int, str]] | None = files.FIRST_AXIS,
    metadata: Mapping[str, Any] | None = None,
    method: str = "forward",
    axis_ranges: files.AxisRanges | None = None,
) -> None:
    """Exports a model, as it behaves in evaluation, to an ONNX file of opset 20.

    The model is traced as `ndnet.save` traces it. An older file at the path stays whole until the
    new one is complete. A loaded model keeps its signature and metadata.

    Args:
        model: Any model that can be traced.
        path: Where to write it.
        example: An input, or a tuple or dict of the model's arguments. A loaded model needs none.
        dynamic_axes: The axes whose length may vary. Or by input, with names:
            `{"ids": {0: "batch", 1: "time"}}`.
        metadata: Becomes the file's `metadata_props`: a string as it is, anything else as JSON.
        method: The entry point to export, such as `"encode"` or `"step"` of a `Seq2Seq`, or one
            that a loaded model was saved with. The example is that of `forward` all the same.
        axis_ranges: As for `ndnet.save`. Outside them, running the file is an error.

    Raises:
        ValueError: The model cannot be traced, or has ops that ONNX cannot express. The message
            lists all of those, and nothing is written.
    """
    extras.require("ndnet.onnx.save", "onnx", "onnx")
    # Loading a model needs none of these, which import onnx.
    import onnx

    from ndnet.onnx import _metadata

    from . import proto
    from .translation import Translation

    path = os.fsdecode(path)
    example, metadata = files.with_columns(model, example, metadata)
    examples = [] if example is None else [trees.inputs_of(example)]
    options = files.save_options(dynamic_axes, axis_ranges, metadata, store_sample=False)
    with lengths.recording():
        packed = call("ExportFacade.Pack", model, examples, options, method)
    text, notes, tensors, signatures, requirements = packed
    description = json.loads(text)
    entries = {entry["name"]: entry for entry in description["entries"]}
    if method not in entries:
        raise ValueError(
            f"onnx.save: the model's entry points are {', '.join(entries)}, got {method!r}."
        )

    kinds = {layer["path"]: layer["kind"] for layer in description["layers"]}
    translation = Translation(entries[method], tensors, signatures, json.loads(requirements))
    nodes = translation.graph.needed([value for _, value in translation.outputs])
    _report_refusals([inner for node in nodes for inner in node.walk()], kinds)
    exported = proto.build(kinds[""], translation.inputs, translation.outputs, nodes)
    exported.producer_name, exported.producer_version = "ndnet", version.find()
    _metadata.write(exported, json.loads(notes))
    _metadata.mark_state(
        exported.graph, {t["name"]: t["parameter"] for t in description["tensors"]}
    )
    contents = exported.SerializeToString()
    onnx.checker.check_model(contents, full_check=True)
    call("ExportFacade.Write", path, np.frombuffer(contents, np.uint8))


def _report_refusals(nodes: Sequence[Node], kinds: Mapping[str, str]) -> None:
    def place(layer: str) -> str:
        return f"{repr(layer) if layer else 'the model itself'} ({kinds[layer]})"

    lines = [f"  {n.op} in {place(n.layer)}: {n.refusal}." for n in nodes if n.refusal]
    if lines:
        heading = "onnx.save: ONNX cannot express these ops, so nothing was written."
        raise ValueError("\n".join([heading, *dict.fromkeys(lines)]))
