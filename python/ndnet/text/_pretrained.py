"""Opens pretrained models."""

from __future__ import annotations

import os
from collections.abc import Iterable

from ndnet._bridge import call
from ndnet._models.quantization import WeightFormat, names_in
from ndnet.nn import Layer, _copying


def load_model(
    folder: str | os.PathLike[str],
    *,
    weights: WeightFormat | None = None,
    skip: str | Iterable[str] = (),
) -> Layer:
    """Loads a folder that Hugging Face's `transformers` saved, in float32 and evaluation mode.

    `model(input_ids, attention_mask=None, token_type_ids=None)` gives logits, or the last hidden
    state if there is no head. The parameters have the checkpoint's names, and `ndnet.save` needs
    no example.

    Args:
        folder: It holds `config.json` and safetensors, sharded or not, of BERT, DistilBERT,
            RoBERTa, XLM-RoBERTa, GPT-2, Llama or Qwen2. Nothing is downloaded.
        weights: A narrow form, as for `ndnet.quantize`. The model is then read a few rows at a
            time, and is never in memory as float32.
        skip: With `weights`, the layers to leave in float32.

    Raises:
        FileNotFoundError: The folder, its `config.json` or its safetensors are missing.
        ValueError: The architecture or a setting is not supported, or a weight is missing.
    """
    return copyable(call("PretrainedFacade.Load", folder, weights, names_in(skip)))


def copyable(model: Layer) -> Layer:
    """Lets pickle and copy make the layers of a model that has just come from a folder."""
    blueprint = call("PretrainedFacade.Blueprint", model)
    if blueprint is not None:
        _copying.remember(model, _copying.Recipe("PretrainedFacade.Skeleton", blueprint))
    return model
