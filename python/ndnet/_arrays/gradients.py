"""Gradients as values, and functions with a gradient rule of their own."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ndnet._bridge import Function, array_like, call, trees

from .control_flow import require_functions
from .creation import asarray
from .ndarray import ArrayLike, NDarray

__all__ = ["custom_gradient", "grad"]


def grad(
    outputs: NDarray | Iterable[NDarray],
    inputs: NDarray | Iterable[NDarray],
    grad_outputs: ArrayLike | Sequence[ArrayLike | None] | None = None,
    create_graph: bool = False,
    *,
    materialize_grads: bool = False,
) -> tuple[NDarray, ...]:
    """Returns the gradient of the outputs' sum with respect to each input.

    No array's `grad` changes, and the computation is kept for further calls. Unlike `backward`, it
    can be part of a plan and of a model file.

    Args:
        outputs: An array, or several.
        inputs: An array, or several, that required a gradient when the outputs were computed.
        grad_outputs: The gradient arriving at each output. A single number needs none.
        create_graph: Makes the results differentiable in their turn, as a gradient penalty needs.
        materialize_grads: Gives zeros for an input that no output depends on, in place of an error.
    """
    results = _arrays("outputs", outputs)
    seeds = None
    if grad_outputs is not None:
        seeds = [array_like(seed) for seed in _seeds(grad_outputs, isinstance(outputs, NDarray))]
    wanted = _arrays("inputs", inputs)
    found = call("GradientFacade.Grad", results, wanted, seeds, create_graph, materialize_grads)
    return tuple(found)


def custom_gradient(
    forward: Callable[..., Any], backward: Callable[..., Any]
) -> Callable[..., Any]:
    """Returns `forward` with `backward` as its gradient rule.

    Both are made of NDNet's functions, so they can be part of a plan and of a model file.

    Args:
        forward: Returns an array, or a tuple of them. An array that needs a gradient must come in
            as a positional argument.
        backward: Is called as `backward(grad, *args, **kwargs)`, where `grad` is like the result of
            `forward`. It gets that result too if it has a keyword-only parameter `output`. It
            returns a gradient, or None, for each positional argument.
    """
    require_functions("custom_gradient", forward=forward, backward=backward)
    # Unlike a closure, this can be pickled with the layer that holds it.
    return functools.partial(_apply, forward, backward, _takes_output(backward))


def _apply(
    forward: Callable[..., Any],
    backward: Callable[..., Any],
    takes_output: bool,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    inputs = {at: asarray(x) for at, x in enumerate(args) if trees.is_array(x)}
    # The rule outlives the call, and must not keep its arrays.
    others = [None if at in inputs else x for at, x in enumerate(args)]
    arguments = _Arguments(list(inputs), others, kwargs)
    compute = Function(functools.partial(arguments.forward, forward))
    anchor = np.zeros(1).view(_Anchor)
    anchor.function = Function(functools.partial(arguments.backward, backward, takes_output))
    arrays = list(inputs.values())
    results = call("GradientFacade.Custom", compute.id, anchor.function.id, arrays, anchor)
    return arguments.like_result(results)


def _arrays(role: str, given: Any) -> list[NDarray]:
    is_one = trees.is_array(given) or not isinstance(given, Iterable)
    arrays = [given] if is_one else list(given)
    for x in arrays:
        if not isinstance(x, NDarray):
            raise TypeError(f"grad: {role} must be NDNet's arrays, got {type(x).__name__}.")
    return arrays


def _seeds(given: Any, has_one_output: bool) -> Sequence[Any]:
    """For a lone output, a list of numbers is its gradient, and a list of one array holds that."""
    if not isinstance(given, (tuple, list)):
        return [given]
    holds_arrays = any(item is None or trees.is_array(item) for item in given)
    return [given] if has_one_output and not holds_arrays else given


def _takes_output(backward: Callable[..., Any]) -> bool:
    # Some built-in functions have no signature.
    with suppress(KeyError, ValueError):
        parameter = inspect.signature(backward).parameters["output"]
        return parameter.kind is parameter.KEYWORD_ONLY
    return False


class _Anchor(np.ndarray):
    """Lent to C#, it keeps a function alive for as long as a backward pass may call that."""

    function: Function


class _Arguments:
    """One call's arguments, with gaps for the arrays, which are all that C# sees."""

    def __init__(self, places: list[int], args: list[Any], kwargs: dict[str, Any]) -> None:
        self._places, self._args, self._kwargs = places, args, kwargs
        self._pack: Callable[[list[NDarray]], Any] = operator.itemgetter(0)

    def forward(self, forward: Callable[..., Any], inputs: list[NDarray]) -> list[Any]:
        result = forward(*self._filled(inputs), **self._kwargs)
        outputs = [result]
        if isinstance(result, (tuple, list)):
            outputs = list(result)
            # A named tuple keeps its fields.
            self._pack = getattr(type(result), "_make", tuple)
        if not all(map(trees.is_array, outputs)):
            raise TypeError(
                f"custom_gradient: forward must return an array or a tuple of them, got {result!r}."
            )
        return [array_like(y) for y in outputs]

    def backward(
        self,
        backward: Callable[..., Any],
        takes_output: bool,
        gradients: list[NDarray],
        inputs: list[NDarray],
        outputs: list[NDarray],
    ) -> list[Any]:
        named = self._kwargs | ({"output": self.like_result(outputs)} if takes_output else {})
        result = backward(self.like_result(gradients), *self._filled(inputs), **named)
        found = result if isinstance(result, (tuple, list)) else [result]
        if result is None:
            raise ValueError(
                "custom_gradient: backward returned nothing. For no gradient, return (None,)."
            )
        if len(found) != len(self._args):
            raise ValueError(
                f"custom_gradient: backward must return a gradient, or None, for each of the "
                f"{len(self._args)} arguments, got {len(found)}."
            )
        return [array_like(found[at]) for at in self._places]

    def _filled(self, inputs: list[NDarray]) -> list[Any]:
        arrays = dict(zip(self._places, inputs, strict=True))
        return [arrays.get(at, x) for at, x in enumerate(self._args)]

    def like_result(self, arrays: list[NDarray]) -> Any:
        return self._pack(arrays)
