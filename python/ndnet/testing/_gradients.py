"""Compares gradients with finite differences."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndnet as nd
from ndnet import nn
from ndnet._bridge import array_like
from ndnet._bridge.settings import own_seed
from ndnet._bridge.trees import is_array

from . import _differences, _methods

_DIRECTIONS = 3
# The most elements that are moved one at a time, to say where a gradient is wrong.
_SEARCHED = 128

# A float input by its position, or a parameter by its name.
_Key = int | str
_Slope = Callable[[NDArray[Any]], float]


def gradcheck(
    function: Any,
    *inputs: Any,
    gradient: Any = None,
    eps: float = 1e-6,
    rtol: float = 1e-6,
    atol: float = 1e-6,
) -> None:
    """Fails unless a function's gradients agree with central differences, in float64.

    It checks the gradient of a random weighting of the outputs, for each float array among the
    inputs and each trainable parameter of a layer. Each array is moved along three random
    directions, so a check takes six calls for an array of any size. Random numbers, such as
    dropout's, are the same in every call.

    Args:
        function: A Python function of NDarrays, a .NET method, or a layer. A layer is checked in
            the mode that it is in, and keeps its dtype, weights, statistics and gradients.
            Stateful layers are reset.
        inputs: Float arrays are converted to float64. Anything else is a constant.
        gradient: A gradient written by hand, to check in place of `backward`'s. It takes the
            inputs and then each output's gradient, and returns each float array's gradient.
        eps: The size of a step.
        rtol: A slope may be off by atol + rtol·|slope|.
        atol: See `rtol`.

    Raises:
        AssertionError: A gradient is wrong. The message says which, and where.
    """
    __tracebackhide__ = True
    _differences.check_tolerances("gradcheck", rtol=rtol, atol=atol)
    if not 0 < eps < np.inf:
        raise ValueError(f"gradcheck: eps must be finite and positive, got {eps}.")
    function, faults = _methods.adapt(function), []
    with _in_float64(function) if isinstance(function, nn.Layer) else contextlib.nullcontext():
        problem = _Problem(function, inputs)
        found = problem.backward() if gradient is None else problem.by_hand(gradient)
        for key, claimed in found.items():

            def slope(direction: NDArray[Any], key: _Key = key) -> float:
                ahead, behind = (problem.total(key, step * direction) for step in (eps, -eps))
                return (ahead - behind) / (2 * eps)

            if fault := _fault(claimed, problem.values[key].shape, slope, rtol, atol):
                name = f"input {key}" if isinstance(key, int) else f"parameter '{key}'"
                faults.append(f"gradient of {name}: {fault}")
    if faults:
        raise AssertionError("\n".join(faults))


class _Problem:
    """A function as one number, Σ outputs·weights, of the arrays that have gradients."""

    def __init__(self, function: Callable[..., Any], inputs: Sequence[Any]) -> None:
        self._function = function
        self._inputs = [np.asarray(array_like(x)) if is_array(x) else x for x in inputs]
        self.values: dict[_Key, NDArray[Any]] = {
            i: x.astype(np.float64) for i, x in enumerate(self._inputs) if _holds_floats(x)
        }
        self._parameters: dict[_Key, nd.NDarray] = {}
        if isinstance(function, nn.Layer):
            self._state = function.state_dict()
            self._parameters = {k: p for k, p in function.named_parameters() if p.requires_grad}
            self.values |= {name: np.array(p) for name, p in self._parameters.items()}
        if not self.values:
            raise ValueError("gradcheck: there is no float array or trainable parameter to check.")
        rng = np.random.default_rng(0)
        self._weights = [rng.normal(size=np.shape(y)) for y in self._run(self._arguments())]

    def total(self, key: _Key, step: NDArray[Any]) -> float:
        """Returns the number, with one array moved."""
        with nd.no_grad():
            outputs = self._run(self._arguments({key: self.values[key] + step}))
        return sum(float(np.vdot(y, w)) for y, w in zip(outputs, self._weights, strict=True))

    def backward(self) -> dict[_Key, Any]:
        """Returns the gradients that the tape gives."""
        arguments = self._arguments()
        leaves = {
            k: self._parameters[k] if isinstance(k, str) else arguments[k] for k in self.values
        }
        for key, leaf in leaves.items():
            leaf.requires_grad, leaf.grad = True, None
            if isinstance(key, int):
                # The function may write into its input, which a leaf would refuse.
                arguments[key] = leaf.copy()
        terms = [
            nd.sum(y * weight)
            for y, weight in zip(self._run(arguments), self._weights, strict=True)
            if isinstance(y, nd.NDarray) and y.requires_grad
        ]
        if terms:
            nd.sum(nd.stack(terms)).backward()
        return {key: leaf.grad for key, leaf in leaves.items()}

    def by_hand(self, gradient: Any) -> dict[_Key, Any]:
        """Returns the inputs' gradients as the user's function gives them."""
        weights = [nd.asarray(weight, copy=True) for weight in self._weights]
        found = _methods.results_of(_methods.adapt(gradient)(*self._arguments(), *weights))
        keys = [key for key in self.values if isinstance(key, int)]
        if len(found) != len(keys):
            raise ValueError(
                f"gradcheck: gradient must return an array for each of the {len(keys)} float "
                f"arrays among the inputs, got {len(found)}."
            )
        return dict(zip(keys, found, strict=True))

    def _arguments(self, moved: dict[_Key, NDArray[Any]] | None = None) -> list[Any]:
        """Returns fresh inputs, and puts a layer in its state for the call."""
        values = self.values | {key: np.asarray(x) for key, x in (moved or {}).items()}
        if isinstance(self._function, nn.Layer):
            self._function.reset_state().load_state_dict(self._state)
            with nd.no_grad():
                for name in self._parameters.keys() & (moved or {}).keys():
                    self._parameters[name][...] = values[name]
        given = [values.get(i, x) for i, x in enumerate(self._inputs)]
        return [nd.asarray(x, copy=True) if is_array(x) else x for x in given]

    def _run(self, arguments: list[Any]) -> list[Any]:
        with own_seed(0):
            results = _methods.results_of(self._function(*arguments))
        outputs = [y for y in results if isinstance(y, float) or _holds_floats(y)]
        dtypes = [str(np.asarray(y).dtype) for y in outputs]
        if set(dtypes) != {"float64"}:
            raise ValueError(
                "gradcheck: the function must give float64 for float64, since finite differences "
                f"need its precision, but its float results are {dtypes}."
            )
        return outputs


def _holds_floats(x: Any) -> bool:
    return isinstance(x, (np.ndarray, nd.NDarray)) and x.dtype.kind == "f"


@contextlib.contextmanager
def _in_float64(layer: nn.Layer) -> Iterator[None]:
    """Converts the layer for a while. A copy would do, but a layer made by C# cannot be copied."""
    state, parameters = layer.state_dict(), layer.parameters()
    gradients = [parameter.grad for parameter in parameters]
    # By the path of the layer that holds them. Converting a layer converts all inside it.
    dtypes = {name.rpartition(".")[0]: x.dtype for name, x in state.items() if _holds_floats(x)}
    layer.zero_grad().astype(np.float64)
    try:
        yield
    finally:
        layer.reset_state().astype(next(iter(dtypes.values()), np.float64))
        for path in sorted(dtypes, key=len) if len(set(dtypes.values())) > 1 else []:
            layer.sublayer(path).astype(dtypes[path])
        layer.load_state_dict(state)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient


