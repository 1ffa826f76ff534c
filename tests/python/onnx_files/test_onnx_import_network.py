"""The options of recurrent operators, and the ops that are put back together."""

import math

import numpy as np
import pytest

import ndnet as nd
from support.onnx_graphs import assert_agrees, floats, ints, model_of, node, ops_of, stored

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
LOWEST = np.finfo(np.float32).min
RECURRENT = [
    ("LSTM", {}),
    (
        "LSTM",
        {
            "activations": ["HardSigmoid", "Tanh", "Tanh"],
            "activation_alpha": [0.2],
            "activation_beta": [0.5],
        },
    ),
    ("LSTM", {"activations": ["Sigmoid", "Softsign", "Tanh"]}),
    ("LSTM", {"clip": 0.4}),
    ("LSTM", {"input_forget": 1}),
    ("GRU", {"linear_before_reset": 1}),
    ("GRU", {"clip": 0.4}),
    (
        "GRU",
        {
            "linear_before_reset": 1,
            "activations": ["Sigmoid", "ScaledTanh"],
            "activation_alpha": [0.5],
            "activation_beta": [2.0],
        },
    ),
    ("RNN", {"activations": ["LeakyRelu"], "activation_alpha": [0.3], "activation_beta": [0.0]}),
    (
        "RNN",
        {
            "activations": ["Affine"],
            "activation_alpha": [0.3],
            "activation_beta": [0.1],
            "clip": 1.0,
        },
    ),
]


@pytest.mark.parametrize("direction", ["forward", "bidirectional"])
@pytest.mark.parametrize(("op", "settings"), RECURRENT)
def test_recurrent_options_agree(op, settings, direction):
    count, rows = 1 + (direction == "bidirectional"), 3 * GATES[op]
    weights = {
        "W": floats(count, rows, 2),
        "R": floats(count, rows, 3) / 2,
        "B": floats(count, 2 * rows),
    }
    each = {
        name: value * count if isinstance(value, list) else value
        for name, value in settings.items()
    }
    cell = node(
        op, ["x", *weights, "lengths"], ["y", "h"], hidden_size=3, direction=direction, **each
    )
    inputs = {"x": ["time", "batch", 2], "lengths": (np.int32, ["batch"])}
    proto = model_of([cell], inputs, weights, outputs=("y", "h"))

    # ONNX Runtime's RNN leaves the last state of an empty row unwritten.
    lengths = np.int32([4, op == "RNN", 2])
    calls = (floats(4, 3, 2), lengths), (floats(1, 1, 2), np.int32([1]))
    assert_agrees(stored(proto), proto, *calls)


def chain(*steps, start="x"):
    """Nodes in a row. A step is an operator, its inputs ("_" is the last result) and settings."""
    nodes, last = [], start
    for place, (op, inputs, *settings) in enumerate(steps):
        output = "y" if place == len(steps) - 1 else f"v{place}"
        nodes.append(
            node(
                op,
                [last if name == "_" else name for name in inputs.split()],
                [output],
                **dict(*settings),
            )
        )
        last = output
    return nodes


NUMBERS = {
    "half": 0.5,
    "one": 1,
    "two": 2,
    "three": 3,
    "root2": math.sqrt(2),
    "cubic": 0.044715,
    "eps": 1e-5,
}
NUMBERS |= {
    "slope": math.sqrt(2 / math.pi),
    "lowest": LOWEST,
    "never": -np.inf,
    "zero": 0,
    "far": -1e4,
}
TENSORS = {name: np.float32(value) for name, value in NUMBERS.items()}
TENSORS |= {"weight": floats(4), "bias": floats(4, seed=1), "last": ints(-1), "first": ints(0)}
ERF = [("Div", "x root2"), ("Erf", "_"), ("Add", "_ one")]
TANH = [
    ("Pow", "x three"),
    ("Mul", "cubic _"),
    ("Add", "x _"),
    ("Mul", "_ slope"),
    ("Tanh", "_"),
    ("Add", "one _"),
]


def layer_norm(axes):
    deviation = [("Pow", "_ two"), ("ReduceMean", f"_ {axes}"), ("Add", "_ eps"), ("Sqrt", "_")]
    return [
        ("ReduceMean", f"x {axes}"),
        ("Sub", "x _"),
        *deviation,
        ("Div", "v1 _"),
        ("Mul", "_ weight"),
        ("Add", "_ bias"),
    ]


@pytest.mark.parametrize(
    ("steps", "op"),
    [
        ([("Sigmoid", "x"), ("Mul", "_ x")], "silu"),
        ([("HardSigmoid", "x", {"alpha": 1 / 6}), ("Mul", "x _")], "hard_swish"),
        ([*ERF, ("Mul", "x _"), ("Mul", "_ half")], "gelu"),
        ([*ERF, ("Mul", "half _"), ("Mul", "x _")], "gelu"),
        ([*ERF, ("Mul", "x half"), ("Mul", "_ v2")], "gelu"),
        ([*TANH, ("Mul", "x half"), ("Mul", "_ v5")], "gelu_tanh"),
        (layer_norm("last"), "layer_norm"),
        ([("HardSigmoid", "x"), ("Mul", "x _")], None),
        ([*ERF, ("Mul", "x _"), ("Mul", "_ two")], None),
        (layer_norm("first"), None),
    ],
)
def test_what_was_spelled_out_is_one_op_and_a_near_miss_is_not(steps, op):
    proto = model_of(chain(*steps), {"x": ["batch", 4]}, TENSORS)
    model = stored(proto)

    assert_agrees(model, proto, floats(3, 4))
    assert ops_of(model) == [op] if op else len(ops_of(model)) > 1


