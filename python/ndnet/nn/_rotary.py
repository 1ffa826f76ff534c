"""Rotary position embedding."""

from __future__ import annotations

from ndnet._arrays.ndarray import ArrayLike, NDarray, compute
from ndnet._bridge import array_like


def rotary_embedding(
    x: ArrayLike,
    positions: ArrayLike | None = None,
    *,
    base: float = 10000.0,
    interleaved: bool = False,
    width: int | None = None,
    inverse_frequencies: ArrayLike | None = None,
    amplitude: float = 1.0,
) -> NDarray:
    """Turns each pair of features (a, b) into (a·cos θ − b·sin θ, b·cos θ + a·sin θ).

    θ is the position times the pair's inverse frequency, so the product of a query and a key then
    depends on their distance alone.

    Args:
        x: Of shape (…, T, features), such as (N, heads, T, head size).
        positions: Of shape (T,), or (N, T) for each row its own. By default 0 to T − 1.
        base: Pair i has the inverse frequency base^(−2i / width).
        interleaved: False pairs feature i with i + width / 2. True pairs 2i with 2i + 1.
        width: How many of the leading features turn. By default two for each of the
            `inverse_frequencies`, or else all.
        inverse_frequencies: One for each pair, in place of those that `base` gives.
        amplitude: Multiplies the features that turn, as YaRN's attention factor does.
    """
    options = {
        "base": base,
        "interleaved": interleaved,
        "width": width,
        "inverse_frequencies": array_like(inverse_frequencies),
        "amplitude": amplitude,
    }
    return compute("RotaryEmbedding", x, positions, options)
