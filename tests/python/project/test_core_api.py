"""The calls that the package was designed around. Nothing here is generated.

The reference records whatever is public. This says what must be, and how it must behave.
"""

import ast
import functools
import inspect
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndnet as nd
from ndnet import nn, optim
from support.processes import run_python

RECURRENT = (
    "input_size, hidden_size, num_layers=1, *, bidirectional=False, activation='tanh', "
    "stateful=False, split_inputs=False"
)
LOSSES = (
    "cross_entropy", "binary_cross_entropy", "binary_cross_entropy_with_logits", "mse_loss",
    "l1_loss", "huber_loss", "hinge_loss", "kl_div",
)  # fmt: skip
OPTIMIZERS = ("SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta", "Adamax")
ACTIVATIONS = {
    "ReLU": "relu", "ClippedReLU": "clipped_relu", "LeakyReLU": "leaky_relu", "ELU": "elu",
    "SELU": "selu", "GELU": "gelu", "SiLU": "silu", "HardSigmoid": "hard_sigmoid",
    "HardSwish": "hard_swish", "Sigmoid": "sigmoid", "Tanh": "tanh", "Softplus": "softplus",
    "Softmax": "softmax",
}  # fmt: skip
SIGNATURES = [
    "asarray(x, dtype=None, copy=None, requires_grad=False)",
    "load_assembly(path)",
    "from_clr(obj)",
    "gemm(a, b, *, alpha=1, beta=0, trans_a=False, trans_b=False, out=None)",
    "gemm_tab(a, b, bias=None)",
    "gemm_atb(a, b, bias=None)",
    "sum_axis(a, axis, keepdims=False)",
    *(f"{name}_ndarray(a, b, ca=1, cb=1)" for name in ("add", "sub", "mul")),
    "img2col(x, kernel_size, stride=1, padding=0)",
    "col2img(cols, shape, kernel_size, stride=1, padding=0)",
    "io.read(path)",
    "io.write(path, array_or_dict)",
    "seed(n)",
    "set_threads(n)",
    "NDarray.backward(self, grad=None)",
    "nn.Parameter(array)",
    "nn.Buffer(array)",
    "nn.Layer.backward(self, accum_grad)",
    "nn.Layer.load_state_dict(self, mapping, strict=True)",
    "nn.Layer.astype(self, dtype)",
    "nn.Layer.summary(self, example)",
    "nn.Dense(in_features, out_features, bias=True, activation=None)",
    """nn.Conv2D(in_channels, out_channels, kernel_size, stride=1, padding=0, dilation=1, groups=1,
        bias=True)""",
    "nn.BatchNorm(num_features, eps=1e-5, momentum=0.1)",
    "nn.LocalContrastNorm(kernel, eps=0.1)",
    "nn.Standardize(mean, std)",
    "nn.ClippedReLU(slope=0, cut=20)",
    f"nn.RNN({RECURRENT}, bptt_truncate=None)",
    f"nn.LSTM({RECURRENT}, gate_activation='sigmoid', peephole=False)",
    f"nn.GRU({RECURRENT}, gate_activation='sigmoid', reset_after=True, diagonal=False)",
    "nn.LSTM.forward(self, x, state=None, lengths=None, return_state=False)",
    "nn.TimeDistributed(layer)",
    "nn.Seq2Seq(encoder, decoder)",
    *(f"nn.{name}(prediction, target, reduction='mean')" for name in LOSSES),
    *(f"optim.{name}(params, lr, *, clip_value, clip_norm)" for name in OPTIMIZERS),
    "optim.Optimizer.update(self, param, grad)",
    "Trainer(model, loss, optimizer, *, seed=None, threads=None)",
    "Trainer.step(self, x, y)",
    """Trainer.fit(self, x, y, *, epochs, batch_size=32, validation=None, metrics=(), shuffle=True,
        checkpoint=None, progress=True)""",
    "Trainer.evaluate(self, x, y, metrics=())",
    "save(model, path, *, example, dynamic_axes=(0,), metadata=None, store_sample=True)",
    "load(path)",
    "verify(path)",
    "Predictor(model, *, method='forward', threads=None)",
    "Predictor.new_state(self, batch)",
    "onnx.load(path_or_proto)",
    "onnx.save(model, path, *, example, dynamic_axes=(0,))",
    "sklearn.NDNetClassifier()",
    "sklearn.NDNetRegressor()",
    "testing.assert_parity(actual, reference, *inputs, rtol, atol)",
]

X = np.linspace(-2, 2, 24, dtype=np.float32).reshape(6, 4)
Y = np.arange(6) % 2


def network():
    nd.seed(0)
    return nn.Sequential(body=nn.Sequential(nn.Dense(4, 3), nn.BatchNorm(3)), head=nn.Dense(3, 2))


def assert_same_state(first, second):
    assert list(first) == list(second)
    for name in first:
        assert_array_equal(first[name], second[name], name)


