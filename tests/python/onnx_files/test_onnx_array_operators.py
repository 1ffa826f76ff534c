"""The array operators: what they become, their gradients, their older forms and their errors."""

import numpy as np
import pytest
import torch
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

import ndnet as nd
from ndnet import nn
from support.onnx_graphs import (
    assert_agrees,
    floats,
    ints,
    model_of,
    node,
    ops_of,
    single,
    stored,
)
from support.tables.checks import assert_close


def chain(text):
    """Nodes from lines such as `Concat a b -> c axis=0`."""
    nodes = []
    for line in text.strip().splitlines():
        (op, *inputs), (output, *settings) = (side.split() for side in line.split("->"))
        attributes = {name: int(value) for name, value in (s.split("=") for s in settings)}
        nodes.append(node(op, inputs, [output], **attributes))
    return nodes


NUMBERS = {"0": np.int64(0), "1": np.int64(1), "2": np.int64(2), "-1": np.int64(-1)}
NUMBERS |= {f"[{n}]": ints(n) for n in (0, 1, 2, 4, -1)}

# What exporters write on shapes, and the only ops that may be left of it.
ON_SHAPES = {
    "heads": ("""
        Shape x -> s
        Gather s 2 -> width
        Div width 2 -> half
        Unsqueeze half [0] -> last
        Slice s [0] [2] -> first
        Concat first [2] last -> to axis=0
        Reshape x to -> y
    """, ["reshape"]),
    "expand": ("""
        Shape x -> s
        Slice s [1] [2] -> time
        Concat time [-1] [-1] [-1] -> asked axis=0
        Equal asked -1 -> keeps
        Where keeps 1 asked -> to
        Expand x to -> y
    """, ["broadcast_to"]),
    "pad": ("""
        Shape x -> s
        Slice s [1] [2] -> time
        Mod time [4] -> rest
        Expand 0 [4] -> zeros
        Concat [0] rest zeros -> flat axis=0
        Concat [-1] [2] -> pairs axis=0
        Reshape flat pairs -> rows
        Transpose rows -> columns
        Reshape columns [-1] -> pads
        Pad x pads -> y
    """, ["broadcast_to", "concat"]),
    "positions": ("""
        Shape x -> s
        Gather s 1 -> time
        Cast time -> end to=1
        Cast 0 -> start to=1
        Cast 1 -> step to=1
        Range start end step -> steps
        Unsqueeze steps [1] -> column
        Add x column -> y
    """, ["count", "astype", "expand_dims", "add"]),
    "first step": ("Gather x 0 -> y axis=1", ["select"]),
    "last steps": ("Gather x [-1] -> y axis=1", ["select", "expand_dims"]),
}  # fmt: skip


@pytest.mark.parametrize("case", ON_SHAPES)
def test_arithmetic_on_shapes_leaves_no_op(case):
    text, ops = ON_SHAPES[case]
    proto = model_of(chain(text), {"x": ["n", "t", 4]}, NUMBERS)
    model = stored(proto)
    assert ops_of(model) == ops
    assert_agrees(model, proto, floats(2, 7, 4), floats(1, 1, 4))


def test_division_of_lengths_cuts_towards_zero():
    nodes = chain("Shape x -> s \n Sub s [4] -> less \n Div less [2] -> y")
    proto = model_of(nodes, {"x": ["n"]}, NUMBERS)
    assert_agrees(stored(proto), proto, *map(floats, range(8)))


def test_a_gather_from_a_table_is_an_embedding():
    proto = model_of(
        chain("Gather table x -> y"), {"x": (np.int32, ["n"])}, {"table": floats(5, 3)}
    )
    model = stored(proto)
    assert ops_of(model)[-1] == "embedding"
    assert_agrees(model, proto, np.int32([4, -1, 0, -5]))
    for outside in (5, -6):
        with pytest.raises(IndexError, match=f"id {outside} is out of range"):
            model(np.int32([outside]))


def test_the_gradient_of_a_norm_at_zero_is_zero():
    """As `F.normalize(linear(x))` is exported."""
    nodes = chain("""
        Gemm x weight -> h transB=1
        ReduceL2 h [1] -> norm
        Clip norm eps -> divisor
        Div h divisor -> y
    """)
    tensors = {"weight": np.eye(2, dtype=np.float32), "eps": np.float32(1e-12), **NUMBERS}
    model = stored(model_of(nodes, {"x": ["n", 2]}, tensors))
    nd.sum(model(np.float32([[0, 0], [3, 4]]))).backward()
    assert_close(model.parameters()[0].grad, [[0.096, 0.128], [-0.072, -0.096]], np.float32)


