"""Small models of well-known architectures, and their files from both of PyTorch's exporters."""

import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import transformers as hf
from torch import nn as T
from torchvision import models
from torchvision.models import convnext, mobilenetv3, resnet, segmentation
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.ssd import SSD
from torchvision.models.segmentation import deeplabv3

import ndnet as nd
from support.onnx_graphs import floats
from support.tables.checks import as_tuple, assert_close


class Entry(NamedTuple):
    """How to make a model, its inputs' dynamic axes, and its inputs for a batch and a length."""

    make: Callable
    axes: dict
    draw: Callable
    exporters: tuple = ("script", "dynamo")


class Wrapped(T.Module):
    """Calls a model through a function that takes and gives plain tensors."""

    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs):
        return self.call(self.model, *inputs)


def ids(*shape):
    return np.random.default_rng(shape).integers(1, 23, shape)


def mask(batch, length):
    """Each row but the first ends in padding."""
    return (np.arange(length) < np.maximum(length - np.arange(batch)[:, None], 1)).astype(np.int64)


SIZES = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2}
TOKENS = {0: "batch", 1: "time"}
IMAGES = {0: "batch", 2: "height", 3: "width"}


def bert():
    config = hf.BertConfig(
        vocab_size=23, num_attention_heads=2, max_position_embeddings=32, **SIZES
    )
    return Wrapped(hf.BertModel(config), lambda model, x, seen: model(x, seen).to_tuple())


def gpt2():
    config = hf.GPT2Config(
        vocab_size=23, n_positions=32, n_embd=8, n_layer=2, n_head=2, bos_token_id=0,
        eos_token_id=0, use_cache=False,
    )  # fmt: skip
    return Wrapped(
        hf.GPT2LMHeadModel(config), lambda model, x, seen: model(x, attention_mask=seen).logits
    )


def llama():
    def step(model, x, seen, *past):
        cache = hf.DynamicCache()
        for layer in range(2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(x, seen, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    config = hf.LlamaConfig(vocab_size=23, num_attention_heads=2, num_key_value_heads=1, **SIZES)
    return Wrapped(hf.LlamaForCausalLM(config), step)


PAST = [f"{kind}{layer}" for layer in range(2) for kind in ("keys", "values")]


def llama_inputs(batch, length):
    past = [floats(batch, 1, length + 2, 4, seed=seed) for seed in range(4)]
    return ids(batch, length), mask(batch, 2 * length + 2), *past


def t5():
    config = hf.T5Config(
        vocab_size=23, d_model=8, d_kv=4, d_ff=12, num_layers=2, num_heads=2, use_cache=False,
        relative_attention_num_buckets=8, relative_attention_max_distance=6,
        attn_implementation="eager",
    )  # fmt: skip
    return Wrapped(
        hf.T5ForConditionalGeneration(config), lambda model, x, seen, y: model(x, seen, y).logits
    )


def vit():
    config = hf.ViTConfig(image_size=12, patch_size=4, num_attention_heads=2, **SIZES)
    return Wrapped(hf.ViTForImageClassification(config), lambda model, x: model(x).logits)


def whisper():
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 12}
    config = hf.WhisperConfig(
        vocab_size=23, num_mel_bins=5, d_model=8, max_source_positions=6, max_target_positions=32,
        pad_token_id=0, bos_token_id=1, eos_token_id=2, decoder_start_token_id=1, use_cache=False,
        **{f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()},
    )  # fmt: skip
    return Wrapped(
        hf.WhisperForConditionalGeneration(config),
        lambda model, x, y, seen: model(x, decoder_input_ids=y, decoder_attention_mask=seen).logits,
    )


def small_resnet():
    return models.ResNet(resnet.BasicBlock, [1] * 4, num_classes=5)


def small_mobilenet():
    block = mobilenetv3.InvertedResidualConfig
    blocks = [block(8, 3, 16, 8, False, "RE", 1, 1, 1), block(8, 5, 24, 16, True, "HS", 2, 1, 1)]
    return models.MobileNetV3(blocks, 12, num_classes=5)


def small_convnext():
    blocks = [convnext.CNBlockConfig(4, 8, 1), convnext.CNBlockConfig(8, None, 2)]
    return models.ConvNeXt(blocks, 0.1, num_classes=5)


def deeplab():
    features = small_mobilenet().features[:3]
    backbone = models._utils.IntermediateLayerGetter(features, {"2": "out"})
    model = segmentation.DeepLabV3(backbone, deeplabv3.DeepLabHead(16, 3, (2,)))
    return Wrapped(model, lambda model, x: model(x)["out"])


class Pyramid(T.Module):
    def __init__(self):
        super().__init__()
        self.out_channels = [4, 6]
        self.fine, self.coarse = T.Conv2d(3, 4, 4, 4), T.Conv2d(4, 6, 3, 2, 1)

    def forward(self, x):
        fine = self.fine(x).relu()
        return OrderedDict(fine=fine, coarse=self.coarse(fine).relu())


def ssd():
    model = SSD(
        Pyramid(), DefaultBoxGenerator([[2], [2]]), (16, 16), 3, score_thresh=0.3,
        topk_candidates=20, detections_per_img=15,
    )  # fmt: skip
    return Wrapped(model, lambda model, x: tuple(model([x])[0].values()))


def tokens(batch, length):
    return ids(batch, length), mask(batch, length)


def images(batch, length):
    return (floats(batch, 3, 32 + length, 35 + 2 * length),)


ZOO = {
    "bert": Entry(bert, {"ids": TOKENS, "mask": TOKENS}, tokens),
    "gpt2": Entry(gpt2, {"ids": TOKENS, "mask": TOKENS}, tokens),
    "llama": Entry(
        llama,
        {"ids": TOKENS, "mask": {0: "batch", 1: "all"}}
        | {name: {0: "batch", 2: "past"} for name in PAST},
        llama_inputs,
    ),
    "t5": Entry(
        t5,
        {"ids": TOKENS, "mask": TOKENS, "answer": {0: "batch", 1: "written"}},
        lambda batch, length: (*tokens(batch, length), ids(batch, length + 1)),
    ),
    "vit": Entry(vit, {"x": {0: "batch"}}, lambda batch, _: (floats(batch, 3, 12, 12),)),
    "whisper": Entry(
        whisper,
        {"x": {0: "batch"}, "ids": TOKENS, "mask": TOKENS},
        lambda batch, length: (floats(batch, 5, 12), *tokens(batch, length)),
    ),
    "resnet": Entry(small_resnet, {"x": IMAGES}, images),
    "mobilenet": Entry(small_mobilenet, {"x": IMAGES}, images),
    "convnext": Entry(small_convnext, {"x": IMAGES}, images),
    "deeplab": Entry(deeplab, {"x": IMAGES}, images),
    # torch.export stops at the number of boxes, which depends on the data.
    "ssd": Entry(
        ssd, {"x": {1: "height", 2: "width"}}, lambda _, n: (images(1, n)[0][0],), ("script",)
    ),
}


def trained(make):
    """A model in which no tensor is still all zeros or ones, so that none equals another."""
    torch.manual_seed(0)
    model = make().eval().requires_grad_()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter) / (4 * parameter[0].numel() ** 0.5))
        for norm in (m for m in model.modules() if isinstance(m, T.BatchNorm2d)):
            norm.running_mean.uniform_(-0.2, 0.2)
            norm.running_var.uniform_(0.5, 1.5)
    return model


