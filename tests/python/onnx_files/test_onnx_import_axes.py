"""Which of an imported model's dynamic axes must agree, and the arithmetic on their lengths."""

import numpy as np
import pytest

import ndnet as nd
from support.onnx_graphs import assert_agrees, floats, ints, model_of, node, single, stored


def signature(model):
    predictor = nd.Predictor(model)
    return [tuple(array.shape) for array in (*predictor.inputs, *predictor.outputs)]


def test_axes_of_one_name_may_differ_if_the_graph_lets_them():
    nodes = [node("Concat", ["a", "b"], ["y"], axis=1)]
    proto = model_of(nodes, {"a": ["batch", "len"], "b": ["batch", "len"]})
    model = stored(proto)

    assert_agrees(model, proto, (floats(1, 2), floats(1, 3)))
    assert signature(model) == [("batch", "len"), ("batch", "len_2"), ("batch", None)]


def test_axes_of_one_name_stay_one_where_they_meet():
    model = stored(model_of([node("Add", ["a", "b"], ["y"])], {"a": ["n", 2], "b": ["n", 2]}))

    assert signature(model) == [("n", 2)] * 3


def test_mask_of_past_and_new_tokens_can_be_saved(tmp_path):
    nodes = [node("Concat", ["past", "new"], ["all"], axis=1), node("Mul", ["all", "mask"], ["y"])]
    inputs = {"mask": ["batch", "total"], "past": ["batch", "past"], "new": ["batch", "seq"]}
    proto = model_of(nodes, inputs)
    nd.save(stored(proto), tmp_path / "model.ndnet")

    calls = [(floats(2, p + s), floats(2, p), floats(2, s)) for p, s in ((0, 3), (5, 1), (700, 9))]
    assert_agrees(nd.load(tmp_path / "model.ndnet"), proto, *calls)
    assert nd.verify(tmp_path / "model.ndnet") == 0


def test_table_of_positions_ends_the_axis():
    nodes = [
        node("Shape", ["x"], ["time"], start=1),
        node("Slice", ["table", "zero", "time"], ["rows"]),
        node("Add", ["x", "rows"], ["y"]),
    ]
    proto = model_of(nodes, {"x": ["batch", "time"]}, {"table": floats(10), "zero": ints(0)})
    model = stored(proto)

    assert_agrees(model, proto, floats(2, 10), floats(3, 1))
    with pytest.raises(ValueError, match="at most 10"):
        model(floats(2, 11))


def test_arithmetic_on_lengths_in_float32_is_done_in_float32():
    nodes = [
        node("Shape", ["x"], ["n"]),
        node("Cast", ["n"], ["real"], to=1),
        node("Mul", ["real", "ratio"], ["scaled"]),
        node("Cast", ["scaled"], ["end"], to=7),
        node("Slice", ["x", "zero", "end"], ["y"]),
    ]
    proto = model_of(nodes, {"x": ["n"]}, {"ratio": np.float32(640 / 1201), "zero": ints(0)})

    assert_agrees(stored(proto), proto, floats(1201), floats(7), floats(2402))


@pytest.mark.parametrize(
    ("declared", "given", "asked"),
    [
        (["n", "m"], (0, 3), (0, 4)),
        (["n", "m"], (3, 0), (0,)),
        ([0, "m"], (0, 3), (0, 5)),
        ([0, "m"], (0, 3), (2, 0)),
    ],
)
def test_empty_array_takes_any_empty_shape(declared, given, asked):
    proto = single("Reshape", declared, ints(*asked), allowzero=1)

    assert_agrees(stored(proto), proto, floats(*given))


@pytest.mark.parametrize(
    "length",
    [
        [node("Where", ["is_long", "minus", "three"], ["length"])],
        [node("Where", ["is_long", "zero", "three"], ["length"])],
        [
            node("Cast", ["is_long"], ["c"], to=7),
            node("Mul", ["c", "four"], ["m"]),
            node("Sub", ["three", "m"], ["length"]),
        ],
        [node("Sub", ["six", "n"], ["length"])],
    ],
)
def test_computed_length_may_be_the_zero_or_minus_one_of_a_reshape(length):
    nodes = [
        node("Shape", ["x"], ["n"]),
        node("Greater", ["n", "three"], ["is_long"]),
        *length,
        node("Reshape", ["x", "length"], ["same"]),
        node("Shape", ["same"], ["y"]),
    ]
    numbers = {"minus": -1, "zero": 0, "three": 3, "four": 4, "six": 6}
    proto = model_of(nodes, {"x": ["n"]}, {name: ints(n) for name, n in numbers.items()})

    assert_agrees(stored(proto), proto, floats(3), floats(7))


@pytest.mark.parametrize(("op", "other"), [("Add", 1), ("Sub", -1), ("Mul", 2)])
def test_arithmetic_on_constants_wraps_round_as_on_data(op, other):
    nodes = [node(op, ["most", "other"], ["a"]), node("Add", ["x", "a"], ["y"])]
    tensors = {"most": ints(np.iinfo(np.int64).max), "other": ints(other)}
    proto = model_of(nodes, {"x": (np.int64, [1])}, tensors)

    assert_agrees(stored(proto), proto, ints(0))


def test_length_that_comes_out_as_minus_one_is_refused_and_not_misreported():
    nodes = [
        node("Shape", ["x"], ["n"], end=1),
        node("Sub", ["n", "three"], ["rows"]),
        node("Concat", ["rows", "three"], ["shape"], axis=0),
        node("Reshape", ["z", "shape"], ["r"]),
        node("Shape", ["r"], ["lengths"]),
        node("Expand", ["r", "lengths"], ["y"]),
    ]
    proto = model_of(nodes, {"x": ["n"], "z": ["m"]}, {"three": ints(3)})
    model = stored(proto)

    assert_agrees(model, proto, (floats(5), floats(6)))
    with pytest.raises(ValueError, match="reshape"):
        model(floats(2), floats(6))
