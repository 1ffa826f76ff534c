import ndnet as nd
from ndnet import nn
from support.reference import elementwise as ref

from .inputs import B, N, normal, tied
from .rows import Op

WIDE = normal(B, N, deviation=4)

ROWS = [
    Op(nd.erf, ref.erf, normal(B, N, deviation=2)),
    Op(nn.clipped_relu, ref.clipped_relu, normal(B, N, deviation=20)),
    Op(nn.clipped_relu, ref.clipped_relu, tied(B, N), slope=0.25, cut=1, smooth=False),
    Op(nn.leaky_relu, ref.leaky_relu, WIDE, negative_slope=-1.5),
    Op(nn.elu, ref.elu, WIDE, alpha=0.3),
    Op(nn.selu, ref.selu, WIDE, alpha=2, gamma=3),
    Op(nn.gelu, ref.gelu, WIDE),
    Op(nn.gelu, ref.gelu, WIDE, approximate="tanh"),
    Op(nn.silu, ref.silu, WIDE),
    Op(nn.hard_sigmoid, ref.hard_sigmoid, WIDE, alpha=0.2, beta=0.6),
    Op(nn.hard_swish, ref.hard_swish, WIDE),
    Op(nn.softplus, ref.softplus, WIDE, beta=2, threshold=3),
]