@pytest.mark.parametrize("text", SIGNATURES, ids=lambda text: text.partition("(")[0])
def test_a_signature_holds(text):
    """A function may take more than is written here, but must not need more."""
    path, _, rest = text.partition("(")
    ours = inspect.signature(functools.reduce(getattr, path.split("."), nd))
    wanted = ast.parse(f"def f({rest}: ...").body[0].args
    positional = [argument.arg for argument in wanted.args]
    keywords = [argument.arg for argument in wanted.kwonlyargs]
    assert list(ours.parameters)[: len(positional)] == positional
    ours.bind(**dict.fromkeys(positional + keywords))
    ours.bind(*positional, **dict.fromkeys(keywords))
    assert all(ours.parameters[name].kind is inspect.Parameter.KEYWORD_ONLY for name in keywords)
    defaults = [None] * (len(positional) - len(wanted.defaults)) + wanted.defaults
    for name, default in zip(positional + keywords, defaults + wanted.kw_defaults, strict=True):
        assert default is None or ours.parameters[name].default == ast.literal_eval(default)


def test_submodules_with_extra_needs_are_imported_on_first_use():
    script = """
        import sys, ndnet
        print("onnx" in sys.modules, hasattr(ndnet, "onx"), ndnet.testing.gradcheck.__name__)
    """
    assert run_python(script).output().split() == ["False", "False", "gradcheck"]


def test_the_main_job(tmp_path):
    nd.seed(0)
    x, y = nd.random.normal(size=(8, 1, 28, 28)), np.arange(8)
    model = nn.Sequential(
        nn.Conv2D(1, 32, 3, padding="same"), nn.BatchNorm(32), nn.ReLU(), nn.MaxPool2D(2),
        nn.Flatten(), nn.Dense(32 * 14 * 14, 10),
    )  # fmt: skip
    trainer = nd.Trainer(model, nn.cross_entropy, optim.Adam(model.parameters(), lr=1e-3))
    history = trainer.fit(x, y, epochs=2, batch_size=64, validation=(x, y), metrics=["accuracy"])
    assert len(history["loss"]) == len(history["val_accuracy"]) == 2
    assert not model.training
    assert trainer.evaluate(x, y, ["accuracy"])["accuracy"] == history["val_accuracy"][-1]
    nd.save(model, path := tmp_path / "model.ndnet", example=x[:4], metadata={"classes": ["a"]})
    assert nd.verify(path) == 0

    loaded = nd.load(path)
    assert (loaded.training, loaded.trainable) == (False, True)
    assert_same_state(loaded.state_dict(), model.state_dict())
    nd.save(loaded, path)
    predictor = nd.Predictor(nd.load(path))
    assert predictor.inputs[0].shape == ("batch", 1, 28, 28)
    assert predictor.metadata == {"classes": ["a"]}
    assert type(predictor(x)) is np.ndarray
    assert_allclose(predictor(x), model(x).detach(), rtol=1e-4, atol=1e-5)


def test_a_loaded_model_keeps_its_axes_unless_others_are_given(tmp_path):
    path, x = tmp_path / "model.ndnet", X.reshape(2, 3, 4)
    nd.save(nn.Dense(4, 2), path, example=x, dynamic_axes={"x": {0: "batch", 1: "time"}})
    nd.save(nd.load(path), path, example=x)
    assert nd.Predictor(nd.load(path)).inputs[0].shape == ("batch", "time", 4)
    nd.save(nd.load(path), path, example=x, dynamic_axes=(0,))
    assert nd.Predictor(nd.load(path)).inputs[0].shape == ("batch", 3, 4)


def test_a_predictor_is_a_snapshot_that_cannot_be_changed(tmp_path):
    nd.save(network(), path := tmp_path / "model.ndnet", example=X, metadata={"classes": ["a"]})
    predictor = nd.Predictor(model := nd.load(path))
    before = predictor(X)
    nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters(), 1)).step(X, Y)
    assert_array_equal(predictor(X), before)
    predictor.metadata["classes"].append("b")
    assert predictor.metadata == {"classes": ["a"]}
    with pytest.raises(AttributeError):
        predictor.inputs = ()


def test_asarray_shares_whatever_the_strides():
    values = X.copy()[::-2, 1:]
    assert np.shares_memory(np.asarray(nd.asarray(values)), values)
    assert np.shares_memory(np.from_dlpack(nd.from_dlpack(X)), X)
    values.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        nd.asarray(values)[0] = 1