def export(model, example, axes, exporter, folder, **options):
    """Writes default.onnx, and whole.onnx with the setting that keeps every weight."""
    inputs, names = tuple(map(torch.from_numpy, example)), list(axes)
    paths = folder / "default.onnx", folder / "whole.onnx"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if exporter == "script":
            for path, folds in zip(paths, (True, False), strict=True):
                torch.onnx.export(
                    model, inputs, path, input_names=names, dynamic_axes=axes, dynamo=False,
                    do_constant_folding=folds, **options,
                )  # fmt: skip
            return paths
        shapes = tuple(axes.values())
        program = torch.onnx.export(
            model, inputs, input_names=names, optimize=False, verbose=False,
            dynamic_shapes=(shapes,) if isinstance(model, Wrapped) else shapes, **options,
        )  # fmt: skip
        program.save(paths[1])
        program.optimize()
        program.save(paths[0])
    return paths


def assert_same_gradients(model, original, inputs, without=()):
    """The model has all the original's parameters, with their names, layouts and gradients."""
    original.zero_grad()
    theirs = as_tuple(original(*map(torch.from_numpy, inputs)))
    pairs = [(a, b) for a, b in zip(as_tuple(model(*inputs)), theirs, strict=True) if b.grad_fn]
    sum(nd.mean(a * floats(*a.shape)) for a, _ in pairs).backward()
    sum((b * torch.from_numpy(floats(*b.shape))).mean() for _, b in pairs).backward()

    parameters = dict(model.named_parameters())
    expected = {key: p for key, p in original.named_parameters() if key not in without}
    assert parameters.keys() == expected.keys(), parameters.keys() ^ expected.keys()
    for key, parameter in expected.items():
        np.testing.assert_array_equal(parameters[key], parameter.detach().numpy(), key, strict=True)
        assert_close(parameters[key].grad, parameter.grad.numpy(), np.float32, key)
