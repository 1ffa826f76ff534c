"""ONNX's own test cases, from the installed package."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import ndnet as nd
import ndnet.onnx
from support.tables.checks import as_tuple

DATA = Path(onnx.__file__).parent / "backend/test/data"


def cases(suite):
    """The folders of a suite, by the names of its cases."""
    return {path.name.removeprefix("test_"): path for path in sorted((DATA / suite).glob("test_*"))}


def arrays(folder, kind):
    """A case's inputs or outputs, in the file's dtypes."""
    data = folder / "test_data_set_0"
    paths = (data / f"{kind}_{index}.pb" for index in range(len(list(data.glob(f"{kind}_*")))))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def widened(array):
    return array.astype(np.float32) if array.dtype.name in {"float16", "bfloat16"} else array


def compare(folder, model):
    """Holds a model to a case's outputs, with the tolerances of ONNX's own runner."""
    notes = folder / "data.json"
    given = json.loads(notes.read_text(encoding="utf-8")) if notes.exists() else {}
    outputs = model(*map(widened, arrays(folder, "input")))
    for actual, expected in zip(as_tuple(outputs), arrays(folder, "output"), strict=True):
        rtol = 2**-6 if expected.dtype.name == "bfloat16" else given.get("rtol", 1e-3)
        np.testing.assert_allclose(
            np.asarray(actual), widened(expected), rtol, given.get("atol", 1e-7), strict=True
        )


def check(folder, saved):
    """Runs a case as it is imported, and then as a plan of the file that it is saved to."""
    model = nd.onnx.load(folder / "model.onnx")
    compare(folder, model)
    nd.save(model, saved)
    compare(folder, nd.Predictor(nd.load(saved)))
