"""What someone who comes from PyTorch tries first either works, or says what to do instead."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_equal
from sklearn.preprocessing import StandardScaler

import ndnet as nd
import ndnet.onnx
from ndnet import nn

IDS, LENGTHS = np.ones((4, 6), np.int64), np.full(4, 6)


@pytest.mark.parametrize("name", ["RNN", "LSTM", "GRU"])
def test_batch_first_is_taken_and_time_first_is_refused(name):
    theirs, ours = (getattr(space, name)(3, 2, batch_first=True) for space in (torch.nn, nn))
    ours.load_state_dict(theirs.state_dict())
    x = torch.linspace(-1, 1, 60).reshape(4, 5, 3)
    np.testing.assert_allclose(ours(x), theirs(x)[0].detach(), atol=1e-6)
    with pytest.raises(ValueError, match=r"always \(batch, time, features\)"):
        getattr(nn, name)(3, 2, batch_first=False)


def test_bfloat16_weights_load_exactly():
    theirs, ours = torch.nn.Linear(3, 2).bfloat16(), nn.Dense(3, 2)
    ours.load_state_dict(dict(theirs.named_parameters()))
    assert_equal(np.asarray(ours.weight), theirs.weight.detach().float().numpy())


@pytest.mark.parametrize(
    ("model", "words"), [(torch.nn.ReLU(), "PyTorch module"), (StandardScaler(), "ndnet.sklearn")]
)
def test_another_librarys_model_is_named(model, words, tmp_path):
    for use in (nd.Predictor, nn.Sequential, lambda m: nd.save(m, tmp_path / "m", example=IDS)):
        with pytest.raises(TypeError, match=words):
            use(model)


def test_another_librarys_file_is_named(tmp_path):
    torch.save({}, tmp_path / "weights")
    with pytest.raises(ValueError, match=r"torch\.save"):
        nd.load(tmp_path / "weights")
    ndnet.onnx.save(nn.Embedding(2, 2), tmp_path / "graph", example=IDS)
    with pytest.raises(ValueError, match="looks like an ONNX file"):
        nd.load(tmp_path / "graph")


def test_slips_in_saving_a_sequence_model_are_explained(tmp_path):
    model = nn.Sequential(nn.Embedding(2, 2), nn.RecurrentMean())
    with pytest.raises(ValueError, match="Several inputs go in a tuple"):
        nd.save(model, tmp_path / "model", example=[IDS, LENGTHS])
    nd.save(model, tmp_path / "model", example=(IDS, LENGTHS))
    with pytest.raises(ValueError, match=r"save it with dynamic_axes=\(0, 1\)"):
        nd.load(tmp_path / "model")(IDS[:, :3], LENGTHS // 2)
