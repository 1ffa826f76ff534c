"""Hugging Face folders with a small model and its tokenizer, and sentence-transformers' files."""

import json

import tokenizers
import torch
from safetensors.torch import save_file

from support import pretrained
from support.trained_tokenizers import trained

WIDTH = pretrained.BERT["hidden_size"]


def write_json(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(contents), encoding="utf-8")


def their_tokenizer(family):
    return tokenizers.Tokenizer.from_str(trained(family))


def saved(folder, name, family, *, extra_logits=0, **settings):
    """Writes a model of the class of that name with the family's tokenizer, and returns it."""
    size = their_tokenizer(family).get_vocab_size() + extra_logits
    model = pretrained.saved(folder, name, vocab_size=size, **settings)
    (folder / "tokenizer.json").write_text(trained(family), encoding="utf-8")
    return model


def add_modules(folder, *kinds, pooling=None, transformer=None):
    """Lists a Transformer, a Pooling and then these. Returns the layers of the Dense ones."""
    kinds = ["Transformer", "Pooling", *kinds]
    paths = ["", *(f"{at}_{kind}" for at, kind in enumerate(kinds) if at)]
    modules = [
        {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for at, (kind, path) in enumerate(zip(kinds, paths, strict=True))
    ]
    write_json(folder / "modules.json", modules)
    write_json(folder / "sentence_bert_config.json", transformer or {})
    write_json(folder / "1_Pooling/config.json", pooling or {"pooling_mode_mean_tokens": True})
    return [_dense(folder / path) for path in paths if path.endswith("Dense")]


def _dense(folder):
    linear, activation = torch.nn.Linear(WIDTH, WIDTH), "torch.nn.modules.activation.Tanh"
    sizes = {"in_features": WIDTH, "out_features": WIDTH}
    write_json(folder / "config.json", {**sizes, "bias": True, "activation_function": activation})
    state = {f"linear.{name}": array for name, array in linear.state_dict().items()}
    save_file(state, folder / "model.safetensors")
    return torch.nn.Sequential(linear, torch.nn.Tanh())
