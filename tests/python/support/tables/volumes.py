"""Layers for volumes, adaptive pooling, and sampling by a grid."""

import ndnet as nd
from ndnet import nn
from ndnet._bridge import call
from support.reference import by_pytorch as ref

from .inputs import B, Input, N, tied
from .rows import Layer, Op, make


def places(*axes):
    """Inside and outside an image. Few bits are set, so that float32 finds each place exactly."""
    return Input(axes, lambda rng, shape: (2 * rng.integers(-200, 200, shape) + 1) / 256)


def cells(*axes):
    """Among five, and on both sides of them."""
    return Input(axes, lambda rng, shape: rng.integers(-2, 7, shape))


def weighted_take(*arrays):
    """No function applies this op by itself."""
    return call("OpFacade.Apply", "weighted_take", {}, [nd.asarray(x) for x in arrays])[0]


GRID_SAMPLE = nn.grid_sample, ref.grid_sample

OPS = [
    Op(nn.conv3d, ref.conv3d, (B, 2, N, 3, 2), (3, 2, 3, 2, 1), (3,), padding=(1, 0, 0)),
    Op(nn.max_pool3d, ref.max_pool3d, tied(B, N, 4, 3, 4), kernel_size=2, stride=1, smooth=False),
    Op(nn.avg_pool3d, ref.avg_pool3d, (B, N, 4, 3, 3), kernel_size=3, stride=2, padding=1),
    Op(nn.adaptive_avg_pool2d, ref.adaptive_avg_pool2d, (B, 2, N, 7), output_size=(4, 3)),
    Op(*GRID_SAMPLE, (B, 2, 4, 5), places(B, N, 3, 2)),
    Op(*GRID_SAMPLE, (B, 2, N, 3), places(B, 2, 3, 2), mode="nearest", padding_mode="border"),
    Op(*GRID_SAMPLE, (B, 2, 4, 3), places(B, 2, 2, 2), mode="bicubic", padding_mode="reflection",
       align_corners=True),
    Op(*GRID_SAMPLE, (B, 2, 3, N, 2), places(B, 2, 1, 2, 3), padding_mode="reflection"),
    Op(weighted_take, ref.weighted_take, (B, 11, 5), cells(B, 3, N), (B, 3, N)),
]  # fmt: skip

VIDEO = make.Sequential(
    make.Conv3D(2, 6, 3, padding=1, bias=False), make.BatchNorm(6), make.ReLU(),
    make.MaxPool3D((1, 2, 2)), make.Conv3D(6, 16, 3, padding=1), make.AvgPool3D(2),
    make.GlobalAvgPool(),
)  # fmt: skip

LAYERS = [
    Layer(make.Conv3D(4, 6, (3, 2, 1), stride=(2, 1, 2), padding=(2, 0, 1), dilation=(2, 1, 1),
                      groups=2), (B, 4, 6, 3, 2)),
    Layer(make.Conv3D(2, 3, 3, stride=2, padding="same", bias=False), (B, 2, 4, 3, 2)),
    Layer(make.Conv3D(5, 5, (1, 2, 2), groups=5), (B, 5, 2, 3, 2)),
    Layer(make.MaxPool3D(3, 2, 1, (2, 1, 1), ceil_mode=True), (B, 5, 6, 4, 2)),
    Layer(make.MaxPool3D((3, 2, 2), 2, "same"), (B, 2, 4, 3, 2)),
    Layer(make.AvgPool3D(3, 2, 1, ceil_mode=True), (B, 5, 4, 3, 4)),
    Layer(make.AvgPool3D((3, 2, 2), 2, 1, True, count_include_pad=False), (B, 2, 4, 3, 2)),
    Layer(make.AdaptiveAvgPool2D(1), (B, 17, 3, 2)),
    Layer(make.AdaptiveAvgPool2D((5, 3)), (B, 5, 3, 8)),
    Layer(make.AdaptiveAvgPool2D((None, 2)), (B, 2, 3, 6)),
    Layer(VIDEO, (B, 2, 2, 4, 4)),
]  # fmt: skip
