"""Saves a BERT of MiniLM's shape with random weights as a Hugging Face folder, and exports it.

usage: python bert.py FOLDER
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import side_ndnet
import side_onnxruntime
import torch
import transformers
from workloads import TOKEN_BATCHES, tokens

import ndnet.onnx
import ndnet.text


def main(folder: Path) -> None:
    torch.manual_seed(0)
    config = transformers.BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)
    model = transformers.BertModel(config, add_pooling_layer=False)  # type: ignore[no-untyped-call]
    model.save_pretrained(folder / "bert")
    example = tuple(tokens(2, 16).values())
    ours = ndnet.text.load_model(folder / "bert")
    ndnet.onnx.save(ours, folder / "bert.onnx", example=example, dynamic_axes=(0, 1))

    encoders = side_ndnet.open_bert(folder), side_onnxruntime.open_bert(folder)
    for shape in TOKEN_BATCHES.values():
        actual, expected = (encode(tokens(*shape))[0] for encode in encoders)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
