"""PyTorch's layers of transformers, under NDNet's names and arguments."""

from functools import partial

import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

GroupNorm, InstanceNorm = nn.GroupNorm, nn.InstanceNorm1d
TransformerEncoder = partial(nn.TransformerEncoder, enable_nested_tensor=False)


class PositionEmbedding(nn.Embedding):
    def forward(self, x):
        return x + self.weight[: x.shape[1]]


class MultiheadAttention(nn.MultiheadAttention):
    def __init__(self, *args):
        super().__init__(*args, batch_first=True)

    def forward(self, x):
        return super().forward(x, x, x)[0]


class TransformerEncoderLayer(nn.TransformerEncoderLayer):
    def __init__(self, *args):
        super().__init__(*args, batch_first=True)

    def forward(self, x, **masks):
        # The other kernels have no second derivatives.
        with sdpa_kernel(SDPBackend.MATH):
            return super().forward(x, **masks)


class CausalSelfAttention(nn.Module):
    def __init__(self, width, heads, max_length):
        super().__init__()
        self.heads = heads
        for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
            setattr(self, name, nn.Linear(width, width))

    def forward(self, x):
        projected = (layer(x) for layer in (self.q_proj, self.k_proj, self.v_proj))
        q, k, v = (each.unflatten(2, (self.heads, -1)).transpose(1, 2) for each in projected)
        with sdpa_kernel(SDPBackend.MATH):
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out_proj(y.transpose(1, 2).flatten(2))
