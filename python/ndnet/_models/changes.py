"""Names the attributes of a model that have changed, for the error of a predictor."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

import numpy as np

from ndnet.nn import Layer

# How deep lists and dicts are compared.
_DEPTH = 3


class Attributes:
    """What the Python attributes of some layers held at one moment."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self._before = [(layer, _fingerprints(layer)) for layer in layers]

    def have_changed(self, layers: list[Layer]) -> bool:
        """Whether these are other layers, or an attribute of theirs has changed."""
        now = [(id(layer), _fingerprints(layer)) for layer in layers]
        return now != [(id(layer), before) for layer, before in self._before]

    def explain(self, error: RuntimeError) -> None:
        """Adds names such as "Block.scale" to an error that says that the model has changed."""
        if not str(error).startswith("Predictor: the model has changed"):
            return
        names = (
            f"{type(layer).__name__}.{name}"
            for layer, before in self._before
            for name, now in _fingerprints(layer).items()
            if now != before.get(name)
        )
        if changed := ", ".join(dict.fromkeys(names)):
            error.args = (f"{error} These attributes differ: {changed}.",)


def _fingerprints(layer: Layer) -> dict[str, object]:
    own = list(vars(layer).items())
    return {name: _fingerprint(value, _DEPTH) for name, value in own if "." not in name}


def _fingerprint(value: object, depth: int) -> object:
    if isinstance(value, (bool, float, np.generic)):
        return repr(value)
    if isinstance(value, (int, str)):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.shape, value.dtype, zlib.crc32(np.ravel(value).view(np.uint8).data)
    if isinstance(value, (list, tuple, dict)) and depth > 0:
        items = value.values() if isinstance(value, dict) else value
        return [_fingerprint(item, depth - 1) for item in items]
    return id(value)
