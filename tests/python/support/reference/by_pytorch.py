"""The ops whose reference is PyTorch's own function, in float64 and with its gradients."""

import numpy as np

from .windows import margins


def _reference(function):
    """The function takes `torch.nn.functional`, and then tensors and options."""

    def run(*given, **options):
        import torch

        def convert(x):
            is_array = isinstance(x, np.ndarray)
            return torch.tensor(x.copy(), requires_grad=x.dtype.kind == "f") if is_array else x

        arguments = [convert(x) for x in given]
        y = function(torch.nn.functional, *arguments, **options)

        def backward(g):
            return [
                torch.autograd.grad(y, x, torch.tensor(g.copy()), retain_graph=True)[0].numpy()
                if x.requires_grad
                else None
                for x in arguments
                if torch.is_tensor(x)
            ]

        return y.detach().numpy(), lambda g: backward(np.asarray(g))

    return run


def pad_volumes(functional, x, kernel, stride, padding, dilation=1, fill=0):
    """The volumes and PyTorch's padding for them. It has no "same" at a stride, nor for a pool."""
    if padding != "same":
        return x, padding
    window = [np.broadcast_to(sizes, 3).tolist() for sizes in (kernel, stride, dilation)]
    cells = margins(x.shape[2:], *window[:2], "same", window[2])
    return functional.pad(x, [n for ends in cells[::-1] for n in ends], value=fill), 0


@_reference
def conv3d(functional, x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    x, padding = pad_volumes(functional, x, weight.shape[2:], stride, padding, dilation)
    return functional.conv3d(x, weight, bias, stride, padding, dilation, groups)


@_reference
def max_pool3d(functional, x, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False):
    stride = stride or kernel_size
    x, padding = pad_volumes(functional, x, kernel_size, stride, padding, dilation, -np.inf)
    return functional.max_pool3d(x, kernel_size, stride, padding, dilation, ceil_mode)


@_reference
def avg_pool3d(functional, x, *window, **options):
    return functional.avg_pool3d(x, *window, **options)


@_reference
def adaptive_avg_pool2d(functional, x, output_size):
    return functional.adaptive_avg_pool2d(x, output_size)


@_reference
def grid_sample(functional, x, grid, align_corners=False, **options):
    return functional.grid_sample(x, grid, align_corners=align_corners, **options)


@_reference
def ctc_loss(functional, logits, *integers, **options):
    return functional.ctc_loss(logits.log_softmax(2).transpose(0, 1), *integers, **options)


@_reference
def weighted_take(functional, x, indices, weights):
    is_inside = (indices >= 0) & (indices < x.shape[2])
    chosen = functional.one_hot(indices * is_inside, x.shape[2]) * (weights * is_inside)[..., None]
    return x @ chosen.sum(1).mT