def test_the_fused_functions_follow_their_formulas():
    a, bias, out = X.astype(float), np.arange(6.0), np.ones((4, 4))
    nd.gemm(a, a, alpha=2, beta=3, trans_a=True, out=out)
    assert_allclose(out, 2 * a.T @ a + 3)
    assert_allclose(nd.gemm_tab(a, a, bias[:4]), a.T @ a + bias[:4])
    assert_allclose(nd.gemm_atb(a, a, bias), a @ a.T + bias)
    assert_allclose(nd.sum_axis(a, 1, True), a.sum(1, keepdims=True))
    assert_allclose(nd.sub_ndarray(a, a[0], 2, 3), 2 * a - 3 * a[0])
    images = np.arange(12.0).reshape(2, 1, 2, 3)
    columns = nd.img2col(images, 2)
    assert_array_equal(columns[0], [0, 6, 1, 7])
    assert_array_equal(nd.col2img(columns, images.shape, 2), images * [1, 2, 1])


def test_no_grad_holds_for_its_own_thread():
    x, seen = nd.asarray(X, requires_grad=True), []
    with nd.no_grad():
        other = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        other.start()
        other.join()
        assert (seen, (x * 2).requires_grad) == ([True], False)


def test_backward_goes_through_the_latest_call_once_and_changes_no_weight():
    layer = nn.Dense(4, 2)
    before, arriving = layer.state_dict(), np.ones((6, 2), np.float32)
    layer(X[:1])
    layer(X)
    assert_allclose(layer.backward(arriving), arriving @ np.asarray(before["weight"]), rtol=1e-6)
    assert_array_equal(layer.bias.grad, [6, 6])
    assert_same_state(layer.state_dict(), before)
    with pytest.raises(RuntimeError):
        layer.backward(arriving)


def test_handles_stay_good_and_the_switches_return_the_layer():
    model = network()
    weight = model.parameters()[0]
    assert weight.dtype == nd.float32
    assert model.train().eval().zero_grad().astype(nd.float64) is model
    model.load_state_dict({"body.0.weight": X[:3].tolist()}, strict=False)
    assert weight.dtype == nd.float64
    assert_array_equal(weight, X[:3])


def test_loading_is_all_or_nothing_and_lists_every_fault():
    model = network()
    before = model.state_dict()
    state = {name: array + 1 for name, array in before.items() if name != "head.bias"}
    with pytest.raises(ValueError, match="head") as caught:
        model.load_state_dict({**state, "spare": 1, "body.0.bias": X})
    assert all(name in str(caught.value) for name in ("head.bias", "spare", "body.0.bias"))
    assert_same_state(model.state_dict(), before)


def test_a_loaded_backbone_freezes_under_a_new_head(tmp_path):
    nd.save(network(), path := tmp_path / "model.ndnet", example=X)
    model = nd.load(path)
    model.sublayer("body").trainable = False
    model.replace("head", nn.Dense(3, 5))
    before = model.sublayer("body").state_dict()
    trainer = nd.Trainer(model, nn.cross_entropy, [optim.AdamW(model.parameters(), 0.1)])
    first, second = trainer.step(X, Y), trainer.step((X,), Y)
    assert type(first) is float
    assert second < first
    assert_same_state(model.sublayer("body").state_dict(), before)


@pytest.mark.parametrize(("layer", "function"), ACTIVATIONS.items())
def test_each_activation_is_also_a_function(layer, function):
    assert_array_equal(getattr(nn, layer)()(X), getattr(nn, function)(X))


def test_softmax_takes_pytorchs_name_for_its_axis():
    assert_array_equal(nn.Softmax(dim=0)(X), nn.softmax(X, axis=0))
    assert_array_equal(nn.softmax(X, dim=0), nn.softmax(X, 0))
    assert_array_equal(nn.log_softmax(X, dim=0), nn.log_softmax(X, 0))
    with pytest.raises(ValueError, match="softmax: give axis or dim, not both, got 1 and 0"):
        nn.softmax(X, 1, dim=0)


def test_recurrent_layers_return_the_state_only_when_asked():
    x, layer = X.reshape(2, 3, 4), nn.LSTM(4, 5, 2, bidirectional=True)
    y, (h, c) = layer(x, lengths=[3, 1], return_state=True)
    assert (y.shape, h.shape, c.shape) == ((2, 3, 10), (4, 2, 5), (4, 2, 5))
    summed = nn.Sequential(layer, nn.RecurrentSum())(x, lengths=[3, 1])
    assert_allclose(summed.detach(), y.sum(1).detach(), rtol=1e-5, atol=1e-7)


def test_the_caller_owns_a_streams_state():
    predictor, x = nd.Predictor(nn.GRU(4, 5, stateful=True)), X.reshape(2, 3, 4)
    state = predictor.new_state(2)
    pieces = [predictor(x[:, [step]], state=state) for step in range(3)]
    whole = predictor(x, state=predictor.new_state(2))
    assert_allclose(np.concatenate(pieces, 1), whole, rtol=1e-5, atol=1e-7)
    with pytest.raises(ValueError, match="state"):
        predictor(x)


def test_the_base_of_the_optimizers_is_not_one():
    with pytest.raises(TypeError, match="only the base"):
        optim.Optimizer()
