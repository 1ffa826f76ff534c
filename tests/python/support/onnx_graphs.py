"""Small ONNX graphs written by hand, and ONNX Runtime to say what they should give."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import ndnet as nd
import ndnet.onnx
from support.small_models import description
from support.tables.checks import as_tuple, assert_close

node = helper.make_node


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


def model_of(nodes, inputs, tensors=None, outputs=("y",), opset=18):
    """An input is given by its shape if it is float32, and else by a (dtype, shape) pair."""

    def info(name, given):
        dtype, shape = given if isinstance(given, tuple) else (np.float32, given)
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
        )

    graph = helper.make_graph(
        nodes,
        "graph",
        [info(*item) for item in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(np.asarray(t), name) for name, t in (tensors or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def single(op, shape, *tensors, opset=18, **attributes):
    """One node on x and some initializers, of which None is left out."""
    named = {f"t{i}": tensor for i, tensor in enumerate(tensors) if tensor is not None}
    inputs = ["x", *(f"t{i}" * (tensor is not None) for i, tensor in enumerate(tensors))]
    return model_of([node(op, inputs, ["y"], **attributes)], {"x": shape}, named, opset=opset)


def stored(source):
    """Imports a model, which must become a stored graph with all its dynamic axes."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return nd.onnx.load(source)


def ops_of(model):
    """The ops of an imported model's graph, in order."""
    with tempfile.TemporaryDirectory() as folder:
        nd.save(model, path := Path(folder, "model.ndnet"))
        return [each["op"] for each in description(path)["entries"][0]["graph"]["nodes"]]


def load_with_warnings(source):
    """Imports a model, and gives it with the text of each warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return nd.onnx.load(source), [str(warning.message) for warning in caught]


def session_of(source):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    is_proto = isinstance(source, onnx.ModelProto)
    return onnxruntime.InferenceSession(source.SerializeToString() if is_proto else source, options)


def assert_agrees(model, source, *calls):
    """On each call's inputs, direct calls and plans give what ONNX Runtime does."""
    session = session_of(source)
    predictor = nd.Predictor(model)
    for inputs in map(as_tuple, calls):
        named = {info.name: x for info, x in zip(session.get_inputs(), inputs, strict=True)}
        expected = session.run(None, named)
        for outputs in (model(**named), predictor(*inputs)):
            for actual, wanted in zip(as_tuple(outputs), expected, strict=True):
                assert_close(actual, wanted, wanted.dtype.type)
