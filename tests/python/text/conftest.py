import os
import sys

import pytest

import ndnet.onnx
from ndnet.text import TextModel, Tokenizer
from support.processes import ROOT, run
from tools.sdk import Sdk


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Makes a tokenizer from the text of a tokenizer.json."""

    def load(text):
        path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
        path.write_text(text, encoding="utf-8")
        return Tokenizer.load(path)

    return load


@pytest.fixture(scope="session")
def minilm(tmp_path_factory):
    """A folder with the published all-MiniLM-L6-v2: minilm.onnx, vocab.txt and minilm.ndnet."""
    folder = tmp_path_factory.mktemp("minilm")
    script = ROOT / "benchmarks/published.py"
    run(sys.executable, script, folder, env=Sdk.find().variables(os.environ)).output()
    model = ndnet.onnx.load(folder / "minilm.onnx")
    TextModel(model, Tokenizer.load(folder)).save(folder / "minilm.ndnet")
    return folder
