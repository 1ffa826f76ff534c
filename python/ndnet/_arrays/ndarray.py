"""The array class."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

# The functions' modules import this one, so the functions are looked up when called.
import ndnet as nd
from ndnet._bridge import call, from_nested, lengths, to_clr, wire
from ndnet._bridge.devices import CPU, Device, named, resolve
from ndnet._bridge.dtypes import as_dtype
from ndnet._bridge.handles import Handle

from . import exports, numpy_functions, ufuncs
from .subscripts import subscripts

if TYPE_CHECKING:
    import numpy.typing

ArrayLike: TypeAlias = "NDarray | numpy.typing.ArrayLike"
Axes: TypeAlias = "int | Sequence[int] | None"
Out: TypeAlias = "NDarray | NDArray[Any] | None"
DType: TypeAlias = "DTypeLike | None"
_Binary: TypeAlias = "Callable[[Any, ArrayLike], NDarray]"


def compute(name: str, *arguments: Any) -> NDarray:
    """Calls a function of the C# class ND that returns an array."""
    return cast("NDarray", call("ND." + name, *arguments))


def placed(x: NDarray, device: str | None) -> NDarray:
    """Moves an array to the device of a `device=` argument, unless that is None."""
    return x if device is None else compute("ToDevice", x, resolve(device))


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


def _unary(name: str) -> Callable[[Any], NDarray]:
    member = "ND." + name
    return lambda self: cast("NDarray", call(member, self))


def _binary(name: str) -> tuple[_Binary, _Binary, _Binary]:
    """Returns the plain, the reflected and the in-place form of a C# function."""
    member = "ND." + name

    def plain(self: Any, other: Any) -> Any:
        return NotImplemented if _is_foreign(other) else call(member, self, other)

    def reflected(self: Any, other: Any) -> Any:
        return NotImplemented if _is_foreign(other) else call(member, other, self)

    def in_place(self: Any, other: Any) -> Any:
        return call(member, self, other, self)

    return plain, reflected, in_place


def _is_foreign(other: object) -> bool:
    """Whether an operand holds no numbers, or asks in NumPy's way to handle operators itself."""
    if isinstance(other, (Handle, float, int)):
        return False
    return other is None or isinstance(other, str) or getattr(other, "__array_ufunc__", 0) is None


