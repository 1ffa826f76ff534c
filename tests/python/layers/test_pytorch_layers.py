"""Every row of the table of layers against PyTorch, with the state_dict going both ways."""

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn
from support.tables import LAYERS, pytorch
from support.tables.checks import DTYPES, assert_all_close, assert_close, gradients_of, noise


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("row", LAYERS, ids=str)
def test_same_state_dict_same_results(row, dtype):
    source, _ = row.build(nn, dtype)
    peer = row.recipe.build(pytorch).double()
    peer.load_state_dict({k: torch.tensor(np.asarray(v)) for k, v in source.state_dict().items()})
    layer = row.recipe.build(nn).astype(dtype)
    layer.load_state_dict(peer.state_dict())
    assert list(layer.state_dict()) == list(peer.state_dict())
    for training in row.modes:
        x = torch.tensor(row.draw(batch=5), requires_grad=True)
        y = peer.train(training)(x)
        g = noise(y.shape)
        y.backward(torch.tensor(g))
        assert_close(layer.train(training)(row.draw(dtype, batch=5)), y.detach(), dtype)
        assert_close(layer.backward(g), x.grad, dtype)
        assert_all_close(gradients_of(layer), gradients_of(peer), dtype)
        assert_all_close(layer.state_dict(), peer.state_dict(), dtype)


def test_positions_start_as_standard_normal_numbers():
    weight = np.asarray(nn.PositionEmbedding(100, 100).weight)
    quantiles = np.quantile(weight, [0.0228, 0.1587, 0.5, 0.8413, 0.9772])
    np.testing.assert_allclose(quantiles, [-2, -1, 0, 1, 2], atol=0.1)


@pytest.mark.parametrize(
    "row", [r for r in LAYERS if r.recipe.name != "PositionEmbedding"], ids=str
)
def test_initial_values_are_distributed_as_in_pytorch(row):
    def sample(library):
        states = [row.recipe.build(library).state_dict() for _ in range(20)]
        return {name: np.ravel([np.asarray(s[name]) for s in states]) for name in states[0]}

    nd.seed(0)
    torch.manual_seed(0)
    ours, theirs = sample(nn), sample(pytorch)
    assert ours.keys() == theirs.keys()
    for name, values in ours.items():
        assert values.dtype == theirs[name].dtype
        # The ends of n uniform numbers lie within about 1/n of the range from its bounds.
        slack = np.ptp(theirs[name]) * 10 / values.size
        assert abs(values.min() - theirs[name].min()) <= slack, name
        assert abs(values.max() - theirs[name].max()) <= slack, name
