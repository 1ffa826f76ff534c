"""Imports ONNX models.

The graph is read and checked, its weights become the state of a tree of layers, and a Python
interpreter applies NDNet's ops node by node. That is traced as `ndnet.save` would trace it, so what
the user gets is a loaded model, in which no Python is left.
"""

from __future__ import annotations

import json
import os
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any, cast

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from ndnet._bridge import call
from ndnet.nn import Layer
from ndnet.onnx import _metadata

from . import (  # noqa: F401 - each family enters its operators in the table
    ops_attention,
    ops_elementwise,
    ops_indexing,
    ops_network,
    ops_recurrent,
    ops_reductions,
    ops_shapes,
    ops_spatial,
    precision,
    reading,
    rewrites,
    scopes,
    signature,
    state,
)
from .running import Interpreter, NeedsDataError, Program, program_of

# As many layers and tensors as a model file can hold.
_MAX_MEMBERS = 30_000


def load(path_or_proto: str | os.PathLike[str] | onnx.ModelProto) -> Layer:
    """Imports an ONNX model, in evaluation mode.

    The result is like one from `ndnet.load`. It is called with the graph's inputs, in order or by
    name; it trains; and `ndnet.save` stores it with its signature and metadata, given no example.

    Args:
        path_or_proto: A file, whose external data must lie in the same folder; or a `ModelProto`.

    Raises:
        ValueError: The model is malformed, or uses operators that NDNet lacks. All are listed.

    Warns:
        UserWarning: An axis that is declared dynamic cannot be. Or the model cannot be traced, as
            when a shape depends on the data; it then runs node by node, and cannot be saved.
            Or it mixes float32 and float64, so that some weights cannot train.
    """
    try:
        proto, folder = _open(path_or_proto)
        model, mixed = _interpret(proto, folder)
        result, caveat = _freeze(model, _metadata.read(proto))
    except RecursionError:
        raise ValueError("onnx.load: the graph's branches are too long or too deep.") from None
    except (ValueError, MemoryError) as error:
        raise ValueError(f"onnx.load: {error}") from error
    for text in filter(None, (mixed, caveat)):
        warnings.warn(f"onnx.load: {text}", stacklevel=2)
    return result


def _open(source: object) -> tuple[onnx.ModelProto, Path | None]:
    if isinstance(source, onnx.ModelProto):
        return source, None
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"onnx.load takes a path or a ModelProto, got {type(source).__name__}.")
    path = Path(source)
    if path.stat().st_size >= 2**31:
        raise ValueError(f"{path.name!r} is not an ONNX model, which is smaller than 2 GB.")
    try:
        return onnx.ModelProto.FromString(path.read_bytes()), path.parent
    except DecodeError:
        raise ValueError(f"{path.name!r} is not an ONNX model, or is damaged.") from None


def _interpret(proto: onnx.ModelProto, folder: Path | None) -> tuple[Interpreter, str | None]:
    """Returns a model that runs node by node, and what the user should be told."""
    graph = reading.read(proto, folder)
    rewrites.separate(graph)
    scopes.assign(graph)
    rewrites.tie(graph)
    rewrites.fuse(graph)
    fixed = state.weights_among(graph, precision.settle(graph))
    states = state.bind(graph)
    owners = {*(scopes.parent(s.path) for s in states.values()), *(n.scope for n in graph.nodes)}
    members = len(states) + len({path for owner in owners for path in scopes.lineage(owner)})
    if members >= _MAX_MEMBERS:
        raise ValueError(f"the model has {members} layers and weights, past {_MAX_MEMBERS}.")
    # Separating merged tensors can make far more of them than the file holds.
    call("ImportFacade.CheckFits", 2.0 * sum(graph.tensors[key].nbytes for key in states))
    caveat = (
        f"the model mixes float32 and float64, and trains in only one, so {len(fixed)} of its "
        f"weights are constants: {', '.join(map(repr, fixed[:5]))}."
    )
    return Interpreter(graph, states).eval(), caveat if fixed else None


def _freeze(model: Interpreter, metadata: dict[str, Any]) -> tuple[Layer, str | None]:
    """Returns the model as a stored graph if it can be one, and what the user should be told."""
    program = program_of(model)
    graph = program.schedule.graph
    if vague := [given.name for given in graph.inputs if given.axes is None]:
        return model, _untraced(f"the file gives no shape for the input {vague[0]!r}")
    program.is_traced = True
    try:
        inputs, sizes = signature.settle(model, graph.inputs)
        description = (inputs, sizes, graph.outputs, _kinds(program), json.dumps(metadata))
        try:
            frozen = cast("Layer", call("ImportFacade.Freeze", model, *description))
        except ValueError as error:
            return model, _untraced(str(error).removeprefix("save: ").partition(". ")[0])
    except NeedsDataError as error:
        return model, _untraced(str(error))
    finally:
        program.is_traced = False
    fixed = {
        f"{was}={now}": None
        for declared, settled in zip(graph.inputs, inputs, strict=True)
        for was, now in zip(declared.axes or (), settled.axes or (), strict=True)
        if isinstance(was, str) and isinstance(now, int)
    }
    return frozen, f"the model works only with {', '.join(fixed)}." if fixed else None


def _untraced(reason: str) -> str:
    return f"the model will run node by node, and cannot be saved as it is, because {reason}."


def _kinds(program: Program) -> dict[str, str]:
    """What to call each layer in summaries: a lone operator's name, or else Block."""
    ops, parents = defaultdict(set), {scopes.parent(path) for path in program.paths}
    for node in program.schedule.root.nodes():
        ops[node.scope].add(node.op.title().replace("_", "") if node.op.islower() else node.op)
    lone = {path: min(ops[path]) for path in ops if len(ops[path]) == 1 and path not in parents}
    return {path: lone.get(path, "Block") if path else "OnnxModel" for path in program.paths}
