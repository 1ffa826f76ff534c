"""The GPU report's workloads in eager PyTorch, with TF32 off."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

import side_torch
import torch
from gpu_cases import CALLS, PREDICT, TRAIN
from workloads import ARRAYS, OPERATIONS, Variants

DEVICE = "cuda"


def start(_threads: int) -> str:
    """Takes the GPU that NDNet's driver has described in NDNET_REPORT_GPU."""
    wanted = os.environ["NDNET_REPORT_GPU"]
    names = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    if wanted not in names:
        raise SystemExit(f"PyTorch {torch.__version__} has no CUDA device {wanted!r}.")
    torch.cuda.set_device(names.index(wanted))
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    return f"PyTorch {torch.__version__}"


def train(name: str) -> Variants:
    return side_torch.steps(TRAIN[name], DEVICE)


def predict(name: str) -> Variants:
    network = PREDICT[name]
    x = torch.from_numpy(network.batches()[0][0])

    def call(model: torch.nn.Module, layout: torch.memory_format) -> object:
        with torch.inference_mode():
            return model(x.to(DEVICE).contiguous(memory_format=layout)).cpu()

    models = side_torch.in_each_layout(network, DEVICE)
    return [partial(call, model.eval(), layout) for model, layout in models]


def gemm(name: str) -> Variants:
    return _queued(side_torch.product(name, DEVICE))


def arrays(name: str) -> Variants:
    operation = ARRAYS[name]
    a, b = torch.randn(2, operation.side, operation.side, device=DEVICE)
    if operation.name == "transposed copy":
        return _queued(a.T.contiguous)
    return _queued(partial(OPERATIONS[operation.name], torch, a, b, b[0]))


def _queued(call: Callable[[], torch.Tensor]) -> Variants:
    def run() -> float:
        for _ in range(CALLS - 1):
            call()
        return call().view(-1)[0].item()

    return [run]
