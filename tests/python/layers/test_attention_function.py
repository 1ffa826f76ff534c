"""`scaled_dot_product_attention` against PyTorch, at sizes on each side of its tiles' edges."""

from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import ndnet as nd
from ndnet import nn
from support.tables.checks import DTYPES, assert_close

attention = nn.scaled_dot_product_attention


@dataclass
class Case:
    query: tuple
    key: tuple
    value: tuple | None = None
    keeps: tuple | None = None
    adds: tuple | None = None
    options: dict = field(default_factory=dict)

    def draw(self, dtype):
        """The arrays that have gradients, and the bool mask if there is one."""
        rng = np.random.default_rng(0)
        shapes = [self.query, self.key, self.value or self.key]
        shapes += [] if self.adds is None else [self.adds]
        keeps = [] if self.keeps is None else [rng.random(self.keeps) < 0.6]
        return [rng.normal(size=shape).astype(dtype) for shape in shapes], keeps


CAUSAL, GROUPED = {"is_causal": True}, {"enable_gqa": True}
CASES = {
    "matrices": Case((5, 3), (7, 3), (7, 2)),
    "no batch": Case((2, 17, 8), (2, 9, 8)),
    "many tiles": Case((2, 2, 150, 32), (2, 2, 131, 32)),
    "odd features": Case((1, 2, 70, 19), (1, 2, 66, 19), (1, 2, 66, 83)),
    "scale": Case((2, 6, 4), (2, 6, 4), options={"scale": -3.0}),
    "causal": Case((2, 2, 150, 16), (2, 2, 150, 16), options=CAUSAL),
    "causal, more keys": Case((2, 40, 8), (2, 100, 8), options=CAUSAL),
    "causal, more queries": Case((2, 100, 8), (2, 40, 8), options=CAUSAL),
    "one long head": Case((600, 5), (600, 5), options=CAUSAL),
    "one query": Case((2, 6, 1, 83), (2, 2, 77, 83), keeps=(2, 1, 1, 77), options=GROUPED),
    "two queries": Case((2, 2, 64), (2, 9, 64), adds=(2, 9)),
    "one key": Case((2, 20, 4), (2, 1, 4)),
    "grouped": Case((2, 6, 70, 8), (2, 2, 70, 8), options=CAUSAL | GROUPED),
    "one key head": Case((2, 3, 9, 4), (2, 1, 9, 4)),
    "one query head": Case((9, 4), (2, 3, 9, 4)),
    "batches broadcast": Case((2, 1, 2, 9, 4), (3, 2, 7, 4), (1, 7, 5), keeps=(3, 1, 9, 7)),
    "bool matrix": Case((2, 2, 70, 8), (2, 2, 75, 8), keeps=(70, 75)),
    "bool keys": Case((3, 2, 20, 8), (3, 2, 70, 8), keeps=(3, 1, 1, 70)),
    "bool queries": Case((2, 20, 8), (2, 70, 8), keeps=(20, 1)),
    "additive": Case((2, 2, 70, 8), (2, 2, 75, 8), adds=(2, 2, 70, 75)),
    "additive heads": Case((2, 4, 20, 8), (2, 2, 9, 8), adds=(4, 20, 9), options=GROUPED),
    "additive keys": Case((2, 2, 70, 8), (2, 2, 75, 8), adds=(2, 1, 1, 75)),
    "additive vector": Case((2, 20, 8), (2, 9, 8), adds=(9,)),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def in_pytorch(case, arrays, keeps):
    leaves = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in arrays]
    with sdpa_kernel(SDPBackend.MATH):
        peer = torch.nn.functional.scaled_dot_product_attention
        return leaves, peer(*leaves, *map(torch.tensor, keeps), **case.options)


def weights_for(y, dtype, seed=1):
    return np.random.default_rng(seed).normal(size=tuple(y.shape)).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@each_case
def test_results_and_gradients_are_pytorchs(case, dtype):
    arrays, keeps = case.draw(dtype)
    peers, expected = in_pytorch(case, arrays, keeps)
    expected.backward(torch.tensor(weights_for(expected, dtype)))
    leaves = [nd.asarray(x, requires_grad=True) for x in arrays]
    y = attention(*leaves, *keeps, **case.options)
    y.backward(weights_for(y, dtype))
    assert_close(y, expected.detach(), dtype)
    for leaf, peer in zip(leaves, peers, strict=True):
        assert_close(leaf.grad, peer.grad, dtype)


def penalize(y, leaves, convert):
    """Leaves in each leaf the gradient of a function of all the first gradients."""
    (y * y * convert(weights_for(y, np.float64))).sum().backward(create_graph=True)
    penalty = sum((leaf.grad * leaf.grad).sum() for leaf in leaves)
    for leaf in leaves:
        leaf.grad = None
    penalty.backward()


@pytest.mark.filterwarnings("ignore:Using backward")
@each_case
def test_second_derivatives_are_pytorchs(case):
    arrays, keeps = case.draw(np.float64)
    peers, expected = in_pytorch(case, arrays, keeps)
    penalize(expected, peers, torch.tensor)
    leaves = [nd.asarray(x, requires_grad=True) for x in arrays]
    penalize(attention(*leaves, *keeps, **case.options), leaves, nd.asarray)
    for leaf, peer in zip(leaves, peers, strict=True):
        assert_close(leaf.grad, peer.grad, np.float64)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dropout_is_that_of_plain_ops_to_the_second_derivative(dtype):
    def plain(q, k, v):
        scores = nd.where(np.tri(70, 72, dtype=bool), q @ k.mT / 8**0.5, -np.inf)
        return nn.dropout(nn.softmax(scores), 0.3) @ v

    def run(function):
        arrays, _ = Case((2, 3, 70, 8), (2, 3, 72, 8)).draw(dtype)
        leaves = [nd.asarray(x, requires_grad=True) for x in arrays]
        nd.seed(5)
        y = function(*leaves)
        penalize(y, leaves, lambda x: x.astype(dtype))
        return [y, *(leaf.grad for leaf in leaves)]

    fused = run(lambda q, k, v: attention(q, k, v, dropout_p=0.3, is_causal=True))
    for ours, expected in zip(fused, run(plain), strict=True):
        assert_close(ours, np.asarray(expected.detach()), dtype)
