"""The rules for the ops that hold subgraphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .arrays import full
from .graph import BOOL, INT64, Value
from .rules import Attributes

Code = Callable[[Sequence[Value]], list[Value]]
"""Translates a stored subgraph on some inputs, and gives its outputs."""


def _cond(a: Attributes, inputs: Sequence[Value], then: Code, otherwise: Code) -> list[Value]:
    g = a.graph
    branches = {"then_branch": g.subgraph([], then), "else_branch": g.subgraph([], otherwise)}
    return g.control("If", inputs, branches, branches["then_branch"].outputs)


def _branch(a: Attributes, _inputs: Sequence[Value], then: Code, otherwise: Code) -> list[Value]:
    if isinstance(condition := a["condition"], bool):
        return _apart((then if condition else otherwise)([]))
    return _cond(a, [a.graph.scalar(condition, BOOL)], then, otherwise)


def _apart(values: Sequence[Value]) -> list[Value]:
    """The same arrays as new values, which may be given other signatures."""
    copies = [x.apply("Identity") for x in values]
    for copy, x in zip(copies, values, strict=True):
        copy.shape = x.shape
    return copies


def _single(flag: Value) -> Value:
    """A bool of one element, without its axes."""
    flag = flag.apply("Reshape", []) if flag.rank else flag
    flag.shape = ()
    return flag


def _loop(a: Attributes, inputs: Sequence[Value], condition: Code, body: Code) -> list[Value]:
    g, count = a.graph, len(inputs)
    limit = None if a["max_iterations"] is None else g.scalar(a["max_iterations"])

    def goes_on(done: Value, carried: Sequence[Value]) -> Value:
        def test(_: Sequence[Value]) -> list[Value]:
            return [_single(condition(_apart(carried))[0])]

        if limit is None:
            return test([])[0]
        return _cond(a, [done < limit], test, lambda _: [g.literal(False)])[0]

    # ONNX's body makes the test for the next iteration.
    def iteration(given: Sequence[Value]) -> list[Value]:
        results = body(given[2:])
        return [goes_on(given[0] + 1, results[:count]), *results]

    parameters = [Value(g, INT64, ()), Value(g, BOOL, ())]
    parameters += [Value(g, x.dtype, (None,) * x.rank) for x in inputs]
    first, subgraph = goes_on(g.scalar(0), inputs), g.subgraph(parameters, iteration)
    rows = subgraph.outputs[1 + count :]
    like = [*parameters[2:], *(Value(g, row.dtype, (None,) * (row.rank + 1)) for row in rows)]

    def run(_: Sequence[Value]) -> list[Value]:
        return g.control("Loop", [limit, first, *inputs], {"body": subgraph}, like)

    def no_rows(stack: int, row: Value) -> Value:
        empty = full(g, [0, *(a[f"shape{stack}"] or [0] * row.rank)], 0, row.dtype)
        empty.shape = (None,) * (row.rank + 1)
        return empty

    def skip(_: Sequence[Value]) -> list[Value]:
        return [*inputs, *(no_rows(stack, row) for stack, row in enumerate(rows))]

    # After no iteration, a runtime would not know a row's shape.
    return _cond(a, [first], run, skip) if rows else run([])


def _while_loop(a: Attributes, inputs: Sequence[Value], condition: Code, body: Code) -> list[Value]:
    g = a.graph

    # ONNX tests after each iteration, even the last that is allowed. So the test goes inside.
    def iteration(given: Sequence[Value]) -> list[Value]:
        carried = list(given[2:])
        flag = _single(condition(carried)[0])
        return [flag, *_cond(a, [flag], lambda _: body(carried), lambda _: carried)]

    parameters = [Value(g, INT64, ()), Value(g, BOOL, ())]
    parameters += [Value(g, x.dtype, x.shape) for x in inputs]
    limit = None if a["max_iterations"] is None else g.scalar(a["max_iterations"])
    start = [limit, g.literal(True), *inputs]
    return g.control("Loop", start, {"body": g.subgraph(parameters, iteration)}, inputs)


def _custom_gradient(a: Attributes, inputs: Sequence[Value], _backward: Code) -> list[Value]:
    return list(inputs[: a["results"]])


RULES: dict[str, Callable[..., list[Value]]] = {
    "branch": _branch,
    "cond": _cond,
    "custom_gradient": _custom_gradient,
    "loop": _loop,
    "while_loop": _while_loop,
}
"""Each takes the attributes, the inputs and then the code of each subgraph."""
