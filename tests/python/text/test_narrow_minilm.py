"""The size and the accuracy of the published all-MiniLM-L6-v2 in narrow forms."""

import functools

import numpy as np
import onnxruntime
import pytest
from onnxruntime.quantization import quantize_dynamic

import ndnet as nd
import ndnet.text
from support.sentences import varied

TEXTS = varied()


@functools.cache
def exact(minilm):
    return ndnet.text.load(minilm / "minilm.ndnet").embed(TEXTS)


def lowest_cosine(embeddings, minilm):
    return float((np.float64(embeddings) * exact(minilm)).sum(1).min())


def onnx_runtimes_int8(minilm, path, per_channel):
    """Its embeddings, a text at a time, since its rounding depends on the rest of a batch."""
    quantize_dynamic(minilm / "minilm.onnx", path, per_channel=per_channel)
    session, tokenizer = onnxruntime.InferenceSession(path), ndnet.text.Tokenizer.load(minilm)
    for text in TEXTS:
        ids = np.array([tokenizer.encode(text)], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(0)
        yield mean / np.linalg.norm(mean)


@pytest.mark.parametrize(
    ("form", "share", "cosine"),
    [("float16", 0.52, 0.9999), ("int8", 0.30, 0.98), ("int4", 0.22, 0.85)],
)
def test_its_file_shrinks_and_its_embeddings_stay(form, share, cosine, minilm, tmp_path):
    text, path = ndnet.text.load(minilm / "minilm.ndnet"), tmp_path / "narrow.ndnet"
    text.model = nd.quantize(text.model, form)
    text.save(path)
    assert path.stat().st_size <= share * (minilm / "minilm.ndnet").stat().st_size
    lowest = lowest_cosine(ndnet.text.load(path).embed(TEXTS), minilm)
    assert lowest >= cosine
    if form == "int8":
        theirs = list(onnx_runtimes_int8(minilm, tmp_path / "int8.onnx", per_channel=True))
        assert lowest > lowest_cosine(theirs, minilm)
