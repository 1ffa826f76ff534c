"""What the snippets of the manual's look-up pages take for granted: imports, data and a model."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

import ndnet as nd
from ndnet import nn, optim

CSHARP_USINGS = "using NDNet; using NDNet.Layers;"
_CSHARP = """
static NDarray x = ND.Random.Normal<float>([16, 4]), y = ND.Arange(16) % 2;
static Layer model = new Dense(4, 2);
static Optimizer optimizer = new Adam(model.Parameters());
"""
_CSHARP_SEQUENCES = """
static NDarray ids = ND.Ones<long>([3, 7]), source = ids, lengths = ND.Array([7, 2, 5]);
static NDarray x = ND.Ones<float>([3, 7, 8]), h0 = ND.Zeros<float>([2, 3, 32]), c0 = h0;
"""


def csharp(page):
    """Returns fields for the class that holds the page's statements."""
    return _CSHARP_SEQUENCES if page == "docs/recurrent.md" else _CSHARP


def python(page):
    """Returns the page's first globals, and writes the files that it expects to this folder."""
    x, y = _normal(16, 4), np.arange(16) % 2
    model = nn.Sequential(nn.Dense(4, 2))
    names = {"np": np, "nd": nd, "nn": nn, "optim": optim}
    names |= {"x": x, "y": y, "x_val": x, "y_val": y}
    names |= {"model": model, "optimizer": optim.Adam(model.parameters())}
    extra = {"docs/recurrent.md": _sequences, "docs/onnx.md": _onnx, "docs/testing.md": _checked}
    extra |= {"docs/text.md": _pretrained, "docs/pretrained.md": _pretrained}
    extra |= {"docs/quantization.md": _pretrained}
    return names | extra.get(page, dict)()


def _normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def _sequences():
    ids, lengths = np.arange(30).reshape(6, 5) % 10, np.array([5, 1, 3, 4, 2, 5])
    return {
        **dict.fromkeys(("ids", "source", "target", "answers"), ids),
        **dict.fromkeys(("h0", "c0"), _normal(2, 6, 32)),
        "lengths": lengths,
        "labels": lengths - 1,
        "x": _normal(6, 5, 8),
    }


class _Rated(nn.Layer):
    def forward(self, samples, sr):
        return samples * (sr == 16000)


def _onnx():
    import torch

    import ndnet.onnx

    # It stands in for a ResNet-18, with which it shares the name and the width of its head.
    network = nn.Sequential(body=nn.Dense(4, 512), fc=nn.Dense(512, 3))
    ndnet.onnx.save(network, "resnet18.onnx", example=_normal(2, 4))
    ndnet.onnx.save(_Rated(), "silero_vad.onnx", example=(_normal(2, 4), np.array(16000)))
    module = torch.nn.Sequential()
    module.add_module("layer1", torch.nn.Sequential(torch.nn.Linear(4, 3)))
    exported = {"torch": torch, "module": module.eval(), "example": (torch.ones(2, 4),)}
    return _sequences() | exported | {"x": _normal(16, 4), "tagger": _Tagger()}


class _Tagger(nn.Layer):
    def __init__(self):
        self.embed, self.gru = nn.Embedding(10, 4), nn.GRU(4, 2)

    def forward(self, ids, lengths):
        return self.gru(self.embed(ids), lengths=lengths)


def _pretrained():
    """Small models with random weights stand in for the published ones."""
    from support import text_folders

    text_folders.saved(Path("all-MiniLM-L6-v2"), "BertModel", "bert")
    text_folders.add_modules(Path("all-MiniLM-L6-v2"), "Normalize")
    chat = Path("Qwen2.5-0.5B-Instruct")
    text_folders.saved(
        chat, "Qwen2ForCausalLM", "qwen2", extra_logits=1, max_position_embeddings=64
    )
    tokenizer = text_folders.their_tokenizer("qwen2")
    tokenizer.add_special_tokens(["<|im_end|>"])
    tokenizer.save(str(chat / "tokenizer.json"))
    return {}


def _checked():
    kernels = SimpleNamespace(Forward=lambda x: x * x, Backward=lambda x, dy: 2 * x * dy)
    return {"a": _normal(2, 3), "b": _normal(3, 2), "Kernels": kernels}
