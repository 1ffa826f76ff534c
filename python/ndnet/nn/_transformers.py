"""Multi-head attention, and PyTorch's transformer encoders and decoders. The batch comes first."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Callable
from typing import Any, ParamSpec, cast

import numpy as np

from ndnet._arrays.ndarray import ArrayLike, NDarray
from ndnet._bridge import array_like, call

from . import _copying, _members
from ._activations import gelu, relu
from ._containers import Sequential
from ._layer import Layer, translates
from ._layers import Dense, Dropout
from ._normalization import LayerNorm
from ._settings import require_batch_first
from ._state import Parameter

Activation = str | Callable[[NDarray], NDarray]
_Arguments = ParamSpec("_Arguments")
_MAX_LAYERS = 1024


def _rank(x: Any) -> int:
    return x.ndim if isinstance(x, NDarray) else int(np.ndim(x))


def _lengths_last(forward: Callable[_Arguments, NDarray]) -> Callable[_Arguments, NDarray]:
    """Takes a last vector after a batch for the lengths, as trainers and predictors do."""
    run: Callable[..., NDarray] = forward

    @functools.wraps(forward)
    def by_name(*args: Any, **kwargs: Any) -> NDarray:
        arrays = args[1:]
        if len(arrays) > 1 and _rank(arrays[-1]) == 1 and _rank(arrays[0]) == 3:
            return run(*args[:-1], lengths=arrays[-1], **kwargs)
        return run(*args, **kwargs)

    return by_name


def _attend(arguments: dict[str, Any]) -> NDarray:
    """Takes a forward function's arguments, which C# knows by the same names."""
    layer = arguments.pop("self")
    flags = [name for name, value in arguments.items() if name.endswith("is_causal") and value]
    given = {n: x for n, x in arguments.items() if x is not None and not n.endswith("is_causal")}
    arrays = [array_like(x) for x in given.values()]
    (output,) = call("LayerFacade.Forward", layer, arrays, list(given), "forward", flags)
    return cast("NDarray", output)


class MultiheadAttention(Layer):
    """Projects queries, keys and values, attends in each head, and projects the joined heads.

    Args:
        embed_dim: The number of features of the queries and the output.
        num_heads: The number of heads, which share those equally.
        dropout: The probability of dropping an attention weight, in training.
        bias: Whether the projections have biases.
        add_bias_kv: Whether a learned key and value are appended to each row's.
        add_zero_attn: Whether a key and a value of zeros are appended to each row's.
        kdim: The keys' number of features; by default `embed_dim`.
        vdim: The values' number of features; by default `embed_dim`.
        batch_first: Must be True. It is here so that a call copied from PyTorch works.
    """

    in_proj_weight: Parameter | None
    in_proj_bias: Parameter | None
    out_proj: Dense

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = True,
    ) -> None:
        require_batch_first("MultiheadAttention", batch_first)
        options = {"dropout": dropout, "bias": bias, "k_dim": kdim, "v_dim": vdim}
        appended = {"add_bias_kv": add_bias_kv, "add_zero_attn": add_zero_attn}
        self._build("MultiheadAttention", embed_dim, num_heads, options | appended)
        self.in_proj_weight = self._member("in_proj_weight")
        self.in_proj_bias = self._member("in_proj_bias")

    @translates
    @_lengths_last
    def forward(
        self,
        query: ArrayLike,
        key: ArrayLike | None = None,
        value: ArrayLike | None = None,
        key_padding_mask: ArrayLike | None = None,
        need_weights: bool = False,
        attn_mask: ArrayLike | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
        *,
        lengths: ArrayLike | None = None,
    ) -> NDarray:
        """Returns the output alone, of the query's shape.

        A bool mask hides a key where it is True, and a float mask is added to the scores. A key is
        hidden if any of the arguments hides it.

        Args:
            query: Of shape (batch, queries, embed_dim).
            key: Of shape (batch, keys, kdim); by default the query.
            value: Of shape (batch, keys, vdim); by default the key.
            key_padding_mask: Of shape (batch, keys).
            need_weights: Must be False, since the weights are never held.
            attn_mask: Of shape (queries, keys), or (batch·heads, queries, keys).
            average_attn_weights: Has no effect without `need_weights`, as in PyTorch.
            is_causal: Whether query i sees only the keys up to i. It needs no `attn_mask`.
            lengths: Each row's number of keys. Unlike a mask, it saves the work on the padding.
        """
        arguments = dict(locals())
        del arguments["average_attn_weights"]
        if arguments.pop("need_weights"):
            raise ValueError(
                "MultiheadAttention returns the output alone, and never holds the attention "
                "weights. Leave out need_weights."
            )
        return _attend(arguments)


class _Function(Layer):
    """An activation that was given as a function."""

    def __init__(self, function: Callable[[NDarray], NDarray]) -> None:
        self.function = function

    def forward(self, x: NDarray) -> NDarray:
        return self.function(x)


