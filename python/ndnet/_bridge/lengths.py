"""Lengths that record what is done with them, while a model is traced for saving.

`x.shape` then holds `Length`s. Each is an int, and knows the formula that gave it, in the JSON of
the model format. A comparison tells C# of a guard; becoming a plain number tells it of a result.
What cannot be followed gives plain numbers, and is left to C#'s probing.
"""

from __future__ import annotations

import contextlib
import enum
import json
import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import call

# Arithmetic in a loop could make a formula of any size.
_MAX_FORMULA = 1000
_MAX_INTEGER = 2**53
_OTHER_INTEGERS = (np.integer, enum.IntEnum)

saves: list[None] = []
"""An item for each save in progress, on any thread."""


@contextlib.contextmanager
def recording() -> Iterator[None]:
    """Makes arrays ask C# whether their lengths are to be followed."""
    saves.append(None)
    try:
        yield
    finally:
        saves.pop()


def follow(array: object, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Returns an array's shape, made of `Length`s if it belongs to a trace that is being saved."""
    identity = call("LengthFacade.Identify", array)
    if identity is None:
        return shape
    log, number = identity
    return tuple(_make(n, _spell("dim", number, axis), log) for axis, n in enumerate(shape))


def escape(number: Any) -> Any:
    """Returns a plain number, and tells C# what the user's code might now compare it with."""
    if saves and isinstance(number, _Recorded):
        call("LengthFacade.AddResult", number._log, number._formula, _integers_in_sight())
    return _plain(number)


def _integers_in_sight() -> list[int]:
    """The literals and variables of the code that called this package, and its self's fields."""
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_code.co_name in _HOOKS:
        frame = frame.f_back
    if frame.f_globals.get("__name__", "").startswith("ndnet."):
        return []
    fields = getattr(frame.f_locals.get("self"), "__dict__", {})
    scopes = (frame.f_globals, fields)
    named = [scope.get(name) for name in frame.f_code.co_names for scope in scopes]
    seen = [*frame.f_code.co_consts, *frame.f_locals.values(), *named]
    groups = [x if type(x) in (tuple, list, frozenset, set, dict) else [x] for x in seen]
    items = (x for group in groups if len(group) <= 16 for x in group)
    integers = (int(x) for x in items if type(x) is int or isinstance(x, _OTHER_INTEGERS))
    return [x for x in integers if 0 < x < _MAX_INTEGER]


# The functions that stand between the user's code and the one above.
_HOOKS = {"_integers_in_sight", "escape", "unfollowed", "__len__", "__pow__", "__array_ufunc__"}


def _spell(function: str, *arguments: object) -> str:
    return f'{{"{function}":[{",".join(map(str, arguments))}]}}'


def _plain(number: Any) -> Any:
    if isinstance(number, Length):
        return int.__int__(number)
    return float.__float__(number) if isinstance(number, Real) else number


def _make(value: Any, formula: str, log: int) -> Any:
    if len(formula) > _MAX_FORMULA or not abs(value) < _MAX_INTEGER:
        return value
    number = Length(value) if isinstance(value, int) else Real(value)
    number._formula, number._log = formula, log
    return number


def _operands(*numbers: Any) -> tuple[int, list[str]] | None:
    """The log and the formulas of some numbers. One from an earlier trace is a constant now."""
    if not saves:
        return None
    log = max(x._log for x in numbers if isinstance(x, _Recorded))
    formulas = []
    for x in numbers:
        if isinstance(x, _Recorded) and x._log == log:
            formulas.append(x._formula)
        elif abs(value := _plain(x)) < _MAX_INTEGER:
            formulas.append(json.dumps(value + 0 if isinstance(value, bool) else value))
        else:
            return None
    return log, formulas


def _is_number(other: object) -> bool:
    # NumPy's float64 is a float too, but has rules of its own.
    return type(other) in (int, bool, float, Length, Real)


def _arithmetic(
    function: Callable[[Any, Any], Any], spell: Callable[[str, str], str], *, whole: bool = False
) -> tuple[Any, Any]:
    """Returns an operator and its reflection. One that is `whole` is followed on integers only."""

    def apply(a: Any, b: Any) -> Any:
        if not (_is_number(a) and _is_number(b)):
            return NotImplemented
        value, known = function(_plain(a), _plain(b)), _operands(a, b)
        if known is None or (whole and isinstance(value, float)):
            return function(escape(a), escape(b))
        return _make(value, spell(*known[1]), known[0])

    return apply, lambda a, b: apply(b, a)


def _comparison(function: str, *, swap: bool = False, negate: bool = False) -> Any:
    compare = operator.lt if function == "less" else operator.eq

    def apply(self: Any, other: Any) -> Any:
        if isinstance(other, _OTHER_INTEGERS):
            # This notes the guard. The answer is the other's to give: NumPy has its own bool.
            apply(self, int(other))
        if not _is_number(other):
            return NotImplemented
        a, b = (other, self) if swap else (self, other)
        holds = compare(_plain(a), _plain(b))
        if known := _operands(a, b):
            call("LengthFacade.AddGuard", known[0], _spell(function, *known[1]), holds)
        # Nothing is in order with a NaN.
        is_nan = isinstance(other, float) and math.isnan(other)
        return holds != negate and (function == "equal" or not is_nan)

    return apply


def _unfollowed(function: Callable[..., Any], *, swap: bool = False) -> Any:
    def unfollowed(self: Any, *others: Any) -> Any:
        numbers = [*map(escape, (self, *others))]
        return function(*(numbers[::-1] if swap else numbers))

    return unfollowed


def _negative(formula: str) -> str:
    return _spell("mul", formula, -1)


class _Recorded:
    """What a `Length` and a `Real` share."""

    _formula: str
    _log: int

    __add__, __radd__ = _arithmetic(operator.add, lambda a, b: _spell("add", a, b))
    __sub__, __rsub__ = _arithmetic(operator.sub, lambda a, b: _spell("add", a, _negative(b)))
    __mul__, __rmul__ = _arithmetic(operator.mul, lambda a, b: _spell("mul", a, b))
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv, lambda a, b: _spell("div", a, b))
    __floordiv__, __rfloordiv__ = _arithmetic(
        operator.floordiv, lambda a, b: _spell("floordiv", a, b), whole=True
    )
    __mod__, __rmod__ = _arithmetic(operator.mod, lambda a, b: _spell("mod", a, b), whole=True)

    __lt__ = _comparison("less")
    __gt__ = _comparison("less", swap=True)
    __ge__ = _comparison("less", negate=True)
    __le__ = _comparison("less", swap=True, negate=True)
    __eq__ = _comparison("equal")
    __ne__ = _comparison("equal", negate=True)

    __hash__ = _unfollowed(hash)
    __float__ = _unfollowed(float)
    __round__ = _unfollowed(round)
    __rpow__ = _unfollowed(pow, swap=True)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __pos__(self) -> Any:
        return self

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        if type(self) is Length and type(exponent) is int and 1 <= exponent <= 4 and not modulus:
            return math.prod([self] * exponent)
        return pow(escape(self), escape(exponent), modulus)

    def __array_ufunc__(self, ufunc: Any, method: str, /, *inputs: Any, **options: Any) -> Any:
        # NumPy would take a subclass of int for an int64, and so widen a float32 array.
        return getattr(ufunc, method)(*map(escape, inputs), **options)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(_plain(self)), (_plain(self),)


