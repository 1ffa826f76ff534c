"""If, Loop, Scan and sequences become graphs that run, train and can be saved."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import ndnet as nd
from support.onnx_graphs import assert_agrees, floats, ints, model_of, node, ops_of, stored

YES, NO = np.array(True), np.array(False)
FLAG, COUNT = (np.bool_, []), (np.int64, [])


def subgraph(nodes, outputs, **inputs):
    """An input is given by its element type, and is a scalar unless it is a float."""
    declared = [
        helper.make_tensor_value_info(name, kind, None if kind == TensorProto.FLOAT else [])
        for name, kind in inputs.items()
    ]
    return helper.make_graph(
        nodes, "inner", declared, [onnx.ValueInfoProto(name=o) for o in outputs]
    )


def body(nodes, outputs, *carried):
    counters = {"i": TensorProto.INT64, "go": TensorProto.BOOL}
    return subgraph(nodes, outputs, **counters, **dict.fromkeys(carried, TensorProto.FLOAT))


def branch(condition, then, otherwise, output="y"):
    sides = {"then_branch": then, "else_branch": otherwise}
    graphs = {name: subgraph(nodes, nodes[-1].output) for name, nodes in sides.items()}
    return node("If", [condition], [output], **graphs)


def length_is(axis, number, output):
    return [
        node("Shape", ["x"], ["n"], start=axis, end=axis + 1),
        node("Constant", [], ["wanted"], value_ints=[number]),
        node("Equal", ["n", "wanted"], [output]),
    ]


def agrees_from_a_file(proto, tmp_path, *calls):
    model = stored(proto)
    nd.save(model, tmp_path / "model.ndnet")
    for each in (model, nd.load(tmp_path / "model.ndnet")):
        assert_agrees(each, proto, *calls)
    return model


def test_branch_on_data_is_one_cond_and_trains_the_side_taken(tmp_path):
    weights = {"a.weight": floats(3, 2), "b.weight": floats(3, 2, seed=1)}
    sides = ([node("MatMul", ["x", name], [name[0]])] for name in weights)
    proto = model_of([branch("c", *sides)], {"x": ["batch", 3], "c": FLAG}, weights)

    model = agrees_from_a_file(proto, tmp_path, (floats(4, 3), YES), (floats(1, 3), NO))
    model(floats(4, 3), NO).sum().backward()

    assert "cond" in ops_of(model)
    assert [p.grad is None for p in model.parameters()] == [True, False]


def test_sides_may_differ_in_shape_and_the_other_need_not_work(tmp_path):
    halves = [node("Reshape", ["x", "pairs"], ["p"])]
    thirds = [node("Reshape", ["x", "triples"], ["t"])]
    shapes = {"pairs": ints(-1, 2), "triples": ints(-1, 3)}
    proto = model_of([branch("c", halves, thirds)], {"x": ["n"], "c": FLAG}, shapes)

    agrees_from_a_file(proto, tmp_path, (floats(4), YES), (floats(9), NO), (floats(6), YES))


def test_branch_on_a_length_that_changes_the_rank_serves_both_sides(tmp_path):
    squeeze = branch(
        "lone", [node("Squeeze", ["x", "first"], ["s"])], [node("Neg", ["x"], ["m"])], "h"
    )
    nodes = [*length_is(0, 1, "lone"), squeeze, node("Softmax", ["h"], ["y"], axis=0)]
    proto = model_of(nodes, {"x": ["batch", 3]}, {"first": ints(0)})

    agrees_from_a_file(proto, tmp_path, floats(1, 3), floats(4, 3))


def test_side_that_cannot_run_is_refused_with_its_reason():
    broken = [node("Transpose", ["x"], ["t"], perm=[0, 1, 2])]
    nodes = [*length_is(1, 5, "five"), branch("five", broken, [node("Neg", ["x"], ["m"])])]
    model = stored(model_of(nodes, {"x": [1, "n"]}))

    np.testing.assert_array_equal(model(floats(1, 4)), -floats(1, 4))
    with pytest.raises(ValueError, match=r"branch that cannot run.*Transpose"):
        model(floats(1, 5))


def test_loop_that_keeps_its_shapes_is_one_step(tmp_path):
    halve = [
        node("Mul", ["h", "half"], ["next"]),
        node("ReduceMax", ["next"], ["top"], keepdims=0),
        node("Greater", ["top", "half"], ["more"]),
    ]
    loop = node("Loop", ["limit", "c", "x"], ["y"], body=body(halve, ["more", "next"], "h"))
    inputs = {"x": ["batch", 3], "limit": COUNT, "c": FLAG}
    proto = model_of([loop], inputs, {"half": np.float32(0.5)})
    x = 50 * floats(2, 3)

    calls = [(x, np.array(limit), c) for limit, c in ((100, YES), (2, YES), (0, YES), (5, NO))]
    assert "while_loop" in ops_of(agrees_from_a_file(proto, tmp_path, *calls))


def test_loop_may_grow_what_it_carries_and_stack_rows(tmp_path):
    grow = [
        node("Gather", ["x", "i"], ["row"]),
        node("Concat", ["h", "row"], ["next"], axis=0),
        node("ReduceSum", ["next"], ["total"]),
        node("Identity", ["go"], ["more"]),
    ]
    nodes = [
        node("Shape", ["x"], ["rows"], end=1),
        node(
            "Loop",
            ["rows", "", "start"],
            ["y", "z"],
            body=body(grow, ["more", "next", "total"], "h"),
        ),
    ]
    proto = model_of(nodes, {"x": ["n", 2], "start": [1]}, outputs=("y", "z"))

    model = agrees_from_a_file(proto, tmp_path, *((floats(n, 2), floats(1)) for n in (1, 4, 300)))
    x = nd.asarray(floats(3, 2), requires_grad=True)
    model(x, floats(1))[1].sum().backward()

    assert x.grad.tolist() == [[3, 3], [2, 2], [1, 1]]


@pytest.mark.parametrize("backwards", [0, 1])
def test_scan_follows_its_axes_and_directions(backwards, tmp_path):
    step = [
        node("Add", ["h", "item"], ["sum"]),
        node("Tanh", ["sum"], ["next"]),
        node("Neg", ["sum"], ["row"]),
    ]
    settings = {
        "body": subgraph(step, ["next", "row"], h=TensorProto.FLOAT, item=TensorProto.FLOAT),
        "num_scan_inputs": 1,
        "scan_input_axes": [1],
        "scan_output_axes": [-1],
        "scan_input_directions": [backwards],
        "scan_output_directions": [1 - backwards],
    }
    scan = node("Scan", ["start", "x"], ["y", "z"], **settings)
    proto = model_of([scan], {"start": ["batch", 3], "x": ["batch", "time", 3]}, outputs=("y", "z"))

    agrees_from_a_file(
        proto, tmp_path, *((floats(b, 3), floats(b, t, 3)) for b, t in ((2, 5), (1, 1)))
    )


def test_sequences_of_known_length_leave_no_trace(tmp_path):
    append = [
        node("SequenceAt", ["parts", "i"], ["part"]),
        node("Exp", ["part"], ["e"]),
        node("SequenceInsert", ["list", "e", "zero"], ["longer"]),
        node("Identity", ["go"], ["more"]),
    ]
    inner = body(append, ["more", "longer"])
    inner.input.append(helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None))
    nodes = [
        node("SplitToSequence", ["x"], ["all"], axis=1, keepdims=0),
        node("SequenceErase", ["all"], ["parts"]),
        node("SequenceLength", ["parts"], ["count"]),
        node("SequenceEmpty", [], ["empty"]),
        node("Loop", ["count", "", "empty"], ["full"], body=inner),
        node("ConcatFromSequence", ["full"], ["y"], axis=-1, new_axis=1),
    ]
    proto = model_of(nodes, {"x": ["batch", 4]}, {"zero": np.array(0)})

    assert not {"loop", "while_loop"} & set(
        ops_of(agrees_from_a_file(proto, tmp_path, floats(2, 4)))
    )


def test_sequence_is_mapped_and_an_optional_unwrapped():
    floats_in = dict.fromkeys(("item", "shift"), TensorProto.FLOAT)
    add = subgraph([node("Add", ["item", "shift"], ["sum"])], ["sum"], **floats_in)
    nodes = [
        node("Optional", ["b"], ["maybe"]),
        node("OptionalGetElement", ["maybe"], ["given"]),
        node("SequenceConstruct", ["a", "b"], ["pair"]),
        node("SequenceMap", ["pair", "given"], ["sums"], body=add),
        node("ConcatFromSequence", ["sums"], ["y"], axis=0),
    ]
    model, a, b = stored(model_of(nodes, {"a": ["n", 2], "b": [1, 2]})), floats(3, 2), floats(1, 2)

    np.testing.assert_array_equal(model(a, b), np.concatenate([a + b, b + b]))


def test_sequence_of_varying_length_is_refused_with_the_cure():
    nodes = [
        node("SplitToSequence", ["x"], ["s"]),
        node("ConcatFromSequence", ["s"], ["y"], axis=0),
    ]

    with pytest.raises(ValueError, match=r"SplitToSequence.*Give that axis its length"):
        stored(model_of(nodes, {"x": ["n", 2]}))


def test_endless_unrolling_is_refused():
    inner = body(
        [node("Identity", [name], [f"{name}2"]) for name in ("go", "list")], ["go2", "list2"]
    )
    inner.input.append(helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None))
    nodes = [
        node("SequenceConstruct", ["x"], ["one"]),
        node("Loop", ["", "", "one"], ["last"], body=inner),
        node("ConcatFromSequence", ["last"], ["y"], axis=0),
    ]

    with pytest.raises(ValueError, match="more than 100,000 times"):
        stored(model_of(nodes, {"x": [2]}))


@pytest.mark.parametrize("outer", ["c", "always"])
def test_ranks_may_part_inside_a_branch(outer, tmp_path):
    inner = [
        node("ReduceSum", ["x"], ["total"], keepdims=0),
        node("Greater", ["total", "zero"], ["positive"]),
        branch("positive", [node("Flatten", ["x"], ["f"])], [node("Neg", ["x"], ["m"])], "g"),
        node("Squeeze", ["g"], ["s"]),
    ]
    nodes = [
        branch(outer, inner, [node("Abs", ["x"], ["a"])], "h"),
        node("Softmax", ["h"], ["y"], axis=0),
    ]
    proto = model_of(nodes, {"x": ["n", 2, 3], "c": FLAG}, {"zero": np.float32(0), "always": YES})

    rows = [sign * abs(floats(n, 2, 3)) for sign in (1, -1) for n in (1, 4)]
    agrees_from_a_file(proto, tmp_path, *((x, c) for x in rows for c in (YES, NO)))


@pytest.mark.parametrize("backwards", [0, 1])
def test_scan_of_opset_8_stops_each_row_at_its_length(backwards, tmp_path):
    step = [node("Add", ["h", "item"], ["next"]), node("Neg", ["next"], ["row"])]
    inner = subgraph(step, ["next", "row"], h=TensorProto.FLOAT, item=TensorProto.FLOAT)
    settings = {"body": inner, "num_scan_inputs": 1, "directions": [backwards]}
    scan = node("Scan", ["lengths", "start", "x"], ["y", "z"], **settings)
    inputs = {"lengths": (np.int64, ["batch"]), "start": ["batch", 2], "x": ["batch", "time", 2]}
    proto = model_of([scan], inputs, outputs=("y", "z"), opset=8)

    model = agrees_from_a_file(proto, tmp_path, (ints(4, 1, 3), floats(3, 2), floats(3, 4, 2)))

    with pytest.raises(ValueError, match="sequence_lens must be"):
        model(ints(5), floats(1, 2), floats(1, 4, 2))
