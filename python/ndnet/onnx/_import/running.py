"""A graph as layers written in Python, which apply NDNet's ops node by node."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import ndnet as nd
from ndnet import NDarray
from ndnet._bridge import Function, call, trees
from ndnet.nn import Layer, _members

from .graph import Graph, Input, Node, Tensor
from .operators import OPERATORS, Spec, Use, cast_to
from .ops_shapes import taken_branch
from .schedule import Call, Schedule
from .scopes import lineage, parent
from .state import State

# The most elements of an array in the arithmetic that leads to a shape or another setting.
_MAX_SETTING = 1 << 16


class NodeError(ValueError):
    """A failure whose message names the node."""


class NeedsDataError(NodeError):
    """What a node does depends on the values of the inputs, so the model cannot be traced."""


class _Part(Layer):
    """Holds some of a model's state, and lends its name to a run of the nodes."""

    def forward(self, *arrays: NDarray, body: Callable[..., Any] | None = None) -> Any:
        if body is None:
            raise TypeError("This layer of an ONNX model runs only as a part of the model.")
        return body(arrays)


class Interpreter(Layer):
    """An ONNX model that runs node by node."""

    def __init__(self, graph: Graph, states: Mapping[str, State]) -> None:
        schedule = Schedule(graph)
        layers: dict[str, Layer] = {"": self}
        for scope in _scopes(schedule, states):
            for path in (path for path in lineage(scope) if path not in layers):
                layers[path] = _Part()
                _members.register(layers[parent(path)], path.rpartition(".")[2], layers[path])
        arrays = {}
        for key, (path, is_parameter) in states.items():
            arrays[key] = call("CopyFacade.State", graph.tensors[key], is_parameter)
            _members.register(layers[parent(path)], path.rpartition(".")[2], arrays[key])
        # Any name that is a Python identifier might be a sublayer's.
        vars(self)["onnx.program"] = Program(schedule, arrays, list(layers))

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        """Takes the graph's inputs in order or by name, and gives its outputs."""
        program = program_of(self)
        inputs = program.schedule.graph.inputs
        names = [given.name for given in inputs]
        if len(args) > len(names) or set(names[len(args) :]) != set(kwargs):
            raise ValueError(
                f"The model expects the inputs ({', '.join(names)}), got {len(args)} by position "
                f"and ({', '.join(kwargs)}) by name."
            )
        arrays = [*args, *(kwargs[name] for name in names[len(args) :])]
        admitted = [_admit(*pair) for pair in zip(inputs, arrays, strict=True)]
        outputs = _Run(program, self).call(program.schedule.root, self, admitted)
        return trees.one_or_tuple(outputs)


class Program:
    """What all the runs of a model share."""

    def __init__(self, schedule: Schedule, state: dict[str, NDarray], paths: list[str]) -> None:
        self.schedule, self.paths = schedule, paths
        # The state, and each constant once it has been used, since traces compare by identity.
        self.arrays = state
        self.numbers: dict[str, Tensor] = dict(schedule.graph.tensors)
        self.is_traced = False


def program_of(model: Interpreter) -> Program:
    """Returns what a model runs."""
    program: Program = vars(model)["onnx.program"]
    return program


def _scopes(schedule: Schedule, states: Mapping[str, State]) -> Iterator[str]:
    """Yields the layers that hold state or compute on data, in the order of their use."""
    steps = set(schedule.root.nodes())
    for node in schedule.graph.nodes:
        yield from (parent(states[name].path) for name in node.inputs if name in states)
        if node in steps:
            yield node.scope


def _admit(expected: Input, given: Any) -> NDarray:
    x = given if isinstance(given, NDarray) else nd.asarray(given)
    axes = x.shape if expected.axes is None else expected.axes
    pairs = zip(axes, x.shape, strict=False)
    if len(axes) != x.ndim or any(isinstance(axis, int) and axis != n for axis, n in pairs):
        raise ValueError(f"The model expects {expected.name!r} of shape {axes}, got {x.shape}.")
    if expected.dtype.kind == x.dtype.kind == "f":
        return x
    if expected.dtype.kind != "f" and not np.can_cast(x.dtype, expected.dtype):
        raise ValueError(f"The model expects {expected.name!r} as {expected.dtype}, got {x.dtype}.")
    return cast_to(x, expected.dtype)


