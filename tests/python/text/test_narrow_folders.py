"""Pretrained folders that open straight into a narrow form."""

import copy
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import ndnet as nd
import ndnet.text
from ndnet import nn, optim
from ndnet._cli import main
from support import pretrained, text_folders
from support.narrow import error, forms
from support.processes import run
from support.small_models import same

IDS = np.array([[3, 9, 4, 30, 11]])


@pytest.mark.parametrize(
    ("name", "form", "dtype"),
    [
        ("BertForSequenceClassification", "float16", torch.float64),
        ("GPT2LMHeadModel", "int4", torch.float16),
        ("LlamaForCausalLM", "int8", torch.bfloat16),
    ],
)
def test_it_gives_what_quantizing_afterwards_does(name, form, dtype, tmp_path):
    # The table is read in several pieces, of which the last is short.
    model = pretrained.reference(name, vocab_size=25_001).to(dtype)
    model.save_pretrained(tmp_path, max_shard_size="400KB")
    skip = ["1"]
    direct = ndnet.text.load_model(tmp_path, weights=form, skip=skip)
    later = nd.quantize(ndnet.text.load_model(tmp_path), form, skip=skip)
    assert forms(direct) == forms(later) != {}
    for (key, actual), expected in zip(direct.named_parameters(), later.parameters(), strict=True):
        same(actual, expected)
        assert actual.requires_grad == (key not in forms(direct))
    same(copy.deepcopy(direct)(IDS), later(IDS))


def test_a_tied_weight_that_is_stored_twice_stays_one_and_a_nan_is_named(tmp_path):
    pretrained.saved(tmp_path, "LlamaForCausalLM", tie_word_embeddings=True)
    tensors = load_file(tmp_path / "model.safetensors")
    tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"].clone()
    save_file(tensors, tmp_path / "model.safetensors")
    model = ndnet.text.load_model(tmp_path, weights="int8")
    assert model.lm_head.weight is model.model.embed_tokens.weight

    tensors["model.layers.1.mlp.up_proj.weight"][3, 3] = torch.nan
    save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match=r"'model\.layers\.1\.mlp\.up_proj\.weight'"):
        ndnet.text.load_model(tmp_path, weights="int8")


@pytest.mark.parametrize("is_file", [False, True])
def test_a_new_head_trains_on_a_narrow_encoder_and_ships_narrower(is_file, tmp_path):
    source, texts, labels = tmp_path / "bert", ["the cat sat", "a b c d e"] * 2, [0, 1] * 2
    text_folders.saved(source, "BertModel", "bert")
    if is_file:
        ndnet.text.load(source).save(source := tmp_path / "bert.ndnet")
    text = ndnet.text.load(source, labels=["cat", "abc"], weights="int8")
    head = "head.weight" if is_file else "classifier.weight"
    assert head not in forms(text.model) != {}
    trainer = nd.Trainer(
        text.model, nn.cross_entropy, optim.AdamW(text.model.parameters(), lr=0.03)
    )
    trainer.fit(text.encode(texts), np.array(labels), epochs=40)
    expected = text.classify(texts)
    assert expected.argmax(1).tolist() == labels

    with pytest.raises(TypeError, match=r"Pass its \.model"):
        nd.quantize(text, "int8")
    text.model = nd.quantize(text.model, "int8")
    text.save(tmp_path / "tuned.ndnet")
    shipped = ndnet.text.load(tmp_path / "tuned.ndnet")
    assert forms(shipped.model)[head] == "int8"
    assert error(shipped.classify(texts), expected) < 0.02


@pytest.mark.filterwarnings("error")
def test_the_command_makes_a_narrow_text_model_of_a_folder(tmp_path, capsys):
    text_folders.saved(tmp_path, "Qwen2ForCausalLM", "qwen2")
    assert main(["quantize", str(tmp_path), str(tmp_path / "chat.ndnet")]) == 0
    assert "model.layers.0.self_attn.q_proj.weight" in capsys.readouterr().out
    direct, saved = (
        ndnet.text.load(tmp_path, weights="int8"),
        ndnet.text.load(tmp_path / "chat.ndnet"),
    )
    assert forms(saved.model) == forms(direct.model)
    assert saved.generate("the cat", max_new_tokens=6) == direct.generate(
        "the cat", max_new_tokens=6
    )


MEASURE = """
import re, sys
import ndnet as nd, ndnet.text

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

def use(folder):
    model = ndnet.text.load_model(folder, weights="int8")
    nd.Predictor(model).generate([[1, 2, 3]], max_new_tokens=3)

use(sys.argv[1])
before = peak()
use(sys.argv[2])
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak from /proc.")
def test_the_model_is_never_in_memory_as_float32_nor_twice(tmp_path):
    pretrained.saved(tmp_path / "small", "LlamaForCausalLM")
    sizes = {"vocab_size": 2**16, "hidden_size": 1024, "tie_word_embeddings": True}
    pretrained.reference("LlamaForCausalLM", **sizes).bfloat16().save_pretrained(tmp_path / "large")
    grown = int(run(sys.executable, "-c", MEASURE, tmp_path / "small", tmp_path / "large").output())
    assert grown < 1.3 * 2**16 * 1024
