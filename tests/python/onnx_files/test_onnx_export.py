"""What an ONNX file holds beside the right numbers, users' own layers, and what is refused."""

import json

import numpy as np
import pytest
from onnx import numpy_helper

import ndnet as nd
from ndnet import nn
from support.onnx_exports import Exported
from support.tables.checks import assert_close, assert_same, noise
from support.tables.layers import CNN
from support.tables.models import OfInputs
from support.tables.rows import Layer, make
from support.tables.sequences import CLASSIFIER


def floats(*shape):
    return noise(shape, np.float32)


def built(recipe):
    return Layer(recipe, ()).build(nn, np.float32)[0]


def signature(values):
    return {x.name: x.shape for x in values}


def test_a_cnn_is_one_node_for_each_layer_with_its_weights_by_name(tmp_path):
    model = built(CNN)
    exported = Exported(model, tmp_path, floats(3, 2, 6, 6))
    assert [node.name for node in exported.proto.graph.node] == [
        "0/Conv", "1/BatchNormalization", "2/Relu", "3/MaxPool", "4/Conv", "5/Relu", "6/Flatten",
        "7/Gemm",
    ]  # fmt: skip
    weights = {x.name: numpy_helper.to_array(x) for x in exported.proto.graph.initializer}
    state = model.state_dict()
    assert set(weights) == set(state) - {"1.num_batches_tracked"}
    for name, weight in weights.items():
        assert_same(weight, state[name])
    assert signature(exported.session.get_outputs()) == {"output": ["batch", 4]}


def test_exporting_evaluates_and_leaves_the_model_as_it_was(tmp_path):
    model = built(make.Sequential(make.BatchNorm(3), make.Dropout(0.5))).train()
    before = model.state_dict()
    exported = Exported(model, tmp_path, floats(4, 3))
    assert model.training
    for name, value in model.state_dict().items():
        assert_same(value, before[name])
    assert exported.ops == ["BatchNormalization"]


def test_a_text_classifier_has_named_axes_and_one_lstm(tmp_path):
    rng = np.random.default_rng(0)
    axes = {"ids": {0: "rows", 1: "time"}, "lengths": {0: "rows"}}
    example = rng.integers(0, 9, (3, 5)), np.array([5, 1, 2])
    exported = Exported(built(CLASSIFIER), tmp_path, example, dynamic_axes=axes)
    assert signature(exported.session.get_inputs()) == {
        "ids": ["rows", "time"],
        "lengths": ["rows"],
    }
    assert exported.ops.count("LSTM") == 1
    exported.check(rng.integers(0, 9, (4, 11)), np.array([11, 1, 7, 3]))


class WithState(nn.Layer):
    def __init__(self, cell):
        self.cell = cell

    def forward(self, x, h, c):
        y, (h, c) = self.cell(x, state=(h, c), return_state=True)
        return y, h, c


def test_a_bidirectional_state_goes_straight_in_and_out(tmp_path):
    model = WithState(built(make.LSTM(3, 4, bidirectional=True)))
    axes = {"x": {0: "batch", 1: "time"}, "h": {1: "batch"}, "c": {1: "batch"}}
    example = floats(3, 5, 3), floats(2, 3, 4), floats(2, 3, 4)
    exported = Exported(model, tmp_path, example, dynamic_axes=axes)
    assert exported.ops == ["Transpose", "LSTM", "Transpose", "Reshape", "Transpose"]
    exported.check(floats(6, 2, 3), floats(2, 6, 4), -floats(2, 6, 4))


def test_a_stacked_state_at_another_batch_size(tmp_path):
    model = WithState(built(make.LSTM(3, 4, 2, bidirectional=True, peephole=True)))
    axes = {"x": {0: "batch"}, "h": {1: "batch"}, "c": {1: "batch"}}
    example = floats(3, 5, 3), floats(4, 3, 4), floats(4, 3, 4)
    exported = Exported(model, tmp_path, example, dynamic_axes=axes)
    assert exported.ops.count("LSTM") == 2
    exported.check(floats(2, 5, 3), floats(4, 2, 4), -floats(4, 2, 4))


