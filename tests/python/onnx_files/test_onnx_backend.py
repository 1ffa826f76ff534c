"""ONNX's own tests, from the installed package. Each runs as imported, and again once saved."""

import re
from collections import Counter

import onnx
import pytest

import ndnet as nd
from ndnet._bridge import call
from support.onnx_cases import arrays, cases, check
from support.onnx_graphs import assert_agrees
from support.processes import ROOT

NODES = cases("node")
MODELS = cases("pytorch-converted") | cases("pytorch-operator")
MANUAL = (ROOT / "docs/onnx.md").read_text(encoding="utf-8")
SECTION = MANUAL.partition("### Operators")[2].partition("\n### ")[0]

# By cause, in the manual's words: the cases that NDNet refuses, and what it must then say.
REFUSED = {
    "Floats of 8 or 4 bits; integers of 4 or 2 bits as inputs or casts": (
        r"cast.*(FLOAT[48]|INT[24]).*|(de)?quantizelinear_(e[45]m|float4|u?int[24]).*",
        r"float[48]|int[24]",
    ),
    "Strings, and the operators for text": (
        r"equal_string.*|regex_.*|string_.*|strnormalizer_.*|tfidfvectorizer_.*",
        r"string|NDNet lacks",
    ),
    "A sequence or an optional as a model's input or output": (
        (
            r"identity_(opt|sequence)|if_(opt|seq)|loop1[36]_seq.*|(split_to_)?sequence_.*"
            r"|optional_get_element_(optional_.*|sequence)|optional_has_element_(?!empty_no_).*"
        ),
        r"is not a tensor|must give as many tensors|must have a fixed length",
    ),
    "The domains `ai.onnx.ml` and `ai.onnx.preview.training`": (
        r"ai_onnx_ml_.*|adagrad.*|adam.*|(nesterov_)?momentum.*",
        r"string|NDNet lacks",
    ),
    "`BitCast` and `ImageDecoder`": (r"bitcast_.*|image_decoder_.*", "NDNet lacks"),
}

# The cases to which NDNet gives another answer.
SHAPED = r"resize_downsample_scales_\w+_align_corners|maxunpool_export_with_output_shape"
LIKE_ONNX_RUNTIME = rf"{SHAPED}|qlinearmatmul_\dD_int8_float32"
DIFFERENT = {
    "The test expects the random numbers of NumPy's generator": (
        r"bernoulli.*|training_dropout(_default)?(_mask)?"
    ),
    "`Resize` with `align_corners`, and `MaxUnpool` with a shape, follow ONNX Runtime": SHAPED,
    "`QLinearMatMul` saturates, as it is defined to, and the test wraps round": (
        r"qlinearmatmul_\dD_int8_.*"
    ),
    "The test of an inverse `DFT` expects a float32's rounding error": r"dft_inverse(_opset19)?",
}

# No case of these can pass, or there is none. The other files of this folder test them.
TESTED_APART = """
    Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike
    ConcatFromSequence SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert
    SequenceLength SequenceMap SplitToSequence Optional GlobalLpPool com.microsoft.MatMulNBits
"""

PATTERNS = {cause: pattern for cause, (pattern, _) in REFUSED.items()} | DIFFERENT
LEFT = {c: cause for cause, pattern in PATTERNS.items() for c in NODES if re.fullmatch(pattern, c)}

pytestmark = pytest.mark.filterwarnings("ignore:onnx.load")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("cases") / "model.ndnet"


@pytest.mark.parametrize("case", [case for case in NODES if case not in LEFT])
def test_node_case(case, saved):
    check(NODES[case], saved)


@pytest.mark.parametrize("case", MODELS)
def test_model_from_pytorch(case, saved):
    check(MODELS[case], saved)


@pytest.mark.parametrize("case", [case for case in LEFT if LEFT[case] in REFUSED])
def test_refused_case(case, saved):
    with pytest.raises(ValueError, match=REFUSED[LEFT[case]][1]):
        check(NODES[case], saved)


@pytest.mark.parametrize("case", [case for case in LEFT if LEFT[case] in DIFFERENT])
def test_different_case(case, saved):
    nd.seed(0)
    with pytest.raises(AssertionError, match="Mismatched elements"):
        check(NODES[case], saved)
    if re.fullmatch(LIKE_ONNX_RUNTIME, case):
        path = NODES[case] / "model.onnx"
        assert_agrees(nd.onnx.load(path), path, tuple(arrays(NODES[case], "input")))


def test_every_operator_has_a_passing_case_or_a_test_of_its_own():
    folders = [*(NODES[case] for case in NODES if case not in LEFT), *MODELS.values()]
    graphs = [onnx.load(folder / "model.onnx").graph for folder in folders]
    untried = set(call("OnnxFacade.Operators")) - {
        n.op_type for graph in graphs for n in graph.node
    }
    assert untried == set(TESTED_APART.split())


def test_the_manual_lists_the_operators():
    supported = sorted(call("OnnxFacade.Operators"))
    rows = re.findall(r"^\| [^|]+ \| (`.*`) \|$", SECTION, re.MULTILINE)
    assert sorted(re.findall(r"`([\w.]+)`", " ".join(rows))) == supported
    assert f"These {len(supported)} operators" in SECTION


def test_the_manual_counts_the_cases_by_cause():
    words = " ".join(SECTION.split())
    if f"onnx {onnx.__version__} " not in words:
        pytest.skip("The manual counts the cases of another version of onnx.")
    passing = len(NODES) - len(LEFT)
    assert passing >= 1400
    assert f"{passing:,} of the {len(NODES):,} node tests" in words
    assert f"all {len(MODELS)} of its" in words
    rows = re.findall(r"^\| ([^|]+) \| (\d+) \|$", SECTION, re.MULTILINE)
    assert {cause: int(count) for cause, count in rows} == Counter(LEFT.values())
