"""Networks in the shape of well-known ones, with random weights, as lists of layers."""

from __future__ import annotations

from typing import Any

from workloads import TOKEN_BATCHES, Network

Layers = list[tuple[Any, ...]]

_IMAGE_CLASSES = 1000


def _unit(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Layers:
    return [("filters", inputs, outputs, size, stride, groups), ("norm2d", outputs)]


def _classifier(features: int) -> Layers:
    return [("average",), ("flatten",), ("dense", features, _IMAGE_CLASSES)]


def _resnet18() -> Layers:
    layers: Layers = [*_unit(3, 64, 7, 2), ("relu",), ("pool", 3, 2, 1)]
    inputs = 64
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = outputs // inputs
        branch = [*_unit(inputs, outputs, 3, stride), ("relu",), *_unit(outputs, outputs, 3)]
        layers += [("add", branch, _unit(inputs, outputs, 1, 2) if stride > 1 else []), ("relu",)]
        inputs = outputs
    return layers + _classifier(inputs)


def _excitation(channels: int, squeezed: int, activation: str, gate: str) -> Layers:
    down, up = ("conv", channels, squeezed, 1), ("conv", squeezed, channels, 1)
    return [("multiply", [("average",), down, (activation,), up, (gate,)], [])]


def _inverted(
    widths: tuple[int, int, int], size: int, stride: int, activation: str, excitation: Layers
) -> Layers:
    inputs, inner, outputs = widths
    layers = [*_unit(inputs, inner, 1), (activation,)] if inner != inputs else []
    layers += [*_unit(inner, inner, size, stride, inner), (activation,), *excitation]
    layers += _unit(inner, outputs, 1)
    return [("add", layers, [])] if stride == 1 and inputs == outputs else layers


def _mobilenet() -> Layers:
    # Each block's inner width, its width when squeezed, its outputs, kernel size and stride.
    blocks = [(16, 8, 16, 3, 2), (72, 0, 24, 3, 2), (88, 0, 24, 3, 1), (96, 24, 40, 5, 2)]
    blocks += [*[(240, 64, 40, 5, 1)] * 2, (120, 32, 48, 5, 1), (144, 40, 48, 5, 1)]
    blocks += [(288, 72, 96, 5, 2), *[(576, 144, 96, 5, 1)] * 2]
    layers: Layers = [*_unit(3, 16, 3, 2), ("hardswish",)]
    inputs = 16
    for inner, squeezed, outputs, size, stride in blocks:
        activation = "relu" if size == 3 else "hardswish"
        excitation = _excitation(inner, squeezed, "relu", "hardsigmoid") if squeezed else []
        layers += _inverted((inputs, inner, outputs), size, stride, activation, excitation)
        inputs = outputs
    layers += [*_unit(inputs, 576, 1), ("hardswish",), ("average",), ("flatten",)]
    return [*layers, ("dense", 576, 1024), ("hardswish",), ("dense", 1024, _IMAGE_CLASSES)]


def _efficientnet() -> Layers:
    # Each stage's expansion, outputs, kernel size, first stride, and number of blocks.
    stages = [(1, 16, 3, 1, 1), (6, 24, 3, 2, 2), (6, 40, 5, 2, 2), (6, 80, 3, 2, 3)]
    stages += [(6, 112, 5, 1, 3), (6, 192, 5, 2, 4), (6, 320, 3, 1, 1)]
    layers: Layers = [*_unit(3, 32, 3, 2), ("silu",)]
    inputs = 32
    for expansion, outputs, size, first_stride, count in stages:
        for stride in [first_stride] + [1] * (count - 1):
            inner = expansion * inputs
            excitation = _excitation(inner, inputs // 4, "silu", "sigmoid")
            layers += _inverted((inputs, inner, outputs), size, stride, "silu", excitation)
            inputs = outputs
    return [*layers, *_unit(inputs, 1280, 1), ("silu",), *_classifier(1280)]


def _feed_forward(width: int) -> Layers:
    return [("dense", width, 4 * width), ("gelu",), ("dense", 4 * width, width)]


def _convnext() -> Layers:
    def by_pixel(width: int, layers: Layers) -> Layers:
        return [("permute", 0, 2, 3, 1), ("layernorm", width), *layers, ("permute", 0, 3, 1, 2)]

    layers: Layers = [("patches", 3, 96, 4), *by_pixel(96, [])]
    for width, count in ((96, 3), (192, 3), (384, 9), (768, 3)):
        if width > 96:
            layers += [*by_pixel(width // 2, []), ("patches", width // 2, width, 2)]
        block = [("filters", width, width, 7, 1, width), *by_pixel(width, _feed_forward(width))]
        layers += [("add", block, [])] * count
    return [*layers, ("average",), ("flatten",), ("layernorm", 768), ("dense", 768, _IMAGE_CLASSES)]


def _unet(inputs: int, width: int, depth: int) -> Layers:
    def twice(first: int) -> Layers:
        return [*_unit(first, width, 3), ("relu",), *_unit(width, width, 3), ("relu",)]

    if depth == 0:
        return twice(inputs)
    below = [("pool", 2), *_unet(width, 2 * width, depth - 1), ("unpatches", 2 * width, width, 2)]
    return [*twice(inputs), ("concat", below, []), *twice(2 * width)]


def _transformer(depth: int, length: int, width: int, heads: int, *, causal: bool) -> Layers:
    norm = ("layernorm", width)
    attention = ("causal", width, heads, length) if causal else ("attention", width, heads)
    block: Layers = [("add", [norm, attention], [])]
    block += [("add", [norm, *_feed_forward(width)], [])]
    return [("position", length, width), *block * depth, norm]


def _gpt(depth: int, batch: int, length: int) -> Network:
    body = _transformer(depth, length, 128, 4, causal=True)
    layers = [("embedding", 65, 128), *body, ("dense", 128, 65)]
    return Network(layers, (length,), batch, symbols=65, optimizer="AdamW")


def _encoder(batch: int, length: int) -> Network:
    layers = [("embedding", 30_522, 384), *_transformer(6, length, 384, 12, causal=False)]
    return Network(layers, (length,), batch, symbols=30_522)


def _vit() -> Layers:
    tokens = [("patches", 3, 192, 16), ("flatten", 2), ("permute", 0, 2, 1)]
    body = _transformer(12, 196, 192, 3, causal=False)
    return [*tokens, *body, ("permute", 0, 2, 1), ("mean", 2), ("dense", 192, _IMAGE_CLASSES)]


GPTS = {"GPT, 4 layers, 12x64": _gpt(4, 12, 64), "GPT, 2 layers, 2x1024": _gpt(2, 2, 1024)}

TRAINED = {
    **GPTS,
    "ResNet-18, 16x96x96": Network(_resnet18(), (3, 96, 96), 16, optimizer="AdamW"),
    "MobileNet v3 small, 16x96x96": Network(_mobilenet(), (3, 96, 96), 16, optimizer="AdamW"),
}

PREDICTED = {
    "ResNet-18, 224x224": Network(_resnet18(), (3, 224, 224), 1),
    "MobileNet v3 small, 224x224": Network(_mobilenet(), (3, 224, 224), 1),
    "EfficientNet-B0, 224x224": Network(_efficientnet(), (3, 224, 224), 1),
    "Like ConvNeXt-tiny, 224x224": Network(_convnext(), (3, 224, 224), 1),
    "ViT of width 192, 224x224": Network(_vit(), (3, 224, 224), 1),
    "U-Net, 256x256": Network([*_unet(3, 32, 4), ("conv", 32, 2, 1)], (3, 256, 256), 1),
    **{f"Like MiniLM-L6, {name}": _encoder(*shape) for name, shape in TOKEN_BATCHES.items()},
}
