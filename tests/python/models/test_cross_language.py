"""One file gives the same bits in Python and in a C# program that has no model code."""

import numpy as np
import pytest

import ndnet as nd
from layers.test_recurrent_state import model_of
from layers.test_sequence_models import IDS, LENGTHS, translator
from ndnet import nn, optim
from onnx_files.test_onnx_import import network
from support.onnx_graphs import stored
from support.small_models import normal, same
from support.tables.checks import assert_close
from support.tables.sequences import CLASSIFIER


class Residual(nn.Layer):
    def __init__(self, channels):
        self.conv = nn.Conv2D(channels, channels, 3, padding="same")
        self.norm = nn.BatchNorm(channels)
        self.drop = nn.Dropout(0.25)

    def forward(self, x):
        return nn.relu(x + self.drop(self.norm(self.conv(x))))


class Network(nn.Layer):
    def __init__(self):
        self.stem = nn.Conv2D(3, 16, 3)
        self.blocks = nn.LayerList([Residual(16), Residual(16)])
        self.head = nn.Dense(16 * 14 * 14, 5)

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        return self.head(x.reshape(x.shape[0], -1))


def train(model, x, y):
    adam = optim.Adam(model.parameters(), lr=1e-3)
    trainer = nd.Trainer(model, nn.cross_entropy, adam, seed=7, threads=1)
    return np.array([trainer.step(x, y) for _ in range(5)])


def test_a_python_subclass_predicts_and_trains_on_in_csharp(csharp, tmp_path):
    nd.seed(0)
    model, x, y = Network(), normal(37, 3, 16, 16), np.arange(37) % 5
    train(model, x, y)
    nd.save(model, tmp_path / "model.ndnet", example=x[:4], metadata={"classes": ["猫"]})
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)

    csharp("continue", tmp_path)

    same(np.load(tmp_path / "logits.npy"), nd.Predictor(model, threads=1)(x))
    same(np.load(tmp_path / "losses.npy"), train(model, x, y))
    tuned = nd.load(tmp_path / "tuned.ndnet")
    assert nd.Predictor(tuned).metadata == {"classes": ["猫"]}
    for name, array in model.state_dict().items():
        same(tuned.state_dict()[name], array)


def test_a_model_from_onnx_predicts_and_trains_on_in_csharp(csharp, tmp_path):
    model, x, y = stored(network()), normal(12, 3), np.arange(12) % 4
    nd.save(model, tmp_path / "model.ndnet", example=x[:4])
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)

    csharp("continue", tmp_path)

    same(np.load(tmp_path / "logits.npy"), nd.Predictor(model, threads=1)(x))
    same(np.load(tmp_path / "losses.npy"), train(model, x, y))


def recurrent():
    body = nn.Sequential(nn.GRU(3, 32, 2), nn.RecurrentMean())
    return nn.Sequential(body=body, head=nn.Dense(32, 5))


@pytest.mark.parametrize(("make", "shape"), [(Network, (3, 16, 16)), (recurrent, (6, 3))])
def test_csharp_freezes_a_backbone_and_fits_a_new_head(csharp, tmp_path, make, shape):
    nd.seed(0)
    model, x, y = make(), normal(14, *shape), np.arange(14) % 7
    nd.save(model, tmp_path / "model.ndnet", example=x[:4])
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)

    csharp("new head", tmp_path)

    tuned = nd.load(tmp_path / "tuned.ndnet")
    predictor = nd.Predictor(tuned)
    assert predictor.outputs[0].shape == ("batch", 7)
    same(predictor(x), np.load(tmp_path / "logits.npy"))
    assert nn.cross_entropy(predictor(x), y).item() < 0.95 * np.log(7)
    trained = [name for name, parameter in tuned.named_parameters() if parameter.requires_grad]
    assert trained == ["head.weight", "head.bias"]
    for name in model.state_dict().keys() - trained:
        same(tuned.state_dict()[name], model.state_dict()[name])


def test_a_csharp_subclass_loads_in_python(csharp, tmp_path):
    x = normal(11, 2, 3)
    np.save(tmp_path / "x.npy", x)

    csharp("create", tmp_path)

    assert nd.verify(tmp_path / "model.ndnet") == 0
    same(nd.Predictor(nd.load(tmp_path / "model.ndnet"))(x), np.load(tmp_path / "logits.npy"))


def test_sequence_models_run_stream_and_generate_in_csharp(csharp, tmp_path):
    seq2seq, classifier = translator(), CLASSIFIER.build(nn)
    bilstm, stream = nn.LSTM(3, 17, 2, bidirectional=True), model_of().astype(np.float32)
    x, few = normal(5, 37, 3), (IDS[:2, :3], np.array([3, 1]))
    for name, model, example, axes in [
        ("bilstm", bilstm, x[:2, :4], (0, 1)),
        ("stream", stream, x[:2, :4], (0, 1)),
        ("classifier", classifier, few, {"ids": {0: "batch", 1: "time"}, "lengths": {0: "batch"}}),
        ("seq2seq", seq2seq, (few[0], few[0] % 8, few[1]), (0, 1)),
    ]:
        nd.save(model, tmp_path / f"{name}.ndnet", example=example, dynamic_axes=axes)
    np.savez(tmp_path / "inputs.npz", x=x, ids=IDS, lengths=LENGTHS.astype(np.int32))

    csharp("sequences", tmp_path)

    with np.load(tmp_path / "outputs.npz") as found:
        for name, given in (("bilstm", x), ("one step", x[:1, :1])):
            same(found[name], nd.Predictor(bilstm)(given))
            assert_close(found[name], bilstm(given), np.float32)
        same(found["classifier"], nd.Predictor(classifier)(IDS, LENGTHS))
        same(found["seq2seq"], seq2seq.generate(IDS, lengths=LENGTHS, start=7, end=0, max_length=9))
        assert_close(found["stream"], model_of(stateful=False)(x), np.float32)
