"""The members that every layer has."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import state_of

X = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
G = np.ones((4, 2), np.float32)


@pytest.fixture
def model():
    nd.seed(0)
    return nn.Sequential(body=nn.Sequential(nn.Dense(3, 5), nn.BatchNorm(5)), head=nn.Dense(5, 2))


@pytest.mark.parametrize("dtype", ["f8", "i8", "u1"])
def test_inputs_are_converted(dtype):
    layer = nn.Dense(3, 2)
    assert_array_equal(layer(np.ones((1, 3), dtype)), layer(np.ones((1, 3), "f4")), strict=True)


def test_backward_stops_at_the_input_adds_gradients_and_changes_no_weight():
    layer, leaf = nn.Dense(3, 2), nd.asarray(X, requires_grad=True)
    before = state_of(layer)
    for times in 1, 2:
        layer(X * 100)
        layer(leaf * 1)
        assert_allclose(layer.backward(G), G @ before["weight"], atol=1e-6)
        assert_allclose(layer.weight.grad, times * G.T @ X, atol=1e-6)
    assert leaf.grad is None
    assert_equal(state_of(layer), before)
    assert layer.zero_grad() is layer
    assert layer.weight.grad is None


def test_backward_layer_by_layer_equals_backward_of_the_whole(model):
    model(X)
    whole = model.backward(X[:, :2])
    model.head(model.body(X))
    assert_allclose(model.body.backward(model.head.backward(X[:, :2])), whole, atol=1e-6)


@pytest.mark.parametrize(
    "before",
    [
        lambda model: None,
        lambda model: nn.Sequential(model)(X),
        lambda model: (model(X), model.backward(G)),
        lambda model: (model(X), nd.no_grad()(lambda: model(X))()),
        lambda model: ThreadPoolExecutor(1).submit(model, X).result(),
    ],
    ids=["no call", "inner call", "twice", "no_grad", "another thread"],
)
def test_backward_needs_a_call(model, before):
    before(model)
    with pytest.raises(RuntimeError, match="backward needs a call"):
        model.backward(G)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: optim.SGD(model.parameters()).update(model.head.bias, G[0]),
        lambda model: model.load_state_dict(model.state_dict()),
        lambda model: model.astype(nd.float64),
        lambda model: nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters())).step(X, G),
    ],
    ids=["optimizer", "load", "astype", "trainer"],
)
def test_backward_refuses_changed_weights(model, change):
    model(X)
    change(model)
    with pytest.raises(RuntimeError, match="weights have changed"):
        model.backward(G)


def test_backward_survives_a_gradient_of_the_wrong_shape(model):
    model(X)
    with pytest.raises(ValueError, match=r"\(4, 2\), got \(4, 3\)"):
        model.backward(X)
    assert model.backward(G).shape == X.shape


def test_backward_follows_a_write_through_a_view():
    class Masked(nn.Layer):
        def forward(self, x):
            h = x * 2
            h[:, 0] = 0
            return h

    layer = Masked()
    layer(X)
    assert_array_equal(layer.backward(X), X * [0, 2, 2])


def test_backward_refuses_a_write_that_it_cannot_follow():
    class Masked(nn.Layer):
        def forward(self, x):
            h = x * 2
            h.detach()[:, 0] = x[:, 1]
            return h

    layer = Masked()
    assert_array_equal(layer(X)[:, 0], X[:, 1])
    with pytest.raises(RuntimeError, match="in place"):
        layer.backward(X)


def test_an_optimizers_handles_stay_good_through_loading_and_astype(model):
    bias = model.head.bias
    optimizer = optim.SGD(model.parameters(), lr=1, momentum=0.5)
    model.load_state_dict({"head.bias": [1, 2]}, strict=False)
    assert model.astype("float64") is model
    model(X).sum().backward()
    optimizer.step()
    assert bias is model.head.bias
    assert_array_equal(bias, np.array([-3.0, -2.0]), strict=True)
    assert model.state_dict()["body.1.num_batches_tracked"].dtype == np.int64
    with pytest.raises(ValueError, match="int32"):
        model.astype(nd.int32)


def test_state_is_copied_both_ways(model):
    state, before = state_of(model), state_of(model)
    model.load_state_dict(state)
    for array in state.values():
        array[...] = 7
    assert_equal(state_of(model), before)


def test_loading_is_all_or_nothing_and_lists_every_fault(model):
    before = state_of(model)
    state = {name: array + 1 for name, array in before.items()}
    with pytest.raises(TypeError, match=r"head\.bias"):
        model.load_state_dict({**state, "head.bias": "text"})
    del state["body.0.bias"]
    state.update({"extra": X, "head.weight": X, "head.bias": X})
    with pytest.raises(ValueError, match=r"body\.0\.bias.*extra.*head\.weight.*head\.bias"):
        model.load_state_dict(state)
    with pytest.raises(ValueError, match="Wrong shape"):
        model.load_state_dict(state, strict=False)
    assert_equal(state_of(model), before)


def test_modes_reach_every_sublayer(model):
    assert model.eval() is model
    assert not model.body[1].training
    assert model.train() is model
    assert model.body[1].training


@pytest.mark.parametrize("with_trainer", [False, True])
def test_freezing_stops_decay_momentum_and_statistics_but_not_gradients(model, with_trainer):
    optimizer = optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=0.1)
    trainer = nd.Trainer(model, nn.mse_loss, optimizer)

    def changed_by_a_step():
        before = state_of(model)
        if with_trainer:
            trainer.step(X, G)
        else:
            nn.mse_loss(model(X), G).backward()
            optimizer.step()
        return {name for name, array in state_of(model).items() if (array != before[name]).any()}

    everything = changed_by_a_step()
    model.body[1].trainable = False
    assert changed_by_a_step() == {"body.0.weight", "body.0.bias", "head.weight", "head.bias"}
    model.trainable = True
    assert changed_by_a_step() == everything == set(model.state_dict())


def test_replace_and_sublayer(model):
    head = nn.Dense(5, 7)
    model.eval().replace("head", head)
    assert model.sublayer("head") is model.head is head
    assert not head.training
    assert model(X).shape == (4, 7)
    with pytest.raises(ValueError, match="'body', 'head'"):
        model.replace("tail", head)


def test_summary_lists_shapes_and_counts_and_changes_nothing(model):
    model.head.trainable = False
    before = state_of(model)
    *rows, total = model.summary(X).splitlines()
    assert rows[-1].split() == ["head", "Dense", "(4,", "2)", "12", "frozen"]
    assert total == "42 parameters, 30 trainable"
    assert_equal(state_of(model), before)


def test_loading_loosely_returns_the_names_that_were_left_out():
    dense, weight = nn.Dense(2, 1), np.ones((1, 2))
    assert dense.load_state_dict({"weight": weight, "other": weight}, strict=False) == (
        ["bias"],
        ["other"],
    )
    assert dense.load_state_dict(dense.state_dict()) == ([], [])


def test_filling_and_indexing_a_container_allocates_the_same_at_any_length():
    def peak_bytes(count):
        series = nn.LayerList(nn.ReLU() for _ in range(count))
        named = nn.LayerDict({f"layer{index}": layer for index, layer in enumerate(series)})
        peaks = []
        # The least of several, since a dict that grows now and then takes more.
        for _ in range(3):
            tracemalloc.start()
            series.append(nn.ReLU())
            series[-1] = series[len(series) // 2]
            assert named["layer1"] is series[1]
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        return min(peaks)

    assert peak_bytes(1000) < 2 * peak_bytes(10)


def test_wrapping_a_model_again_and_again_does_not_double_the_work():
    model = nn.Dense(2, 2)
    for _ in range(60):
        model = nn.Sequential(model, nn.ReLU())
    assert nd.Predictor(model)(np.ones((1, 2), "f4")).shape == (1, 2)
