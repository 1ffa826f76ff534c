"""The arrays that a layer owns."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from ndnet._arrays.ndarray import ArrayLike, NDarray
from ndnet._bridge import array_like, call, wire


class State(NDarray):
    """A stable handle, which stays good when its layer is loaded into or changes dtype."""

    __slots__ = ()
    _factory: ClassVar[str]

    def __new__(cls, array: ArrayLike) -> Any:
        return call(cls._factory, array)

    def __init__(self, array: ArrayLike) -> None:
        pass

    def _describe(self) -> tuple[np.dtype[Any], tuple[int, ...]]:
        dtype, shape = call("ArrayFacade.Describe", self)
        return dtype, tuple(shape)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        if (narrow := call("QuantizationFacade.Split", self)) is not None:
            return _rebuild_narrow, tuple(narrow)
        return _rebuild, (np.asarray(self), isinstance(self, Parameter), self.requires_grad)

    def __copy__(self) -> NDarray:
        return _rebuild(self, isinstance(self, Parameter), self.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> NDarray:
        return self.__copy__()

    __hash__ = object.__hash__  # type: ignore[assignment]


class Parameter(State):
    """A float32 copy of an array, which a layer trains once it is assigned to an attribute."""

    __slots__ = ()
    _factory = "LayerFacade.Parameter"


class Buffer(State):
    """A copy of an array, which a layer saves but does not train. Floats become float32."""

    __slots__ = ()
    _factory = "LayerFacade.Buffer"


def named_arrays(mapping: Any) -> dict[str, Any]:
    """Reads a state dict. Half precision, in which weights often come, is widened."""
    if not hasattr(mapping, "items"):
        raise TypeError(f"load_state_dict takes a dict of arrays, got {type(mapping).__name__}.")
    arrays = {name: array_like(value) for name, value in mapping.items()}
    for name, array in arrays.items():
        if isinstance(array, np.ndarray) and array.dtype == np.float16:
            arrays[name] = array.astype(np.float32)
        elif array is None or (isinstance(array, np.ndarray) and array.dtype.kind not in "biuf"):
            raise TypeError(f"load_state_dict: nothing was loaded. {name!r} holds no real numbers.")
    return arrays


def _rebuild(values: ArrayLike, is_parameter: bool, requires_grad: bool) -> State:
    # Pickles name this function, so it keeps its name and parameters.
    state: State = call("CopyFacade.State", values, is_parameter)
    state.requires_grad = requires_grad
    return state


def _rebuild_narrow(description: str, parts: dict[str, ArrayLike]) -> State:
    # The same holds for this one.
    state: State = call("QuantizationFacade.Join", description, parts)
    return state


wire.wrappers[wire.PARAMETER] = Parameter
wire.wrappers[wire.BUFFER] = Buffer
