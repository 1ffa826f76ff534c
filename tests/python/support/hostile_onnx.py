"""Small ONNX files that ask for much: time, memory or stack."""

from itertools import pairwise

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .onnx_graphs import ints, model_of, node

X = {"x": ["n", 2]}
_OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]


def chain(count, op="Add", start="x", other="x", last=None, tensors=None, inputs=X, **settings):
    """Each node reads the one before it, and the last one's result is called v."""
    names = [start, *(f"v{i}" for i in range(count - 1)), "v"]
    nodes = [node(op, [a, other or a], [b], **settings) for a, b in pairwise(names)]
    nodes = [node("Shape", ["x"], ["s"]), *nodes, last or node("Neg", ["v"], ["y"])]
    return model_of(nodes, inputs, tensors)


def functions(depth, calls, leaf=None, recursive=False):
    """Each function calls the next so many times."""
    proto = model_of([node("F0", ["x"], ["y"], domain="local")], X)
    proto.opset_import.append(_OPSETS[1])
    for level in range(depth + 1):
        names = ["a", *(f"t{i}" for i in range(calls - 1)), "b"]
        callee = "F0" if recursive else f"F{level + 1}"
        body = [node(callee, [a], [b], domain="local") for a, b in pairwise(names)]
        body = body if level < depth else leaf or [node("Neg", ["a"], ["b"])]
        proto.functions.append(helper.make_function("local", f"F{level}", "a", "b", body, _OPSETS))
    return proto


def _field(number, contents):
    size, length = len(contents), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + contents


def nested_bytes(depth):
    """Graphs in attributes, deeper than protobuf itself will write."""
    graph = b""
    for _ in range(depth):
        graph = _field(1, _field(4, b"If") + _field(5, _field(6, graph)))
    return _field(7, graph)


def branches(depth):
    output = [onnx.ValueInfoProto(name="y")]
    nodes = [node("Neg", ["x"], ["y"])]
    for _ in range(depth):
        plain = helper.make_graph([node("Abs", ["x"], ["y"])], "", [], output)
        inner = helper.make_graph(nodes, "", [], output)
        nodes = [node("If", ["c"], ["y"], then_branch=inner, else_branch=plain)]
    return model_of(nodes, X | {"c": (np.bool_, [])})


def sparse(*shape):
    proto = model_of([node("Neg", ["w"], ["y"])], X)
    parts = numpy_helper.from_array(np.float32([2]), "w"), numpy_helper.from_array(ints(0))
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, shape))
    return proto


def mutations(proto, count, seed):
    """Files with a few bytes changed, dropped or repeated, or with one number made absurd."""
    data, rng = proto.SerializeToString(), np.random.default_rng(seed)
    for _ in range(count // 2):
        at, size = rng.integers(len(data)), rng.integers(1, 4)
        middle = [
            rng.bytes(size),
            rng.bytes(1) + data[at + 1 : at + size],
            b"",
            data[at : at + size] * 2,
        ]
        yield data[:at] + middle[rng.integers(4)] + data[at + size :]
    for _ in range(count // 2):
        altered = onnx.ModelProto.FromString(data)
        _alter(altered.graph, rng)
        yield altered.SerializeToString()


_ABSURD = [0, -1, 1, 2, 5, -7, 33, 2**16, 2**31 - 1, 2**31, -(2**31), 2**40, 2**63 - 1, -(2**63)]


def _alter(graph, rng):
    def pick(items):
        return items[rng.integers(len(items))]

    number, target = pick(_ABSURD), pick(graph.node)
    integers = [t for t in graph.initializer if t.data_type == t.INT64 and t.raw_data]
    kind = rng.integers(5)
    if kind == 0 and integers:
        tensor = pick(integers)
        values = numpy_helper.to_array(tensor).copy()
        values.flat[rng.integers(values.size)] = number
        tensor.raw_data = values.tobytes()
    elif kind <= 1 and target.attribute:
        attribute = pick(target.attribute)
        attribute.i = number
        attribute.ints[-1:] = pick([[], [number], [number, number]])
    elif kind == 2 and (axes := pick(graph.input).type.tensor_type.shape.dim):
        pick(axes).dim_value = number
    elif kind == 3 and target.input:
        others = ["", *(given.name for given in (*graph.input, *graph.initializer))]
        target.input[rng.integers(len(target.input))] = pick(others)
    else:
        del target.input[-1:]
