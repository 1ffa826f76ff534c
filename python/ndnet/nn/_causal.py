"""The layers of a decoder that can go on from a KV cache. Each is the C# class so named."""

from __future__ import annotations

from ._layer import Layer
from ._state import Parameter


class CausalSelfAttention(Layer):
    """Self-attention in which each token sees itself and those before it.

    It maps (batch, time, embed_dim) to the same shape, and trains on whole sequences. Given a
    predictor's `state=`, it keeps its keys and values there, and each call goes on from them.

    Its `Dense` sublayers are `q_proj`, `k_proj`, `v_proj` and `out_proj`. A second input,
    `attention_mask` of shape (batch, time), hides the tokens where it is zero. Padding at the end
    of a row needs none.

    Args:
        embed_dim: The number of features.
        num_heads: The number of heads, which share the features equally.
        max_length: The most tokens that a sequence may have. It takes no memory in advance.
        num_kv_heads: The number of key and value heads, which must divide `num_heads`. Fewer
            shrink the cache.
        rotary: Whether queries and keys turn with their positions, as in `rotary_embedding`.
        rotary_base: The base of those frequencies.
        bias: Whether the four projections have biases.
        dropout: The probability of dropping an attention weight, in training.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        *,
        max_length: int,
        num_kv_heads: int | None = None,
        rotary: bool = False,
        rotary_base: float = 10000.0,
        bias: bool = True,
        dropout: float = 0.0,
    ) -> None:
        options = {
            "num_kv_heads": num_kv_heads,
            "rotary": rotary,
            "rotary_base": rotary_base,
            "bias": bias,
            "dropout": dropout,
        }
        self._build("CausalSelfAttention", embed_dim, num_heads, max_length, options)


class PositionEmbedding(Layer):
    """Adds a learned vector for each position to x of shape (batch, time, dim).

    Given integer ids of shape (batch, time) in its place, it returns those vectors alone. With a
    predictor's `state=`, the positions go on from where the last call ended.
    """

    weight: Parameter

    def __init__(self, max_length: int, dim: int) -> None:
        self._build("PositionEmbedding", max_length, dim)
        self.weight = self._member("weight")
