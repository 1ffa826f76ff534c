"""Saves all-MiniLM-L6-v2 as minilm.onnx and minilm.ndnet, and checks that the two agree.

Each is also saved with narrow weights, by its own library.

usage: python minilm.py FOLDER
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import published
import side_ndnet
import side_onnxruntime
from onnxruntime.quantization import quantize_dynamic
from workloads import NARROW_WEIGHTS, TOKEN_BATCHES, sentences, tokens

import ndnet as nd
import ndnet.onnx


def _check(folder: Path) -> None:
    ours, theirs = side_ndnet.open_minilm(folder), side_onnxruntime.open_minilm(folder)
    for inputs in [*sentences(), *(tokens(*shape) for shape in TOKEN_BATCHES.values())]:
        for actual, expected in zip(ours(inputs), theirs(inputs), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4)


def main(folder: Path) -> None:
    published.fetch_minilm(folder)
    # The ONNX file's dynamic axes, the batch and the length, carry over.
    model = ndnet.onnx.load(folder / "minilm.onnx")
    nd.save(model, folder / "minilm.ndnet")
    _check(folder)
    quantize_dynamic(folder / "minilm.onnx", folder / "minilm-int8.onnx")
    for weights in NARROW_WEIGHTS:
        nd.save(nd.quantize(model, weights), folder / f"minilm-{weights}.ndnet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
