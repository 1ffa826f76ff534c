"""`scaled_dot_product_attention` against PyTorch, at sizes on each side of its tiles' edges."""

from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import ndnet as nd
from ndnet import nn
from support.small_models import layer
from support.tables.checks import DTYPES, assert_close, assert_same, noise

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


@pytest.mark.parametrize("dtype", DTYPES)
@each_case
def test_results_and_gradients_are_pytorchs(case, dtype):
    arrays, keeps = case.draw(dtype)
    peers, expected = in_pytorch(case, arrays, keeps)
    expected.backward(torch.tensor(noise(expected.shape)))
    leaves = [nd.asarray(x, requires_grad=True) for x in arrays]
    y = attention(*leaves, *keeps, **case.options)
    y.backward(noise(y.shape, dtype))
    assert_close(y, expected.detach(), dtype)
    for leaf, peer in zip(leaves, peers, strict=True):
        assert_close(leaf.grad, peer.grad, dtype)


def penalize(y, leaves, convert):
    """Leaves in each leaf the gradient of a function of all the first gradients."""
    (y * y * convert(noise(y.shape))).sum().backward(create_graph=True)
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


def column(*values):
    return np.array(values, np.float32)[:, None]


@pytest.mark.parametrize("hidden", [False, -np.inf])
@pytest.mark.parametrize("repeats", [1, 20])
def test_a_fully_masked_row_gives_zeros_and_no_nan(hidden, repeats):
    mask = np.array([[hidden] * 2, [0.0 if hidden else True] * 2] * repeats)
    arrays = np.zeros((2 * repeats, 1), np.float32), column(0, 0), column(2, 4)
    q, k, v = (nd.asarray(x, requires_grad=True) for x in arrays)
    y = attention(q, k, v, mask)
    y.sum().backward()
    assert_same(y.detach(), column(*[0, 3] * repeats))
    assert_same(v.grad, column(repeats / 2, repeats / 2))
    assert not np.any(np.asarray(q.grad))
    assert not np.any(np.asarray(k.grad))


def test_grouped_heads_share_consecutively():
    q, k, v = np.zeros((4, 1, 1)), np.zeros((2, 1, 1)), np.array([10.0, 20]).reshape(2, 1, 1)
    assert attention(q, k, v, enable_gqa=True).reshape(-1).tolist() == [10, 10, 20, 20]


def test_the_lowest_float_as_a_mask_weighs_a_hidden_row_evenly_both_ways():
    mask = np.full((8, 4), np.finfo(np.float32).min)
    v = nd.asarray(column(1, 2, 3, 6), requires_grad=True)
    y = attention(np.ones((8, 1), np.float32), column(1, 2, 3, 4), v, mask)
    y.sum().backward()
    assert_same(y.detach(), column(*[3] * 8))
    assert_same(v.grad, column(2, 2, 2, 2))


@pytest.mark.parametrize("queries", [1, 20])
def test_a_nan_key_reaches_only_the_queries_that_see_it(queries):
    q, k = np.ones((queries, 1), np.float32), column(1, 1, np.nan, 1)
    assert np.isnan(attention(q, k, column(1, 1, 1, 1))).all()
    causal = np.asarray(attention(q, k, column(1, 1, 1, 1), is_causal=True))
    assert np.isnan(causal).ravel().tolist() == [i >= 2 for i in range(queries)]


def test_dropping_everything_gives_zeros():
    x = np.ones((5, 3))
    assert_same(attention(x, x, x, dropout_p=1), np.zeros((5, 3)))


@pytest.mark.parametrize(
    ("shapes", "options", "words"),
    [
        ([(3,), (2, 3), (2, 3)], {}, r"shape \(\.\.\., length, features\)"),
        ([(2, 3), (2, 4), (2, 3)], {}, "as many features"),
        ([(2, 3), (2, 3), (5, 3)], {}, "one length"),
        ([(4, 2, 3), (2, 2, 3), (2, 2, 3)], {}, "set enable_gqa"),
        ([(4, 2, 3), (3, 2, 3), (3, 2, 3)], {"enable_gqa": True}, "multiple of the key's 3"),
        ([(4, 2, 3), (2, 2, 3), (4, 2, 3)], {"enable_gqa": True}, "as many heads"),
        ([(2, 1, 2, 3), (3, 1, 2, 3), (2, 3)], {}, "cannot be broadcast"),
        ([(2, 3), (4, 3), (4, 3)], {"attn_mask": np.ones((4, 2), bool)}, r"= \(2, 4\)"),
        ([(2, 3)] * 3, {"attn_mask": np.ones((2, 2), int)}, "must be bool .* got int64"),
        ([(2, 3)] * 3, {"dropout_p": 1.5}, "dropout_p must be from 0 to 1"),
        ([(2, 3)] * 3, {"scale": np.nan}, "scale must be finite"),
    ],
)
def test_bad_input_is_refused_with_its_cause(shapes, options, words):
    with pytest.raises((ValueError, TypeError), match=f"scaled_dot_product_attention: .*{words}"):
        attention(*map(np.ones, shapes), **options)


def test_a_saved_model_drops_weights_only_in_training(tmp_path):
    def forward(self, x):
        h = self.dense(x)
        return attention(h, h, h, dropout_p=0.5 if self.training else 0, is_causal=True)

    model, x = layer(forward, dense=nn.Dense(3, 3)), noise((4, 9, 3), np.float32)
    nd.save(model, tmp_path / "model", example=x[:2, :5], dynamic_axes=(0, 1))
    loaded, results = nd.load(tmp_path / "model"), []
    for training in (True, False):
        for each in (model, loaded):
            nd.seed(3)
            results.append(np.asarray(each.train(training)(x).detach()))
    assert_same(results[1], results[0])
    assert_same(results[3], results[2])
    assert not np.array_equal(results[0], results[2])