class _Run:
    """One run or trace. Settings are worked out at once, also in a trace; all else is recorded."""

    def __init__(self, program: Program, model: Layer) -> None:
        self.program, self.schedule, self.model, self.layer = (
            program,
            program.schedule,
            model,
            model,
        )
        # What the current call has. Each works out its own constants, so that it can run alone.
        self.frame: dict[str, NDarray] = {}
        self.specs: dict[str, Spec] = {}
        self.settings: dict[str, Tensor] = {}

    def call(self, plan: Call, layer: Layer, arrays: Sequence[NDarray]) -> list[NDarray]:
        outer = self.frame, self.layer
        self.frame, self.layer = {}, layer
        self._keep(plan.inputs, arrays)
        for step in plan.steps:
            if isinstance(step, Call):
                self._keep(step.outputs, self._delegate(step))
            else:
                self._keep(step.outputs, _convert(step, self))
        outputs = [self.array(name) for name in plan.outputs]
        self.frame, self.layer = outer
        return outputs

    def array(self, name: str) -> NDarray:
        if name in self.frame:
            return self.frame[name]
        tensors, arrays = self.schedule.graph.tensors, self.program.arrays
        if name in tensors:
            if name not in arrays:
                arrays[name] = nd.asarray(tensors[name])
            return arrays[name]
        node = self.schedule.makers[name]
        self._keep(node.outputs, _convert(node, self))
        return self.frame[name]

    def numbers(self, name: str) -> Tensor:
        if self.is_data(name):
            self.require_data(f"the value {name!r}")
            return np.asarray(self.array(name).detach())
        known = self.program.numbers if self.is_constant(name) else self.settings
        if name not in known:
            node = self.schedule.makers[name]
            for output, tensor in zip(node.outputs, self._evaluate(node), strict=False):
                known[output] = tensor
        return known[name]

    def spec(self, name: str) -> Spec:
        if name not in self.specs:
            x = self.array(name)
            self.specs[name] = Spec(x.dtype, x.shape)
        return self.specs[name]

    def is_data(self, name: str) -> bool:
        return name in self.schedule.data

    def is_constant(self, name: str) -> bool:
        return name not in self.schedule.varying

    def require_data(self, what: str) -> None:
        if self.program.is_traced:
            raise NeedsDataError(f"its shapes or settings depend on the data, through {what}")

    def _keep(self, names: Sequence[str], arrays: Sequence[NDarray | None]) -> None:
        for name, x in zip(names, arrays, strict=False):
            if name and x is not None:
                self.frame[name] = x
                if name in self.schedule.described:
                    self.specs[name] = Spec(x.dtype, x.shape)

    def _delegate(self, plan: Call) -> Sequence[NDarray]:
        layer = self.layer.sublayer(plan.path.rpartition(".")[2])
        arrays = [self.frame[name] for name in plan.inputs]
        if isinstance(layer, _Part):
            return list(layer(*arrays, body=lambda given: self.call(plan, layer, given)))
        outputs = trees.flatten(layer(*arrays))[0]
        if len(outputs) != len(plan.outputs):
            raise ValueError(f"The layer at {plan.path!r} must give {len(plan.outputs)} outputs.")
        return outputs

    def _evaluate(self, node: Node) -> list[Tensor]:
        """Runs a node that leads to a setting, in C# like any other."""
        if node.op == "If":
            return [self.numbers(node.inputs[i]) for i in taken_branch(Use(node, self))]
        values, described = _Settings(self), OPERATORS[node.op].describes
        for index, name in enumerate(node.inputs):
            if name:
                _ = self.spec(name) if index == described else self.numbers(name)
        function = Function(lambda: [x if x is not None else 0 for x in _convert(node, values)])
        try:
            return [np.asarray(x) for x in call("ImportFacade.Evaluate", function.id, _MAX_SETTING)]
        except NodeError:
            raise
        except (ValueError, IndexError) as error:
            raise NodeError(f"{node} fails: {error}") from error


class _Settings:
    """The values of a run as plain constants, which belong to no trace."""

    def __init__(self, run: _Run) -> None:
        self._run, self.layer = run, run.layer
        self.numbers, self.is_data = run.numbers, run.is_data
        self.is_constant, self.require_data = run.is_constant, run.require_data

    def array(self, name: str) -> NDarray:
        return nd.asarray(self.numbers(name))

    def spec(self, name: str) -> Spec:
        if name in self._run.specs:
            return self._run.specs[name]
        return Spec(self.numbers(name).dtype, self.numbers(name).shape)


def _convert(node: Node, values: Any) -> Sequence[NDarray | None]:
    try:
        results = OPERATORS[node.op].convert(Use(node, values))
    except NodeError:
        raise
    except (ArithmeticError, LookupError, MemoryError, TypeError, ValueError) as error:
        raise NodeError(f"{node} fails: {error}") from error
    results = [results] if isinstance(results, NDarray) else results
    if any(node.outputs[len(results) :]):
        raise NodeError(f"{node} gives only {len(results)} outputs.")
    return results
