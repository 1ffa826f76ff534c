"""Names a graph's nodes and values, and writes them as ONNX's messages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import onnx
from onnx import helper, numpy_helper

from .graph import Node, Subgraph, Value

OPSET = 20

_IR_VERSION = 9
# A protobuf message holds less than 2 GiB, and the nodes need some of that.
_MOST_BYTES = 2**31 - 2**24
_NEED_ALL_OUTPUTS = ("If", "Loop", "Scan", "TopK")


class _Names(dict[Value, str]):
    """Gives every value a name of its own: the one that it asks for, if that is free."""

    def __init__(self) -> None:
        super().__init__()
        self._taken = {""}
        self._repeats: Counter[str] = Counter()

    def free(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._repeats[wish] += 1
            name = f"{wish}_{self._repeats[wish]}"
        self._taken.add(name)
        return name

    def give(self, value: Value, wish: str) -> None:
        if value not in self:
            self[value] = self.free(wish)


def build(
    name: str, inputs: Sequence[Value], outputs: Sequence[tuple[str, Value]], nodes: Sequence[Node]
) -> onnx.ModelProto:
    """Makes the model of the nodes that the outputs need."""
    names, nodes, results = _Names(), list(nodes), []
    for x in inputs:
        names.give(x, x.name or "input")
    for wish, value in outputs:
        result = value
        if value in names or value.node is None:
            result = Value(value.graph, value.dtype, value.shape)
            nodes.append(Node("Identity", (value,), {}, "", [result]))
        names.give(result, wish)
        results.append(result)

    read = dict.fromkeys(x for outer in nodes for node in outer.walk() for x in node.inputs if x)
    data = [(x, x.data) for x in read if x.data is not None]
    if (size := sum(array.nbytes for _, array in data)) > _MOST_BYTES:
        raise ValueError(
            f"onnx.save: an ONNX file holds under 2 GiB, but the weights take {size} B."
        )
    for x, _ in sorted(data, key=lambda item: item[0].is_literal):
        names.give(x, x.name or "literal")

    used = {*read, *results}
    protos = [_node(node, names, used) for node in nodes]
    own = set(nodes)
    inner = [x for x in read if x.node in own and x.shape is not None and x not in results]
    graph = helper.make_graph(
        protos,
        name,
        [_info(x, names) for x in inputs],
        [_info(x, names) for x in results],
        [numpy_helper.from_array(array, names[x]) for x, array in data],
        value_info=[_info(x, names) for x in inner],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _node(node: Node, names: _Names, used: set[Value]) -> onnx.NodeProto:
    label = names.free(f"{node.layer}/{node.op}")
    # A recurrent node's results are optional, and a runtime saves the work of those left out.
    outputs = [x if x in used or node.op in _NEED_ALL_OUTPUTS else None for x in node.outputs]
    for position, x in enumerate(outputs):
        if x:
            names.give(x, f"{label}:{position}")
    while outputs[-1] is None:
        outputs.pop()
    listed = [[names[x] if x else "" for x in values] for values in (node.inputs, outputs)]
    graphs = {role: _subgraph(role, inner, names, used) for role, inner in node.subgraphs.items()}
    return helper.make_node(node.op, listed[0], listed[1], label, **node.attributes, **graphs)


def _subgraph(role: str, subgraph: Subgraph, names: _Names, used: set[Value]) -> onnx.GraphProto:
    for x in subgraph.inputs:
        names.give(x, "carried")
    used.update(subgraph.outputs)
    nodes = [_node(node, names, used) for node in subgraph.nodes]
    inputs, outputs = (
        [_info(x, names) for x in side] for side in (subgraph.inputs, subgraph.outputs)
    )
    return helper.make_graph(nodes, names.free(role), inputs, outputs)


def _info(x: Value, names: _Names) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(names[x], helper.np_dtype_to_tensor_dtype(x.dtype), x.axes)
