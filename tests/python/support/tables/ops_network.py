from ndnet import nn
from support.reference import network as ref, windows

from .inputs import B, N, normal, tied
from .rows import Op

ROWS = [
    Op(nn.softmax, ref.softmax, (B, N)),
    Op(nn.softmax, ref.softmax, normal(B, 4, N, mean=1000), axis=1),
    Op(nn.log_softmax, ref.log_softmax, normal(B, N, deviation=5)),
    Op(nn.log_softmax, ref.log_softmax, normal(B, N, mean=-1000), axis=0),
    Op(nn.conv2d, windows.conv2d, (B, 2, 5, 4), (N, 2, 3, 2), (N,), padding=1),
    Op(nn.conv2d, windows.conv2d, (B, N, 5, 4), (2, N, 2, 2), stride=2, dilation=(2, 1)),
    Op(nn.conv2d, windows.conv2d, (B, 4, 3, N), (6, 2, 2, 4), stride=2, padding="same", groups=2),
    Op(nn.max_pool2d, windows.max_pool2d, (B, N, 5, 4), kernel_size=2),
    Op(nn.max_pool2d, windows.max_pool2d, tied(B, N, 4, 4), kernel_size=3, stride=1, smooth=False),
]
