"""The dtypes that NDNet has, which are NumPy's."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

# In the order of the C# enum.
DTYPES: tuple[np.dtype[Any], ...] = tuple(
    np.dtype(code) for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")
)
_CODES = {dtype: code for code, dtype in enumerate(DTYPES)}


def code_of(dtype: np.dtype[Any]) -> int:
    """Returns a dtype's number in C#."""
    code = _CODES.get(dtype)
    if code is None and not dtype.isnative:
        raise TypeError(f"NDNet arrays are in the machine's byte order, and {dtype.str} is not.")
    if code is None:
        hint = " Convert it with astype(np.float32)." if dtype.kind == "f" else ""
        raise TypeError(
            f"NDNet arrays hold bool, integers, float32 or float64, not {dtype.name}.{hint}"
        )
    return code


def as_dtype(dtype: DTypeLike | None) -> np.dtype[Any] | None:
    """Reads anything that NumPy takes for a dtype, and leaves None as it is."""
    return None if dtype is None else np.dtype(dtype)
