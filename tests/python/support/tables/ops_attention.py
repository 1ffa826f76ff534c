import ndnet as nd
from ndnet import nn
from ndnet._bridge import call
from support.reference import attention as ref

from .inputs import B, N, integers, mask
from .rows import Op

attention = nn.scaled_dot_product_attention


def masked_attention(q, memory, attn_mask, **options):
    return attention(q, memory, memory, attn_mask, **options)


def cached_attention(q, memory, positions):
    """Key lengths and query offsets, which only NDNet's own layers pass."""
    flags = dict.fromkeys(["causal", "has_key_lengths", "has_query_offsets"], True)
    arrays = [nd.asarray(x) for x in (q, memory, memory, positions + 1, positions)]
    return call("OpFacade.Apply", "attention", flags, arrays)[0]


def split_attention(x):
    """The gradient of x is a sum of slices' gradients, out of order, and then overlapping."""
    return attention(*[x[..., 1:3]] * 3) + attention(x[..., 2:4], x[..., :2], x[..., 4:])


ROWS = [
    Op(split_attention, ref.split_attention, (B, N, 6)),
    Op(attention, ref.attention, (B, N, 3), (B, N, 3), (B, N, 2), is_causal=True),
    Op(attention, ref.attention, (B, 4, 2, 3), (B, 2, 3, 3), (B, 2, 3, N), enable_gqa=True),
    Op(masked_attention, ref.masked_attention, (B, 6, N), (B, 2, N), mask(B, 6, 2), scale=0.125),
    Op(masked_attention, ref.masked_attention, (B, 2, 5, 2), (B, 1, N, 2), (5, N), is_causal=True),
    Op(
        cached_attention,
        ref.cached_attention,
        (B, 2, 5, 2),
        (B, 2, N, 2),
        integers(B, low=-2, high=6),
    ),
]
