"""The base class of layers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from ndnet._arrays.ndarray import ArrayLike, NDarray
from ndnet._bridge import call, model_input, to_clr, trees, wire
from ndnet._bridge.dtypes import as_dtype
from ndnet._bridge.handles import Handle

from . import _columns, _copying, _members, _settings, _subclass
from ._hooks import HookHandle
from ._state import Buffer, Parameter, State, named_arrays

_Self = TypeVar("_Self", bound="Layer")
_Forward = TypeVar("_Forward")
_translators: list[object] = []


class Layer(Handle):
    """Parameters, sublayers and a forward function.

    A subclass assigns layers, `LayerList`, `LayerDict`, `Parameter` and `Buffer` to attributes,
    and defines `forward` with NDNet's functions. It then trains, saves and runs like any other.

    The options of a built-in layer are its attributes. Setting one takes effect, or raises.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith(__package__ + "."):
            wire.layer_classes[cls.__name__] = cls

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the layer. Float inputs are converted to the dtype of its parameters."""
        args, kwargs = _in_order(self, args, kwargs)
        if _has_own_forward(self) or type(self).forward is not Layer.forward:
            return _subclass.call_through(self, self.forward, args, kwargs)
        return _run(self, "LayerFacade.Call", args, kwargs)

    if TYPE_CHECKING:
        # Subclasses choose their own signature.
        forward: Any
    else:

        def forward(self, *args, **kwargs):
            """The layer's computation. Call the layer itself, and not this."""
            return _run(self, "LayerFacade.Forward", *_in_order(self, args, kwargs))

    def backward(self, accum_grad: ArrayLike | tuple[ArrayLike, ...]) -> Any:
        """Goes back, once, through this layer's latest call on this thread.

        A call made by another layer does not count. The parameters' gradients are added into
        their `grad`, and no weight changes.

        Args:
            accum_grad: The gradient of the output; a tuple, if there are several.

        Returns:
            The gradient of the float input, or a tuple if there are several. Inputs that hold
            integers, such as lengths, have none; if all do, the result is None.
        """
        gradients, _ = trees.inputs_of(accum_grad)
        results = [g for g in call("Layer.BackwardMany", self, gradients) if g is not None]
        return trees.one_or_tuple(results) if results else None

    @property
    def training(self) -> bool:
        """Whether the layer is in training mode, as a new one is."""
        return bool(call("Layer.get_Training", self))

    @property
    def trainable(self) -> bool:
        """False freezes the parameters and running statistics here and in all sublayers."""
        return bool(call("Layer.get_Trainable", self))

    @trainable.setter
    def trainable(self, value: bool) -> None:
        call("Layer.set_Trainable", self, value)

    @property
    def clr(self) -> Any:
        """The same layer as a .NET object, to pass to your own C# through pythonnet."""
        return to_clr(self)

    def train(self: _Self, mode: bool = True) -> _Self:
        """Sets the mode of this layer and all inside it."""
        call("Layer.Train", self, mode)
        return self

    def eval(self: _Self) -> _Self:
        """Puts this layer and all inside it in evaluation mode."""
        return self.train(False)

    def reset_state(self: _Self) -> _Self:
        """Makes the stateful layers inside this one start from zeros again, at any batch size."""
        call("Layer.ResetState", self)
        return self

    def zero_grad(self: _Self) -> _Self:
        """Forgets the parameters' gradients."""
        call("Layer.ZeroGrad", self)
        return self

    def astype(self: _Self, dtype: DTypeLike) -> _Self:
        """Converts all float parameters and buffers to float32 or float64."""
        call("Layer.AsType", self, as_dtype(dtype))
        return self

    def parameters(self) -> list[Parameter]:
        """Returns each parameter once, those of sublayers included."""
        return cast("list[Parameter]", call("Layer.Parameters", self))

    def named_parameters(self) -> list[tuple[str, Parameter]]:
        """Returns each parameter once, with a name such as "0.weight"."""
        return list(call("Layer.NamedParameters", self).items())

    def state_dict(self) -> dict[str, NDarray]:
        """Returns copies of all parameters and buffers, named and laid out as in PyTorch.

        That of a quantized weight reads as floats, but is still held narrow, and is read-only.
        """
        return cast("dict[str, NDarray]", call("Layer.StateDict", self))

    def load_state_dict(
        self, mapping: Mapping[str, ArrayLike], strict: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copies arrays into the parameters and buffers: all of them, or on any error none.

        A tied array needs only one of its names, and `num_batches_tracked` may be left out.

        Args:
            mapping: Anything array-like by name, such as a PyTorch `state_dict`.
            strict: Whether a missing or an unexpected name is an error. A wrong shape always is.

        Returns:
            The missing names and the unexpected ones, of which there are none if it is strict.
        """
        missing, unexpected = call("Layer.LoadStateDict", self, named_arrays(mapping), strict)
        return missing, unexpected

    def sublayer(self, path: str) -> Layer:
        """Returns the layer at a path such as "backbone.0"."""
        found = call("Layer.Sublayer", self, path)
        # Each wrapper on the way is kept, since it may come to hold a layer written in Python.
        parent, _, name = path.rpartition(".")
        return cast("Layer", _members.keep(self.sublayer(parent) if parent else self, name, found))

    def children(self) -> list[Layer]:
        """Returns the layers directly inside this one, each once, in the order of their adding."""
        found = (self.sublayer(name) for name in call("LayerFacade.ChildNames", self))
        return list({id(child): child for child in found}.values())

    def named_layers(self) -> list[tuple[str, Layer]]:
        """Returns this layer, under the path "", and all inside it, each once, parents first."""
        found: dict[str, Layer] = call("Layer.NamedLayers", self)
        for path, layer in found.items():
            parent, _, name = path.rpartition(".")
            _members.keep(found[parent], name, layer)
        return list(found.items())

    def apply(self: _Self, f: Callable[[Layer], object]) -> _Self:
        """Calls `f` on each layer inside this one, children before their parent, then on this."""
        # A subclass may have attributes with these names.
        for child in Layer.children(self):
            Layer.apply(child, f)
        f(self)
        return self

    def register_forward_hook(self, f: Callable[[Any, tuple[Any, ...], Any], Any]) -> HookHandle:
        """Has `f(layer, inputs, output)` called after each call. What it returns is the output.

        None keeps the output. Trainers and predictors run a model with hooks op by op, so that each
        hook sees the arrays of every call; a predictor has the hooks that there were when it was
        made. Saving traces the hooks, and stores what they do to the outputs.

        Returns:
            A handle, whose `remove()` takes the hook away.
        """
        return HookHandle(self, f)

    def replace(self: _Self, path: str, layer: Layer) -> _Self:
        """Puts another layer at a path, in the mode of the one that was there."""
        call("Layer.Replace", self, path, layer)
        parent, _, name = path.rpartition(".")
        _members.keep(self.sublayer(parent), name, layer)
        return self

    def summary(self, example: Any = ()) -> str:
        """Returns a table of the layers' output shapes and parameter counts. Nothing is computed.

        It notes what is frozen, tied, called several times or never called.

        Args:
            example: An input, or a tuple or dict of the arguments. A loaded model needs none.
        """
        inputs = trees.inputs_of(_columns.encoded(self, example))
        return _Table(call("LayerFacade.Summary", self, *inputs))

    def __repr__(self) -> str:
        return str(call("Layer.ToString", self))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _copying.reduce(self)

    def __getstate__(self) -> dict[str, Any]:
        """What pickle and copy keep. An override starts from `super().__getstate__()`."""
        return _copying.state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        _copying.restore(self, state)

    def __copy__(self: _Self) -> _Self:
        return cast("_Self", _copying.shallow_copy(self))

    def __getattr__(self, name: str) -> Any:
        # Reached only for names that Python does not have, so a subclass need not call __init__.
        if name == "_handle":
            _members.create(self, None, has_own_forward=True)
            return self._handle
        member = None if name.startswith("__") else _members.find(self, name)
        if member is None and _settings.is_option(self, name):
            return _settings.read(self, name)
        if member is None:
            # Raises, and if a property failed, raises its own error.
            return object.__getattribute__(self, name)
        return _members.keep(self, name, member)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_handle":
            raise AttributeError("A layer needs the name '_handle' for itself.")
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
            return
        old = _members.find(self, name)
        if name == "forward" and not _members.calls_python(self):
            raise TypeError(f"To change what a {type(self).__name__} computes, subclass it.")
        if old is None and _settings.assign(self, name, value):
            return
        if isinstance(value, (Layer, State)) or (old is not None and value is None):
            if value is not old:
                _members.register(self, name, value)
        elif isinstance(old, Buffer):
            old[...] = value
            return
        elif old is not None:
            kind = "nn.Parameter" if isinstance(old, Parameter) else "layer"
            raise TypeError(f"'{name}' takes another {kind} or None, got {type(value).__name__}.")
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        if _members.find(self, name) is None:
            object.__delattr__(self, name)
        else:
            _members.register(self, name, None)
            vars(self).pop(name, None)

    def _build(self, name: str, *arguments: Any) -> None:
        """For the constructor of a built-in layer."""
        _members.create(self, call(name + ".new", *arguments), _has_own_forward(self))
        _copying.remember(self, _copying.Recipe(name, arguments))

    def _member(self, name: str) -> Any:
        return _members.find(self, name)


class _Table(str):
    """Text that shows as it prints, when it is the value of a notebook's cell."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def translates(forward: _Forward) -> _Forward:
    """Marks a built-in layer's forward that only hands its arguments to C#, which needs no more."""
    _translators.append(forward)
    return forward


def _has_own_forward(layer: Layer) -> bool:
    forward = type(layer).forward
    overrides = forward is not Layer.forward and forward not in _translators
    return overrides or "forward" in vars(layer)


def _in_order(layer: Layer, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    for x in (*args, *kwargs.values()):
        if not isinstance(x, (NDarray, np.ndarray)):
            return _columns.in_order(layer, args), _columns.in_order(layer, kwargs)
    return args, kwargs


def _run(layer: Layer, entry: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if any(value is None for value in args[1:]):
        # None leaves an optional input out, so those after it must go by name.
        names = call("ModelFacade.InputNames", layer, "forward")
        if len(args) <= len(names) and kwargs.keys().isdisjoint(names[: len(args)]):
            args, kwargs = (), {**dict(zip(names, args, strict=False)), **kwargs}
    named = {name: value for name, value in kwargs.items() if value is not None}
    arrays = [model_input(value) for value in (*args, *named.values())]
    return trees.one_or_tuple(call(entry, layer, arrays, list(named)))


wire.layer_classes[None] = Layer
