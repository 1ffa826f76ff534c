"""The table of operators, and what a function that carries one out may ask for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, cast

import numpy as np

from ndnet._arrays.ndarray import NDarray
from ndnet._bridge import call
from ndnet.nn import Layer

from .graph import Node, Tensor

# Before 7, broadcasting had other rules.
OLDEST_OPSET, NEWEST_OPSET = 7, 26


class Spec(NamedTuple):
    """All about an array but its values."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class Values(Protocol):
    """The values of a graph that is being run or traced."""

    # The layer whose mode counts.
    layer: Layer

    def array(self, name: str) -> NDarray:
        """Returns a value to compute with."""

    def numbers(self, name: str) -> Tensor:
        """Returns a value to read."""

    def spec(self, name: str) -> Spec:
        """Returns a value's dtype and shape."""

    def is_data(self, name: str) -> bool:
        """Whether a value depends on the elements of the inputs, so that a trace cannot read it."""

    def is_constant(self, name: str) -> bool:
        """Whether a value does not depend on the inputs at all."""

    def require_data(self, what: str) -> None:
        """Raises in a trace, which has none."""


class Use:
    """A node, with access to its inputs by position."""

    def __init__(self, node: Node, values: Values) -> None:
        self.node, self.opset, self._values = node, node.opset, values
        self.get = node.attributes.get

    @property
    def training(self) -> bool:
        """Whether the node's layer is in training mode."""
        return self._values.layer.training

    @property
    def trains_statistics(self) -> bool:
        """Whether it is trainable too."""
        return self.training and self._values.layer.trainable

    def require_data(self) -> None:
        """For an operator whose result's shape depends on the values of its inputs."""
        self._values.require_data(str(self.node))

    def has(self, index: int) -> bool:
        """Whether an optional input is given."""
        return bool(self.node.input(index))

    def wants(self, index: int) -> bool:
        """Whether anything reads an output."""
        return any(self.node.outputs[index : index + 1])

    def array(self, index: int = 0) -> NDarray:
        """Returns an input."""
        return self._values.array(self._name(index))

    def optional(self, index: int) -> NDarray | None:
        """Returns an input, if it is given."""
        return self.array(index) if self.has(index) else None

    def arrays(self, start: int = 0) -> list[NDarray]:
        """Returns the inputs that are given, from a position on."""
        return [self.array(i) for i in range(start, len(self.node.inputs)) if self.has(i)]

    def spec(self, index: int = 0) -> Spec:
        """Returns an input's dtype and shape."""
        return self._values.spec(self._name(index))

    def is_data(self, index: int) -> bool:
        """Whether reading an input would keep the model from being traced."""
        return self._values.is_data(self.node.input(index))

    def is_constant(self, index: int) -> bool:
        """Whether an input is the same for all lengths of the axes, or is left out."""
        return not self.has(index) or self._values.is_constant(self.node.input(index))

    def setting(self, index: int, attribute: str = "") -> list[Any] | None:
        """Reads a list that is an input, or in older opsets an attribute. None if it is neither."""
        if not self.has(index):
            return cast("list[Any] | None", self.get(attribute))
        return self._values.numbers(self._name(index)).ravel().tolist()

    def integers(self, index: int, attribute: str = "") -> list[int]:
        """Reads a setting that must hold integers. One that is left out is empty."""
        items = self.setting(index, attribute) or []
        if items and not isinstance(items[0], int):
            raise ValueError(f"input {index} must hold integers, got {items[:8]}.")
        return items

    def number(self, index: int, default: Any = None) -> Any:
        """Reads an input that holds one number."""
        items = self.setting(index)
        if items is not None and len(items) != 1:
            raise ValueError(f"input {index} must hold one number, got {len(items)}.")
        return default if items is None else items[0]

    def axis(self, default: int, rank: int) -> int:
        """Returns the attribute axis, counted from the front."""
        return resolve(self.get("axis", default), rank)

    def _name(self, index: int) -> str:
        if not self.has(index):
            raise ValueError(f"input {index} is required.")
        return self.node.inputs[index]


Convert: TypeAlias = Callable[[Use], NDarray | Sequence[NDarray | None]]
Lacks: TypeAlias = Callable[[Node], str | None]
_Convert = TypeVar("_Convert", bound=Convert)


class Operator(NamedTuple):
    """How NDNet carries out an operator."""

    convert: Convert
    # Words for a form that is not supported, such as "with mode 'cubic'".
    lacks: Lacks = lambda _: None
    # The input of which only the dtype and shape count.
    describes: int | None = None


# ONNX's operators, and in lower case those that rewrites make.
OPERATORS: dict[str, Operator] = {}


def operator(
    *names: str, lacks: Lacks = lambda _: None, describes: int | None = None
) -> Callable[[_Convert], _Convert]:
    """Enters a function in the table. It must record the same ops at all lengths of the axes."""

    def enter(convert: _Convert) -> _Convert:
        OPERATORS.update(dict.fromkeys(names, Operator(convert, lacks, describes)))
        return convert

    return enter


def only(**allowed: Sequence[object]) -> Lacks:
    """Refuses every value of these attributes but those listed."""

    def lacks(node: Node) -> str | None:
        given = ((name, node.attributes[name]) for name in allowed if name in node.attributes)
        odd = [f"{name}={value!r}" for name, value in given if value not in allowed[name]]
        return f"with {' and '.join(odd)}" if odd else None

    return lacks


def resolve(axis: int, rank: int) -> int:
    """Counts an axis from the front."""
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of bounds for an array with {rank} axes.")
    return axis % rank


def apply(op: str, *inputs: NDarray | None, **attributes: Any) -> list[NDarray]:
    """Applies one of NDNet's ops by the name and attributes that it has in a model file."""
    given = {name: value for name, value in attributes.items() if value is not None}
    arrays = [x for x in inputs if x is not None]
    return cast("list[NDarray]", call("ImportFacade.Apply", op, given, arrays))


def sliced(x: NDarray, axis: int, start: int | None, stop: int | None, step: int = 1) -> NDarray:
    """Returns a slice along one axis."""
    return apply("slice", x, axis=axis, start=start, stop=stop, step=step)[0]


def cast_to(x: NDarray, dtype: np.dtype[Any] | type) -> NDarray:
    """Converts an array, unless it has the dtype already."""
    return x if x.dtype == dtype else x.astype(dtype)
