"""Exports every row of the tables, runs it in ONNX Runtime, and imports it."""

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

import ndnet as nd
from ndnet import nn
from ndnet._bridge import call
from ndnet.onnx._export.translation import CARRIES, REFUSED, RULES
from support.onnx_exports import Exported
from support.tables import LAYERS, OPS
from support.tables.checks import as_tuple
from support.tables.inputs import B, N
from support.tables.models import OfInputs
from support.tables.rows import Layer
from support.tables.sequences import CALLS, CELLS, Call

FLOAT32_KERNELS = (
    "Acos|Acosh|Asin|Asinh|Atan|Atanh|Cos|Cosh|Sinh|Tan|Erf|Det|"
    "Conv|ConvTranspose|AveragePool|Resize|Col2Im"
)
"""ONNX Runtime has these in no other dtype."""


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=str)


def export_op(row, folder, dtype):
    names = {B: "batch", N: "length"}
    axes = {
        name: {axis: names[n] for axis, n in enumerate(x.axes) if n in names}
        for name, x in zip("abc", row.inputs, strict=False)
    }
    return Exported(OfInputs(row), folder, tuple(row.draw(dtype)), dynamic_axes=axes)


def is_refused(row):
    return row.function.__name__ in REFUSED


def test_every_stored_op_is_exported_or_refused():
    assert sorted([*RULES, *CARRIES, *REFUSED]) == sorted(call("ModelFacade.OpNames"))


# A roll comes back as slices at a remainder of the length, which no stored formula can say.
@pytest.mark.filterwarnings("ignore:onnx.load.*the start of slice differs")
@each([row for row in OPS if not is_refused(row)])
def test_an_op_at_other_sizes(row, tmp_path):
    exported = export_op(row, tmp_path, np.float32)
    for batch, length in [(3, 5), (1, 1), (7, 18)]:
        exported.check(*row.draw(np.float32, batch=batch, length=length))
    exported.check_round_trip(*row.draw(np.float32, batch=2, length=9))


@each([row for row in OPS if not is_refused(row)])
def test_an_op_in_float64(row, tmp_path):
    try:
        exported = export_op(row, tmp_path, np.float64)
    except NoKernel as lack:
        # The file has passed the checker by now.
        pytest.ExceptionInfo.from_exception(lack).match(rf"for ({FLOAT32_KERNELS})\(")
    else:
        exported.check(*row.draw(np.float64, batch=2, length=9))


@each([row for row in OPS if is_refused(row)])
def test_an_op_that_onnx_lacks_is_refused_by_name(row, tmp_path):
    with pytest.raises(ValueError, match=f"{row.function.__name__} in the model itself"):
        export_op(row, tmp_path, np.float32)
    assert not list(tmp_path.iterdir())


@each([*LAYERS, *CALLS])
def test_a_layer_at_other_batch_sizes(row, tmp_path):
    layer, _ = row.build(nn, np.float32)
    exported = Exported(layer, tmp_path, row.draw(np.float32))
    for batch in (1, 7):
        exported.check(*as_tuple(row.draw(np.float32, batch=batch)))
    exported.check_round_trip(*as_tuple(row.draw(np.float32, batch=5)))


WINDOWED = ("Conv1D", "Conv2D", "ConvTranspose2D", "MaxPool1D", "MaxPool2D", "AvgPool2D")
WINDOWED += ("Conv3D", "MaxPool3D", "AvgPool3D", "AdaptiveAvgPool2D")


@each([row for row in LAYERS if row.recipe.name in (*WINDOWED, "Upsample2D", "LocalContrastNorm")])
def test_a_spatial_layer_at_other_image_sizes(row, tmp_path):
    layer, _ = row.build(nn, np.float32)
    x = row.draw(np.float32)
    exported = Exported(layer, tmp_path, x, dynamic_axes=(0, *range(2, x.ndim)))
    for more in range(6):
        sizes = [n + more * axis for axis, n in enumerate(x.shape[2:], 1)]
        exported.check(Layer(row.recipe, (2, x.shape[1], *sizes)).draw(np.float32))


@pytest.mark.parametrize("lengths", [False, True])
@pytest.mark.parametrize("recipe", CELLS, ids=str)
def test_a_recurrent_layer_at_other_lengths(recipe, lengths, tmp_path):
    def row(steps):
        return Call(recipe, (B, steps, recipe.args[0]), lengths=lengths)

    layer, _ = row(4).build(nn, np.float32)
    options = {"example": row(4).draw(np.float32), "dynamic_axes": (0, 1)}
    if recipe.kwargs.get("activation") == "gelu":
        with pytest.raises(ValueError, match="ONNX's LSTM has no activation gelu"):
            nd.onnx.save(layer, tmp_path / "model.onnx", **options)
        return
    exported = Exported(layer, tmp_path, **options)
    for batch, steps in [(1, 1), (5, 7)]:
        exported.check(*row(steps).draw(np.float32, batch=batch))
    exported.check_round_trip(*row(6).draw(np.float32, batch=2))