class NDarray(Handle):
    """An n-dimensional array that lives in .NET. `ndnet.asarray` makes one.

    `np.asarray(a)` views the same memory. Each side keeps that memory alive for the other. From
    a device other than the CPU it gives a read-only copy, and `np.array(a)` a writable one.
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
        shape = self._describe()[1]
        return lengths.follow(self, shape) if lengths.saves else shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._describe()[1])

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
        return nd.matrix_transpose(self)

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
        return tuple(call("ArrayFacade.Strides", self))

    @property
    def device(self) -> Device:
        """Where the elements lie. It equals its name, such as "cpu"."""
        return named(call("DeviceFacade.Of", self))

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
        return exports.to_numpy(call("ArrayFacade.Export", self, True)).tolist()

    def copy(self) -> NDarray:
        """Returns a row-major copy with its own memory."""
        return compute("Copy", self)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> NDarray:
        """Converts to another dtype. With `copy=False`, returns this array if it has that dtype."""
        return cast("NDarray", call("ArrayFacade.From", self, as_dtype(dtype), copy or None))

    def to_device(self, device: str, /, *, stream: None = None) -> NDarray:
        """Returns this array if it lies there, and else a copy through which gradients flow."""
        if stream is not None:
            raise ValueError(f"The device '{device}' has no streams, got {stream!r}.")
        return placed(self, device)

    def flatten(self, start: int = 0, end: int = -1) -> NDarray:
        """Merges the axes from `start` to `end`; by default, all. A view where possible."""
        return compute("Flatten", self, start, end)

    def transpose(self, *axes: int | Sequence[int] | None) -> NDarray:
        """Returns a view with the axes in another order; reversed, if none is given."""
        return compute("Transpose", self, axes[0] if len(axes) == 1 else axes)

    # NumPy's functions, such as `np.sum`, call the methods below, and so keep gradients.

    def sum(
        self, axis: Axes = None, dtype: DType = None, out: Out = None, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.sum`."""
        return nd.sum(self, axis, dtype, keepdims=keepdims, out=out)

    def prod(
        self, axis: Axes = None, dtype: DType = None, out: Out = None, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.prod`."""
        return nd.prod(self, axis, dtype, keepdims=keepdims, out=out)

    def mean(
        self, axis: Axes = None, dtype: DType = None, out: Out = None, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.mean`."""
        return nd.mean(self, axis, dtype, keepdims=keepdims, out=out)

    def var(
        self,
        axis: Axes = None,
        dtype: DType = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> NDarray:
        """See `ndnet.var`."""
        return nd.var(self, axis, dtype, correction=ddof, keepdims=keepdims, out=out)

    def std(
        self,
        axis: Axes = None,
        dtype: DType = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> NDarray:
        """See `ndnet.std`."""
        return nd.std(self, axis, dtype, correction=ddof, keepdims=keepdims, out=out)

    def max(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> NDarray:
        """See `ndnet.max`."""
        return nd.max(self, axis, keepdims=keepdims, out=out)

    def min(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> NDarray:
        """See `ndnet.min`."""
        return nd.min(self, axis, keepdims=keepdims, out=out)

    def all(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> NDarray:
        """See `ndnet.all`."""
        return nd.all(self, axis, keepdims=keepdims, out=out)

    def any(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> NDarray:
        """See `ndnet.any`."""
        return nd.any(self, axis, keepdims=keepdims, out=out)

    def argmax(
        self, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.argmax`."""
        return nd.argmax(self, axis, keepdims=keepdims, out=out)

    def argmin(
        self, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.argmin`."""
        return nd.argmin(self, axis, keepdims=keepdims, out=out)

    def cumsum(self, axis: int | None = None, dtype: DType = None, out: Out = None) -> NDarray:
        """See `ndnet.cumsum`."""
        return nd.cumsum(self, axis, dtype, out)

    def cumprod(self, axis: int | None = None, dtype: DType = None, out: Out = None) -> NDarray:
        """See `ndnet.cumprod`."""
        return nd.cumprod(self, axis, dtype, out)

    def argsort(self, axis: int = -1, *, descending: bool = False, stable: bool = True) -> NDarray:
        """See `ndnet.argsort`."""
        return nd.argsort(self, axis, descending=descending, stable=stable)

    def searchsorted(
        self,
        v: ArrayLike,
        side: Literal["left", "right"] = "left",
        sorter: ArrayLike | None = None,
    ) -> NDarray:
        """See `ndnet.searchsorted`."""
        return nd.searchsorted(self, v, side, sorter)

    def clip(
        self, min: ArrayLike | None = None, max: ArrayLike | None = None, out: Out = None
    ) -> NDarray:
        """See `ndnet.clip`."""
        return nd.clip(self, min, max, out=out)

    def round(self, decimals: int = 0, out: Out = None) -> NDarray:
        """See `ndnet.round`."""
        return nd.round(self, decimals, out=out)

    def dot(self, b: ArrayLike, out: Out = None) -> NDarray:
        """See `ndnet.dot`."""
        return nd.dot(self, b, out)

    def swapaxes(self, axis1: int, axis2: int) -> NDarray:
        """See `ndnet.swapaxes`."""
        return nd.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> NDarray:
        """See `ndnet.squeeze`."""
        return nd.squeeze(self, axis)

    def repeat(self, repeats: ArrayLike, axis: int | None = None) -> NDarray:
        """See `ndnet.repeat`."""
        return nd.repeat(self, repeats, axis=axis)

    def take(
        self,
        indices: ArrayLike,
        axis: int | None = None,
        out: Out = None,
        mode: str = "raise",
    ) -> NDarray:
        """See `ndnet.take`. `np.take` passes `out` and `mode`, which must keep their defaults."""
        if out is not None or mode != "raise":
            raise TypeError(f"take has no `out`, and no mode but 'raise', got mode={mode!r}.")
        return nd.take(self, indices, axis=axis)

    def nonzero(self) -> tuple[NDarray, ...]:
        """See `ndnet.nonzero`."""
        return nd.nonzero(self)

    def sort(self, axis: int = -1, *, descending: bool = False, stable: bool = True) -> None:
        """Sorts in place. `ndnet.sort` returns a new array."""
        self[...] = nd.sort(self.copy(), axis, descending=descending, stable=stable)

    def fill(self, value: ArrayLike) -> None:
        """Sets every element to one value."""
        self[...] = value

    def reshape(self, *shape: int | Sequence[int], order: Literal["C"] = "C") -> NDarray:
        """Returns the elements under another shape, in which one length may be −1."""
        if order != "C":
            raise TypeError(f"reshape reads in row-major order only, got order={order!r}.")
        return nd.reshape(self, cast("Sequence[int]", shape[0] if len(shape) == 1 else shape))

    def ravel(self) -> NDarray:
        """Returns the elements along one axis, in row-major order. A view where possible."""
        return nd.reshape(self, (-1,))

    # Each operator is the C# function that the module's function of that meaning calls.

    __neg__ = _unary("Negative")
    __pos__ = _unary("Positive")
    __abs__ = _unary("Abs")
    __invert__ = _unary("BitwiseInvert")

    __add__, __radd__, __iadd__ = _binary("Add")
    __sub__, __rsub__, __isub__ = _binary("Subtract")
    __mul__, __rmul__, __imul__ = _binary("Multiply")
    __truediv__, __rtruediv__, __itruediv__ = _binary("Divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary("FloorDivide")
    __mod__, __rmod__, __imod__ = _binary("Remainder")
    __pow__, __rpow__, __ipow__ = _binary("Pow")
    __matmul__, __rmatmul__, __imatmul__ = _binary("MatMul")
    __and__, __rand__, __iand__ = _binary("BitwiseAnd")
    __or__, __ror__, __ior__ = _binary("BitwiseOr")
    __xor__, __rxor__, __ixor__ = _binary("BitwiseXor")
    __lshift__, __rlshift__, __ilshift__ = _binary("BitwiseLeftShift")
    __rshift__, __rrshift__, __irshift__ = _binary("BitwiseRightShift")

    __lt__ = _binary("Less")[0]
    __le__ = _binary("LessEqual")[0]
    __gt__ = _binary("Greater")[0]
    __ge__ = _binary("GreaterEqual")[0]
    __eq__: _Binary = _binary("Equal")[0]  # type: ignore[assignment]
    __ne__: _Binary = _binary("NotEqual")[0]  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __divmod__(self, other: ArrayLike) -> tuple[NDarray, NDarray]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[NDarray, NDarray]:
        return call("ND.FloorDivide", other, self), call("ND.Remainder", other, self)

    # The protocols of NumPy, the Array API standard and Python.

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and self.device != CPU:
            raise ValueError(f"copy=False, but the array lies on {self.device}, and needs a copy.")
        view = exports.to_numpy(call("ArrayFacade.Export", self, bool(copy)))
        return np.array(view, dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        return ufuncs.apply(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any, /) -> Any:
        return numpy_functions.apply(function, types, args, options)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        newest = nd.__array_api_version__
        if api_version not in (None, "2021.12", "2022.12", "2023.12", newest):
            raise ValueError(f"NDNet follows the Array API up to {newest}, not {api_version!r}.")
        return nd

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return exports.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return exports.dlpack_device(self.device)

    def __repr__(self) -> str:
        return str(call("NDarray.ToString", self))

    def __str__(self) -> str:
        return str(call("ArrayFacade.PlainText", self))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _rebuild, (np.asarray(self), self.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> NDarray:
        return _rebuild(self, self.requires_grad)

    def __copy__(self) -> NDarray:
        return self.copy()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("An array without axes has no length.")
        return cast("int", lengths.escape(self.shape[0]))

    def __iter__(self) -> Iterator[NDarray]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> NDarray:
        return compute("At", self, subscripts(key))

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        if isinstance(value, (list, tuple)):
            value = placed(from_nested(value, self.dtype), self.device)
        call("ND.SetAt", self, subscripts(key), value)

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(nd.any(self == value))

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


def _rebuild(values: ArrayLike, requires_grad: bool) -> NDarray:
    # Pickles name this function, so it keeps its name and parameters.
    array: NDarray = call("CopyFacade.Values", values)
    array.requires_grad = requires_grad
    return array


wire.wrappers[wire.ARRAY] = NDarray
