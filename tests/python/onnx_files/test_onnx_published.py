"""Published models, opened by a native app that has no .NET, against ONNX Runtime."""

import os
import sys

import numpy as np
import onnxruntime
import pytest

import ndnet as nd
from support import processes
from support.onnx_graphs import floats
from tools.sdk import Sdk


def sentence(length):
    ids = np.random.default_rng(0).integers(1000, 30_000, (2, length))
    mask = (np.arange(length) < [[length], [5]]).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def sound(rate):
    samples = rate * 36 // 1000
    voice = np.sin(np.arange(samples) * 2 * np.pi * 220 / rate) ** 3 + 0.05 * floats(3, samples)
    return {"input": voice.astype(np.float32), "state": floats(2, 3, 128), "sr": np.array(rate)}


CASES = {
    "minilm": lambda _: sentence(21),
    "resnet18": lambda names: {names[0]: 50 * floats(1, 3, 224, 224)},
    "silero 16 kHz": lambda _: sound(16000),
    "silero 8 kHz": lambda _: sound(8000),
}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    command = (processes.ROOT / "benchmarks/published.py", folder, "minilm", "resnet18", "silero")
    processes.run(sys.executable, *command, env=Sdk.find().variables(os.environ)).output()
    return folder


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return processes.native("OpenOnnx", tmp_path_factory.mktemp("native"))


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options)


def assert_same(outputs, expected):
    for actual, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=2e-5 * max(1, abs(wanted).max()))


@pytest.mark.parametrize("case", CASES)
def test_a_native_app_opens_runs_saves_and_verifies(app, published, tmp_path, case):
    source = published / f"{case.split()[0]}.onnx"
    session = session_of(source)
    inputs = CASES[case]([given.name for given in session.get_inputs()])
    np.savez(tmp_path / "in.npz", **inputs)

    bare = {"PATH": "", "DOTNET_ROOT": None}
    outcome = processes.run(app, source, "saved.ndnet", "in.npz", "out.npz", cwd=tmp_path, env=bare)
    assert outcome.output().endswith("from its sample by 0.\nIt gives the same outputs.")
    with np.load(tmp_path / "out.npz") as outputs:
        assert list(outputs) == [output.name for output in session.get_outputs()]
        assert_same(outputs.values(), session.run(None, inputs))
    nd.verify(tmp_path / "saved.ndnet")


def test_silero_with_its_rate_fixed_follows_a_stream(published):
    session = session_of(published / "silero.onnx")
    predictor = nd.Predictor(nd.onnx.load(published / "silero.onnx", inputs={"sr": 16000}))
    assert [given.name for given in predictor.inputs] == ["input", "state"]
    inputs = sound(16000)
    state = inputs["state"]
    for _ in range(5):
        expected = session.run(None, inputs)
        chance, state = predictor(inputs["input"], state)
        assert_same((chance, state), expected)
        inputs["state"] = expected[1]