@pytest.mark.parametrize(
    ("reduction", "name"), [("add", "sum"), ("mul", "prod"), ("max", "amax"), ("min", "amin")]
)
def test_scatters_have_pytorchs_gradients(reduction, name):
    scatter = node("ScatterElements", ["x", "at", "v"], ["y"], reduction=reduction)
    at = np.random.default_rng(0).integers(0, 3, 11)
    model = stored(model_of([scatter], {"x": [4], "v": ["m"], "at": (np.int64, ["m"])}))
    arrays = floats(4), floats(11) * (np.arange(11) != 5)
    ours = [nd.array(array, requires_grad=True) for array in arrays]
    theirs = [torch.tensor(array, requires_grad=True) for array in arrays]
    nd.sum(model(*ours, at)).backward()
    theirs[0].scatter_reduce(0, torch.tensor(at), theirs[1], name).sum().backward()
    for actual, expected in zip(ours, theirs, strict=True):
        assert_close(actual.grad, expected.grad.numpy(), np.float32)


def test_half_precision_means_float32():
    nodes = chain("Cast x -> half to=10 \n Cast x -> brain to=16 \n CastLike brain half -> y")
    x = floats(3) * 1e6
    np.testing.assert_array_equal(stored(model_of(nodes, {"x": [3]}))(x), x, strict=True)
    with pytest.raises(ValueError, match="lacks: Cast to string"):
        nd.onnx.load(single("Cast", [3], to=TensorProto.STRING))


@pytest.mark.parametrize(("op", "function"), [("Sub", np.subtract), ("Greater", np.greater)])
def test_opset_6_broadcasts_from_an_axis(op, function):
    x, second = floats(3, 3, 3, 3), floats(3, 3)
    for axis, aligned in [(0, second[..., None, None]), (1, second[..., None]), (None, second)]:
        model = stored(single(op, list(x.shape), second, opset=6, broadcast=1, axis=axis))
        np.testing.assert_array_equal(model(x), function(x, aligned), strict=True)


@pytest.mark.parametrize("opset", [6, 13])
@pytest.mark.parametrize(("low", "high"), [(None, None), (0.0, None), (None, 0.0), (-1.0, 1.0)])
def test_a_missing_bound_of_a_clip_lets_infinities_pass(opset, low, high, tmp_path):
    x = np.float32([-np.inf, -2, 2, np.inf, np.nan])
    if opset == 6:
        proto = single("Clip", ["n"], opset=opset, min=low, max=high)
    else:
        proto = single("Clip", ["n"], *(b if b is None else np.float32(b) for b in (low, high)))
    nd.save(stored(proto), tmp_path / "model")
    expected = np.clip(x, -np.inf if low is None else low, np.inf if high is None else high)
    np.testing.assert_array_equal(nd.load(tmp_path / "model")(x), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.uint64])
def test_the_largest_integer_is_no_bound(dtype):
    x, largest = (dtype, ["n"]), np.iinfo(dtype).max
    clipped = stored(single("Clip", x, dtype(1)))(np.array([0, largest], dtype))
    np.testing.assert_array_equal(clipped, np.array([1, largest], dtype), strict=True)
    least = stored(single("ReduceMin", x))(np.array([], dtype))
    np.testing.assert_array_equal(least, np.array([largest], dtype), strict=True)


def test_a_squeeze_without_axes_is_saved_after_a_layer_is_replaced(tmp_path):
    nodes = chain("Gemm x fc.weight fc.bias -> h transB=1 \n Squeeze h -> s \n Tanh s -> y")
    tensors = {"fc.weight": floats(1, 3), "fc.bias": floats(1)}
    model, head = stored(model_of(nodes, {"x": ["n", 3]}, tensors)), nn.Dense(3, 1)
    model.replace("fc", head)
    nd.save(model, tmp_path / "model", example=floats(4, 3))
    for x in (floats(1, 3), floats(5, 3)):
        expected = np.tanh(np.asarray(head(x).detach()).squeeze())
        assert_close(nd.load(tmp_path / "model")(x), expected, np.float32)


def test_a_sequence_is_reversed_only_within_its_steps():
    inputs = {"x": ["t", "n"], "lengths": (np.int64, ["n"])}
    model = stored(model_of(chain("ReverseSequence x lengths -> y"), inputs))
    assert model(floats(0, 3), ints(0, 0, 0)).shape == (0, 3)
    for length in (-1, 3):
        with pytest.raises(ValueError, match=f"row 1 has length {length}"):
            model(floats(2, 3), ints(0, length, 2))
    model = stored(single("ReverseSequence", [3, 3], ints(0, 3, 2)))
    reversed_ = model(np.arange(9, dtype=np.float32).reshape(3, 3))
    np.testing.assert_array_equal(reversed_, [[0, 7, 5], [3, 4, 2], [6, 1, 8]])


def test_gather_nd_needs_indices_for_the_whole_batch():
    with pytest.raises(ValueError, match="axis 0 of the indices must have the length 3"):
        stored(single("GatherND", [3, 4], ints(1, 2).reshape(2, 1), batch_dims=1))


