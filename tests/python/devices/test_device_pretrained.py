"""Pretrained architectures train and generate on a device."""

import numpy as np
import pytest

import ndnet as nd
from ndnet.text import load_model
from support.pretrained import assert_trains_alike, saved, tokens


@pytest.mark.parametrize(
    "name", ["RobertaForSequenceClassification", "GPT2LMHeadModel", "Qwen2ForCausalLM"]
)
def test_training(tmp_path, device, name):
    assert_trains_alike(tmp_path, name, load_model, device)


def test_generation(tmp_path, device):
    prompts, _ = tokens(saved(tmp_path, "LlamaForCausalLM"), 2, 5)
    model = load_model(tmp_path)
    np.testing.assert_array_equal(
        nd.Predictor(model, device=device).generate(prompts, max_new_tokens=6),
        nd.Predictor(model).generate(prompts, max_new_tokens=6),
    )
