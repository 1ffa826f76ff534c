"""Quantized models on a device, which holds their weights narrow and rounds no input."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import nn, optim
from ndnet._bridge import call
from ndnet.text import load_model
from support import pretrained
from support.narrow import FORMS, Mixed, error, forms, widened
from support.small_models import normal, same

FIXTURES = Path(__file__).parents[2] / "fixtures" / "format-2"


def uploaded(device):
    return call("DeviceFacade.Usage", device)[1]


def wide_network():
    return nn.Sequential(nn.Dense(256, 512), nn.ReLU(), nn.Dense(512, 3))


@pytest.mark.parametrize("form", FORMS)
def test_a_released_file_verifies(device, form):
    assert nd.verify(FIXTURES / f"narrow_{form}.ndnet", device=device) < 0.1


def test_a_predictor_uploads_only_the_codes_and_computes_with_their_values(tmp_path, device):
    model, x = wide_network(), normal(4, 256)
    quantized = nd.quantize(model, "int4")
    nd.save(quantized, tmp_path / "model", example=x)
    before = uploaded(device)
    y = nd.Predictor(nd.load(tmp_path / "model"), device=device)(x)
    assert uploaded(device) - before < 0.2 * model[0].weight.nbytes
    assert error(y, widened(model, quantized)(x)) < 1e-5
    assert 1e-4 < nd.verify(tmp_path / "model", device=device) < 0.05


def test_slices_and_lookups_of_a_narrow_weight(device):
    model, ids = Mixed(), np.array([[3, 19, 0]])
    quantized = nd.quantize(model, "int4", example=ids)
    assert error(nd.Predictor(quantized, device=device)(ids), widened(model, quantized)(ids)) < 1e-5


def test_greedy_ids_are_those_of_the_rounded_weights(tmp_path, device):
    pretrained.saved(tmp_path, "LlamaForCausalLM", tie_word_embeddings=False)
    quantized = load_model(tmp_path, weights="int4")
    prompts = [[3, 9, 4, 30, 11], [7, 5]]
    expected = nd.Predictor(widened(load_model(tmp_path), quantized)).generate(
        prompts, max_new_tokens=8
    )
    same(nd.Predictor(quantized, device=device).generate(prompts, max_new_tokens=8), expected)


def test_adapters_train_on_weights_that_go_up_once(device):
    x, y = normal(16, 256), np.arange(16) % 3
    model = wide_network()
    quantized = nd.quantize(model, "int4")
    twin = widened(model, quantized)

    def trainer_of(layer, where):
        nd.seed(0)
        nn.add_lora(layer, ["0"], rank=4)
        return nd.Trainer(layer, nn.cross_entropy, optim.SGD(layer.parameters(), 0.1), device=where)

    ours, theirs = trainer_of(quantized, device), trainer_of(twin, "cpu")
    start = uploaded(device)
    losses = [ours.step(x, y)]
    warm = uploaded(device)
    losses += [ours.step(x, y) for _ in range(4)]
    assert warm - start < 0.3 * model[0].weight.nbytes
    # Tiny frozen arrays go up with each batch. The first layer's scales alone take 16 kB.
    assert uploaded(device) - warm < 4 * (x.nbytes + 8192)
    assert_allclose(losses, [theirs.step(x, y) for _ in range(5)], rtol=1e-4)
    assert losses[-1] < losses[0]
    assert list(forms(quantized).values()) == ["int4"] * 2
