"""The array class."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

import ndnet
from ndnet._bridge import call, from_nested, to_clr, wire
from ndnet._bridge.devices import CPU, check_device
from ndnet._bridge.dtypes import as_dtype
from ndnet._bridge.handles import Handle

from . import ufuncs
from .methods import Methods
from .operators import Operators
from .subscripts import subscripts

if TYPE_CHECKING:
    import numpy.typing

ArrayLike: TypeAlias = "NDarray | numpy.typing.ArrayLike"
Axes: TypeAlias = "int | Sequence[int] | None"
Out: TypeAlias = "NDarray | NDArray[Any] | None"

# kDLCPU, device 0.
_DLPACK_DEVICE = (1, 0)


def compute(name: str, *arguments: Any) -> NDarray:
    """Calls a function of the C# class ND that returns an array."""
    return cast("NDarray", call("ND." + name, *arguments))


def target(out: object) -> Out:
    """Checks an `out` argument: were it converted or copied, the result would be lost."""
    if out is None or isinstance(out, NDarray):
        return out
    if isinstance(out, np.ndarray) and out.flags.aligned and out.dtype.isnative:
        return out
    raise TypeError("out must be an NDarray, or an aligned NumPy array in native byte order.")


def along(x: ArrayLike, axis: int | None) -> tuple[ArrayLike, int]:
    """Returns an array with its axis; for None, the flattened array with its only one."""
    return (compute("Flatten", x), 0) if axis is None else (x, axis)


def to_numpy(export: list[Any]) -> NDArray[Any]:
    """Views the memory that ArrayFacade.Export describes."""
    return np.asarray(_Export(*export))


class _Export:
    """The base of a NumPy array over .NET memory, which it keeps alive."""

    __slots__ = ("__array_interface__", "_region")

    def __init__(
        self,
        region: Handle,
        address: int,
        read_only: bool,
        dtype: np.dtype[Any],
        shape: list[int],
        strides: list[int],
    ) -> None:
        self._region = region
        self.__array_interface__ = {
            "version": 3,
            "data": (address, read_only),
            "typestr": dtype.str,
            "shape": tuple(shape),
            "strides": tuple(strides),
        }


