"""Opens ONNX models, through the importer in C#."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ndnet._bridge import call, model_input
from ndnet.nn import Layer

if TYPE_CHECKING:
    import onnx


def load(
    path_or_proto: str | os.PathLike[str] | onnx.ModelProto,
    *,
    inputs: Mapping[str, Any] | None = None,
) -> Layer:
    """Imports an ONNX model, in evaluation mode.

    The result is like one from `ndnet.load`. It is called with the graph's inputs, in order or by
    name; it trains; and `ndnet.save` stores it with its signature and metadata, given no example.

    Args:
        path_or_proto: A file, whose external data must lie in the same folder; or a `ModelProto`.
        inputs: Values for some of the inputs, as in `{"sr": 16000}`. Each becomes a constant,
            which the model no longer takes.

    Raises:
        ValueError: The model is malformed, or uses operators that NDNet lacks. All are listed.

    Warns:
        UserWarning: An axis that is declared dynamic cannot be, or the file no longer shows
            something that training needs.
    """
    fixed = {name: model_input(value) for name, value in (inputs or {}).items()}
    try:
        return cast("Layer", _load(path_or_proto, fixed))
    except (ValueError, MemoryError) as error:
        raise ValueError(f"onnx.load: {error}") from error


def _load(source: object, inputs: dict[str, Any]) -> Any:
    if isinstance(source, str | os.PathLike):
        return call("OnnxFacade.Load", os.fsdecode(source), inputs)
    # Whoever has a proto has imported onnx.
    package = sys.modules.get("onnx")
    if package and isinstance(source, package.ModelProto):
        contents = np.frombuffer(source.SerializeToString(), np.uint8)
        return call("OnnxFacade.LoadBytes", contents, inputs)
    raise TypeError(f"onnx.load takes a path or a ModelProto, got {type(source).__name__}.")
