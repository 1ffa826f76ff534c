"""The predictions in ONNX Runtime, with all its graph optimizations, as it has by default."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from workloads import Encoder, Variants, sound

_options = onnxruntime.SessionOptions()


def start(threads: int) -> str:
    _options.intra_op_num_threads = threads
    return f"ONNX Runtime {onnxruntime.__version__}"


def _open(path: Path) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(path, _options, ["CPUExecutionProvider"])


def predict(name: str) -> Variants:
    session = _open(Path(f"{name}.onnx"))
    outputs, inputs = [session.get_outputs()[0].name], {"x": np.load(f"{name}.npy")}
    return [lambda: session.run(outputs, inputs)]


def silero(name: str) -> Variants:
    session, inputs = _open(Path("silero.onnx")), sound(name)
    outputs = [output.name for output in session.get_outputs()]
    return [lambda: session.run(outputs, inputs)]


def open_minilm(folder: Path) -> Encoder:
    session = _open(folder / "minilm.onnx")
    return partial(session.run, None)


def open_narrow(folder: Path, weights: str) -> Encoder:
    return partial(_open(folder / f"minilm-{weights}.onnx").run, None)


def open_bert(folder: Path) -> Encoder:
    return partial(_open(folder / "bert.onnx").run, None)
