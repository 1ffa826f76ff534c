"""The rules for the ops that hold subgraphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .graph import BOOL, INT64, Value
from .rules import Attributes

Code = Callable[[Sequence[Value]], list[Value]]
"""Translates a stored subgraph on some inputs, and gives its outputs."""


def _cond(a: Attributes, inputs: Sequence[Value], then: Code, otherwise: Code) -> list[Value]:
    g = a.graph
    branches = {"then_branch": g.subgraph([], then), "else_branch": g.subgraph([], otherwise)}
    return g.control("If", inputs, branches, branches["then_branch"].outputs)


def _while_loop(a: Attributes, inputs: Sequence[Value], condition: Code, body: Code) -> list[Value]:
    g = a.graph

    # ONNX tests after each iteration, even the last that is allowed. So the test goes inside.
    def iteration(given: Sequence[Value]) -> list[Value]:
        carried = list(given[2:])
        goes_on = condition(carried)[0]
        flag = goes_on.apply("Reshape", []) if goes_on.rank else goes_on
        flag.shape = ()
        return [flag, *_cond(a, [flag], lambda _: body(carried), lambda _: carried)]

    parameters = [Value(g, INT64, ()), Value(g, BOOL, ())]
    parameters += [Value(g, x.dtype, x.shape) for x in inputs]
    limit = None if a["max_iterations"] is None else g.scalar(a["max_iterations"])
    start = [limit, g.literal(True), *inputs]
    return g.control("Loop", start, {"body": g.subgraph(parameters, iteration)}, inputs)


def _custom_gradient(a: Attributes, inputs: Sequence[Value], _backward: Code) -> list[Value]:
    return list(inputs[: a["results"]])


RULES: dict[str, Callable[..., list[Value]]] = {
    "cond": _cond,
    "custom_gradient": _custom_gradient,
    "while_loop": _while_loop,
}
"""Each takes the attributes, the inputs and then the code of each subgraph."""
