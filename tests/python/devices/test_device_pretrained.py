"""Pretrained architectures train on a device."""

import pytest

from ndnet.text import load_model
from support.pretrained import assert_trains_alike


@pytest.mark.parametrize(
    "name", ["RobertaForSequenceClassification", "GPT2LMHeadModel", "Qwen2ForCausalLM"]
)
def test_training(tmp_path, device, name):
    assert_trains_alike(tmp_path, name, load_model, device)
