import numpy as np

from ndnet import nn
from support.reference import spatial as ref

from .inputs import B, N, normal, tied
from .rows import Layer, Op, make


def layer_norm(x, *parameters):
    return nn.layer_norm(x, x.shape[-1], *parameters)


OPS = [
    Op(nn.conv1d, ref.conv1d, (B, 2, N), (3, 2, 4), (3,), stride=2, padding="same"),
    Op(nn.conv_transpose2d, ref.conv_transpose2d, (B, 2, 3, 2), (2, N, 3, 2), (N,), stride=2),
    Op(nn.max_pool1d, ref.max_pool1d, tied(B, N, 7), kernel_size=2, ceil_mode=True, smooth=False),
    Op(nn.avg_pool2d, ref.avg_pool2d, (B, N, 5, 4), kernel_size=3, stride=2, padding=1),
    Op(nn.upsample2d, ref.upsample2d, (B, N, 2, 3), scale_factor=2),
    Op(nn.upsample2d, ref.upsample2d, (B, 2, 3, N), size=(4, 9), mode="bilinear"),
    Op(layer_norm, ref.layer_norm, normal(B, N, mean=1000, deviation=3)),
    Op(layer_norm, ref.layer_norm, normal(B, 2, N, deviation=3), (N,), (N,)),
]

DECODER = make.Sequential(
    make.Dense(3, 24), make.Reshape((4, 2, 3)), make.ConvTranspose2D(4, 5, 4, 2, 1), make.ReLU(),
    make.Upsample2D(2, "bilinear"), make.Conv2D(5, 6, 3), make.AvgPool2D(2), make.GlobalAvgPool(),
)  # fmt: skip
SIGNAL = make.Sequential(
    make.Conv1D(2, 9, 3), make.ReLU(), make.MaxPool1D(2), make.Conv1D(9, 4, 2), make.LayerNorm(4)
)
GAPS = make.Sequential(make.ConvTranspose2D(3, 9, 2, stride=3), make.ReLU())

LAYERS = [
    Layer(make.Conv1D(3, 17, 3), (B, 3, 9)),
    Layer(make.Conv1D(4, 6, 3, stride=2, padding=2, dilation=2, groups=2, bias=False), (B, 4, 8)),
    Layer(make.Conv1D(9, 9, 4, stride=3, padding="same", groups=9), (B, 9, 7)),
    Layer(make.Conv1D(2, 3, 3, stride=2, padding="causal", dilation=2), (B, 2, 7)),
    Layer(make.ConvTranspose2D(3, 17, 3), (B, 3, 4, 2)),
    Layer(make.ConvTranspose2D(4, 6, (3, 4), (2, 3), 1, (1, 2), groups=2), (B, 4, 3, 2)),
    Layer(make.ConvTranspose2D(9, 9, 3, 2, "same", groups=9), (B, 9, 2, 3)),
    Layer(make.ConvTranspose2D(2, 3, 2, output_padding=2, bias=False, dilation=3), (B, 2, 1, 3)),
    Layer(make.MaxPool1D(3, 2, 1, 2, ceil_mode=True), (B, 17, 8)),
    Layer(make.MaxPool2D(3, 2, ceil_mode=True), (B, 5, 6, 2)),
    Layer(make.MaxPool2D(2, 2, 1, ceil_mode=True), (B, 5, 5, 4)),
    Layer(make.AvgPool2D(2), (B, 3, 5, 6)),
    Layer(make.AvgPool2D(3, 2, 1, ceil_mode=True), (B, 17, 6, 7)),
    Layer(make.AvgPool2D((3, 2), 2, 1, True, count_include_pad=False), (B, 8, 6, 5)),
    Layer(make.GlobalAvgPool(), (B, 17, 3, 5)),
    Layer(make.GlobalAvgPool(keepdims=True), (B, 3, 7)),
    Layer(make.Upsample2D(2), (B, 17, 2, 3)),
    Layer(make.Upsample2D((1.5, 0.6)), (B, 2, 5, 7)),
    Layer(make.Upsample2D(size=(7, 3)), (B, 4, 3, 5)),
    Layer(make.Upsample2D((2.5, 3), "bilinear"), (B, 9, 3, 2)),
    Layer(make.Upsample2D(size=(1, 8), mode="bilinear", align_corners=True), (B, 3, 4, 3)),
    Layer(make.LayerNorm(19), (B, 30, 19)),
    Layer(make.LayerNorm((33, 35), eps=0.1, bias=False), (B, 33, 35)),
    Layer(make.LayerNorm(8, elementwise_affine=False), (B, 8)),
    Layer(make.RMSNorm(19, eps=0.01), (B, 3, 19)),
    Layer(make.LocalContrastNorm([1.0, 2.0, 1.0]), (B, 3, 4, 5)),
    Layer(make.LocalContrastNorm([[1.0] * 5] * 3, eps=0.5), (B, 1, 5, 3)),
    Layer(make.Standardize(0.5, 2), (B, 7)),
    Layer(make.Standardize(np.zeros((2, 1, 1)).tolist(), [1, 2, 3]), (B, 2, 4, 3)),
    Layer(make.Reshape((4, -1)), (B, 2, 3, 2)),
    Layer(make.Identity(), (B, 5)),
    Layer(make.Sequential(make.ConvTranspose2D(16, 17, 3), make.ReLU()), (B, 16, 8, 8)),
    Layer(GAPS, (B, 3, 2, 2)),
    Layer(SIGNAL, (B, 2, 12)),
    Layer(DECODER, (B, 3)),
]
