"""What both of PyTorch's exporters write."""

import functools
import warnings

import numpy as np
import onnx
import pytest
import torch
from torch import nn as T
from torch.nn import functional as F

import ndnet as nd
from ndnet import nn, optim
from support.onnx_graphs import assert_agrees, floats, load_with_warnings, stored
from support.tables.checks import assert_close

both_exporters = pytest.mark.parametrize("dynamo", [False, True], ids=["script", "dynamo"])


def unit(inputs, outputs, size, stride=1, groups=1, activation=T.Identity):
    conv = T.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return T.Sequential(conv, T.BatchNorm2d(outputs), activation())


class Residual(T.Module):
    def __init__(self, body, shortcut=None, activation=T.Identity):
        super().__init__()
        self.body, self.shortcut, self.out = body, shortcut or T.Identity(), activation()

    def forward(self, x):
        return self.out(self.body(x) + self.shortcut(x))


class Excite(T.Module):
    def __init__(self, channels):
        super().__init__()
        self.fc1, self.fc2 = T.Conv2d(channels, 4, 1), T.Conv2d(4, channels, 1)

    def forward(self, x):
        return x * F.hardsigmoid(self.fc2(F.relu(self.fc1(F.adaptive_avg_pool2d(x, 1)))))


class Classifier(T.Module):
    def __init__(self, features, *layers):
        super().__init__()
        self.backbone, self.head = T.Sequential(*layers), T.Linear(features, 5)

    def forward(self, x):
        x = F.adaptive_avg_pool2d(self.backbone(x), 1)
        return self.head(x.view(x.size(0), -1))


def resnet18():
    layers, inputs = [unit(3, 64, 7, 2, activation=T.ReLU), T.MaxPool2d(3, 2, 1)], 64
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = width // inputs
        body = T.Sequential(
            unit(inputs, width, 3, stride, activation=T.ReLU), unit(width, width, 3)
        )
        layers.append(Residual(body, unit(inputs, width, 1, 2) if stride > 1 else None, T.ReLU))
        inputs = width
    return Classifier(512, *layers)


def mobilenet():
    v2 = unit(8, 24, 1, 1, 1, T.ReLU6), unit(24, 24, 3, 1, 24, T.ReLU6), unit(24, 8, 1)
    v3 = unit(8, 16, 1, 1, 1, T.Hardswish), unit(16, 16, 5, 2, 16, T.Hardswish), Excite(16)
    return Classifier(8, unit(3, 8, 3, 2), Residual(T.Sequential(*v2)), *v3, unit(16, 8, 1))


def cnn():
    return Classifier(
        4,
        T.Conv2d(3, 8, 3, padding=2, dilation=2, padding_mode="reflect"), T.SiLU(),
        T.BatchNorm2d(8), T.MaxPool2d(2, ceil_mode=True), T.Upsample(scale_factor=2), T.PReLU(8),
        T.ConvTranspose2d(8, 8, 3, 2, 1, 1, groups=2), T.GroupNorm(2, 8), T.AvgPool2d(3, 2, 1),
        T.UpsamplingBilinear2d(scale_factor=2), T.ZeroPad2d((1, 0, 0, 2)), T.Conv2d(8, 4, 3),
    )  # fmt: skip


