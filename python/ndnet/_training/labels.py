"""Lets the targets of encoded texts be the names of their classes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


class EncodedTexts(dict[str, NDArray[Any]]):
    """A model's inputs, with the names of its classes if it has any."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], labels: list[str] | None) -> None:
        super().__init__(arrays)
        self.labels = labels


def numbered(x: Any, y: Any) -> Any:
    """Returns the targets of some inputs, with each class's number in place of its name."""
    if not isinstance(x, EncodedTexts) or x.labels is None or not _holds_text(y):
        return y
    ids = {label: number for number, label in enumerate(x.labels)}
    for row, label in enumerate(y):
        if not isinstance(label, str) or label not in ids:
            raise ValueError(
                f"The label {label!r:.80}, in row {row}, is none of the model's: {x.labels!r:.200}."
            )
    return np.array([ids[label] for label in y])


def _holds_text(y: Any) -> bool:
    kind = getattr(getattr(y, "dtype", None), "kind", None)
    may_hold_text = isinstance(y, (list, tuple)) or kind in ("O", "U", "T")
    return may_hold_text and any(isinstance(label, str) for label in y)
