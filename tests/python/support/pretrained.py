"""Small models of `transformers` with random weights, saved as it saves them."""

import json

import numpy as np
import torch
import transformers

import ndnet as nd
from ndnet import nn, optim

VOCABULARY, POSITIONS = 37, 24
BERT = {
    "hidden_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "intermediate_size": 20,
    "max_position_embeddings": POSITIONS,
}
LLAMA = {**BERT, "hidden_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
DISTILBERT = {"dim": 12, "n_layers": 2, "n_heads": 3, "hidden_dim": 20}
LANGUAGE_MODELS = ["GPT2LMHeadModel", "LlamaForCausalLM", "Qwen2ForCausalLM"]
SIZES = {
    "bert": BERT,
    "distilbert": {**DISTILBERT, "max_position_embeddings": POSITIONS},
    "roberta": {**BERT, "type_vocab_size": 1},
    "xlm-roberta": BERT,
    "gpt2": {"n_embd": 12, "n_layer": 2, "n_head": 3, "n_positions": POSITIONS},
    "llama": LLAMA,
    "qwen2": LLAMA,
}


def reference(name, **settings):
    """A model of the class of that name, in which no bias is zero and no norm's weight is one."""
    cls = getattr(transformers, name)
    common = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 2}
    config = cls.config_class(**{**common, **SIZES[cls.config_class.model_type], **settings})
    torch.manual_seed(0)
    model = cls(config).eval()
    with torch.no_grad():
        for key, parameter in model.named_parameters():
            is_scale = parameter.ndim == 1 and key.endswith("weight")
            parameter.normal_(1.0 if is_scale else 0.0, 0.3)
    return model


def saved(folder, name, **settings):
    model = reference(name, **settings)
    model.save_pretrained(folder)
    return model


def edit_config(folder, *removed, **settings):
    path = folder / "config.json"
    kept = {k: v for k, v in json.loads(path.read_text()).items() if k not in removed}
    path.write_text(json.dumps({**kept, **settings}))


def tokens(model, batch=3, time=7):
    """Ids and their mask. The second row is padded at its end, and the third at its start."""
    ids = np.random.default_rng(time).integers(3, VOCABULARY, (batch, time))
    mask = np.ones_like(ids)
    mask[1:2, time // 2 + 1 :] = 0
    mask[2:3, : time // 3] = 0
    return np.where(mask, ids, model.config.pad_token_id or 0), mask


def greedy(model, prompts, count):
    """The ids that `transformers` continues prompts of one length with."""
    ids = torch.tensor(prompts)
    options = {"max_new_tokens": count, "do_sample": False, "eos_token_id": None}
    whole = model.generate(ids, attention_mask=torch.ones_like(ids), **options)
    return whole[:, -count:].numpy()


def output(model, ids, mask=None, types=None):
    given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
    return model(**{name: torch.tensor(x) for name, x in given.items() if x is not None})[0]


def expected(model, *inputs):
    with torch.no_grad():
        return output(model, *inputs).numpy()


def assert_close(actual, wanted, mask=None):
    """Compares all but the outputs at padding, which mean nothing."""
    actual = np.asarray(actual)
    assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
    kept = ... if mask is None or actual.ndim < 3 else mask.astype(bool)
    np.testing.assert_allclose(actual[kept], wanted[kept], rtol=1e-4, atol=5e-5)


def no_dropout(name):
    config = getattr(transformers, name).config_class()
    return {key: 0.0 for key in config.to_dict() if "drop" in key}


def _classes_last(logits, labels):
    return nn.cross_entropy(nd.moveaxis(logits, -1, 1), labels)


def assert_trains_alike(folder, name, load, device="cpu"):
    """Takes two steps with a `Trainer` and with PyTorch, and compares losses and weights."""
    theirs = saved(folder, name, **no_dropout(name))
    ours = load(folder)
    ids, mask = tokens(theirs)
    per_token = "Sequence" not in name
    labels = np.where(mask, ids % 2, -100) if per_token else ids[:, -1] % 2
    trainer = nd.Trainer(ours, _classes_last, optim.SGD(ours.parameters(), 0.1), device=device)
    optimizer = torch.optim.SGD(theirs.parameters(), 0.1)
    for _ in range(2):
        logits = output(theirs, ids, mask).flatten(end_dim=-2)
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels).flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        np.testing.assert_allclose(trainer.step((ids, mask), labels), loss.item(), rtol=1e-4)
    for key, values in ours.state_dict().items():
        assert_close(values, theirs.state_dict()[key].numpy())
