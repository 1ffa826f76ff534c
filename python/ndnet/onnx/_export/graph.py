"""An ONNX graph under construction, whose values combine as NumPy's arrays do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from onnx import helper

BOOL, INT64, UINT64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.uint64)
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PREDICATES = _names("Equal Less LessOrEqual IsNaN IsInf")
_POSITIONS = _names("ArgMax ArgMin Shape Size")
_RANDOM = _names("Dropout RandomNormalLike RandomUniformLike")

# ONNX or ONNX Runtime lacks the first for bool, and the others for most integer dtypes too.
_NUMERIC = _names("Less LessOrEqual")
_ORDERED = _names("ArgMax ArgMin ReduceMax ReduceMin TopK")
_WIDE = _ORDERED | _names(
    "Clip CumSum Einsum MatMul Max Min Neg Pad Pow ReduceProd ReduceSum Where"
)

# These run at once on literals, so that shapes and reordered weights reach the file as such;
# but not if the file would grow by it.
_FOLDS: dict[str, Callable[..., Any]] = {
    "Cast": lambda x, to: x.astype(helper.tensor_dtype_to_np_dtype(to)),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "Mul": np.multiply,
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}


class InexpressibleError(Exception):
    """ONNX cannot express one use of an op. The message says why."""


@dataclass(eq=False)
class Node:
    """One use of an ONNX operator. An input that is None is left out."""

    op: str
    inputs: tuple[Value | None, ...]
    attributes: dict[str, Any]
    layer: str
    outputs: list[Value] = field(default_factory=list)
    refusal: str | None = None
    subgraphs: dict[str, Subgraph] = field(default_factory=dict)

    def walk(self) -> Iterator[Node]:
        """This node, and those inside it."""
        yield self
        for subgraph in self.subgraphs.values():
            for node in subgraph.nodes:
                yield from node.walk()


@dataclass(eq=False)
class Subgraph:
    """A branch or a loop's body. Its nodes may read the values of the graphs around it."""

    inputs: Sequence[Value]
    nodes: list[Node]
    outputs: list[Value]


def _operator(op: str, swap: bool = False) -> Callable[[Value, Any], Value]:
    return lambda a, b: a.graph.op(op, b, a) if swap else a.graph.op(op, a, b)


@dataclass(eq=False, repr=False)
class Value:
    """An input, a node's result, or data. `==` compares identities.

    `shape` is known for the values of the stored graph and for data. It has a length, the name of a
    dynamic axis or None for each axis. Data without a name is a literal.
    """

    graph: Graph
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...] | None = None
    node: Node | None = None
    data: NDArray[Any] | None = None
    name: str | None = None

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swap=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", swap=True)
    __lt__, __gt__ = _operator("Less"), _operator("Less", swap=True)
    __le__, __ge__ = _operator("LessOrEqual"), _operator("LessOrEqual", swap=True)
    __and__, __or__, __xor__ = _operator("And"), _operator("Or"), _operator("Xor")
    __mod__, __rmod__ = _operator("Mod"), _operator("Mod", swap=True)
    equals = _operator("Equal")

    def __floordiv__(self, divisor: int) -> Value:
        """For lengths. ONNX's own division rounds towards zero."""
        return self if divisor == 1 else (self - self % divisor) / divisor

    def __neg__(self) -> Value:
        return self.apply("Neg")

    def __abs__(self) -> Value:
        return self.apply("Abs")

    def __invert__(self) -> Value:
        return self.apply("Not")

    @property
    def axes(self) -> tuple[int | str | None, ...]:
        """The shape of a value for which it is known."""
        assert self.shape is not None
        return self.shape

    @property
    def rank(self) -> int:
        """The number of axes of a value whose shape is known."""
        return len(self.axes)

    @property
    def is_float(self) -> bool:
        """Whether the dtype is float32 or float64."""
        return self.dtype.kind == "f"

    @property
    def is_literal(self) -> bool:
        """Whether it is data that nobody will look for by name."""
        return self.data is not None and self.name is None

    def apply(self, op: str, *others: Any, **attributes: Any) -> Value:
        """Applies an operator with this as its first input."""
        return self.graph.op(op, self, *others, **attributes)

    def cast(self, dtype: DTypeLike) -> Value:
        """Converts to a dtype."""
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        return self.graph.emit("Cast", [self], [dtype], to=helper.np_dtype_to_tensor_dtype(dtype))[
            0
        ]

    def select(self, chosen: Any, other: Any) -> Value:
        """Gives `chosen` where this is true, and `other` elsewhere. Either may be a number."""
        return self.graph.op("Where", self, chosen, other)

    def source(self, op: str) -> Value | None:
        """The first input of the node that made this, if that applied the given operator."""
        return self.node.inputs[0] if self.node and self.node.op == op else None

    def setting(self, key: int | str) -> Any:
        """An attribute of the node that made this, or an input as a list; None if not literal."""
        assert self.node is not None
        if isinstance(key, str):
            return self.node.attributes.get(key)
        given = self.node.inputs[key] if key < len(self.node.inputs) else None
        return given.data.tolist() if given and given.data is not None and not given.name else None


