"""The workloads in PyTorch, whose matrix products are MKL's on x86."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import torch
from architectures import GPTS
from torch import nn
from workloads import LARGE_NETWORKS, NETWORKS, PRODUCTS, Network, Variants


class _FinalState(nn.Module):
    """Each direction's last output, taken from the state, which is the cheapest way."""

    def forward(self, result: tuple[torch.Tensor, Any]) -> torch.Tensor:
        h = result[1][0] if isinstance(result[1], tuple) else result[1]
        return torch.cat(tuple(h), 1)


class _Function(nn.Module):
    """A function of the input, or else of what each of some lists of layers makes of that."""

    def __init__(self, function: Callable[..., torch.Tensor], *branches: Any) -> None:
        super().__init__()
        self.function = function
        self.branches = nn.ModuleList(map(_chain, branches))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.function(*([branch(x) for branch in self.branches] or [x]))


class _Position(nn.Module):
    def __init__(self, length: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(length, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.weight


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int, *, causal: bool = False) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.inward, self.outward = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: torch.Tensor) -> Any:
        q, k, v = self.inward(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal)
        return self.outward(mixed.transpose(1, 2).flatten(2))


_LAYERS: dict[str, Callable[..., nn.Module]] = {
    "dense": nn.Linear,
    "conv": lambda inputs, outputs, size: nn.Conv2d(inputs, outputs, size, padding=size // 2),
    "norm1d": nn.BatchNorm1d,
    "norm2d": nn.BatchNorm2d,
    "relu": lambda: nn.ReLU(inplace=True),
    "pool": nn.MaxPool2d,
    "flatten": nn.Flatten,
    "lstm": lambda inputs, units, both: nn.LSTM(
        inputs, units, bidirectional=both, batch_first=True
    ),
    "gru": lambda inputs, units, both: nn.GRU(inputs, units, bidirectional=both, batch_first=True),
    "last": lambda _: _FinalState(),
    "filters": lambda inputs, outputs, size, stride, groups: nn.Conv2d(
        inputs, outputs, size, stride, size // 2, groups=groups, bias=False
    ),
    "patches": lambda inputs, outputs, size: nn.Conv2d(inputs, outputs, size, size),
    "unpatches": lambda inputs, outputs, size: nn.ConvTranspose2d(inputs, outputs, size, size),
    "average": lambda: nn.AdaptiveAvgPool2d(1),
    "hardswish": lambda: nn.Hardswish(inplace=True),
    "hardsigmoid": nn.Hardsigmoid,
    "silu": lambda: nn.SiLU(inplace=True),
    "sigmoid": nn.Sigmoid,
    "gelu": nn.GELU,
    "layernorm": nn.LayerNorm,
    "embedding": nn.Embedding,
    "position": _Position,
    "attention": _Attention,
    "causal": lambda width, heads, _: _Attention(width, heads, causal=True),
    "permute": lambda *axes: _Function(lambda x: x.permute(axes)),
    "mean": lambda axis: _Function(lambda x: x.mean(axis)),
    "add": lambda *branches: _Function(torch.add, *branches),
    "multiply": lambda *branches: _Function(torch.mul, *branches),
    "concat": lambda *branches: _Function(lambda *parts: torch.cat(parts, 1), *branches),
}


def start(threads: int) -> str:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    library = "MKL" if torch.backends.mkl.is_available() else "no MKL"  # type: ignore[no-untyped-call]
    return f"PyTorch {torch.__version__} ({library})"


def build(network: Network) -> nn.Module:
    return _chain(network.layers)


def _chain(layers: list[tuple[Any, ...]]) -> nn.Module:
    return nn.Sequential(*(_LAYERS[kind](*sizes) for kind, *sizes in layers))


def in_each_layout(network: Network, device: str) -> list[tuple[nn.Module, torch.memory_format]]:
    layouts = [torch.contiguous_format, *[torch.channels_last] * (len(network.row) == 3)]
    return [
        (build(network).to(device, memory_format=layout), layout)  # type: ignore[call-overload]
        for layout in layouts
    ]


def train(name: str) -> Variants:
    return steps((NETWORKS | LARGE_NETWORKS | GPTS)[name], "cpu")


def steps(network: Network, device: str) -> Variants:
    return [_step(network, *each, device) for each in in_each_layout(network, device)]


def _step(
    network: Network, model: nn.Module, layout: torch.memory_format, device: str
) -> Callable[[], float]:
    optimizer = getattr(torch.optim, network.optimizer)(model.parameters(), fused=True)
    batches = itertools.cycle(network.batches())

    def step() -> float:
        x, y = map(torch.from_numpy, next(batches))
        if device != "cpu":
            x, y = x.to(device), y.to(device)
        optimizer.zero_grad()
        logits = model(x.contiguous(memory_format=layout))
        if network.symbols:
            logits, y = logits.flatten(0, 1), y.flatten()
        loss = nn.functional.cross_entropy(logits, y)
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        return loss.item()

    return step


def gemm(name: str) -> Variants:
    return [product(name, "cpu")]


def product(name: str, device: str) -> Callable[[], torch.Tensor]:
    case = PRODUCTS[name]
    a, b, out = (torch.from_numpy(matrix).to(device) for matrix in case.operands())
    a, b = (a.T if case.form == "TAB" else a), (b.T if case.form == "ATB" else b)
    return lambda: torch.mm(a, b, out=out)
