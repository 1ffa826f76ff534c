"""ONNX's own node tests, from the installed package, for every operator that can be imported."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, numpy_helper

import ndnet as nd
from ndnet.onnx._import.operators import OPERATORS
from ndnet.onnx._import.tensors import DTYPES
from support.onnx_graphs import assert_agrees, stored
from support.processes import ROOT
from support.tables.checks import as_tuple

FOLDER = Path(onnx.__file__).parent / "backend/test/data/node"
SUPPORTED = {"Constant", *(name for name in OPERATORS if not name.islower())}
MANUAL = (ROOT / "docs/onnx.md").read_text(encoding="utf-8")

# The cases that NDNet refuses, each with the words in which it must say so.
REFUSED = {
    r"attention_.*_qk_matmul(_bias|_softcap|_softmax|_bias_[34]d_mask(_causal)?)?": (
        "qk_matmul_output"
    ),
    r"attention_.*_softcap": "Attention with softcap",
    r"col2im_5d": "images of 2 axes",
    r"convtranspose_3d": "convolves over 1 or 2 axes",
    r"maxpool_with_argmax_.*": "MaxPool with the output Indices",
    r"resize_.*_cubic.*": "mode='cubic'",
    r"resize_.*_linear_antialias": "antialias=1",
    r"resize_tf_crop_and_resize.*": "tf_crop_and_resize",
    r"scatternd_multiply": "ScatterND with reduction",
}
# The cases to which NDNet gives another answer, and why.
DIFFERENT = {
    r"resize_downsample_scales_linear_align_corners": "aligns a corner that is rounded away",
    r"training_dropout(_default)?(_mask)?": "expects the numbers of NumPy's generator",
}


def applies(graph):
    """Whether a graph has only supported operators, and only tensors of NDNet's dtypes."""
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    types = [info.type.tensor_type.elem_type for info in (*graph.input, *graph.output)]
    types += [a.i for a in attributes if a.name == "to"]
    types += [a.t.data_type for a in attributes if a.type == AttributeProto.TENSOR]
    return (
        all(node.op_type in SUPPORTED and not node.domain for node in graph.node)
        and set(types) <= set(DTYPES)
        and all(applies(a.g) for a in attributes if a.type == AttributeProto.GRAPH)
    )


def entry(table, case):
    return next((text for pattern, text in table.items() if re.fullmatch(pattern, case)), None)


MODELS = {p.parent.name.removeprefix("test_"): onnx.load(p) for p in FOLDER.glob("*/model.onnx")}
CASES = sorted(name for name, model in MODELS.items() if applies(model.graph))
PASSING = [case for case in CASES if not entry(REFUSED | DIFFERENT, case)]


def arrays(case, kind):
    folder, graph = FOLDER / f"test_{case}/test_data_set_0", MODELS[case].graph
    paths = (folder / f"{kind}_{index}.pb" for index in range(len(getattr(graph, kind))))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def compare(case, outputs):
    # The tolerances of ONNX's own runner.
    for actual, expected in zip(as_tuple(outputs), arrays(case, "output"), strict=True):
        np.testing.assert_allclose(np.asarray(actual), expected, 1e-3, 1e-7, strict=True)


def check(case):
    """Runs a case as it is, and says whether that needed the model to go node by node."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = nd.onnx.load(MODELS[case])
    compare(case, model(*arrays(case, "input")))
    return bool(caught)


@pytest.mark.parametrize("case", PASSING)
def test_node_case(case):
    operators = {node.op_type for node in MODELS[case].graph.node}
    if not check(case) or operators & {"Compress", "NonZero"}:
        return
    # The case passes a shape or an axis as an input. Held by the model, it can be stored.
    proto, inputs = onnx.ModelProto(), arrays(case, "input")
    proto.CopyFrom(MODELS[case])
    given = 0 if operators & {"ConstantOfShape", "If", "Range"} or len(inputs) == 1 else 1
    for info, value in list(zip(proto.graph.input, inputs, strict=True))[given:]:
        proto.graph.initializer.append(numpy_helper.from_array(value, info.name))
    compare(case, nd.Predictor(stored(proto))(*inputs[:given]))


@pytest.mark.parametrize("case", [case for case in CASES if entry(REFUSED, case)])
def test_refused_case(case):
    with pytest.raises(ValueError, match=entry(REFUSED, case)):
        check(case)


@pytest.mark.parametrize("case", [case for case in CASES if entry(DIFFERENT, case)])
def test_different_case(case):
    with pytest.raises(AssertionError, match="Mismatched elements"):
        check(case)


def test_onnx_runtime_aligns_the_corners_as_ndnet_does():
    case = "resize_downsample_scales_linear_align_corners"
    with pytest.warns(UserWarning, match="node by node"):
        assert_agrees(nd.onnx.load(MODELS[case]), MODELS[case], tuple(arrays(case, "input")))


def test_every_operator_has_a_passing_case():
    assert {node.op_type for case in PASSING for node in MODELS[case].graph.node} >= SUPPORTED


def test_the_manual_lists_the_operators():
    section = MANUAL.partition("### Operators")[2].partition("\n### ")[0]
    rows = re.findall(r"^\| [^|]+ \| (`.*`) \|$", section, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(rows))) == sorted(SUPPORTED)
    assert f"These {len(SUPPORTED)} operators" in section


def test_the_manual_counts_the_cases():
    words = " ".join(MANUAL.split())
    version, cases, passing = re.search(
        r"onnx (\S+) has ([\d,]+) node tests .*? and ([\d,]+) of them pass", words
    ).groups()
    if version != onnx.__version__:
        pytest.skip(f"The manual counts the cases of onnx {version}.")
    assert (cases, passing) == (f"{len(CASES):,}", f"{len(PASSING):,}")
