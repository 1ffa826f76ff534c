"""Exchanges models with other frameworks, as ONNX files. Export needs the `onnx` package."""

from ._export import save
from ._import import load

__all__ = ["load", "save"]
