"""Arrays and neural networks computed in pure C#. .NET starts on first use, not on import."""

import importlib as _importlib
import typing as _typing

from numpy import bool, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64

from . import _pickle_names, distributed, io, linalg, nn, optim, random
from ._arrays import (
    bitwise as _bitwise,
    constants as _constants,
    control_flow as _control_flow,
    creation as _creation,
    dtype_functions as _dtype_functions,
    elementwise as _elementwise,
    float_parts as _float_parts,
    gradients as _gradients,
    indexing as _indexing,
    manipulation as _manipulation,
    namespace as _namespace,
    products as _products,
    reductions as _reductions,
    scans as _scans,
    sorting as _sorting,
    transcendental as _transcendental,
)
from ._arrays.bitwise import *
from ._arrays.constants import *
from ._arrays.control_flow import *
from ._arrays.creation import *
from ._arrays.dtype_functions import *
from ._arrays.elementwise import *
from ._arrays.float_parts import *
from ._arrays.gradients import *
from ._arrays.indexing import *
from ._arrays.manipulation import *
from ._arrays.namespace import *
from ._arrays.ndarray import NDarray
from ._arrays.products import *
from ._arrays.reductions import *
from ._arrays.scans import *
from ._arrays.sorting import *
from ._arrays.transcendental import *
from ._bridge import from_clr
from ._bridge.devices import Device, devices
from ._bridge.settings import enable_grad, get_threads, no_grad, seed, set_threads
from ._models.files import load, save, verify
from ._models.generation import GeneratedToken
from ._models.predictor import ArraySignature, Predictor, StreamState
from ._models.quantization import QuantizationReport, QuantizedWeight, quantize
from ._runtime import load_assembly, version as _version
from ._training.data import Examples
from ._training.fit_options import EarlyStopping, FitEvent
from ._training.history import History
from ._training.trainer import Trainer

__version__ = _version.find()
__array_api_version__ = "2024.12"
__array_namespace_info__ = _namespace.NamespaceInfo

__all__ = [
    "ArraySignature",
    "Device",
    "EarlyStopping",
    "Examples",
    "FitEvent",
    "GeneratedToken",
    "History",
    "NDarray",
    "Predictor",
    "QuantizationReport",
    "QuantizedWeight",
    "StreamState",
    "Trainer",
    "bool",
    "devices",
    "distributed",
    "enable_grad",
    "float32",
    "float64",
    "from_clr",
    "get_threads",
    "int8",
    "int16",
    "int32",
    "int64",
    "io",
    "linalg",
    "load",
    "load_assembly",
    "nn",
    "no_grad",
    "optim",
    "quantize",
    "random",
    "save",
    "seed",
    "set_threads",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "verify",
]
__all__ += _bitwise.__all__
__all__ += _constants.__all__
__all__ += _control_flow.__all__
__all__ += _creation.__all__
__all__ += _dtype_functions.__all__
__all__ += _elementwise.__all__
__all__ += _float_parts.__all__
__all__ += _gradients.__all__
__all__ += _indexing.__all__
__all__ += _manipulation.__all__
__all__ += _namespace.__all__
__all__ += _products.__all__
__all__ += _reductions.__all__
__all__ += _scans.__all__
__all__ += _sorting.__all__
__all__ += _transcendental.__all__

_pickle_names.register()

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        """Imports, on first use, the submodules that most programs do without."""
        if name in ("onnx", "sklearn", "testing", "text"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
