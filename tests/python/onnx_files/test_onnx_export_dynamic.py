"""Exports models whose shapes and branches depend on data, and runs them in ONNX Runtime."""

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import ndnet as nd
from support.dynamic_models import CASES, NUMBER, ROWS
from support.onnx_exports import Exported
from support.small_models import normal
from support.stored_graphs import StoredGraph, dim, item, less


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_it_gives_the_models_answers(case, tmp_path):
    exported = Exported(case.load(tmp_path), tmp_path, case.inputs[0])
    assert exported.session.get_inputs()[0].shape == ["n", 4]
    for arrays in case.inputs:
        exported.check(*arrays)


def test_a_check_fails_in_the_runtime(tmp_path):
    g = StoredGraph(x=ROWS, k=NUMBER)
    y = g.op("check", 0, condition=less(item(1), dim(0, 0)), message="k is too large.")
    exported = Exported(nd.load(g.write(tmp_path / "model", {y: ROWS}, n=2)), tmp_path)
    exported.check(normal(3, 4), np.array(2))
    with pytest.raises(InvalidArgument, match="out of data bounds"):
        exported(normal(3, 4), np.array(3))


def test_a_side_that_never_worked_is_refused(tmp_path):
    g = StoredGraph(x=ROWS, k=NUMBER)
    y = g.branch(less(item(1), 5), lambda: 0, lambda: g.op("exp", g.op("reshape", 0, shape=[7, 1])))
    model = nd.load(g.write(tmp_path / "model", {y: ROWS}, n=2))
    with pytest.raises(ValueError, match=r"reshape in the model itself.*fails on the example"):
        nd.onnx.save(model, tmp_path / "model.onnx")


@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 4)])
def test_nonzero(shape, tmp_path):
    g = StoredGraph(x=("float32", shape))
    path = g.write(tmp_path / "model", {g.op("nonzero", 0): ("int64", (len(shape), None))})
    exported = Exported(nd.load(path), tmp_path)
    for x in (np.array(normal(*shape).round() / 4), np.full(shape, np.nan, np.float32)):
        exported.check(x)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("threshold", [{}, {"score_threshold": 0.3}])
@pytest.mark.parametrize(("most", "overlap"), [(0, 0.5), (7, 0.0), (1000, 0.25), (1000, 1.0)])
def test_suppression_is_onnx_runtimes(center, threshold, most, overlap, tmp_path):
    """Coarse numbers make ties, empty boxes and overlaps of just the threshold."""
    g = StoredGraph(boxes=("float32", ("b", "n", 4)), scores=("float32", ("b", 3, "n")))
    settings = {"max_per_class": most, "iou_threshold": overlap, "center": center, **threshold}
    y = g.op("non_max_suppression", 0, 1, **settings)
    model = nd.load(g.write(tmp_path / "model", {y: ("int64", (None, 3))}, b=1, n=2))
    exported = Exported(model, tmp_path)
    for batch, count in [(1, 1), (2, 200)]:
        exported.check((normal(batch, count, 4) * 2).round(), normal(batch, 3, count).round(1))


def test_a_length_that_no_probe_changed_is_not_taken_for_fixed(tmp_path):
    """The axes vary only together, and one length is special."""
    g = StoredGraph(a=("float32", ("m",)), b=("float32", ("n",)))
    total = g.op("add", g.op("concat", 0, g.constant([1] * 7, np.float32), axis=0), 1)
    kept = g.op("slice", 0, axis=0, stop={"select": [{"equal": [dim(0, 0), 77]}, 2, 1]})
    y = g.op(
        "concat", *(g.op("count", g.full(0), shape=[dim(x, 0)]) for x in (total, kept)), axis=0
    )
    model = nd.load(g.write(tmp_path / "model", {y: ("int64", (None,))}, m=1000, n=1007))
    exported = Exported(model, tmp_path)
    for m in (3, 77):
        exported.check(normal(m), normal(m + 7))
