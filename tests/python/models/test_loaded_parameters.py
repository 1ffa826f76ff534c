"""A loaded model follows a change of its parameters as its code would, or says why it cannot."""

import copy

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.small_models import layer, losses, mlp, normal, same

X = normal(5, 4)


@pytest.fixture
def loaded(tmp_path):
    def save_and_load(model):
        nd.save(model, tmp_path / "model", example=None if nd.Predictor(model).inputs else X)
        return nd.load(tmp_path / "model")

    return save_and_load


def test_new_parameters_of_another_shape_run_train_copy_and_save(loaded):
    original, model = mlp(), loaded(mlp())
    earlier = nd.Predictor(model)
    for each in (original, model):
        each.head.weight, each.head.bias = nn.Parameter(normal(7, 6)), nn.Parameter(normal(7))
    assert nd.Predictor(model).outputs[0].shape == ("batch", 7)
    assert losses(model) == losses(original)
    for each in (model, copy.deepcopy(model), loaded(model)):
        same(nd.Predictor(each)(X), nd.Predictor(original)(X))
    same(earlier(X), nd.Predictor(mlp())(X))


def test_a_parent_that_reads_its_childs_weight_follows_a_replacement(loaded):
    original = layer(lambda self, x: self.head(x) / self.head.weight.sum(1), head=nn.Dense(4, 3))
    model, head = loaded(original), nn.Dense(4, 6)
    same(model.replace("head", head)(X), original.replace("head", head)(X))
    with pytest.raises(RuntimeError, match=r"reads 'head\.weight'"):
        model.replace("head", nn.Identity())(X)


def test_a_layer_keeps_a_tied_weight_when_the_other_owner_is_replaced(loaded):
    original, first = nn.Sequential(a=nn.Dense(4, 4), b=nn.Dense(4, 4)), nn.Dense(4, 4)
    original.b.weight = original.a.weight
    model = loaded(original)
    for tied in (model.a, model.b):
        with pytest.raises(ValueError, match="is tied"):
            tied.weight = nn.Parameter(np.eye(4))
    same(model.replace("a", first)(X), original.replace("a", first)(X))


def test_a_shared_layer_takes_a_new_parameter(loaded):
    dense = nn.Dense(4, 4, bias=False)
    model = loaded(nn.Sequential(a=dense, b=dense))
    model.b.weight = nn.Parameter(2 * np.eye(4))
    same(model(X), 4 * X)


def test_adding_or_removing_a_parameter_is_refused_at_once(loaded):
    model = loaded(nn.Dense(4, 3, bias=False))
    before = model(X)
    with pytest.raises(ValueError, match="no parameter 'bias'"):
        model.bias = nn.Parameter(np.ones(3))
    with pytest.raises(ValueError, match="'weight', so it cannot be removed"):
        model.weight = None
    same(model(X), before)
