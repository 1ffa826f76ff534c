"""Exchanges models with other frameworks, as ONNX files. It needs the `onnx` package."""

from ndnet._runtime import extras as _extras

_extras.require("ndnet.onnx", "onnx", "onnx")

from ._export import save
from ._import import load

__all__ = ["load", "save"]
