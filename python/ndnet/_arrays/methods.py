"""The methods that NumPy's arrays have, with NumPy's parameters. Each calls a module function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

from numpy.typing import DTypeLike

# The functions' modules import the array class, so the functions are looked up when called.
import ndnet as nd
from ndnet._bridge.handles import Handle

if TYPE_CHECKING:
    from .ndarray import ArrayLike, Axes, NDarray, Out

    DType = DTypeLike | None


class Methods(Handle):
    """NumPy's functions, such as `np.sum`, call these methods, and so keep gradients."""

    __slots__ = ()

    def sum(
        self: Any, axis: Axes = None, dtype: DType = None, out: Out = None, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.sum`."""
        return nd.sum(self, axis, dtype, keepdims=keepdims, out=out)

    def prod(
        self: Any, axis: Axes = None, dtype: DType = None, out: Out = None, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.prod`."""
        return nd.prod(self, axis, dtype, keepdims=keepdims, out=out)

    def mean(
        self: Any, axis: Axes = None, dtype: DType = None, out: Out = None, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.mean`."""
        return nd.mean(self, axis, dtype, keepdims=keepdims, out=out)

    def var(
        self: Any,
        axis: Axes = None,
        dtype: DType = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> NDarray:
        """See `ndnet.var`."""
        return nd.var(self, axis, dtype, correction=ddof, keepdims=keepdims, out=out)

    def std(
        self: Any,
        axis: Axes = None,
        dtype: DType = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> NDarray:
        """See `ndnet.std`."""
        return nd.std(self, axis, dtype, correction=ddof, keepdims=keepdims, out=out)

    def max(self: Any, axis: Axes = None, out: Out = None, keepdims: bool = False) -> NDarray:
        """See `ndnet.max`."""
        return nd.max(self, axis, keepdims=keepdims, out=out)

    def min(self: Any, axis: Axes = None, out: Out = None, keepdims: bool = False) -> NDarray:
        """See `ndnet.min`."""
        return nd.min(self, axis, keepdims=keepdims, out=out)

    def all(self: Any, axis: Axes = None, out: Out = None, keepdims: bool = False) -> NDarray:
        """See `ndnet.all`."""
        return nd.all(self, axis, keepdims=keepdims, out=out)

    def any(self: Any, axis: Axes = None, out: Out = None, keepdims: bool = False) -> NDarray:
        """See `ndnet.any`."""
        return nd.any(self, axis, keepdims=keepdims, out=out)

    def argmax(
        self: Any, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.argmax`."""
        return nd.argmax(self, axis, keepdims=keepdims, out=out)

    def argmin(
        self: Any, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> NDarray:
        """See `ndnet.argmin`."""
        return nd.argmin(self, axis, keepdims=keepdims, out=out)

    def cumsum(self: Any, axis: int | None = None, dtype: DType = None, out: Out = None) -> NDarray:
        """See `ndnet.cumsum`."""
        return nd.cumsum(self, axis, dtype, out)

    def cumprod(
        self: Any, axis: int | None = None, dtype: DType = None, out: Out = None
    ) -> NDarray:
        """See `ndnet.cumprod`."""
        return nd.cumprod(self, axis, dtype, out)

    def argsort(
        self: Any, axis: int = -1, *, descending: bool = False, stable: bool = True
    ) -> NDarray:
        """See `ndnet.argsort`."""
        return nd.argsort(self, axis, descending=descending, stable=stable)

    def searchsorted(
        self: Any,
        v: ArrayLike,
        side: Literal["left", "right"] = "left",
        sorter: ArrayLike | None = None,
    ) -> NDarray:
        """See `ndnet.searchsorted`."""
        return nd.searchsorted(self, v, side, sorter)

    def clip(
        self: Any, min: ArrayLike | None = None, max: ArrayLike | None = None, out: Out = None
    ) -> NDarray:
        """See `ndnet.clip`."""
        return nd.clip(self, min, max, out=out)

    def round(self: Any, decimals: int = 0, out: Out = None) -> NDarray:
        """See `ndnet.round`."""
        return nd.round(self, decimals, out=out)

    def dot(self: Any, b: ArrayLike, out: Out = None) -> NDarray:
        """See `ndnet.dot`."""
        return nd.dot(self, b, out)

    def swapaxes(self: Any, axis1: int, axis2: int) -> NDarray:
        """See `ndnet.swapaxes`."""
        return nd.swapaxes(self, axis1, axis2)

    def squeeze(self: Any, axis: Axes = None) -> NDarray:
        """See `ndnet.squeeze`."""
        return nd.squeeze(self, axis)

    def repeat(self: Any, repeats: ArrayLike, axis: int | None = None) -> NDarray:
        """See `ndnet.repeat`."""
        return nd.repeat(self, repeats, axis=axis)

    def take(
        self: Any,
        indices: ArrayLike,
        axis: int | None = None,
        out: Out = None,
        mode: str = "raise",
    ) -> NDarray:
        """See `ndnet.take`. `np.take` passes `out` and `mode`, which must keep their defaults."""
        if out is not None or mode != "raise":
            raise TypeError(f"take has no `out`, and no mode but 'raise', got mode={mode!r}.")
        return nd.take(self, indices, axis=axis)

    def nonzero(self: Any) -> tuple[NDarray, ...]:
        """See `ndnet.nonzero`."""
        return nd.nonzero(self)

    def sort(self: Any, axis: int = -1, *, descending: bool = False, stable: bool = True) -> None:
        """Sorts in place. `ndnet.sort` returns a new array."""
        self[...] = nd.sort(self.copy(), axis, descending=descending, stable=stable)

    def fill(self: Any, value: ArrayLike) -> None:
        """Sets every element to one value."""
        self[...] = value

    def reshape(self: Any, *shape: int | Sequence[int], order: Literal["C"] = "C") -> NDarray:
        """Returns the elements under another shape, in which one length may be −1."""
        if order != "C":
            raise TypeError(f"reshape reads in row-major order only, got order={order!r}.")
        return nd.reshape(self, cast("Sequence[int]", shape[0] if len(shape) == 1 else shape))

    def ravel(self: Any) -> NDarray:
        """Returns the elements along one axis, in row-major order. A view where possible."""
        return nd.reshape(self, (-1,))