SCORES = [("Transpose", "k", {"perm": [0, 1, 3, 2]}), ("MatMul", "q _"), ("Div", "_ three")]
WEIGHTS = [("Softmax", "_"), ("MatMul", "_ v")]
GUARDED = [("Softmax", "_"), ("IsNaN", "_"), ("Where", "_ zero v4"), ("MatMul", "_ v")]


@pytest.mark.parametrize(
    ("steps", "is_fused"),
    [
        ([*SCORES, *WEIGHTS], True),
        ([*SCORES, ("Where", "keep zero lowest"), ("Add", "_ v2"), *WEIGHTS], True),
        ([*SCORES, ("Where", "keep _ lowest"), *WEIGHTS], True),
        ([*SCORES, ("Where", "keep _ never"), *GUARDED], True),
        ([*SCORES, ("Where", "keep _ far"), *WEIGHTS], False),
        ([*SCORES, ("Softmax", "_", {"axis": 2}), ("MatMul", "_ v")], False),
    ],
)
def test_attention_is_one_op_also_for_a_query_that_sees_no_key(steps, is_fused):
    inputs = {name: ["batch", 2, axis, 4] for name, axis in zip("qkv", "tss", strict=True)}
    proto = model_of(chain(*steps), {**inputs, "keep": (np.bool_, ["batch", 1, "t", "s"])}, TENSORS)
    model = stored(proto)

    for queries, keys in ((3, 5), (70, 130)):
        keep = floats(2, 1, queries, keys) > 0
        keep[0, 0, 1] = False
        rows = (floats(2, 2, n, 4, seed=seed) for seed, n in enumerate((queries, keys, keys)))
        assert_agrees(model, proto, (*rows, keep))
    assert ("attention" in ops_of(model)) == is_fused


def test_rms_norm_gives_the_bits_of_the_built_in_one():
    power = [("Pow", "x two"), ("ReduceMean", "_ last"), ("Add", "_ eps"), ("Sqrt", "_")]
    steps = [*power, ("Reciprocal", "_"), ("Mul", "x _"), ("Mul", "weight _")]
    model, x = stored(model_of(chain(*steps), {"x": ["batch", 4]}, TENSORS)), floats(3, 4)

    assert "pow" not in ops_of(model)
    np.testing.assert_array_equal(model(x), nd.nn.rms_norm(x, 4, TENSORS["weight"], 1e-5))


@pytest.mark.parametrize(
    "masks",
    [
        [("Where", "keep _ lowest"), ("Where", "also _ lowest")],
        [("Where", "also zero never"), ("Add", "v2 _"), ("Where", "keep _ lowest")],
        [("Where", "keep _ never"), ("Where", "also lowest _")],
    ],
)
def test_later_mask_replaces_an_earlier_one(masks):
    inputs = {name: [1, 2, 3, 4] for name in "qkv"}
    inputs |= {name: (np.bool_, [3, 3]) for name in ("keep", "also")}
    proto = model_of(chain(*SCORES, *masks, *WEIGHTS), inputs, TENSORS)
    model = stored(proto)

    keep, also = np.bool_([[0, 0, 0], [1, 1, 0], [1, 1, 1]]), np.bool_([[0, 1, 1]] * 3)
    assert_agrees(model, proto, (*(floats(1, 2, 3, 4, seed=n) for n in range(3)), keep, also))
    assert "attention" in ops_of(model)


@pytest.mark.parametrize("factor", ["three", "minus", "zero"])
@pytest.mark.parametrize(
    ("q", "k", "v", "mask"),
    [
        ((2, 1), (2, 3), (2, 3), ()),
        ((2, 3), (2, 1), (2, 3), (5,)),
        ((2, 3), (2, 3), (1, 1), (4, 1)),
        ((1, 1), (1, 1), (2, 3), (4, 5)),
        ((1, 1), (1, 1), (1, 1), (2, 3, 1, 5)),
    ],
)
def test_parts_of_attention_may_broadcast(q, k, v, mask, factor):
    shapes = {"q": [*q, 4, 6], "k": [*k, 5, 6], "v": [*v, 5, 2], "mask": list(mask)}
    steps = [*SCORES[:2], ("Mul", f"_ {factor}"), ("Add", "_ mask"), *WEIGHTS]
    proto = model_of(chain(*steps), shapes, TENSORS | {"minus": np.float32(-2)})

    assert_agrees(stored(proto), proto, tuple(floats(*shape) for shape in shapes.values()))


def test_float64_keeps_a_constant_that_was_rounded_to_float32():
    steps = [*TANH, ("Mul", "x half"), ("Mul", "_ v5")]
    tensors = {name: np.float64(TENSORS[name]) for name in NUMBERS}
    model = stored(model_of(chain(*steps), {"x": (np.float64, [9])}, tensors))

    x = np.linspace(-2, 2, 9)
    expected = x / 2 * (1 + np.tanh(tensors["slope"] * (x + tensors["cubic"] * x**3)))
    np.testing.assert_allclose(model(x), expected, rtol=1e-13)
