"""PyTorch's layers, under NDNet's names and arguments."""

import torch
import torch.nn.functional as F
from torch import nn

from support.reference.by_pytorch import pad_volumes
from support.reference.windows import margins

from .pytorch_sequences import *  # noqa: F403
from .pytorch_transformers import *  # noqa: F403

Dropout, Flatten, ReLU, Sequential = nn.Dropout, nn.Flatten, nn.ReLU, nn.Sequential
Sigmoid, Tanh = nn.Sigmoid, nn.Tanh
LeakyReLU, ELU, SELU, GELU, SiLU = nn.LeakyReLU, nn.ELU, nn.SELU, nn.GELU, nn.SiLU
HardSwish, Softplus = nn.Hardswish, nn.Softplus


def ClippedReLU(slope=0, cut=20):  # noqa: N802
    return nn.Sequential(nn.LeakyReLU(slope), nn.Hardtanh(-torch.inf, cut))


class HardSigmoid(nn.Module):
    """PyTorch's own has a slope of float32's 1/6 in float64 too."""

    def forward(self, x):
        return F.relu6(x + 3) / 6


def _pad_same(layer, x, value):
    """PyTorch has no "same" at a stride, nor for a pool."""
    down, across = margins(x.shape[2:], layer.kernel_size, layer.stride, "same", layer.dilation)
    return F.pad(x, (*across, *down), value=value)


class Dense(nn.Linear):
    def __init__(self, *args, activation=None, **kwargs):
        super().__init__(*args, **kwargs)
        self.activation = getattr(torch, activation) if activation else nn.Identity()

    def forward(self, x):
        return self.activation(super().forward(x))


class Conv2D(nn.Conv2d):
    def __init__(self, *args, padding=0, **kwargs):
        self.same = padding == "same"
        super().__init__(*args, padding=0 if self.same else padding, **kwargs)

    def forward(self, x):
        return super().forward(_pad_same(self, x, 0) if self.same else x)


class Conv1D(nn.Conv1d):
    def __init__(self, *args, padding=0, **kwargs):
        super().__init__(*args, **kwargs)
        self.margins = padding

    def forward(self, x):
        window = self.kernel_size[0], self.stride[0], self.margins, self.dilation[0]
        return super().forward(F.pad(x, margins([x.shape[2]] * 2, *window)[0]))


class Conv3D(nn.Conv3d):
    def __init__(self, *args, padding=0, **kwargs):
        super().__init__(*args, **kwargs)
        self.margins = padding

    def forward(self, x):
        x, padding = pad_volumes(F, x, self.kernel_size, self.stride, self.margins, self.dilation)
        return F.conv3d(x, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)


class MaxPool3D(nn.MaxPool3d):
    def forward(self, x):
        size, stride, dilation = self.kernel_size, self.stride, self.dilation
        x, padding = pad_volumes(F, x, size, stride, self.padding, dilation, -torch.inf)
        return F.max_pool3d(x, size, stride, padding, dilation, self.ceil_mode)


class ConvTranspose2D(nn.ConvTranspose2d):
    def __init__(self, inputs, outputs, kernel_size, stride=1, padding=0, *args, **kwargs):
        self.same = padding == "same"
        padding = 0 if self.same else padding
        super().__init__(inputs, outputs, kernel_size, stride, padding, *args, **kwargs)

    def forward(self, x):
        size = [n * stride for n, stride in zip(x.shape[2:], self.stride, strict=True)]
        down, across = margins(size, self.kernel_size, self.stride, "same", self.dilation)
        return F.pad(super().forward(x), [-n * self.same for n in (*across, *down)])


AvgPool2D, Identity, LayerNorm, MaxPool1D = nn.AvgPool2d, nn.Identity, nn.LayerNorm, nn.MaxPool1d
RMSNorm = nn.RMSNorm
AdaptiveAvgPool2D, AvgPool3D = nn.AdaptiveAvgPool2d, nn.AvgPool3d


class Upsample2D(nn.Upsample):
    def __init__(self, scale_factor=None, mode="nearest", align_corners=None, size=None):
        super().__init__(size, scale_factor, mode, align_corners)


class GlobalAvgPool(nn.Module):
    def __init__(self, keepdims=False):
        super().__init__()
        self.keepdims = keepdims

    def forward(self, x):
        return x.mean(tuple(range(2, x.ndim)), self.keepdims)


class Reshape(nn.Sequential):
    def __init__(self, shape):
        super().__init__(nn.Flatten(), nn.Unflatten(1, shape))


class Standardize(nn.Module):
    def __init__(self, mean, std):
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).float())
        self.register_buffer("std", torch.tensor(std).float())

    def forward(self, x):
        return (x - self.mean) / self.std


class TableEncoder(nn.Module):
    """For a table of a number with holes, one of two categories, and a number."""

    def __init__(self, table):
        super().__init__()
        self.embedding_1 = nn.Parameter(F.pad(torch.rand(2, 3) * 2 - 1, (0, 0, 2, 0)))
        a, c = (torch.tensor([row[k] for row in table if row[k] is not None]).float() for k in "ac")
        self.register_buffer("mean", torch.tensor([a.mean(), 0, c.mean()]))
        self.register_buffer("std", torch.tensor([a.std(False) or 1, 1, c.std(False)]))

    def forward(self, x):
        scaled = ((x - self.mean) / self.std).nan_to_num()
        return torch.cat([scaled[:, ::2], x[:, :1].isnan(), self.embedding_1[x[:, 1].long()]], 1)


class LocalContrastNorm(nn.Module):
    def __init__(self, kernel, eps=0.1):
        super().__init__()
        self.eps = eps
        self.register_buffer("kernel", torch.tensor(kernel))

    def smooth(self, x):
        k = self.kernel if self.kernel.ndim == 2 else self.kernel.outer(self.kernel)
        return F.conv2d(x, k.expand(1, x.shape[1], -1, -1), padding="same") / x.shape[1]

    def forward(self, x):
        v = x - self.smooth(x)
        return v / (self.smooth(v * v).sqrt() + self.eps)


class MaxPool2D(nn.MaxPool2d):
    def __init__(self, kernel_size, stride=None, padding=0, **kwargs):
        self.same = padding == "same"
        super().__init__(kernel_size, stride, 0 if self.same else padding, **kwargs)

    def forward(self, x):
        return super().forward(_pad_same(self, x, -torch.inf) if self.same else x)


class BatchNorm(nn.BatchNorm1d):
    def forward(self, x):
        return super().forward(x.flatten(2) if x.ndim > 2 else x).reshape(x.shape)


class Softmax(nn.Softmax):
    def __init__(self, axis=-1):
        super().__init__(axis)
