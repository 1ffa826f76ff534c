"""Random uses of the array operators give what ONNX Runtime does, wherever that runs them."""

import os
import warnings

import numpy as np
import onnx
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as state

import ndnet as nd
from support.onnx_draws import DRAWS, Columns, Dice, Setting
from support.onnx_graphs import model_of, node, session_of
from support.tables.checks import as_tuple

SEEDS = int(os.environ.get("NDNET_ONNX_DRAWS", "12"))


def build(operator, use, dice):
    """The model, and its inputs. Each setting is a constant or data, and most axes are dynamic."""
    names, declared, given, constants = [], {}, {}, {}
    for index, item in enumerate(use.inputs):
        name = "" if item is None else f"x{index}"
        names.append(name)
        if isinstance(item, Setting) and dice.flag():
            constants[name] = item.array
        elif item is not None:
            array = given[name] = np.asarray(getattr(item, "array", item))
            free = 0 if isinstance(item, Setting) else array.ndim - isinstance(item, Columns)
            shape = [
                f"{name}_{axis}" if axis < free and dice.int(0, 3) else length
                for axis, length in enumerate(array.shape)
            ]
            declared[name] = (array.dtype, shape)
    # ONNX Runtime 1.24 crashes on a reduction of no elements whose last input has no name.
    while not names[-1]:
        names.pop()
    outputs = [f"y{index}" for index in range(use.outputs)]
    nodes = [node(operator, names, outputs, **use.attributes)]
    return model_of(nodes, declared, constants, outputs, use.opset), given


def check(source, given, expected, path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*works only with")
        model = nd.onnx.load(source)
    nd.save(model, path)
    for run in (model, nd.Predictor(nd.load(path))):
        for actual, wanted in zip(as_tuple(run(**given)), expected, strict=True):
            np.testing.assert_allclose(np.asarray(actual), wanted, 1e-5, 1e-5, strict=True)


@pytest.mark.parametrize("operator", DRAWS)
def test_agrees_with_onnx_runtime(operator, tmp_path):
    compared = 0
    for seed in range(SEEDS):
        dice = Dice(seed, *operator.encode())
        source, given = build(operator, DRAWS[operator](dice), dice)
        try:
            expected = session_of(source).run(None, given)
        except (state.Fail, state.InvalidArgument, state.NotImplemented, state.RuntimeException):
            continue
        try:
            check(source, given, expected, tmp_path / "model.ndnet")
        except Exception as error:
            raise AssertionError(f"{onnx.printer.to_text(source.graph)} on {given}") from error
        compared += 1
    assert compared >= SEEDS / 3
