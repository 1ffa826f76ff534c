"""Walks a stored graph, as docs/model-format.md describes it, and applies each op's rule."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ndnet._bridge import call

from . import (
    activations,
    attention,
    control_flow,
    dynamic,
    elementwise,
    formulas,
    indexing,
    integers,
    narrow,
    network,
    recurrent,
    reductions,
    resizing,
    sampling,
    views,
    windows,
)
from .graph import FLOAT32, Graph, InexpressibleError, Value
from .rules import Attributes, Rule

RULES: dict[str, Rule] = {
    **activations.RULES,
    **attention.RULES,
    **control_flow.RULES,
    **dynamic.RULES,
    **elementwise.RULES,
    **indexing.RULES,
    **integers.RULES,
    **network.RULES,
    **recurrent.RULES,
    **reductions.RULES,
    **resizing.RULES,
    **sampling.RULES,
    **views.RULES,
    **windows.RULES,
}

CARRIES = ("carry_in", "carry_out")
"""The ops that become inputs and outputs of the graph."""

REFUSED = {
    **dict.fromkeys(
        ["cholesky", "eigh", "eigvalsh", "pinv", "qr", "slogdet", "solve", "svd", "svdvals"],
        "ONNX has no factorizations of matrices",
    ),
    "ctc_loss": "ONNX has no CTC loss",
    "grad": "ONNX cannot take a derivative",
    "next_state": "ONNX cannot write to a buffer",
    "nextafter": "ONNX cannot reach a float's bits",
}
"""The ops that have no rule, each with the reason."""

Stored = Mapping[str, Any]


class Translation:
    """The ONNX graph for one entry point, in evaluation.

    Args:
        entry: The entry point's description.
        tensors: The model's tensors by name.
        signatures: The name, dtype and shape of each of the stored graph's values. None for one
            that could not be worked out.
        requirements: Formulas in the inputs' lengths, without which the graph would be wrong.
    """

    def __init__(
        self,
        entry: Stored,
        tensors: Mapping[str, Any],
        signatures: Sequence[Sequence[Any] | None],
        requirements: list[Any],
    ) -> None:
        self.graph = g = Graph()
        self._specs = {i: (x[1], tuple(x[2])) for i, x in enumerate(signatures) if x}
        self._values: dict[int | str, Value] = {}
        self._carried: dict[str, Value] = {}
        for name, tensor in tensors.items():
            if (split := call("QuantizationFacade.Split", tensor)) is not None:
                self._values[name] = narrow.widened(g, name, *split)
                continue
            data, label = np.asarray(tensor), None if name.startswith("__ndnet__.") else name
            self._values[name] = Value(g, data.dtype, data.shape, data=data, name=label)
        self.inputs = [
            Value(g, *self._specs[number], name=given["name"])
            for number, given in enumerate(entry["inputs"])
        ]
        self._values.update(enumerate(self.inputs))
        self._nesting = 0
        stored = entry["graph"]["nodes"]
        for nodes in _paired(_nested(stored, 0, len(stored))):
            self._apply(nodes)
        results = zip(entry["outputs"], entry["graph"]["calls"][0]["outputs"], strict=True)
        self.outputs = [(given["name"], self._values[number]) for given, number in results]
        self.outputs += [(f"next_{name}", value) for name, value in self._carried.items()]
        if checks := self._evaluate(requirements):
            self.outputs = [(name, formulas.checked(y, checks)) for name, y in self.outputs]

    def _apply(self, nodes: Sequence[Stored]) -> None:
        """Translates one node, or the two directions of a recurrent layer."""
        g, op, stored = self.graph, nodes[0]["op"], nodes[0]["attributes"]
        g.layer = nodes[0]["layer"]
        inputs = [[self._values[x] for x in node["inputs"]] for node in nodes]
        numbers = [number for node in nodes for number in node["outputs"]]
        specs = [self._specs.get(number, (FLOAT32, ())) for number in numbers]
        results: Value | list[Value]
        try:
            if not all(number in self._specs for number in numbers):
                raise InexpressibleError("it fails on the example, so its result's rank is unknown")
            a = Attributes(g, {name: self._evaluate(x) for name, x in stored.items()})
            if op in CARRIES:
                results = self._carry(op, a["key"], inputs[0][0])
            elif len(nodes) == 2:
                results = recurrent.run(op, a, *inputs)
            elif op in control_flow.RULES:
                codes = [partial(self._subgraph, inner) for inner in nodes[0]["subgraphs"]]
                results = RULES[op](a, inputs[0], *codes)
            elif op in RULES:
                results = RULES[op](a, *inputs[0])
            else:
                raise InexpressibleError(REFUSED[op])
        except InexpressibleError as reason:
            dtypes = [dtype for dtype, _ in specs]
            results = g.refuse(op, str(reason), [x for given in inputs for x in given], dtypes)
        listed = results if isinstance(results, list) else [results]
        for number, value, (_, shape) in zip(numbers, listed, specs, strict=True):
            value.shape = shape
            self._values[number] = value

    def _subgraph(self, stored: Stored, inputs: Sequence[Value]) -> list[Value]:
        """Translates a subgraph's nodes, and gives its outputs."""
        layer = self.graph.layer
        self._values.update(zip(stored["inputs"], inputs, strict=True))
        self._nesting += 1
        for nodes in _paired(stored["nodes"]):
            self._apply(nodes)
        self._nesting -= 1
        self.graph.layer = layer
        return [self._values[number] for number in stored["outputs"]]

    def _carry(self, op: str, key: str, x: Value) -> Value:
        if self._nesting:
            raise InexpressibleError(
                "state that is carried inside a branch or a loop cannot get out"
            )
        name = ".".join(filter(None, ["state", self.graph.layer, key]))
        if op == "carry_out":
            self._carried[name] = x
        elif name not in self._carried:
            self._carried[name] = Value(self.graph, x.dtype, x.shape, name=name)
            self.inputs.append(self._carried[name])
        return self._carried[name]

    def _evaluate(self, formula: Any) -> Any:
        return formulas.evaluate(formula, self.graph, self._values)