class Length(_Recorded, int):
    """The length of an axis, or an integer computed from lengths."""

    __int__ = _unfollowed(int)

    def __floor__(self) -> Any:
        return self

    __ceil__ = __trunc__ = __floor__

    def __rshift__(self, bits: Any) -> Any:
        return self // (1 << bits) if type(bits) is int else escape(self) >> escape(bits)

    def __lshift__(self, bits: Any) -> Any:
        return self * (1 << bits) if type(bits) is int else escape(self) << escape(bits)


class Real(_Recorded, float):
    """A float computed from lengths."""

    def __floor__(self) -> Any:
        return _make(math.floor(_plain(self)), _spell("floor", self._formula), self._log)

    def __round__(self, digits: Any = None) -> Any:
        below = math.floor(self)
        rest = self - below
        if digits is not None or not (isinstance(below, Length) and isinstance(rest, Real)):
            return round(escape(self), digits)
        # A half goes to the even neighbour.
        up = _spell(
            "select", _spell("less", 0.5, rest._formula), 1, _spell("mod", below._formula, 2)
        )
        step = _spell("select", _spell("less", rest._formula, 0.5), 0, up)
        return _make(round(_plain(self)), _spell("add", below._formula, step), self._log)

    def __ceil__(self) -> Any:
        return -math.floor(-self)

    def __trunc__(self) -> Any:
        return math.ceil(self) if self < 0 else math.floor(self)

    def __int__(self) -> int:
        # Python lets this give nothing but a plain int.
        return int(escape(math.trunc(self)))
