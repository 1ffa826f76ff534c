"""Layers that hold other layers."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import overload

from ndnet._bridge import call
from ndnet._bridge.wire import advice_on

from . import _members
from ._layer import Layer


class _Container(Layer):
    def _names(self) -> list[str]:
        return list(call("LayerFacade.ChildNames", self))

    def _child_count(self) -> int:
        return int(call("LayerFacade.ChildCount", self))

    def _has_child(self, name: object) -> bool:
        return isinstance(name, str) and bool(call("LayerFacade.HasChild", self, name))

    def _put(self, name: str, layer: Layer) -> None:
        if not isinstance(layer, Layer):
            hint = " Call it to make one." if isinstance(layer, type) else advice_on(layer)
            raise TypeError(f"{type(self).__name__} holds layers, got {layer!r}.{hint}")
        _members.register(self, name, layer)

    def __len__(self) -> int:
        return self._child_count()


class _Series(_Container):
    def __iter__(self) -> Iterator[Layer]:
        return (self.sublayer(name) for name in self._names())

    @overload
    def __getitem__(self, key: int | str) -> Layer: ...
    @overload
    def __getitem__(self, key: slice) -> _Series: ...
    def __getitem__(self, key: int | str | slice) -> Layer:
        if isinstance(key, slice):
            part = Sequential() if isinstance(self, Sequential) else LayerList()
            for name in self._names()[key]:
                part._put(name, self.sublayer(name))
            return part
        return self.sublayer(key if isinstance(key, str) else self._name_at(key))

    def __setitem__(self, index: int, layer: Layer) -> None:
        self._put(self._name_at(index), layer)

    def append(self, layer: Layer) -> None:
        """Adds a layer at the end."""
        numbers = map(str, itertools.count(self._child_count()))
        self._put(next(name for name in numbers if not self._has_child(name)), layer)

    def _name_at(self, index: int) -> str:
        count = self._child_count()
        position = operator.index(index)
        if not -count <= position < count:
            raise IndexError(f"{type(self).__name__} has {count} layers, so none at {position}.")
        return str(call("LayerFacade.ChildName", self, position % count))


class Sequential(_Series):
    """Runs layers one after another, each on the outputs of the one before.

    They are given by position, and named "0", "1" and so on; or by name, as keywords or as one
    dict. A slice of a Sequential shares its layers. If any of them takes `lengths`, so does this,
    after its inputs, and passes them to each that does.
    """

    def __init__(self, /, *layers: Layer | Mapping[str, Layer], **named: Layer) -> None:
        self._build("Sequential", [])
        for layer in (*layers, named):
            if isinstance(layer, Mapping):
                for name, child in layer.items():
                    if self._has_child(name):
                        raise ValueError(f"Sequential already has a layer named '{name}'.")
                    self._put(name, child)
            else:
                self.append(layer)


class LayerList(_Series):
    """A list of layers that registers them, as a plain list would not."""

    def __init__(self, layers: Iterable[Layer] = ()) -> None:
        for layer in layers:
            self.append(layer)


class LayerDict(_Container):
    """A dict of layers that registers them, as a plain dict would not."""

    def __init__(self, layers: Mapping[str, Layer] | None = None, /, **named: Layer) -> None:
        for name, layer in dict({} if layers is None else layers, **named).items():
            self[name] = layer

    def __getitem__(self, name: str) -> Layer:
        if not self._has_child(name):
            raise KeyError(name)
        return self.sublayer(name)

    def __setitem__(self, name: str, layer: Layer) -> None:
        self._put(name, layer)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def keys(self) -> list[str]:
        """Returns the names, in order."""
        return self._names()

    def values(self) -> list[Layer]:
        """Returns the layers, in order."""
        return [self[name] for name in self]

    def items(self) -> list[tuple[str, Layer]]:
        """Returns each name with its layer, in order."""
        return [(name, self[name]) for name in self]
