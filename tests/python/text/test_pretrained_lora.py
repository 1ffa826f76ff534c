"""LoRA and hooks on pretrained models, held to `transformers` with the updates in its weights."""

import copy

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn, optim
from ndnet.text import load_model
from support import pretrained
from support.pretrained import assert_close, expected, saved, tokens
from support.tables.checks import noise, state_of

SCALE = 1.5
TARGETS = {
    "BertForSequenceClassification": ["query", "value", "word_embeddings"],
    "GPT2LMHeadModel": ["c_attn", "mlp", "wte"],
    "LlamaForCausalLM": ["q_proj", "v_proj", "lm_head"],
}


class Update(torch.nn.Module):
    def __init__(self, a, b):
        super().__init__()
        self.A, self.B = (torch.nn.Parameter(torch.tensor(x)) for x in (a, b))

    def forward(self, weight):
        return weight + SCALE * self.B @ self.A


def adapted(folder, name):
    """Our model with adapters that are not zero; theirs with the same; and those by their path."""
    theirs = saved(folder, name, **pretrained.no_dropout(name)).requires_grad_(False)
    ours = nn.add_lora(load_model(folder), TARGETS[name], rank=2, alpha=2 * SCALE)
    woken = {
        key: noise(p.shape) / 8 for key, p in ours.named_parameters() if key.endswith("lora.B")
    }
    ours.load_state_dict(woken, strict=False)
    state, updates, by_layer = state_of(ours), {}, {}
    for path in (key.removesuffix(".lora.A") for key in state if key.endswith(".lora.A")):
        update = Update(state[f"{path}.lora.A"], state[f"{path}.lora.B"])
        updates[path] = by_layer.setdefault(ours.sublayer(f"{path}.lora"), update)
        torch.nn.utils.parametrize.register_parametrization(
            theirs.get_submodule(path), "weight", updates[path]
        )
    return ours, theirs, updates


@pytest.mark.parametrize("name", TARGETS)
def test_training_saving_and_merging(tmp_path, name):
    ours, theirs, updates = adapted(tmp_path, name)
    ids, mask = tokens(theirs)
    labels = ids[:, -1] % 2 if "Sequence" in name else np.where(mask, ids % 2, -100)

    def loss(logits, labels):
        return nn.cross_entropy(nd.moveaxis(logits, -1, 1), labels)

    nd.Trainer(ours, loss, optim.SGD(ours.parameters(), 0.1)).step((ids, mask), labels)
    logits = pretrained.output(theirs, ids, mask).flatten(end_dim=-2)
    torch.nn.functional.cross_entropy(logits, torch.tensor(labels).flatten()).backward()
    torch.optim.SGD(theirs.parameters(), 0.1).step()
    state = state_of(ours)
    for path, update in updates.items():
        for key, parameter in update.named_parameters():
            assert parameter.grad.abs().max() > 1e-3
            assert_close(state[f"{path}.lora.{key}"], parameter.detach().numpy())

    nd.save(ours, tmp_path / "adapted.ndnet")
    loaded, twin = nd.load(tmp_path / "adapted.ndnet"), copy.deepcopy(ours)
    ids, mask = tokens(theirs, 2, 11)
    for model in (ours, loaded, twin):
        assert_close(nd.Predictor(model)(ids, mask), expected(theirs, ids, mask), mask)
        assert list(nn.merge_lora(model).state_dict()) == list(load_model(tmp_path).state_dict())
        assert_close(model(ids, mask), expected(theirs, ids, mask), mask)


@pytest.mark.parametrize("name", ["GPT2LMHeadModel", "LlamaForCausalLM"])
def test_generation_uses_the_adapters(tmp_path, name):
    ours, theirs, _ = adapted(tmp_path, name)
    prompts, _ = tokens(theirs, 1, 5)
    ids = prompts
    for _ in range(8):
        ids = np.concatenate([ids, expected(theirs, ids)[:, -1:].argmax(-1)], 1)
    nd.save(ours, tmp_path / "adapted.ndnet")
    for model in (ours, nd.load(tmp_path / "adapted.ndnet")):
        np.testing.assert_array_equal(
            nd.Predictor(model).generate(prompts, max_new_tokens=8), ids[:, 5:]
        )
    assert not np.array_equal(
        nd.Predictor(load_model(tmp_path)).generate(prompts, max_new_tokens=8), ids[:, 5:]
    )


def test_hooks_collect_the_hidden_states(tmp_path):
    theirs = saved(tmp_path, "BertModel")
    ours, seen = load_model(tmp_path), []
    ids, _ = tokens(theirs)
    for layer in ours.encoder.layer.children():
        layer.register_forward_hook(lambda _, __, y: seen.append(np.array(y)))
    nd.Predictor(ours)(ids)
    wanted = theirs(torch.tensor(ids), output_hidden_states=True).hidden_states[1:]
    assert_close(np.stack(seen), torch.stack(wanted).detach().numpy())