class Mlp(T.Module):
    """Attends over time, which takes arithmetic on both dynamic axes."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.qkv = T.LayerNorm(6), T.LayerNorm(6), T.Linear(6, 18)
        self.gain = T.Parameter(torch.rand(6))
        self.register_buffer("mean", torch.rand(6))
        self.head = T.Sequential(T.Linear(6, 7), T.GELU(), T.Dropout(), T.Linear(7, 5))

    def forward(self, x):
        batch, time, _ = x.shape
        q, k, v = self.qkv(self.first(x - self.mean)).reshape(batch, time, 3, 6).unbind(2)
        later = torch.arange(time)[:, None] < torch.arange(time)
        scores = (q @ k.transpose(1, 2)).masked_fill(later, -1e9).softmax(-1)
        x = self.second(x + self.gain * (scores @ v)).reshape(batch * time, 6)
        return self.head(x).reshape(batch, time, 5).sum(1) / time


class Recurrent(T.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = T.Embedding(9, 4), T.Linear(6, 5)
        self.lstm = T.LSTM(4, 3, batch_first=True, bidirectional=True)
        self.gru = T.GRU(6, 3, 2, batch_first=True)
        self.rnn = T.RNN(3, 3, bidirectional=True, nonlinearity="relu")

    def forward(self, x):
        x, h = self.gru(self.lstm(self.embedding(x))[0])
        return self.head(self.rnn(x.transpose(0, 1))[0][-1] + torch.cat([h[0], h[1]], 1))


def ids(*shape):
    return np.random.default_rng(0).integers(0, 9, shape)


IMAGES = {0: "batch", 2: "height", 3: "width"}
# How to make each model, its dynamic axes, its example, and inputs of other lengths.
MODELS = {
    "mlp": (Mlp, {0: "batch", 1: "time"}, floats(2, 4, 6), floats(1, 1, 6), floats(5, 7, 6)),
    "cnn": (cnn, IMAGES, floats(2, 3, 8, 10), floats(1, 3, 7, 9), floats(5, 3, 12, 6)),
    "mobilenet": (mobilenet, IMAGES, floats(2, 3, 16, 20), floats(5, 3, 9, 11)),
    "resnet18": (resnet18, {0: "batch"}, floats(2, 3, 32, 32), floats(3, 3, 32, 32)),
    "recurrent": (Recurrent, {0: "batch", 1: "time"}, ids(2, 3), ids(1, 1), ids(5, 7)),
    # The newer exporter writes out each step, so it cannot let time vary.
    "unrolled": (Recurrent, {0: "batch"}, ids(2, 3), ids(5, 3)),
}


def export(original, path, example, axes, dynamo, **options):
    names = list(axes)
    dynamic = {"dynamic_shapes": list(axes.values())} if dynamo else {"dynamic_axes": axes}
    inputs = tuple(map(torch.from_numpy, example))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            original, inputs, path, input_names=names, output_names=["logits"], dynamo=dynamo,
            verbose=False, **dynamic, **options,
        )  # fmt: skip
    return path


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Exports each model once, and gives it with its file."""

    @functools.cache
    def get(name, dynamo):
        torch.manual_seed(0)
        make, axes, example, *_ = MODELS[name]
        original = make().eval()
        for module in original.modules():
            if isinstance(module, T.BatchNorm2d):
                for tensor in (module.weight, module.bias, module.running_mean, module.running_var):
                    tensor.data.uniform_(0.5, 1)
        path = tmp_path_factory.mktemp(name) / "model.onnx"
        return original, export(original, path, [example], {"x": axes}, dynamo)

    return get


EXPORTS = [
    *((name, dynamo) for name in ("mlp", "cnn", "mobilenet", "resnet18") for dynamo in (0, 1)),
    ("recurrent", 0),
    ("unrolled", 1),
]


@pytest.mark.parametrize(("name", "dynamo"), EXPORTS)
def test_onnx_runtime_agrees_also_after_saving(exported, tmp_path, name, dynamo):
    _, axes, *calls = MODELS[name]
    path = exported(name, bool(dynamo))[1]
    model, told = load_with_warnings(path)
    assert bool(told) == (name in ("mobilenet", "resnet18")), "only they have norms that are folded"
    assert_agrees(model, path, *calls)

    nd.save(model, tmp_path / "model.ndnet")
    predictor = nd.Predictor(nd.load(tmp_path / "model.ndnet"))
    shape = tuple(axes.get(axis, length) for axis, length in enumerate(calls[0].shape))
    assert predictor.inputs == (nd.ArraySignature("x", calls[0].dtype, shape),)
    assert predictor.outputs == (nd.ArraySignature("logits", np.float32, ("batch", 5)),)
    np.testing.assert_array_equal(predictor(calls[-1]), nd.Predictor(model)(calls[-1]))


@pytest.mark.parametrize(("name", "dynamo"), [("mlp", 0), ("mlp", 1), *EXPORTS[-2:]])
def test_parameters_have_pytorchs_names_layouts_and_gradients(exported, name, dynamo):
    original, path = exported(name, bool(dynamo))
    model, x, y = stored(path), MODELS[name][-1], np.arange(5)
    original.zero_grad()
    F.cross_entropy(original(torch.from_numpy(x)), torch.from_numpy(y)).backward()
    nn.cross_entropy(model(x), y).backward()

    # The two LayerNorms start equal, so each exporter has merged them in its own way.
    parameters = dict(model.named_parameters())
    assert parameters.keys() == dict(original.named_parameters()).keys()
    for key, theirs in original.named_parameters():
        np.testing.assert_array_equal(parameters[key], theirs.detach().numpy())
        assert_close(parameters[key].grad, theirs.grad.numpy(), np.float32, key)
    assert model.state_dict().keys() == original.state_dict().keys()


@both_exporters
def test_a_backbone_is_frozen_and_given_a_new_head(exported, dynamo):
    original, path = exported("cnn", dynamo)
    model, x, y = stored(path), floats(14, 3, 8, 8), np.arange(14) % 7
    features = original.backbone(torch.from_numpy(x)).detach().numpy()
    assert_close(model.sublayer("backbone")(x), features, np.float32)
    assert len(model.parameters()) == len(list(original.parameters()))
    before = model.sublayer("backbone").state_dict()

    nd.seed(0)
    model.trainable = False
    model.replace("head", nn.Dense(4, 7))
    trainer = nd.Trainer(model, nn.cross_entropy, optim.Adam(model.parameters(), lr=0.01))
    losses = [trainer.step(x, y) for _ in range(10)]

    assert losses[-1] < losses[0]
    assert nd.Predictor(model).outputs[0] == nd.ArraySignature("logits", np.float32, ("batch", 7))
    for key, array in model.sublayer("backbone").state_dict().items():
        np.testing.assert_array_equal(array, before[key])