@pytest.mark.parametrize("cell", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize(
    "activation", ["sigmoid", "relu", "leaky_relu", "elu", "hard_sigmoid", "softplus"]
)
def test_the_recurrent_activations_that_onnx_has(cell, activation, tmp_path):
    gates = {} if cell == "RNN" else {"gate_activation": "hard_sigmoid"}
    recipe = getattr(make, cell)(3, 5, bidirectional=True, activation=activation, **gates)
    Exported(built(recipe), tmp_path, floats(2, 4, 3)).check(3 * floats(5, 4, 3))


def test_a_layer_that_is_called_twice_is_stored_once(tmp_path):
    cell = built(make.GRU(3, 3))
    exported = Exported(nn.Sequential(cell, cell), tmp_path, floats(2, 4, 3))
    assert {x.name for x in exported.proto.graph.initializer} == {"0.W", "0.R", "0.B", "literal"}
    exported.check(floats(3, 4, 3))


def test_a_clipped_rnn_reaches_its_cut(tmp_path):
    model, x = built(make.RNN(3, 5, activation="clipped_relu")), 40 * floats(5, 4, 3)
    assert np.asarray(model(x)).max() == 20
    Exported(model, tmp_path, x).check(x)


def test_carried_state_becomes_inputs_and_outputs(tmp_path):
    model = nn.Sequential(rnn=built(make.LSTM(3, 4, 2, stateful=True)))
    exported, x = Exported(model, tmp_path, floats(3, 2, 3)), floats(5, 6, 3)
    shape = [2, "batch", 4]
    inputs = {"x": ["batch", 2, 3], "state.rnn.h": shape, "state.rnn.c": shape}
    assert signature(exported.session.get_inputs()) == inputs
    outputs = ["output", "next_state.rnn.h", "next_state.rnn.c"]
    assert list(signature(exported.session.get_outputs())) == outputs
    state = [np.zeros((2, 5, 4), np.float32)] * 2
    for start in (0, 2, 4):
        y, *state = exported(x[:, start : start + 2], *state)
        assert_close(y, model(x[:, start : start + 2]), np.float32)


def test_a_seq2seq_decodes_step_by_step(tmp_path):
    model = built(make.Seq2Seq(make.LSTM(3, 5), make.LSTM(2, 5)))
    source, target = floats(4, 6, 3), floats(4, 3, 2)
    state = Exported(model, tmp_path, (source[:2], target[:2]), method="encode")(source)
    step = Exported(model, tmp_path, (source[:2], target[:2]), method="step")
    for t in range(3):
        y, *state = step(target[:, t : t + 1], *state)
        assert_close(y[:, 0], model(source, target)[:, t], np.float32)
    with pytest.raises(ValueError, match="entry points are forward, encode, step, got 'other'"):
        nd.onnx.save(model, tmp_path / "other.onnx", example=(source, target), method="other")


def test_a_loaded_model_keeps_its_signature_and_metadata(tmp_path):
    metadata = {"name": 'naïve "x"\n', "classes": ["a", "é"], "rate": 0.5}
    options = {"dynamic_axes": {"x": {0: "n", 1: "t"}}, "metadata": metadata}
    nd.save(nn.Dense(3, 2), tmp_path / "model", example=floats(2, 4, 3), **options)
    exported = Exported(nd.load(tmp_path / "model"), tmp_path)
    assert signature(exported.session.get_inputs()) == {"x": ["n", "t", 3]}
    found = exported.session.get_modelmeta().custom_metadata_map
    assert found.pop("name") == metadata.pop("name")
    assert {key: json.loads(text) for key, text in found.items()} == metadata
    exported.check(floats(5, 1, 3))


class Attention(nn.Layer):
    def __init__(self):
        self.project = nn.Dense(6, 18)

    def forward(self, x):
        batch, time, _ = x.shape
        q, k, v = nd.unstack(self.project(x).reshape(batch, time, 3, 2, 3).transpose(2, 0, 3, 1, 4))
        causal = nd.tril(nd.ones((time, time))) > 0
        weights = nn.softmax(nd.where(causal, q @ k.mT / time**0.5, -np.inf))
        return (weights @ v).transpose(0, 2, 1, 3).reshape(batch * time, 6), weights.argmax(-1)


def test_a_users_attention_at_other_sizes(tmp_path):
    exported = Exported(Attention(), tmp_path, floats(2, 4, 6), dynamic_axes=(0, 1))
    exported.check(floats(1, 1, 6))
    exported.check(floats(3, 9, 6))


FUNCTIONS = {
    "the input": lambda x: x,
    "one output twice": lambda x: (y := x + 1, y),
    "a constant": lambda x: nd.asarray([1.0, 2.0]),
    "a difference of lengths": lambda x: x * (x.shape[0] - x.shape[2]) + 0.3 / x.shape[3],
    "a negative quotient": lambda x: x + (x.shape[2] - 7) // 3,
    "half": lambda x: x[:, :, x.shape[2] // 2 :],
    "middle": lambda x: x[:, :, x.shape[2] // 2],
    "backwards": lambda x: (x[:, :, -3::-1], x[:, :, -2:-9:-2], x[:, :, 3:0:-1]),
    "roll": lambda x: nd.roll(x, x.shape[2] // 2, 3),
    "argmax": lambda x: nd.argmax(x, keepdims=True),
    "no axes": lambda x: nd.sum(x, axis=()),
    "a slope": lambda x: nn.leaky_relu(x, 1 / x.shape[2]),
    "global pools": lambda x: nn.max_pool2d(x, x.shape[2:]) + nn.avg_pool2d(x, x.shape[2:]),
    "same average": lambda x: (
        nn.avg_pool2d(x, 3, 2, "same"),
        nn.avg_pool2d(x, 2, 3, "same", count_include_pad=False),
        nn.avg_pool2d(x, 3, 2, "same", count_include_pad=False),
    ),
    "uneven average": lambda x: nn.avg_pool2d(x, (3, 1), 1, (1, 0)),
    "one dilated cell": lambda x: nn.conv2d(x, floats(2, 3, 1, 3), None, (1, 2), "same", (2, 1)),
    "same maximum": lambda x: nn.max_pool2d(x - 9, 3, 2, "same", dilation=2),
    "patches": lambda x: nd.col2img(nd.img2col(x, 3, 2, "same"), x.shape, 3, 2, "same"),
    "resized": lambda x: (
        nn.upsample2d(x, size=(x.shape[3], 2 * x.shape[2])),
        nn.upsample2d(x, (1.1, 1.7), "bilinear", align_corners=True),
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_numbers_that_follow_the_axes(name, tmp_path):
    model = OfInputs(FUNCTIONS[name])
    exported = Exported(model, tmp_path, floats(2, 3, 4, 5), dynamic_axes=(0, 2, 3))
    for shape in [(1, 3, 1, 1), (3, 3, 2, 6), (2, 3, 30, 10)]:
        exported.check(floats(*shape))
        Exported(model, tmp_path, floats(*shape), dynamic_axes=()).check(floats(*shape))


def on_whole_numbers(x, y):
    yield from (x * y, nd.maximum(x, y), nd.minimum(x, y), x < y, x == y, abs(x), x & y, x ^ y, ~x)
    yield from (
        nd.where(x < y, x, y),
        nd.clip(x, y, x[0, 0]),
        x.sum(1),
        nd.any(x),
        nd.all(x, axis=0),
    )
    yield from (nd.isnan(x), nd.isfinite(x), nd.floor(x), nd.cumulative_sum(x, axis=1))
    if x.dtype != np.uint64:
        yield from (x.max(1), x.argmin(1), nd.sort(x, descending=True))
    if x.dtype != bool:
        yield from (x + y, x - y, -x, x // y, x % y, x << y, x >> y, nd.sign(x), x @ y.T)


@pytest.mark.parametrize(
    "dtype", ["bool", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))]
)
def test_every_integer_dtype(dtype, tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.integers(-100, 100, (9, 7)).astype(dtype), rng.integers(-3, 9, (9, 7)).astype(dtype)
    model = OfInputs(lambda x, y: tuple(on_whole_numbers(x, y)))
    Exported(model, tmp_path, (x[:2], y[:2])).check(x, y)


def spelled_out(x, y):
    yield from (
        nd.atan2(x, y),
        nd.hypot(x, y),
        nd.logaddexp(x, y),
        nd.copysign(x, y),
        x // y,
        x % y,
    )
    yield from (nd.expm1(x), nd.log1p(x), nd.trunc(x), nd.signbit(x), nd.isfinite(x))


def test_spelled_out_functions_at_zeros_infinities_and_tiny_numbers(tmp_path):
    edges = np.array([0, 1e-12, 1e-4, 0.75, 1, 7, 1e25, np.inf], np.float32)
    x, y = (grid.ravel() for grid in np.meshgrid(*[np.concatenate([edges, -edges])] * 2))
    model = OfInputs(lambda x, y: tuple(spelled_out(x, y)))
    results = zip(Exported(model, tmp_path, (x, y))(x, y), model(x, y), strict=True)
    for number, (actual, expected) in enumerate(results):
        np.testing.assert_allclose(actual, np.asarray(expected), 1e-5, 0, err_msg=f"{number}")


def test_noise_is_drawn_by_the_runtime(tmp_path):
    def noisy(x):
        normal = nd.random.normal(size=x.shape) - nd.random.normal(size=x.shape)
        return normal, nd.random.uniform(size=x.shape), nn.dropout(x, 0.25, training=True)

    normal, uniform, kept = Exported(OfInputs(noisy), tmp_path, floats(3))(np.ones(10**5, "f"))
    found = [normal.mean(), normal.var(), uniform.mean(), uniform.var(), kept.mean(), kept.max()]
    np.testing.assert_allclose(found, [0, 2, 0.5, 1 / 12, 1, 4 / 3], atol=0.06)


def test_random_integers_and_permutations_follow_a_dynamic_axis(tmp_path):
    model = OfInputs(lambda x: (nd.random.integers(-2, 3, x.shape), nd.random.permutation(x)))
    exported, x = Exported(model, tmp_path, floats(3)), np.arange(5000, dtype=np.float32)
    for integers, shuffled in (exported(x), map(np.asarray, nd.onnx.load(exported.path)(x))):
        np.testing.assert_allclose(np.bincount(integers + 2) / len(x), [0.2] * 5, atol=0.04)
        np.testing.assert_array_equal(np.sort(shuffled), x)
        assert abs(np.corrcoef(shuffled, x)[0, 1]) < 0.1


def test_one_error_lists_every_refused_op_and_the_old_file_stays(tmp_path):
    model = nn.Sequential(
        rnn=nn.GRU(3, 4, activation="silu"),
        tail=nn.Sequential(OfInputs(lambda x: nd.nextafter(x, -x)), nn.ReLU()),
        noise=OfInputs(lambda x: x + nd.random.integers(0, 2**60, x.shape)),
        last=OfInputs(lambda x: x.squeeze()),
    )
    path = tmp_path / "model.onnx"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="nothing was written") as raised:
        nd.onnx.save(model, path, example=floats(2, 5, 3))
    assert [line.split(":")[0].strip() for line in str(raised.value).splitlines()[1:]] == [
        "gru in 'rnn' (GRU)",
        "nextafter in 'tail.0' (OfInputs)",
        "random_integers in 'noise' (OfInputs)",
        "squeeze in 'last' (OfInputs)",
    ]
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: nn.max_pool1d(x, x.shape[2] // 2 + 1), "its kernel follows a dynamic axis"),
        (lambda x: nn.conv1d(x, x), "its kernel follows a dynamic axis"),
        (lambda x: x[..., :: x.shape[2]], "its step follows a dynamic axis"),
        (lambda x: x.astype("uint64").max(), "cannot put uint64 values in order"),
    ],
)
def test_a_use_that_onnx_cannot_express_is_refused(function, reason, tmp_path):
    with pytest.raises(ValueError, match=reason):
        Exported(OfInputs(function), tmp_path, abs(floats(2, 3, 6)), dynamic_axes=(2,))


def test_weights_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("ndnet.onnx._export.proto._MOST_BYTES", 31)
    with pytest.raises(ValueError, match="under 2 GiB, but the weights take 32 B"):
        Exported(nn.Dense(3, 2), tmp_path, floats(2, 3))
    assert not list(tmp_path.iterdir())


def test_an_op_that_no_output_needs_is_not_refused(tmp_path):
    model = OfInputs(lambda x: [nd.nextafter(x, x), nd.exp(x)][1])
    assert Exported(model, tmp_path, floats(2, 3)).ops == ["Exp"]


def test_the_file_is_replaced_whole(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(b"old")
    with path.open("rb") as old:
        Exported(nn.ReLU(), tmp_path, floats(2))
        assert old.read() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_mistakes(tmp_path):
    with pytest.raises(ValueError, match="an example input is needed"):
        nd.onnx.save(nn.ReLU(), tmp_path / "model.onnx")
    with pytest.raises(FileNotFoundError):
        nd.onnx.save(nn.ReLU(), tmp_path / "absent" / "model.onnx", example=floats(2))


def test_names_that_clash_are_kept_apart(tmp_path):
    class Clashing(nn.Layer):
        def __init__(self):
            self.output = nn.Parameter(floats(3))
            self.literal = nn.Parameter(-floats(3))

        def forward(self, literal):
            return literal * self.output + self.literal * 2

    exported = Exported(Clashing(), tmp_path, floats(2, 3))
    assert list(signature(exported.session.get_inputs())) == ["literal"]
    exported.check(floats(4, 3))
