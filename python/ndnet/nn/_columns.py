"""What a model knows of the columns of its inputs, from its training or from its file."""

from __future__ import annotations

import json
from typing import Any

from ndnet._bridge import call, columns, wire

from . import _table_rows

# A key in a layer's __dict__. No member's name has a dot.
KEY = "ndnet.columns"


def input_names(model: Any) -> list[str]:
    """Returns the names of the forward function's inputs."""
    return list(call("ModelFacade.InputNames", model, "forward"))


def known(model: Any) -> columns.Columns:
    """Returns the model's columns. A Sequential that has none has those of its first layer."""
    while KEY not in vars(model):
        if (metadata := call("LayerFacade.Metadata", model)) is not None:
            vars(model)[KEY] = columns.from_metadata(json.loads(metadata), input_names(model))
        elif _is_sequential(model) and len(model):
            model = model[0]
        else:
            return {}
    return dict(vars(model)[KEY])


def remember(model: Any, name: str, names: list[str]) -> None:
    """Notes the columns of one input."""
    vars(model)[KEY] = {**known(model), name: names}


def encoded(model: Any, x: Any) -> Any:
    """Returns an input, or a tuple or dict of them, with tables encoded if the model does so."""
    if not any(map(_table_rows.may_be_rows, columns.inputs_in(x))):
        return x
    wanted = _table_rows.names_in(model)
    names = input_names(model) if wanted else []
    return _table_rows.encode_inputs(
        x, names, known(model), wanted, lambda rows: rows.encode(model)
    )


def in_order(model: Any, x: Any) -> Any:
    """Returns an input, or a tuple or dict of them, with its tables as the model knows them."""
    x = encoded(model, x)
    if columns.has_labels(x) and (expected := known(model)):
        return columns.in_order(x, input_names(model), expected)
    return x


def _is_sequential(model: object) -> bool:
    return type(model) is wire.layer_classes["Sequential"]
