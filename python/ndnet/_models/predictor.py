"""Prediction."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ndnet._arrays.exports import to_numpy
from ndnet._arrays.ndarray import ArrayLike
from ndnet._bridge import call, columns, model_input, trees
from ndnet._bridge.devices import resolve
from ndnet._bridge.handles import Handle, stand_for
from ndnet._bridge.routes import Routes, follow
from ndnet.nn import Layer, TableColumn, TableRows, _columns, _table_encoder, _table_rows

from . import generation
from .changes import Attributes
from .generation import GeneratedToken


@dataclass(frozen=True)
class ArraySignature:
    """What one input or output of a saved model looks like.

    A dynamic axis has its name in `shape`; or None, if it follows no single input's axis.
    """

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...]


class StreamState(Handle):
    """Where a batch of streams stands. One predictor serves any number of these."""

    def __init__(self) -> None:
        raise TypeError("Make a state with Predictor.new_state.")

    def reset(self) -> None:
        """Goes back to the start of a sequence."""
        call("StreamState.Reset", self)


class Predictor:
    """Runs a model in evaluation mode, on a snapshot of its weights. Threads may share one.

    Code written in Python is traced when a new shape of input comes, and does not run after that.
    If an attribute that it reads has changed by then, that is an error.

    Args:
        model: Any model: built in, loaded, or a subclass.
        method: The entry point to run.
        threads: Overrides `ndnet.set_threads` for each prediction.
        device: Where to run: see `ndnet.devices`. The weights are uploaded once.
    """

    def __init__(
        self,
        model: Layer,
        *,
        method: str = "forward",
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        options = {"method": method, "threads": threads, "device": resolve(device)}
        self._predictor = call("Predictor.new", model, options)
        # The snapshot includes the layers, whose Python code must outlive any later replacement.
        self._layers = call("ModelFacade.LayersToKeep", model)
        self._attributes = Attributes(self._layers)
        self._names: list[str] = call("ModelFacade.InputNames", model, method)
        inputs, outputs, self._metadata = call("ModelFacade.Describe", self._predictor)
        self._inputs = tuple(_signature(*fields) for fields in inputs)
        self._outputs = tuple(_signature(*fields) for fields in outputs)
        self._routes = Routes(limit=4096)
        self._encoded_columns = _table_rows.names_in(model)
        self._columns = _columns.known(model) if method == "forward" else {}

    @property
    def inputs(self) -> tuple[ArraySignature, ...]:
        """What a loaded model takes. Empty for any other."""
        return self._inputs

    @property
    def outputs(self) -> tuple[ArraySignature, ...]:
        """What a loaded model gives. Empty for any other."""
        return self._outputs

    @property
    def axis_ranges(self) -> dict[str, tuple[int | None, int | None]]:
        """The least and greatest length of a loaded model's dynamic axes, where there is one."""
        ranges = call("ModelFacade.AxisRanges", self._predictor)
        return {name: (least, greatest) for name, least, greatest in ranges}

    @property
    def columns(self) -> tuple[TableColumn, ...]:
        """The columns that the model's `nn.TableEncoder` takes. Empty unless it has exactly one."""
        return _table_encoder.columns_of(self._predictor)

    @property
    def metadata(self) -> dict[str, Any]:
        """A copy of the metadata that the model was saved with."""
        return cast("dict[str, Any]", json.loads(self._metadata))

    def new_state(self, batch: int = 1) -> StreamState:
        """Returns the state for a batch of streams, at their start."""
        state = StreamState.__new__(StreamState)
        stand_for(state, call("Predictor.NewState", self._predictor, batch))
        return state

    def __call__(self, /, *inputs: ArrayLike, state: Any = None, **named: ArrayLike) -> Any:
        """Returns the output as a NumPy array, or a tuple of them.

        A model with stateful layers needs a `state` from `new_state`, which the call moves on.
        Given one, a model with `nn.CausalSelfAttention` goes on from the tokens that it has seen.
        """
        if state is not None and not isinstance(state, StreamState):
            # The model's own argument of that name.
            named["state"], state = state, None
        if named:
            named = _given(named)
        arrays: list[Any] = [*inputs, *named.values()]
        names = self._names_of(len(inputs), named) if named else None
        try:
            route = self._routes.find(
                arrays,
                tuple(named),
                lambda: call("ModelFacade.Route", self._predictor, arrays, names, state),
            )
            if route:
                return trees.one_or_tuple(follow(route, arrays, state))
            arrays = [model_input(x) for x in self._arranged(tuple(arrays), names or self._names)]
            exports = call("ModelFacade.Predict", self._predictor, arrays, names, state)
        except RuntimeError as error:
            self._attributes.explain(error)
            raise
        return trees.one_or_tuple([to_numpy(export) for export in exports])

    def generate(
        self,
        ids: ArrayLike,
        *,
        max_new_tokens: int,
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        stop: int | Iterable[int] | None = None,
        seed: int | None = None,
        lengths: ArrayLike | None = None,
    ) -> NDArray[np.int64]:
        """Continues prompts with a model that goes from ids to logits, and returns the new ids.

        A model with a KV cache or with stateful layers reads each id once. Any other is given the
        whole sequence for each new id. Passing the model's `max_length` is an error.

        Args:
            ids: One prompt, of shape (time,); a batch, of shape (batch, time); or a list of
                prompts of any lengths.
            max_new_tokens: The most ids to add to each prompt.
            temperature: 0 takes the likeliest id. Otherwise ids are drawn from
                softmax(logits / temperature).
            top_k: Draws only from so many of the likeliest ids.
            top_p: Then draws only from the fewest ids that together have this probability.
            stop: The id, or the ids, that end a row. The one that does is its last.
            seed: Makes the draws repeatable, in either language. By default they follow
                `ndnet.seed`.
            lengths: For prompts that are padded at their ends: each row's number of ids.

        Returns:
            Ids of shape (new,) for one prompt, and else (batch, new). A row that stopped before
            the others repeats its stop id.
        """
        run = generation.start(
            self._predictor, ids, max_new_tokens, temperature, top_k, top_p, stop, seed, lengths
        )
        return generation.finish(run)

    def stream(
        self,
        ids: ArrayLike,
        *,
        max_new_tokens: int,
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        stop: int | Iterable[int] | None = None,
        seed: int | None = None,
        lengths: ArrayLike | None = None,
    ) -> Iterator[GeneratedToken]:
        """As `generate`, but yields each token, with its `row` and `id`, once it is chosen."""
        run = generation.start(
            self._predictor, ids, max_new_tokens, temperature, top_k, top_p, stop, seed, lengths
        )
        return generation.tokens_of(run)

    def _arranged(self, inputs: tuple[Any, ...], names: Sequence[str]) -> Any:
        """Returns the inputs with each table encoded, or with its columns in the model's order."""
        known, wanted = self._columns, self._encoded_columns
        inputs = _table_rows.encode_inputs(inputs, names, known, wanted, self._encode)
        return columns.in_order(inputs, names, known) if known else inputs

    def _encode(self, rows: TableRows) -> Any:
        given = _table_rows.to_clr(rows, self._encoded_columns)
        return call("Predictor.Encode", self._predictor, given)

    def _names_of(self, positional: int, named: dict[str, Any]) -> list[str]:
        if positional > len(self._names):
            raise TypeError(f"The model's inputs are {', '.join(self._names)}.")
        return [*self._names[:positional], *named]


def _given(named: dict[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in named.items() if x is not None}


def _signature(name: str, dtype: np.dtype[Any], shape: list[Any]) -> ArraySignature:
    return ArraySignature(name, dtype, tuple(shape))
