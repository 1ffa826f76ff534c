"""The model format's formulas, as ONNX nodes. A length that is fixed is a plain number."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from .arrays import length
from .graph import BOOL, FLOAT64, INT64, Graph, Value

# Each function on plain numbers, and on the graph's values.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "add": (operator.add, operator.add),
    "mul": (operator.mul, operator.mul),
    "div": (operator.truediv, operator.truediv),
    "sqrt": (math.sqrt, lambda x: x.apply("Sqrt")),
    "floor": (math.floor, lambda x: x.cast(INT64) - (x < x.cast(INT64).cast(x.dtype)).cast(INT64)),
    "floordiv": (operator.floordiv, lambda x, y: (x - x % y) / y),
    "mod": (operator.mod, operator.mod),
    "min": (min, lambda x, y: (x < y).select(x, y)),
    "max": (max, lambda x, y: (x < y).select(y, x)),
    "less": (operator.lt, operator.lt),
    "equal": (operator.eq, Value.equals),
}


def evaluate(formula: Any, graph: Graph, values: Mapping[int | str, Value]) -> Any:
    """An attribute as Python holds it, with a `Value` for what follows a dynamic axis."""
    if isinstance(formula, list):
        return [evaluate(item, graph, values) for item in formula]
    if not isinstance(formula, dict):
        return formula
    ((function, given),) = formula.items()
    if function == "float":
        return float(given)
    if function in ("training", "training_unfrozen"):
        return False
    if function == "dim":
        return length(values[given[0]], given[1])
    if function == "item":
        return _item(values[given[0]], given[1])
    arguments = evaluate(given, graph, values)
    if function in ("select", "not", "or"):
        return _decide(function, arguments, graph)
    return _calculate(function, arguments, graph)


def checked(x: Value, requirements: list[Any]) -> Value:
    """Passes an array on, and makes the runtime fail unless all the requirements hold.

    ONNX has no assertion, but an index out of range is an error.
    """
    g = x.graph
    holds = reduce(operator.and_, [g.scalar(requirement, BOOL) for requirement in requirements])
    zero = g.op("Gather", g.literal([0], INT64), (~holds).cast(INT64))
    result = x.apply("Reshape", x.apply("Shape") + zero, allowzero=1)
    result.shape = x.shape
    return result


def _item(x: Value, index: int) -> Value:
    element = (
        x if x.shape == () else x.apply("Reshape", [-1]).apply("Gather", x.graph.scalar(index))
    )
    return element.cast(BOOL if x.dtype == BOOL else FLOAT64 if x.is_float else INT64)


def _is_whole(number: Any) -> bool:
    return bool(number.dtype == INT64) if isinstance(number, Value) else type(number) is int


def _calculate(function: str, numbers: list[Any], graph: Graph) -> Any:
    on_numbers, on_values = _FUNCTIONS[function]
    if function in ("floordiv", "mod"):
        # ONNX computes both sides of a select, and a division by zero would end the process.
        x, y = numbers
        numbers = [x, y + y.equals(0).cast(INT64) if isinstance(y, Value) else y or 1]
    if not any(isinstance(x, Value) for x in numbers):
        return on_numbers(*numbers)
    whole = all(map(_is_whole, numbers)) and function not in ("div", "sqrt")
    return on_values(*(graph.scalar(x, INT64 if whole else FLOAT64) for x in numbers))


def _decide(function: str, arguments: list[Any], graph: Graph) -> Any:
    if function == "select" and isinstance(arguments[0], bool):
        return arguments[1 if arguments[0] else 2]
    if all(isinstance(x, bool) for x in arguments):
        return not arguments[0] if function == "not" else any(arguments)
    condition = graph.scalar(arguments[0], BOOL)
    if function == "not":
        return ~condition
    if function == "or":
        return reduce(operator.or_, [graph.scalar(x, BOOL) for x in arguments])
    dtype = INT64 if all(map(_is_whole, arguments[1:])) else FLOAT64
    return condition.select(*(graph.scalar(x, dtype) for x in arguments[1:]))
