"""Exchanges models with other frameworks, as ONNX files. Export needs the `onnx` package."""

from typing import TYPE_CHECKING, Any

from ndnet._runtime import extras as _extras

from ._import import load

if TYPE_CHECKING:
    from ._export import save

__all__ = ["load", "save"]


def __getattr__(name: str) -> Any:
    if name != "save":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _extras.require("ndnet.onnx.save", "onnx", "onnx")
    from ._export import save  # noqa: PLC0415 - it imports onnx

    return save