class _TransformerLayer(Layer):
    self_attn: MultiheadAttention
    linear1: Dense
    linear2: Dense
    dropout: Dropout
    norm1: LayerNorm
    norm2: LayerNorm
    _kind: str

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = True,
        norm_first: bool = False,
        bias: bool = True,
    ) -> None:
        require_batch_first(self._kind, batch_first)
        if activation is relu or activation is gelu:
            activation = "relu" if activation is relu else "gelu"
        options = {
            "dim_feedforward": dim_feedforward,
            "dropout": dropout,
            "activation": "relu" if callable(activation) else activation,
            "layer_norm_eps": layer_norm_eps,
            "norm_first": norm_first,
            "bias": bias,
        }
        self._build(self._kind, d_model, nhead, options)
        # A copy of each part would otherwise make a whole layer. It takes over its weights anyway.
        blanks: dict[str, tuple[Any, ...]] = {
            "MultiheadAttention": (d_model, nhead, {"bias": bias}),
            "Dense": (1, 1, bias),
            "LayerNorm": (d_model, layer_norm_eps, True, bias),
            "Dropout": (dropout,),
        }
        for _, part in Layer.named_layers(self)[1:]:
            kind = type(part).__name__
            _copying.remember(part, _copying.Recipe(kind, blanks[kind]))
        if callable(activation):
            layer = activation if isinstance(activation, Layer) else _Function(activation)
            _members.register(self, "activation", layer)


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention and a feed-forward network, each with a residual connection and a norm.

    Args:
        d_model: The number of features.
        nhead: The number of heads, which share them equally.
        dim_feedforward: The width of the feed-forward network's hidden layer.
        dropout: The probability of each dropout, that of the attention weights included.
        activation: A name such as "gelu", a layer, or a function of an array.
        layer_norm_eps: Added to the variance in the norms.
        batch_first: Must be True. It is here so that a call copied from PyTorch works.
        norm_first: True computes x + block(norm(x)), and False norm(x + block(x)).
        bias: Whether the dense layers and the norms have biases.
    """

    _kind = "TransformerEncoderLayer"

    @translates
    @_lengths_last
    def forward(
        self,
        src: ArrayLike,
        src_mask: ArrayLike | None = None,
        src_key_padding_mask: ArrayLike | None = None,
        is_causal: bool = False,
        *,
        lengths: ArrayLike | None = None,
    ) -> NDarray:
        """Maps (batch, time, d_model) to the same shape. See `MultiheadAttention` for the masks."""
        return _attend(dict(locals()))


class _Decoding(Layer):
    @translates
    @_lengths_last
    def forward(
        self,
        tgt: ArrayLike,
        memory: ArrayLike,
        tgt_mask: ArrayLike | None = None,
        memory_mask: ArrayLike | None = None,
        tgt_key_padding_mask: ArrayLike | None = None,
        memory_key_padding_mask: ArrayLike | None = None,
        tgt_is_causal: bool | None = False,
        memory_is_causal: bool = False,
        *,
        lengths: ArrayLike | None = None,
        memory_lengths: ArrayLike | None = None,
    ) -> NDarray:
        """Maps a target of shape (batch, time, d_model) to the same shape, given a memory.

        `lengths` are the target's. See `MultiheadAttention` for the masks.
        """
        return _attend(dict(locals()))


class TransformerDecoderLayer(_TransformerLayer, _Decoding):
    """Self-attention, attention to an encoder's output, and a feed-forward network.

    It takes the options of `TransformerEncoderLayer`.
    """

    multihead_attn: MultiheadAttention
    norm3: LayerNorm
    _kind = "TransformerDecoderLayer"


class _Stack(Layer):
    layers: Sequential
    norm: Layer | None

    def _stack(self, kind: str, layer: Layer, num_layers: int, norm: Layer | None) -> None:
        if not isinstance(layer, Layer):
            raise TypeError(f"{kind} stacks copies of a layer, got {layer!r}.")
        if not 0 < operator.index(num_layers) <= _MAX_LAYERS:
            raise ValueError(
                f"{kind}: num_layers must be from 1 to {_MAX_LAYERS}, got {num_layers}."
            )
        self._build(kind, [copy.deepcopy(layer) for _ in range(num_layers)], norm)
        self.norm = norm


class TransformerEncoder(_Stack):
    """Runs copies of an encoder layer one after another, and then `norm` if there is one.

    The copies all start from the layer's weights. `enable_nested_tensor` and `mask_check` tune
    PyTorch's speed, and do nothing here: pass `lengths` to save work on padding.
    """

    def __init__(
        self,
        encoder_layer: Layer,
        num_layers: int,
        norm: Layer | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        self._stack("TransformerEncoder", encoder_layer, num_layers, norm)

    @translates
    @_lengths_last
    def forward(
        self,
        src: ArrayLike,
        mask: ArrayLike | None = None,
        src_key_padding_mask: ArrayLike | None = None,
        is_causal: bool | None = None,
        *,
        lengths: ArrayLike | None = None,
    ) -> NDarray:
        """Maps (batch, time, d_model) to the same shape. See `MultiheadAttention` for the masks."""
        return _attend(dict(locals()))


class TransformerDecoder(_Stack, _Decoding):
    """Runs copies of a decoder layer one after another, and then `norm` if there is one."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        self._stack("TransformerDecoder", decoder_layer, num_layers, norm)
