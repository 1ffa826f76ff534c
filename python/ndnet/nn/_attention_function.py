"""Attention as one fused op."""

from __future__ import annotations

from ndnet._arrays.ndarray import ArrayLike, NDarray, compute
from ndnet._bridge import array_like


def scaled_dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    attn_mask: ArrayLike | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> NDarray:
    """Returns softmax(query·keyᵀ·scale + mask)·value, of shape (…, heads, queries, value features).

    Memory grows in line with the lengths, in the backward pass too. A query that sees no key gives
    zeros.

    Args:
        query: (…, heads, queries, features). The axes before the last two are optional, and
            broadcast.
        key: (…, heads, keys, features).
        value: (…, heads, keys, value features).
        attn_mask: Broadcasts to (…, heads, queries, keys). A bool mask keeps the keys where it is
            true, and a float one is added to the scores.
        dropout_p: The share of the weights to drop, whatever a layer's mode.
        is_causal: Whether query i sees only the keys up to i. A mask may hide more of them.
        scale: The factor of the scores; by default 1 / √features.
        enable_gqa: Whether the keys and values may have fewer heads, each shared by consecutive
            query heads.
    """
    options = {
        "attn_mask": array_like(attn_mask),
        "dropout_p": dropout_p,
        "is_causal": is_causal,
        "scale": scale,
        "enable_gqa": enable_gqa,
    }
    return compute("ScaledDotProductAttention", query, key, value, options)
