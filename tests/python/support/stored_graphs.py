"""Writes model files node by node, as docs/model-format.md describes them.

No code makes the ops whose shapes depend on data, so their tests need this.
"""

import json
import struct
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import ndnet as nd


def dim(value, axis):
    return {"dim": [value, axis]}


def item(value, index=0):
    return {"item": [value, index]}


def less(a, b):
    return {"less": [a, b]}


class StoredGraph:
    """A model of one graph. Each input is a dtype and a shape, and its values are numbers."""

    def __init__(self, **inputs):
        self.inputs = inputs
        self.count = len(inputs)
        self.nodes, self.calls, self.tensors, self.parameters = [], [], {}, []
        self.layers = [""]
        self.layer = ""

    def constant(self, data, dtype=None):
        name = f"__ndnet__.constant.{len(self.tensors)}"
        self.tensors[name] = np.array(data, dtype)
        return name

    def parameter(self, name, data):
        self.tensors[name] = np.array(data, np.float32)
        self.parameters.append(name)
        return name

    def full(self, value, dtype="int64", shape=()):
        return self.op("full", shape=list(shape), dtype=dtype, value=value)

    def op(self, op, *inputs, **attributes):
        return self._node(op, inputs, attributes, 1)["outputs"][0]

    def dense(self, name, x, inputs, outputs):
        """A call of a layer of its own, which can be replaced."""
        rng = np.random.default_rng([inputs, outputs, len(self.layers)])
        weight = self.parameter(f"{name}.weight", rng.normal(size=(outputs, inputs)) / inputs**0.5)
        bias = self.parameter(f"{name}.bias", rng.normal(size=outputs))
        self.layers.append(name)
        self.layer, start = name, len(self.nodes)
        y = self.op("linear", x, weight, bias)
        self.layer = ""
        call = {"layer": name, "depth": 1, "start": start, "end": start + 1}
        self.calls.append({**call, "inputs": [x], "outputs": [y]})
        return y

    def branch(self, condition, then, otherwise, results=1):
        node = self._node("branch", [], {"condition": condition}, results)
        return self._subgraphs(node, 0, {"then": then, "else": otherwise})

    def loop(self, carried, condition, body, stacks=0, op="loop", **attributes):
        node = self._node(op, carried, attributes, len(carried) + stacks)
        return self._subgraphs(node, len(carried), {"condition": condition, "body": body})

    def write(self, path, outputs, **sizes):
        """Writes the file. `outputs` gives each output's value a dtype and a shape."""
        call = {"layer": "", "depth": 0, "start": 0, "end": len(self.nodes)}
        call |= {"inputs": list(range(len(self.inputs))), "outputs": list(outputs)}
        entry = {
            "name": "forward",
            "inputs": [_signature(name, *spec) for name, spec in self.inputs.items()],
            "outputs": [_signature(f"y{i}", *spec) for i, spec in enumerate(outputs.values())],
            "sizes": sizes,
            "graph": {"nodes": self.nodes, "calls": [call, *self.calls]},
        }
        description = {
            "dtype": "float32" if self.parameters else None,
            "layers": [{"path": path, "kind": "Part", "trainable": True} for path in self.layers],
            "tensors": [{"name": n, "parameter": True, "frozen": False} for n in self.parameters],
            "entries": [entry],
        }
        fields = {"ndnet.format": "2", "ndnet.metadata": "{}"}
        fields["ndnet.model"] = json.dumps(description)
        save_file(self.tensors, path, {**fields, "ndnet.checksum": _checksum(fields, self.tensors)})
        return path

    def _values(self, count):
        self.count += count
        return list(range(self.count - count, self.count))

    def _node(self, op, inputs, attributes, results):
        node = {"op": op, "version": 1, "layer": self.layer, "inputs": list(inputs)}
        self.nodes.append(node | {"outputs": self._values(results), "attributes": attributes})
        return self.nodes[-1]

    def _subgraphs(self, node, parameters, codes):
        node["subgraphs"] = []
        for role, code in codes.items():
            inputs = self._values(parameters)
            given = code(*inputs)
            outputs = list(given) if isinstance(given, tuple) else [given]
            subgraph = {"role": role, "inputs": inputs, "end": len(self.nodes), "outputs": outputs}
            node["subgraphs"].append(subgraph)
        return node["outputs"][0] if len(node["outputs"]) == 1 else node["outputs"]


def _signature(name, dtype, shape):
    return {"name": name, "dtype": dtype, "shape": list(shape)}


def _checksum(fields, tensors):
    nd.load_assembly(Path(nd.__file__).parent / "_lib" / "System.IO.Hashing.dll")
    from System.IO.Hashing import XxHash128

    def text(words):
        return struct.pack("<q", len(words.encode())) + words.encode()

    data = b"".join(text(key) + text(fields[key]) for key in sorted(fields))
    for name, x in sorted(tensors.items()):
        data += text(name) + text(x.dtype.name) + text(",".join(map(str, x.shape))) + x.tobytes()
    return bytes(XxHash128.Hash(data)).hex()
