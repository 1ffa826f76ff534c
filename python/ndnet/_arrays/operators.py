"""The operators of the array class."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from ndnet._bridge import call
from ndnet._bridge.handles import Handle

if TYPE_CHECKING:
    from .ndarray import ArrayLike, NDarray

_Binary: TypeAlias = "Callable[[Any, ArrayLike], NDarray]"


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


class Operators(Handle):
    """Each operator is the C# function that the module's function of that meaning calls."""

    __slots__ = ()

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
