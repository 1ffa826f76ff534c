"""Weights that PyTorch loads load here too."""

import pytest
import safetensors.torch
import torch

import ndnet as nd
from ndnet import nn


@pytest.mark.parametrize(
    ("counter", "expected"), [(None, 0), (torch.tensor(7.0).half(), 7), (torch.tensor([7]), 7)]
)
def test_batch_norm_takes_any_counter_that_pytorch_takes(counter, expected):
    theirs, ours = torch.nn.Sequential(torch.nn.BatchNorm1d(2)), nn.Sequential(nn.BatchNorm(2))
    state = {name: value + 2 for name, value in theirs.state_dict().items() if value.ndim}
    state |= {} if counter is None else {"0.num_batches_tracked": counter}
    theirs.load_state_dict(state)
    assert ours.load_state_dict(state) == ([], [])
    assert ours.state_dict()["0.num_batches_tracked"].item() == expected
    for name, value in theirs.state_dict().items():
        assert ours.state_dict()[name].tolist() == value.tolist()


def test_a_tied_weight_needs_only_one_of_its_names(tmp_path):
    theirs = torch.nn.Sequential(torch.nn.Embedding(5, 3), torch.nn.Linear(3, 5, bias=False))
    theirs[1].weight = theirs[0].weight
    safetensors.torch.save_model(theirs, tmp_path / "tied.safetensors")
    state = nd.io.read(tmp_path / "tied.safetensors")
    ours = nn.Sequential(nn.Embedding(5, 3), nn.Dense(3, 5, bias=False))
    with pytest.raises(ValueError, match="Missing"):
        ours.load_state_dict(state)

    ours[1].weight = ours[0].weight
    assert ours.load_state_dict(state) == ([], [])
    assert ours[1].weight.tolist() == theirs[1].weight.tolist()
    assert ours.load_state_dict({}, strict=False) == (["0.weight", "1.weight"], [])
