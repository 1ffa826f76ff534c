"""Attention, as NDNet's fused op."""

from __future__ import annotations

import numpy as np

import ndnet as nd
from ndnet import NDarray

from .graph import Node
from .operators import Use, apply, cast_to, only, operator, sliced

_MASK, _PAST_KEY, _PAST_VALUE, _KEY_LENGTHS = 3, 4, 5, 6


def _lacks(node: Node) -> str | None:
    if any(node.outputs[3:]):
        return "with the output qk_matmul_output"
    return only(softcap=(0,))(node)


def _heads(n: Use, index: int, attribute: str) -> NDarray:
    """An input as (batch, heads, length, features)."""
    x, heads = n.array(index), n.get(attribute, 0)
    if x.ndim == 4:
        return x
    if x.ndim != 3 or heads < 1 or x.shape[2] % heads:
        raise ValueError(f"expected 4 axes, or 3 and {attribute} heads, got shape {x.shape}.")
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).transpose(0, 2, 1, 3)


@operator("Attention", lacks=_lacks)
def _attention(n: Use) -> list[NDarray]:
    query = _heads(n, 0, "q_num_heads")
    key, value = _heads(n, 1, "kv_num_heads"), _heads(n, 2, "kv_num_heads")
    offset = None
    if n.has(_PAST_KEY):
        offset = nd.full((), n.spec(_PAST_KEY).shape[2], dtype=np.int64)
        key = nd.concat([n.array(_PAST_KEY), key], axis=2)
        value = nd.concat([n.array(_PAST_VALUE), value], axis=2)
    present = [key, value]

    mask = n.optional(_MASK)
    if mask is not None and mask.dtype != bool:
        mask = cast_to(mask, query.dtype)
    if mask is not None and mask.ndim and n.opset >= 24:
        # A mask that is too short hides the keys after it.
        key, value = (sliced(x, 2, 0, mask.shape[-1]) for x in present)

    lengths = n.optional(_KEY_LENGTHS)
    y = apply(
        "attention",
        *(query, key, cast_to(value, query.dtype), mask, lengths, offset),
        causal=bool(n.get("is_causal")),
        grouped=True,
        scale=n.get("scale"),
        has_mask=mask is not None,
        has_key_lengths=lengths is not None,
        has_query_offsets=offset is not None,
    )[0]
    if len(n.spec().shape) == 3:
        y = apply("flatten", y.transpose(0, 2, 1, 3), start=2, end=3)[0]
    return [y, *present]