class NDarray(Operators, Methods):
    """An n-dimensional array that lives in .NET. `ndnet.asarray` makes one.

    `np.asarray(a)` views the same memory. Each side keeps that memory alive for the other.
    """

    __slots__ = ("_spec",)
    _spec: tuple[np.dtype[Any], tuple[int, ...]]

    # Makes the operators of NumPy's subclasses give way to this class's, which keep gradients.
    __array_priority__ = 1000

    def __init__(self) -> None:
        raise TypeError("Make an NDarray with ndnet.asarray, or with a function such as zeros.")

    def _describe(self) -> tuple[np.dtype[Any], tuple[int, ...]]:
        try:
            return self._spec
        except AttributeError:
            dtype, shape = call("ArrayFacade.Describe", self)
            self._spec = (dtype, tuple(shape))
            return self._spec

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._describe()[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._describe()[1]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def T(self) -> NDarray:  # noqa: N802 - NumPy's name
        """A view with the axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> NDarray:  # noqa: N802 - the standard's name
        """A view with the last two axes swapped."""
        return ndnet.matrix_transpose(self)

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all elements."""
        return self.size * self.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """How far apart neighbours lie along each axis, in bytes."""
        return tuple(call("ArrayFacade.Export", self)[-1])

    @property
    def device(self) -> str:
        """Always "cpu"."""
        return CPU

    @property
    def clr(self) -> Any:
        """The same array as a .NET object, to pass to your own C# through pythonnet."""
        return to_clr(self)

    @property
    def requires_grad(self) -> bool:
        """Whether `backward` collects this array's gradient, or passes through it."""
        return bool(call("NDarray.get_RequiresGrad", self))

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        call("NDarray.set_RequiresGrad", self, value)

    @property
    def grad(self) -> NDarray | None:
        """The sum of the gradients that `backward` has left here. Set None to start afresh."""
        return cast("NDarray | None", call("NDarray.get_Grad", self))

    @grad.setter
    def grad(self, value: ArrayLike | None) -> None:
        call("NDarray.set_Grad", self, value)

    def backward(
        self,
        grad: ArrayLike | None = None,
        *,
        retain_graph: bool = False,
        create_graph: bool = False,
    ) -> None:
        """Adds this array's gradient into the `grad` of every array that requires one.

        Args:
            grad: The gradient arriving at this array. A single number needs none.
            retain_graph: Keeps the saved values, for a second pass through the same computation.
            create_graph: Makes the gradients differentiable in their turn.
        """
        call("NDarray.Backward", self, grad, retain_graph, create_graph)

    def detach(self) -> NDarray:
        """Returns a view of the same memory through which no gradient flows."""
        return compute("Detach", self)

    def item(self) -> Any:
        """Returns the only element as a Python number."""
        return call("ArrayFacade.Item", self)

    def tolist(self) -> Any:
        """Returns the elements as nested lists."""
        return np.asarray(self).tolist()

    def copy(self) -> NDarray:
        """Returns a row-major copy with its own memory."""
        return compute("Copy", self)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> NDarray:
        """Converts to another dtype. With `copy=False`, returns this array if it has that dtype."""
        return cast("NDarray", call("ArrayFacade.From", self, as_dtype(dtype), copy or None))

    def to_device(self, device: str, /, *, stream: None = None) -> NDarray:
        """Returns this array, since "cpu" is the only device."""
        check_device(device)
        if stream is not None:
            raise ValueError(f"The device '{CPU}' has no streams, got {stream!r}.")
        return self

    def flatten(self, start: int = 0, end: int = -1) -> NDarray:
        """Merges the axes from `start` to `end`; by default, all. A view where possible."""
        return compute("Flatten", self, start, end)

    def transpose(self, *axes: int | Sequence[int] | None) -> NDarray:
        """Returns a view with the axes in another order; reversed, if none is given."""
        return compute("Transpose", self, axes[0] if len(axes) == 1 else axes)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(to_numpy(call("ArrayFacade.Export", self)), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        return ufuncs.apply(ufunc, method, inputs, options)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        newest = ndnet.__array_api_version__
        if api_version not in (None, "2021.12", "2022.12", "2023.12", newest):
            raise ValueError(f"NDNet follows the Array API up to {newest}, not {api_version!r}.")
        return ndnet

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        view = np.asarray(self)
        # PyTorch aborts the process when it is handed a negative stride.
        if any(stride < 0 for stride in view.strides):
            if copy is False:
                raise BufferError("A reversed view leaves by DLPack as a copy. np.asarray shares.")
            view = view.copy()
        # NumPy 2.0 knows none of these.
        options: dict[str, Any] = {"max_version": max_version, "dl_device": dl_device, "copy": copy}
        given = {name: value for name, value in options.items() if value is not None}
        return view.__dlpack__(stream=stream, **given)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_DEVICE

    def __repr__(self) -> str:
        return str(call("NDarray.ToString", self))

    def __str__(self) -> str:
        return str(call("ArrayFacade.PlainText", self))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _rebuild, (np.asarray(self), self.requires_grad)

    def __copy__(self) -> NDarray:
        return self.copy()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("An array without axes has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[NDarray]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> NDarray:
        return compute("At", self, subscripts(key))

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        if isinstance(value, (list, tuple)):
            value = from_nested(value, self.dtype)
        call("ND.SetAt", self, subscripts(key), value)

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(ndnet.any(self == value))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item()) if ndigits is None else self.round(ndigits)

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError("Only an integer array without axes can serve as an index.")
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec and not self.shape else format(str(self), spec)


def _rebuild(values: NDArray[Any], requires_grad: bool) -> NDarray:
    # Pickles name this function, so it keeps its name and parameters.
    array: NDarray = call("CopyFacade.Values", values)
    array.requires_grad = requires_grad
    return array


wire.wrappers[wire.ARRAY] = NDarray
