"""The layers of transformers that take one sequence. test_transformers.py has their masks."""

from .inputs import B
from .rows import Layer, make

ENCODER_LAYER = make.TransformerEncoderLayer(4, 2, 5, 0.0, "gelu")

LAYERS = [
    Layer(make.GroupNorm(2, 6), (B, 6, 5)),
    Layer(make.InstanceNorm(3, affine=True), (B, 3, 7)),
    Layer(make.PositionEmbedding(4, 3), (B, 2, 3)),
    Layer(make.MultiheadAttention(4, 2), (B, 3, 4)),
    Layer(make.CausalSelfAttention(4, 2, max_length=8), (B, 3, 4)),
    Layer(ENCODER_LAYER, (B, 3, 4)),
    Layer(make.TransformerEncoder(ENCODER_LAYER, 1), (B, 3, 4)),
]
