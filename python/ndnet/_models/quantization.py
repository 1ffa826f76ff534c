"""Holds a model's weights in fewer bits."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, cast

from ndnet._bridge import call, trees
from ndnet.nn import Layer, _columns, _copying

WeightFormat: TypeAlias = Literal["float16", "bfloat16", "int8", "int4"]
_Model = TypeVar("_Model", bound=Layer)


class QuantizedWeight(NamedTuple):
    """What holding one weight narrow has saved and cost.

    Attributes:
        name: The parameter's name; the first, if it is tied.
        float_bytes: Its size as floats.
        bytes: Its size now, scales included.
        error: The relative error of the ops that read it, given the inputs that they have in the
            original. None if none ran.
    """

    name: str
    float_bytes: int
    bytes: int
    error: float | None


@dataclass(frozen=True)
class QuantizationReport:
    """What `quantize` has saved and cost. It prints as a table.

    An error is ‖y - ŷ‖ / ‖y‖, on the example or else the model's own sample.

    Attributes:
        weights: The weights that are held narrow, in the model's order.
        float_bytes: The size of all parameters and buffers, with no weight held narrow.
        bytes: Their size now.
        error: That of the model's float outputs. None if there is no example and no sample.
    """

    weights: list[QuantizedWeight]
    float_bytes: int
    bytes: int
    error: float | None
    _table: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self._table


def quantize(
    model: _Model,
    weights: WeightFormat,
    *,
    skip: str | Iterable[str] = (),
    example: Any = None,
    report: Callable[[QuantizationReport], object] | None = None,
) -> _Model:
    """Returns a new model whose products, convolutions and embeddings hold their weights narrow.

    They stay so in memory and in a file. It needs no calibration data. Those weights are frozen;
    gradients pass through them, so other layers and LoRA adapters can train. A weight that is as
    narrow already stays as it is.

    Args:
        model: Any model: built in, a subclass, loaded or imported. It stays as it is.
        weights: "float16", "bfloat16", "int8" or "int4". With the last two, products also round
            their inputs to 8 bits.
        skip: Layers or parameters whose weights stay as they are. Each is a whole path, or else a
            part of paths, such as "q_proj". A tied weight stays if any of its names matches.
        example: An input, or a tuple or dict of the arguments. It shows which of your own
            `nn.Parameter`s are weights of products, and serves for the errors in the report.
        report: Is called with a `QuantizationReport`. Pass `print` to see it.

    Raises:
        ValueError: A weight is NaN or infinite, or too large for float16; the message names it.
            Or a name in `skip` matches nothing.
    """
    if not isinstance(model, Layer):
        has_layers = isinstance(getattr(model, "model", None), Layer)
        advice = " Pass its .model, and assign the result to that." if has_layers else ""
        raise TypeError(f"quantize takes a layer, got a {type(model).__name__}.{advice}")
    if not (report is None or callable(report)):
        raise TypeError(f"report must be a function, such as print, got {report!r}.")
    inputs = (None, None) if example is None else trees.inputs_of(_columns.encoded(model, example))
    pairs = call("QuantizationFacade.Narrowed", model, weights, names_in(skip), *inputs)
    if _copying.can_copy(model):
        quantized = copy.deepcopy(model, {id(old): new for old, new in pairs})
    else:
        quantized = cast("_Model", call("QuantizationFacade.Copy", model, pairs))
    if report is not None:
        report(report_on(quantized, model, inputs))
    return quantized


def names_in(skip: str | Iterable[str]) -> list[str]:
    """Reads a `skip` argument."""
    return [skip] if isinstance(skip, str) else list(skip)


def report_on(
    quantized: Layer, original: Layer | None = None, inputs: tuple[Any, Any] = (None, None)
) -> QuantizationReport:
    """Returns a model's report, which has errors only if the original is there to compare with."""
    rows, *totals = call("QuantizationFacade.Report", original, quantized, *inputs)
    return QuantizationReport([QuantizedWeight(*row) for row in rows], *totals)
