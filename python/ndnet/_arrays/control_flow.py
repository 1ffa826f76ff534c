"""Branches and loops that depend on data, and can still be compiled and saved."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ndnet._bridge import Function, array_like, call, trees

from .creation import asarray
from .ndarray import ArrayLike

__all__ = ["cond", "while_loop"]


def cond(
    pred: ArrayLike,
    true_fn: Callable[..., Any],
    false_fn: Callable[..., Any],
    operands: Any = (),
) -> Any:
    """Returns `true_fn(*operands)` if `pred` holds, and else `false_fn(*operands)`.

    Unlike `if`, it can be part of a plan and of a model file. The results are new arrays.

    Args:
        pred: A single bool.
        true_fn: Returns an array, or tuples, lists and dicts of them. It may use any array or
            layer in reach.
        false_fn: Returns the same structure, shapes and dtypes.
        operands: A tuple or list of arguments, or a single one.
    """
    require_functions("cond", true_fn=true_fn, false_fn=false_fn)
    arguments = [asarray(x) if trees.is_array(x) else x for x in _spread(operands)]
    structures: list[_Structure] = []

    def branch(function: Callable[..., Any]) -> Function:
        def run() -> list[Any]:
            result = function(*arguments)
            if not structures:
                structures.append(_Structure(result, "cond: the true branch returns"))
            return structures[0].leaves(result, "the false branch returns")

        return Function(run)

    branches = branch(true_fn), branch(false_fn)
    pred = bool(pred) if isinstance(pred, np.bool_) else pred
    results = call("ControlFacade.Cond", pred, branches[0].id, branches[1].id)
    return structures[0].rebuild(results)


def while_loop(
    cond_fn: Callable[..., ArrayLike],
    body_fn: Callable[..., Any],
    carried: Any,
    *,
    max_iterations: int | None = None,
) -> Any:
    """Does `carried = body_fn(*carried)` while `cond_fn(*carried)` holds, and returns `carried`.

    Unlike `while`, it can be part of a plan and of a model file. The results are new arrays.

    Args:
        cond_fn: Returns a single bool.
        body_fn: Returns the next values, with the same structure, shapes and dtypes. It may use any
            array or layer in reach.
        carried: The first values: a tuple or list of arguments, or a single one. Each is an array,
            a number, or tuples, lists and dicts of them. Numbers become arrays, as by `asarray`.
        max_iterations: Ends the loop after so many iterations, whatever `cond_fn` says. `Trainer`
            compiles a loop's gradient if it has this, or a counter with a fixed end.
    """
    require_functions("while_loop", cond_fn=cond_fn, body_fn=body_fn)
    structure = _Structure(carried, "while_loop: the carried values are")
    is_one_of_one = isinstance(carried, (tuple, list)) and len(carried) == 1

    def test(arrays: list[Any]) -> Any:
        return array_like(cond_fn(*_spread(structure.rebuild(arrays))))

    def step(arrays: list[Any]) -> list[Any]:
        result = body_fn(*_spread(structure.rebuild(arrays)))
        return structure.leaves(_spread(result) if is_one_of_one else result, "the body returns")

    condition, body = Function(test), Function(step)
    start = structure.leaves(carried, "")
    results = call("ControlFacade.WhileLoop", condition.id, body.id, start, max_iterations)
    return structure.rebuild(results)


def _spread(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, (tuple, list)) else (values,)


def require_functions(name: str, **functions: Any) -> None:
    """Refuses an argument that cannot be called."""
    for role, function in functions.items():
        if not callable(function):
            raise TypeError(f"{name}: {role} must be a function, got {type(function).__name__}.")


class _Structure:
    """How arrays and numbers nest in tuples, lists and dicts. C# gets them as one flat list."""

    def __init__(self, example: Any, subject: str) -> None:
        self._subject = subject
        self._skeleton = trees.map_leaves(self._check, example)

    def leaves(self, tree: Any, subject: str) -> list[Any]:
        """The arrays of a tree of this structure. A list passes for a tuple; keys have no order."""
        skeleton = trees.map_leaves(self._check, tree)

        def walk(wanted: Any, given: Any) -> list[Any]:
            if isinstance(wanted, dict):
                if isinstance(given, dict) and wanted.keys() == given.keys():
                    return [x for key in wanted for x in walk(wanted[key], given[key])]
            elif isinstance(wanted, (tuple, list)):
                if isinstance(given, (tuple, list)) and len(wanted) == len(given):
                    return [x for pair in zip(wanted, given, strict=True) for x in walk(*pair)]
            elif not isinstance(given, (dict, tuple, list)):
                return [array_like(given)]
            raise ValueError(f"{self._subject} {self._skeleton}, but {subject} {skeleton}.")

        return walk(self._skeleton, tree)

    def rebuild(self, arrays: list[Any]) -> Any:
        """Gives a flat list this structure."""
        return trees.rebuild(self._skeleton, arrays)

    def _check(self, leaf: Any) -> Any:
        if trees.is_array(leaf) or isinstance(leaf, (int, float, np.number, np.bool_)):
            return trees.ARRAY
        name = self._subject.partition(":")[0]
        raise TypeError(f"{name}: expected arrays or numbers, got {leaf!r}.")