def test_a_model_exported_for_training_trains_as_in_pytorch(tmp_path):
    torch.manual_seed(0)
    original, x, y = mobilenet(), floats(6, 3, 12, 12), np.arange(6) % 5
    options = {"training": torch.onnx.TrainingMode.TRAINING, "do_constant_folding": False}
    model = stored(
        export(original, tmp_path / "m.onnx", [x], {"x": {0: "batch"}}, False, **options)
    )
    model.load_state_dict(original.state_dict())
    trainer = nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters(), lr=0.1))
    sgd = torch.optim.SGD(original.train().parameters(), lr=0.1)
    for _ in range(2):
        sgd.zero_grad()
        F.cross_entropy(original(torch.from_numpy(x)), torch.from_numpy(y)).backward()
        sgd.step()
        trainer.step(x, y)
    state = model.state_dict()
    for key, tensor in original.state_dict().items():
        assert_close(state[key], tensor.numpy(), np.float32, key)


@pytest.mark.parametrize("opset", [9, 11, 13, 17])
def test_older_opsets(tmp_path, opset):
    torch.manual_seed(0)
    original = Classifier(
        4, T.Conv2d(3, 4, 3), T.InstanceNorm2d(4), T.ReLU6(), T.Hardswish(), T.GELU(), T.SiLU(),
        T.AvgPool2d(2, 1, 1), T.Upsample(scale_factor=2), T.ReflectionPad2d(1), T.Softmax(1),
    )  # fmt: skip
    x = floats(2, 3, 8, 8)
    path = export(original, tmp_path / "m.onnx", [x], {"x": IMAGES}, False, opset_version=opset)
    assert_agrees(stored(path), path, x, floats(3, 3, 5, 6))


def test_packed_sequences(tmp_path):
    class Packed(T.Module):
        def __init__(self):
            super().__init__()
            self.lstm = T.LSTM(3, 4, batch_first=True)

        def forward(self, x, lengths):
            packed = T.utils.rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False)
            y, (h, _) = self.lstm(packed)
            return T.utils.rnn.pad_packed_sequence(y, True)[0].sum(1) + h.squeeze(0)

    torch.manual_seed(0)
    axes = {"x": {0: "batch", 1: "time"}, "lengths": {0: "batch"}}
    calls = (floats(2, 4, 3), np.array([2, 4])), (floats(3, 6, 3), np.array([1, 6, 3]))
    path = export(Packed(), tmp_path / "m.onnx", calls[0], axes, False)
    assert_agrees(stored(path), path, *calls)


def test_layers_that_are_called_twice_keep_one_set_of_weights(tmp_path):
    class Siamese(T.Module):
        def __init__(self):
            super().__init__()
            self.encoder = T.Sequential(T.Linear(3, 4), T.LSTM(4, 4, 2, bidirectional=True))
            self.head, self.twin = T.Linear(8, 2, bias=False), T.Linear(8, 2, bias=False)
            self.twin.load_state_dict(self.head.state_dict())

        def forward(self, x):
            a, b = self.encoder(x)[0], self.encoder(-x)[0]
            return self.head(a) * self.head(b) + self.twin(a)

    torch.manual_seed(0)
    original, x = Siamese(), floats(4, 2, 3)
    model = stored(export(original, tmp_path / "m.onnx", [x], {"x": {0: "time"}}, False))
    original(torch.from_numpy(x)).sum().backward()
    nd.sum(model(x)).backward()
    parameters = dict(model.named_parameters())
    assert parameters.keys() == original.state_dict().keys()
    for key, theirs in original.named_parameters():
        assert_close(parameters[key].grad, theirs.grad.numpy(), np.float32, key)


def test_weights_may_be_inputs(tmp_path):
    torch.manual_seed(0)
    original, x = Classifier(4, unit(3, 4, 3, activation=T.ReLU)).eval(), floats(2, 3, 6, 6)
    axes, options = {"x": {0: "batch"}}, {"do_constant_folding": False}
    path = export(original, tmp_path / "a.onnx", [x], axes, False, export_params=False, **options)
    weights = [original.state_dict()[x.name].numpy() for x in onnx.load(path).graph.input[1:]]
    assert len(weights) >= 3
    assert stored(path).parameters() == []
    assert_agrees(stored(path), path, (x, *weights))

    # An input that has an initializer is a weight, and no argument.
    options["keep_initializers_as_inputs"] = True
    path = export(original, tmp_path / "b.onnx", [x], axes, False, **options)
    assert_agrees(stored(path), path, x)
