"""Walking a model, and forward hooks wherever a model runs."""

import copy
import gc
import pickle

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import assert_close, assert_same, noise

X = noise((4, 3), np.float32)


def mlp():
    nd.seed(0)
    return nn.Sequential(nn.Dense(3, 5), nn.Sequential(nn.Tanh(), nn.Dense(5, 2)))


def doubled(layer, inputs, output):
    return output * 2


def with_first_doubled(model, x):
    return model.sublayer("1")(model.sublayer("0")(x) * 2).detach()


def loaded(model, folder):
    nd.save(model, folder / "model", example=X)
    return nd.load(folder / "model")


def test_the_walks_have_pytorchs_order():
    def walks(library, named):
        shared = library.Tanh()
        inner = library.Sequential(shared, library.ReLU())
        model, visited = library.Sequential(inner, shared, shared, library.Sigmoid()), []
        assert model.apply(visited.append) is model
        paths = {id(layer): path for path, layer in getattr(model, named)()}
        return [
            list(paths.values()),
            *([paths[id(x)] for x in xs] for xs in (model.children(), visited)),
        ]

    assert walks(nn, "named_layers") == walks(torch.nn, "named_modules")


@pytest.mark.parametrize("from_file", [False, True])
def test_a_hook_sees_a_call_and_can_be_removed(from_file, tmp_path):
    model, seen = loaded(mlp(), tmp_path) if from_file else mlp(), []
    handle = model.sublayer("1.0").register_forward_hook(lambda *call: seen.append(call))
    gc.collect()
    y = model(X).detach()
    ((layer, (x,), output),) = seen
    assert layer is model.sublayer("1.0")
    assert_same(x.detach(), model.sublayer("0")(X).detach())
    assert_same(output.detach(), nd.tanh(x).detach())
    handle.remove()
    handle.remove()
    assert_same(model(X).detach(), y)
    assert len(seen) == 1


def test_hooks_replace_the_output_in_turn_and_keep_gradients():
    layer = nn.Dense(3, 2)
    expected = np.asarray(layer(X).detach()) * 2 + 1
    with layer.register_forward_hook(doubled), layer.register_forward_hook(lambda _, __, y: y + 1):
        y = layer(X)
    y.sum().backward()
    assert_close(y, expected, np.float32)
    assert layer.bias.grad.tolist() == [8, 8]
    assert_close(layer(X) * 2 + 1, expected, np.float32)


class Parts(nn.Layer):
    def forward(self, x, factor=1):
        return {"scaled": x * factor, "rest": (x + 1, x + 2)}


def test_a_hook_has_the_structure_of_the_call():
    layer, other = Parts(), Parts()

    def swap(_, inputs, output):
        assert inputs[1:] == (3,)
        other(inputs[0])
        return {"scaled": output["scaled"], "rest": output["rest"][::-1]}

    with (
        layer.register_forward_hook(swap),
        layer.register_forward_hook(swap),
        layer.register_forward_hook(swap),
    ):
        assert_same(layer(X, 3)["rest"][0], X + 2)
    layer.register_forward_hook(lambda _, __, output: output["scaled"])
    for model in (layer, nn.Sequential(layer)):
        with pytest.raises(TypeError, match=r"must return None, or what the layer does.*'scaled'"):
            model(X)


def test_a_hook_on_a_recurrent_layer_sees_its_state():
    layer, seen = nn.LSTM(3, 2), []
    layer.register_forward_hook(lambda _, __, output: seen.append(output))
    layer(X[None], return_state=True)
    nn.Sequential(layer)(X[None])
    (y, (_, c)), alone = seen
    assert (c.shape, y.shape, alone.shape) == ((1, 1, 2), (1, 4, 2), (1, 4, 2))


@pytest.mark.parametrize("from_file", [False, True])
def test_a_predictor_calls_its_hooks_every_time(from_file, tmp_path):
    model, seen = loaded(mlp(), tmp_path) if from_file else mlp(), []
    plain, expected, earlier = model(X).detach(), with_first_doubled(model, X), nd.Predictor(model)
    replacing = model.sublayer("0").register_forward_hook(doubled)
    model.register_forward_hook(lambda _, __, y: seen.append(np.array(y)))
    predictor = nd.Predictor(model)
    for _ in range(3):
        assert_close(predictor(X), expected, np.float32)
    assert_close(np.array(seen), np.stack([np.asarray(expected)] * 3), np.float32)
    assert_close(earlier(X), plain, np.float32)
    replacing.remove()
    assert_close(predictor(X), plain, np.float32)


def test_a_trainer_calls_a_hook_on_every_step():
    model, seen = mlp(), []
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=0.1))
    trainer.step(X, X[:, :2])
    model.register_forward_hook(lambda _, __, y: seen.append(np.array(y.detach())))
    with pytest.warns(RuntimeWarning, match="op by op.*forward hook"):
        losses = [trainer.step(X, X[:, :2]) for _ in range(3)]
    assert losses == pytest.approx([np.mean((y - X[:, :2]) ** 2) for y in seen], rel=1e-5)
    assert losses[2] < losses[0]


class Spy(nn.Layer):
    def __init__(self):
        self.had_data = []

    def forward(self, x):
        self.had_data.append("traced" not in repr(x))
        return x


def test_a_trainer_goes_back_to_its_plan_when_the_hook_is_removed():
    model = mlp()
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=0.1))
    with model.register_forward_hook(doubled), pytest.warns(RuntimeWarning, match="op by op"):
        trainer.step(X, X[:, :2])
    model.replace("1.0", spy := Spy())
    trainer.step(X, X[:, :2])
    assert spy.had_data == [False]


def test_a_predictor_goes_back_to_plans_when_the_hook_is_removed():
    model = nn.Sequential(nn.Tanh(), spy := Spy())
    with model[0].register_forward_hook(doubled):
        predictor = nd.Predictor(model)
        predictor(X)
    for _ in range(3):
        assert_close(predictor(X), np.tanh(X), np.float32)
    assert spy.had_data == [True, False]


def test_a_file_keeps_what_a_hook_does_to_the_output(tmp_path):
    model = mlp()
    expected = with_first_doubled(model, X[:3])
    model[0].register_forward_hook(doubled)
    assert_close(nd.Predictor(loaded(model, tmp_path))(X[:3]), expected, np.float32)
    with (
        model[1].register_forward_hook(lambda *_: None),
        pytest.warns(UserWarning, match="only observe.*'1'"),
    ):
        loaded(model, tmp_path)
    model[1].register_forward_hook(lambda _, __, y: y * y.max().item())
    with pytest.raises(ValueError, match=r"cannot be stored as a graph.*'1'"):
        loaded(model, tmp_path)


def test_copies_have_the_hooks():
    model = mlp()
    expected = with_first_doubled(model, X)
    handle = model[0].register_forward_hook(doubled)
    twins = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    handle.remove()
    for twin in twins:
        assert_same(twin(X).detach(), expected)


class Holder(nn.Layer):
    def __init__(self):
        self.idle = nn.Dense(3, 2)

    def forward(self, x):
        return nn.linear(x, self.idle.weight)


def test_hooks_that_could_never_run_are_refused(tmp_path):
    with pytest.raises(ValueError, match="never calls the layer 'idle'"):
        loaded(Holder(), tmp_path).idle.register_forward_hook(doubled)
    with pytest.raises(TypeError, match="is a function"):
        mlp().register_forward_hook(None)