@pytest.mark.parametrize(("op", "identity"), [("ReduceSum", 0), ("ReduceMin", np.inf)])
def test_a_reduction_of_no_elements_keeps_to_its_axes(op, identity):
    x = floats(0, 2)
    first = stored(single(op, ["n", 2], ints(-2), keepdims=0))
    np.testing.assert_array_equal(first(x), np.float32([identity, identity]), strict=True)
    assert stored(single(op, ["n", 2], noop_with_empty_axes=1))(x).shape == (0, 2)


def test_a_pad_may_cut_into_the_other_side():
    proto = single("Pad", ["n"], ints(-4, 5), np.float32(7))
    assert_agrees(stored(proto), proto, floats(3), floats(6))


@pytest.mark.parametrize("mode", ["linear", "circular"])
def test_tensor_scatter_writes_each_row_at_its_own_place(mode):
    write = node("TensorScatter", ["cache", "new", "at"], ["y"], mode=mode)
    inputs = {"cache": ["n", 2, 5, 3], "new": ["n", 2, "t", 3], "at": (np.int64, ["n"])}
    proto = model_of([write], inputs, opset=24)
    given = {"cache": floats(3, 2, 5, 3), "new": floats(3, 2, 2, 3), "at": ints(0, 3, 1)}
    model = stored(proto)
    np.testing.assert_array_equal(model(**given), ReferenceEvaluator(proto).run(None, given)[0])
    if mode == "linear":
        for start in (4, -1):
            with pytest.raises(IndexError, match="out of bounds"):
                model(**given | {"at": ints(0, start, 0)})


def given_as_data(op, *settings, outputs=("y",), **attributes):
    inputs = {f"s{i}": (each.dtype, list(each.shape)) for i, each in enumerate(settings)}
    use = node(op, ["x", *inputs], outputs, **attributes)
    return model_of([use], {"x": ["n", "m"], **inputs}, outputs=outputs), settings


INVALID = {
    "must add up to that of axis 0": given_as_data("Split", ints(1, 2), outputs=["a", "b"]),
    "must not be negative": given_as_data("Split", ints(3, -1), outputs=["a", "b"]),
    "the axes must differ": given_as_data("Slice", ints(0, 0), ints(1, 1), ints(1, -1)),
    "be among the array's 2": given_as_data("Pad", ints(1, 1), np.float32(0), ints(2)),
    "cut off more than axis 1 has": given_as_data("Pad", ints(0, -2, 0, -2)),
    "cannot be broadcast": given_as_data("Expand", ints(4, 3)),
    "k must be from 0 to 3": given_as_data("TopK", ints(4), outputs=["a", "b"]),
    "longer than the array along axis 1": given_as_data("GatherElements", np.zeros((1, 4), int)),
}


@pytest.mark.parametrize("message", INVALID)
def test_settings_that_are_data_are_checked_as_the_model_runs(message):
    proto, settings = INVALID[message]
    model = stored(proto)
    with pytest.raises(ValueError, match=message):
        model(floats(2, 3), *settings)


def drawn(op, x=None, **attributes):
    inputs = {} if x is None else {"x": ["n", *x.shape[1:]]}
    model = stored(model_of([node(op, list(inputs), ["y"], seed=1.0, **attributes)], inputs))
    predictor, given = nd.Predictor(model), () if x is None else (x,)
    nd.seed(0)
    first, second = (np.array(predictor(*given)) for _ in range(2))
    assert (first != second).any()
    return first


@pytest.mark.parametrize("like", [False, True])
def test_random_numbers_have_their_distributions(like):
    suffix, source = ("Like", {"x": floats(200, 100)}) if like else ("", {"shape": [200, 100]})
    uniform = drawn(f"RandomUniform{suffix}", low=-1.0, high=3.0, **source)
    normal = drawn(f"RandomNormal{suffix}", mean=5.0, scale=2.0, dtype=11, **source)
    assert (uniform.shape, uniform.dtype, normal.dtype) == ((200, 100), np.float32, np.float64)
    np.testing.assert_allclose(np.quantile(uniform, [0, 0.5, 1]), [-1, 1, 3], atol=0.05)
    np.testing.assert_allclose([normal.mean(), normal.std()], [5, 2], atol=0.05)


def test_bernoulli_and_multinomial_follow_their_probabilities():
    chances = np.float32([[0, 0.25, 0.75, 0], [1, 0, 0, 0], [0.1, 0.2, 0.3, 0.4]])
    coins = drawn("Bernoulli", np.tile(chances, (10_000, 1, 1)), dtype=TensorProto.BOOL)
    with np.errstate(divide="ignore"):
        classes = drawn("Multinomial", np.log(chances) + 100, sample_size=10_000)
    assert (coins.dtype, classes.dtype) == (np.bool_, np.int32)
    for shares in (coins.mean(0), np.eye(4)[classes].mean(1)):
        np.testing.assert_allclose(shares, chances, atol=0.02)
        np.testing.assert_array_equal(shares == 0, chances == 0)
