"""Attention, with the whole score matrix."""

import numpy as np


def attention(q, k, v, mask=None, is_causal=False, scale=None, enable_gqa=False):
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    group = q.shape[-3] // k.shape[-3] if enable_gqa else 1
    if enable_gqa:
        k, v = k.repeat(group, -3), v.repeat(group, -3)
    scores = q @ k.mT * scale
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    weights /= np.maximum(weights.sum(-1, keepdims=True), 1)

    def by_key_head(x):
        return x.reshape(*x.shape[:-3], -1, group, *x.shape[-2:]).sum(-3) if enable_gqa else x

    def backward(g):
        slopes = g @ v.mT
        ds = weights * (slopes - (weights * slopes).sum(-1, keepdims=True))
        return [ds @ k * scale, by_key_head(ds.mT @ q * scale), by_key_head(weights.mT @ g), ds]

    return weights @ v, backward


def masked_attention(q, memory, mask, **options):
    """One array serves as the keys and the values."""
    y, backward = attention(q, memory, memory, mask, **options)

    def joint(g):
        dq, dk, dv, dmask = backward(g)
        return [dq, dk + dv, dmask]

    return y, joint


def cached_attention(q, memory, positions):
    """Each row's queries start at its position, and the cache holds one key more than that."""
    keys, start = np.arange(memory.shape[-2]), positions[:, None, None, None]
    seen = (keys <= start + np.arange(q.shape[-2])[:, None]) & (keys <= start)
    return masked_attention(q, memory, seen)


def split_attention(x):
    y, backward = attention(x[..., 2:4], x[..., :2], x[..., 4:])
    other, other_backward = attention(*[x[..., 1:3]] * 3)

    def joint(g):
        dq, dk, dv, _ = backward(g)
        dx = np.concatenate([dk, dq, dv], -1)
        dx[..., 1:3] += sum(other_backward(g)[:3])
        return [dx]

    return y + other, joint