def _fault(
    found: Any, shape: tuple[int, ...], slope: _Slope, rtol: float, atol: float
) -> str | None:
    claimed = np.zeros(shape) if found is None else np.asarray(found)
    if isinstance(found, _methods.Flat) and claimed.size == np.prod(shape):
        claimed = claimed.reshape(shape)
    if claimed.shape != shape:
        return f"got shape {claimed.shape}, expected {shape}."
    rng = np.random.default_rng(1)
    for _ in range(_DIRECTIONS):
        direction = rng.normal(size=shape)
        got, expected = float(np.vdot(claimed, direction)), slope(direction)
        if not (np.isfinite(expected) and abs(got - expected) <= atol + rtol * abs(expected)):
            lines = [
                f"slope {got:.9g} along a random direction, but {expected:.9g} by differences.",
                _search(claimed, direction, slope, rtol, atol),
            ]
            if found is None:
                lines.append("No gradient reached it: only NDNet's functions record one.")
            return "\n".join(lines)
    return None


def _search(
    claimed: NDArray[Any], direction: NDArray[Any], slope: _Slope, rtol: float, atol: float
) -> str:
    """Halves the array towards the larger error, and then moves one element at a time."""

    def along(places: Any, steps: Any) -> NDArray[Any]:
        part = np.zeros(claimed.shape)
        part.flat[places] = steps
        return part

    def error(places: NDArray[Any]) -> float:
        part = along(places, direction.flat[places])
        gap = np.vdot(claimed.flat[places], direction.flat[places]) - slope(part)
        return float(np.nan_to_num(abs(gap), nan=np.inf))

    places = np.arange(claimed.size)
    while len(places) > _SEARCHED:
        places = max(np.array_split(places, 2), key=error)
    measured = claimed.astype(np.float64)
    measured.flat[places] = [slope(along(place, 1)) for place in places]
    fault = _differences.describe(claimed, measured, rtol, atol)
    if fault is None:
        return "No one element is to blame. The function may not be smooth or finite here."
    return ("At least " if len(places) < claimed.size else "") + fault
