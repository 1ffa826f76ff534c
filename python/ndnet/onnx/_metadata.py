"""Carries the user's metadata, and the kinds of state, through ONNX's text-only notes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import onnx

# Notes on the graph list the values that are JSON, so the model's own notes stay the user's.
# The importer, in C#, reads both marks.
_IS_JSON = "ndnet.json:"
_STATE = "ndnet.state:"


def write(proto: onnx.ModelProto, metadata: Mapping[str, Any]) -> None:
    """Stores a string as it is, and anything else as JSON."""
    for key, value in metadata.items():
        if isinstance(value, str):
            proto.metadata_props.add(key=key, value=value)
        else:
            proto.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
            proto.graph.metadata_props.add(key=_IS_JSON + key)


def mark_state(graph: onnx.GraphProto, state: Mapping[str, bool]) -> None:
    """Notes which initializers are parameters, which are true here, and which are buffers."""
    for name in (tensor.name for tensor in graph.initializer if tensor.name in state):
        graph.metadata_props.add(key=_STATE + name, value="parameter" if state[name] else "buffer")