def _nested(nodes: Sequence[Stored], start: int, end: int) -> list[Stored]:
    """The nodes of one graph or subgraph, with those of each subgraph inside it under `nodes`."""
    own: list[Stored] = []
    while start < end:
        node, subgraphs = nodes[start], []
        start += 1
        for subgraph in node.get("subgraphs", []):
            subgraphs.append({**subgraph, "nodes": _nested(nodes, start, subgraph["end"])})
            start = subgraph["end"]
        own.append({**node, "subgraphs": subgraphs})
    return own


def _paired(nodes: Sequence[Stored]) -> Iterator[list[Stored]]:
    """Gives the nodes one by one, but a layer's forward direction with its backward one."""
    waiting: Stored | None = None
    for node in nodes:
        if waiting and _are_directions(waiting, node):
            yield [waiting, node]
            waiting = None
            continue
        # Only the choice of the backward direction's initial state may come between the two.
        if waiting and (node["op"] != "select" or not _is_independent(node, waiting)):
            yield [waiting]
            waiting = None
        if node["op"] in recurrent.CELLS and not node["attributes"].get("reverse"):
            waiting = node
        else:
            yield [node]
    if waiting:
        yield [waiting]


def _is_independent(node: Stored, other: Stored) -> bool:
    has_formulas = any(isinstance(x, dict) for x in node["attributes"].values())
    return not has_formulas and set(node["inputs"]).isdisjoint(other["outputs"])


def _are_directions(forward: Stored, backward: Stored) -> bool:
    shared = (0, -1) if forward["attributes"].get("lengths") else (0,)
    return (
        (backward["op"], backward["layer"]) == (forward["op"], forward["layer"])
        and backward["attributes"] == {**forward["attributes"], "reverse": True}
        and all(backward["inputs"][i] == forward["inputs"][i] for i in shared)
        and _is_independent(backward, forward)
    )