class Graph:
    """Collects nodes, each once. Those that no output needs never reach the file."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.layer = ""
        self._known: dict[Any, list[Value]] = {}

    def literal(self, data: Any, dtype: DTypeLike | None = None) -> Value:
        """Makes data without a name. Small ones that are equal are one value."""
        with np.errstate(over="ignore"):
            array = np.asarray(data) if dtype is None else np.asarray(data).astype(dtype)
        value = Value(self, array.dtype, array.shape, data=array)
        if array.size > 16:
            return value
        return self._known.setdefault((array.dtype, array.shape, array.tobytes()), [value])[0]

    def weight(self, name: str, data: NDArray[Any], sources: Sequence[Value]) -> Value:
        """Names data made from the sources. A layer that is called twice gets the same value."""
        value = Value(self, data.dtype, data.shape, data=data, name=name)
        return self._known.setdefault((name, tuple(sources)), [value])[0]

    def scalar(self, number: Any, dtype: DTypeLike = INT64) -> Value:
        """Makes an array without axes of a number, which may be known only at run time."""
        return number.cast(dtype) if isinstance(number, Value) else self.literal(number, dtype)

    def ints(self, numbers: Sequence[int | Value]) -> Value:
        """Makes an int64 vector of numbers, some of which may be known only at run time."""
        if not any(isinstance(number, Value) for number in numbers):
            return self.literal(numbers, INT64)
        scalars = [self.scalar(number) for number in numbers]
        parts = [x.source("Squeeze") or x.apply("Unsqueeze", [0]) for x in scalars]
        return parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=0)

    def op(self, op: str, *inputs: Any, **attributes: Any) -> Value:
        """Applies an operator that has one result.

        A number among the inputs takes the dtype of the first array, and a list is an int64 vector.
        """
        first = 1 if op == "Where" else 0
        dtype = next(x.dtype for x in inputs[first:] if isinstance(x, Value))
        values = [self._value(x, dtype) for x in inputs]
        wide = self.served(op, dtype)
        if wide != dtype:
            data = range(first, len(values)) if op not in ("Pad", "CumSum") else (0, 2)
            values = [x and x.cast(wide) if i in data else x for i, x in enumerate(values)]
        own = BOOL if op in _PREDICATES else INT64 if op in _POSITIONS else None
        result = self.emit(op, values, [wide if own is None else own], **attributes)[0]
        return result.cast(dtype) if own is None else result

    def emit(
        self,
        op: str,
        inputs: Sequence[Value | None],
        dtypes: Sequence[np.dtype[Any]],
        **attributes: Any,
    ) -> list[Value]:
        """Applies an operator as it is. Attributes that are None are left out."""
        attributes = {name: value for name, value in attributes.items() if value is not None}
        if op in _FOLDS and all(x and x.is_literal for x in inputs):
            # An index out of range is left for the runtime to report.
            with suppress(IndexError), np.errstate(all="ignore"):
                arrays = [x.data for x in inputs if x and x.data is not None]
                folded = _FOLDS[op](*arrays, **attributes)
                if folded.size <= sum(array.size for array in arrays):
                    return [self.literal(folded)]
        key = (op, *inputs, repr(sorted(attributes.items())))
        if key not in self._known or op in _RANDOM:
            node = Node(op, tuple(inputs), attributes, self.layer)
            node.outputs = self._known[key] = [Value(self, dtype, node=node) for dtype in dtypes]
            self.nodes.append(node)
        return self._known[key]

    def refuse(
        self, op: str, reason: str, inputs: Sequence[Value], dtypes: Sequence[np.dtype[Any]]
    ) -> list[Value]:
        """Holds the place of a stored op, so that the others can still be looked at."""
        node = Node(op, tuple(inputs), {}, self.layer, refusal=reason)
        node.outputs = [Value(self, dtype, node=node) for dtype in dtypes]
        self.nodes.append(node)
        return node.outputs

    def subgraph(
        self, inputs: Sequence[Value], code: Callable[[Sequence[Value]], list[Value]]
    ) -> Subgraph:
        """Collects the nodes that some code makes, apart from those of the graph around them."""
        outer, self.nodes = self.nodes, []
        outputs = []
        for x in code(inputs):
            # ONNX wants each output made inside, and under a name of its own.
            node = Node("Identity", (x,), {}, self.layer)
            node.outputs = [Value(self, x.dtype, x.shape, node)]
            self.nodes.append(node)
            outputs += node.outputs
        inner = set(self.nodes)
        self._known = {
            key: known for key, known in self._known.items() if known[0].node not in inner
        }
        subgraph = Subgraph(inputs, self.needed(outputs), outputs)
        self.nodes = outer
        return subgraph

    def control(
        self,
        op: str,
        inputs: Sequence[Value | None],
        subgraphs: dict[str, Subgraph],
        like: Sequence[Value],
        **attributes: Any,
    ) -> list[Value]:
        """Applies an operator that holds subgraphs, and whose results are like some values."""
        node = Node(op, tuple(inputs), attributes, self.layer, subgraphs=subgraphs)
        node.outputs = [Value(self, x.dtype, x.shape, node) for x in like]
        self.nodes.append(node)
        return node.outputs

    def needed(self, outputs: Sequence[Value]) -> list[Node]:
        """The nodes that the outputs depend on, in an order in which they can run."""
        live = {value.node for value in outputs}
        for node in reversed(self.nodes):
            if node in live:
                live.update(x.node for inner in node.walk() for x in inner.inputs if x)
        return [node for node in self.nodes if node in live]

    @staticmethod
    def served(op: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """The dtype in which runtimes have an operator, and which gives the same answers."""
        if dtype == UINT64 and op in _ORDERED:
            raise InexpressibleError("runtimes cannot put uint64 values in order")
        if dtype in (np.uint32, UINT64) and op in ("Clip", "Max", "Min"):
            return dtype
        if dtype == np.uint32 and op in _ORDERED:
            # ONNX Runtime 1.24 misorders int64 values from 2³¹ on.
            return FLOAT64
        narrow = dtype.kind != "f" and dtype != np.int32
        return INT64 if (narrow and op in _WIDE) or (dtype == BOOL and op in _NUMERIC) else dtype

    def _value(self, given: Any, dtype: np.dtype[Any]) -> Value | None:
        if given is None or isinstance(given, Value):
            return given
        return self.ints(given) if isinstance(given, list) else self.literal(given, dtype)
