"""Layers for sequences of shape (batch, time, features)."""

from __future__ import annotations

from typing import Any, cast

from ndnet._arrays.ndarray import ArrayLike, NDarray
from ndnet._bridge import array_like, call, trees

from . import _members
from ._layer import Layer, translates
from ._settings import require_batch_first
from ._state import Parameter


class _Recurrent(Layer):
    input_size: int
    hidden_size: int
    num_layers: int
    bidirectional: bool

    def _set_up(self, kind: str, arguments: dict[str, Any]) -> None:
        """Takes a constructor's arguments. The C# options have its keywords' names."""
        require_batch_first(kind, arguments["batch_first"])
        sizes = ("input_size", "hidden_size", "num_layers")
        others = ("self", "batch_first", *sizes)
        options = {name: value for name, value in arguments.items() if name not in others}
        self._build(kind, *[arguments[name] for name in sizes], options)

    @translates
    def forward(
        self,
        x: ArrayLike,
        state: ArrayLike | tuple[ArrayLike, ArrayLike] | None = None,
        lengths: ArrayLike | None = None,
        return_state: bool = False,
    ) -> Any:
        """Maps (batch, time, features) to (batch, time, directions·hidden).

        Args:
            x: The sequences.
            state: The initial h, or for an LSTM (h, c), each (layers·directions, batch, hidden).
            lengths: Each row's number of steps. It then behaves as if run alone: its outputs past
                that are zero, and its final state is the one there.
            return_state: Whether to return (output, final state).
        """
        parts = state if isinstance(state, tuple) else () if state is None else (state,)
        named = {} if lengths is None else {"lengths": lengths}
        arrays = [array_like(value) for value in (x, *parts, *named.values())]
        method = "with_state" if return_state else "forward"
        y, *final = call("LayerFacade.Forward", self, arrays, list(named), method)
        return (y, trees.one_or_tuple(final)) if return_state else y


class RNN(_Recurrent):
    """The plain recurrent layer: h′ = φ(Wx + Uh + b), with PyTorch's parameters.

    Args:
        input_size: The number of features.
        hidden_size: The number of units in each direction.
        num_layers: How many layers are stacked.
        bidirectional: Whether a second set of weights runs backwards in time. The outputs are
            joined, the forward half first.
        bias: Whether there are biases.
        batch_first: Must be True. It is here so that a call copied from PyTorch works.
        dropout: The probability of dropout between stacked layers.
        activation: The name of φ, any elementwise activation.
        stateful: Whether each call starts from the last one's final state, without gradient,
            until `reset_state()`.
        split_inputs: In each stacked layer, the forward direction reads the first half of the
            features and the backward one the second.
        bptt_truncate: If k, the error of the output at step t flows through steps t, t−1, …, t−k
            and no further.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        bidirectional: bool = False,
        bias: bool = True,
        batch_first: bool = True,
        dropout: float = 0,
        activation: str = "tanh",
        stateful: bool = False,
        split_inputs: bool = False,
        bptt_truncate: int | None = None,
    ) -> None:
        self._set_up("RNN", locals())


class LSTM(_Recurrent):
    """Long short-term memory: c′ = σ(f)⊙c + σ(i)⊙φ(g) and h′ = σ(o)⊙φ(c′).

    It takes the options of `RNN`, but for `bptt_truncate`. `gate_activation` names σ. With
    `peephole`, the gates see the cell through `weight_ch_l0`, of shape (3·hidden,) in the order
    i, f, o, which starts at zero.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        bidirectional: bool = False,
        bias: bool = True,
        batch_first: bool = True,
        dropout: float = 0,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        stateful: bool = False,
        split_inputs: bool = False,
        peephole: bool = False,
    ) -> None:
        self._set_up("LSTM", locals())


class GRU(_Recurrent):
    """The gated recurrent unit: h′ = z⊙h + (1 − z)⊙φ(Wx + b + r⊙(Uh + b′)).

    It takes the options of `RNN`, but for `bptt_truncate`. `gate_activation` names the function
    of r and z. `reset_after=False` gives U(r⊙h) + b′, as ONNX does by default. With `diagonal`,
    each Uh is u⊙h, and `weight_hh_l0` has shape (3·hidden,).
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        bidirectional: bool = False,
        bias: bool = True,
        batch_first: bool = True,
        dropout: float = 0,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        stateful: bool = False,
        split_inputs: bool = False,
        reset_after: bool = True,
        diagonal: bool = False,
    ) -> None:
        self._set_up("GRU", locals())


class Embedding(Layer):
    """Looks up integer ids of any shape in `weight`, which adds an axis of features.

    The row of `padding_idx` starts at zero and gets no gradient. An id out of range is an error.
    """

    weight: Parameter

    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None
    ) -> None:
        self._build("Embedding", num_embeddings, embedding_dim, padding_idx)


class RecurrentLast(Layer):
    """Each row's last step. It is called as `layer(x, lengths=None)`.

    Args:
        every: If k, keeps steps k−1, 2k−1, … instead. Later layers of a `Sequential` then get
            the lengths divided by k.
        bidirectional: Takes the second half of the features from step 0, where a backward
            direction ends.
    """

    def __init__(self, every: int | None = None, *, bidirectional: bool = False) -> None:
        self._build("RecurrentLast", every, bidirectional)


class RecurrentSum(Layer):
    """The sum of each row's steps. It is called as `layer(x, lengths=None)`."""

    def __init__(self) -> None:
        self._build("RecurrentSum")


class RecurrentMean(Layer):
    """The mean of each row's steps. It is called as `layer(x, lengths=None)`."""

    def __init__(self) -> None:
        self._build("RecurrentMean")


class TimeDistributed(Layer):
    """Applies a layer to every step, as one batch of batch·time rows."""

    layer: Layer

    def __init__(self, layer: Layer) -> None:
        self._build("TimeDistributed", layer)
        _members.keep(self, "layer", layer)


class Seq2Seq(Layer):
    """An encoder, and a decoder that starts from its final state.

    Each may be any layer with recurrent layers inside it. These pair up in the order in which they
    run, and a bidirectional one starts one of twice its size.

    It is called as `model(source, target, lengths=None)`, with the source's lengths. The target is
    what the decoder reads: the start token, then the expected output without its last step. A saved
    file has the entry points "encode" and "step" too.
    """

    encoder: Layer
    decoder: Layer

    def __init__(self, encoder: Layer, decoder: Layer) -> None:
        self._build("Seq2Seq", encoder, decoder)
        _members.keep(self, "encoder", encoder)
        _members.keep(self, "decoder", decoder)

    def generate(
        self,
        source: ArrayLike,
        *,
        start: ArrayLike,
        max_length: int,
        end: int | None = None,
        lengths: ArrayLike | None = None,
    ) -> NDarray:
        """Generates greedily, in evaluation mode.

        For a loaded model, call `nn.Seq2Seq.generate(model, source, ...)`.

        Args:
            source: The sequences to encode.
            start: The decoder's first input. If it is a token id, each step reads the most likely
                token of the step before; if it is one step's features, that step's output.
            max_length: The most steps to take.
            end: The token that ends a row, which is then filled up with it. Generation stops once
                every row has ended.
            lengths: The number of steps in each row of the source.

        Returns:
            Tokens as (batch, steps), or outputs as (batch, steps, …), without the start.
        """
        arrays = {"start": array_like(start), "lengths": array_like(lengths)}
        options = {**arrays, "max_length": max_length, "end": end}
        return cast("NDarray", call("Seq2Seq.Generate", self, array_like(source), options))
