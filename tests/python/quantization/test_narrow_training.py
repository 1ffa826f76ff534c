"""Gradients pass through narrow weights, and what is not narrow trains."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.narrow import FORMS, error, forms, widened
from support.small_models import normal, same

Y = np.arange(64) % 3
X = normal(64, 3, 12) + np.eye(3, dtype=np.float32)[Y, :, None]


def network():
    body = nn.Sequential(nn.Conv1D(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Dense(80, 40), nn.Tanh())
    return nn.Sequential(body=body, head=nn.Dense(40, 3))


def trainer_of(model):
    return nd.Trainer(model, nn.cross_entropy, optim.AdamW(model.parameters(), lr=0.02), seed=0)


def assert_learns(model, **options):
    before = {name: np.array(model.state_dict()[name]) for name in forms(model)}
    losses = trainer_of(model).fit(X, Y, epochs=25, batch_size=32, **options)["loss"]
    assert losses[-1] < losses[0] / 3
    assert before
    for name, weight in before.items():
        same(model.state_dict()[name], weight)


@pytest.mark.parametrize("form", FORMS)
def test_gradients_are_those_of_the_rounded_weights(form):
    model = network()
    quantized = nd.quantize(model, form)
    quantized.trainable = True

    def gradients(layer):
        x = nd.asarray(X, requires_grad=True)
        nn.cross_entropy(layer(x), Y).backward()
        return x.grad, layer.body[0].bias.grad

    for actual, expected in zip(
        gradients(quantized), gradients(widened(model, quantized)), strict=True
    ):
        assert error(actual, expected) < (0.02 if "int" in form else 1e-5)
    assert quantized.head.weight.grad is None


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_new_head_trains(is_loaded, tmp_path):
    model = nd.quantize(network(), "int8")
    if is_loaded:
        nd.save(model, tmp_path / "model", example=X)
        model = nd.load(tmp_path / "model")
    assert_learns(model.replace("head", nn.Dense(40, 3)), sample_weight=np.arange(64.0) % 2 + 1)
    nd.save(model, tmp_path / "tuned", example=X)
    assert list(forms(nd.load(tmp_path / "tuned"))) == ["body.0.weight", "body.3.weight"]


@pytest.mark.parametrize("is_loaded", [False, True])
@pytest.mark.parametrize("form", ["bfloat16", "int4"])
def test_adapters_train_ship_and_merge_without_loss(form, is_loaded, tmp_path):
    model = nd.quantize(network(), form)
    if is_loaded:
        nd.save(model, tmp_path / "model", example=X)
        model = nd.load(tmp_path / "model")
    assert_learns(nn.add_lora(model, "body", rank=4))
    expected = nd.Predictor(model)(X)

    nd.save(model, tmp_path / "tuned", example=X)
    shipped = nd.load(tmp_path / "tuned")
    assert len(forms(shipped)) == 3
    same(nd.Predictor(shipped)(X), expected)
    for tuned in (model, shipped):
        assert forms(nn.merge_lora(tuned)) == {"head.weight": form}
        assert error(tuned(X), expected) < (0.01 if form == "int4" else 1e-5)


def test_quantizing_leaves_adapters_in_float32_and_trainable():
    quantized = nd.quantize(nn.add_lora(network(), "body", rank=4), "int8", example=X)
    assert not any("lora" in name for name in forms(quantized))
    assert_learns(quantized)


def test_a_checkpoint_holds_no_narrow_weight_and_resumes_only_on_the_same_ones(tmp_path):
    def run(epochs, checkpoint, form="int8"):
        nd.seed(0)
        model = nd.quantize(network(), form, skip="head")
        stopping = nd.EarlyStopping(patience=9)
        trainer_of(model).fit(X, Y, epochs=epochs, checkpoint=checkpoint, early_stopping=stopping)
        return model(X)

    path = tmp_path / "run"
    run(2, path)
    assert path.stat().st_size < 80 * 40 * 4
    same(run(4, path), run(4, None))
    with pytest.raises(ValueError, match=r"model\.body\.0\.weight is int8 with hash"):
        run(5, path, "int4")
