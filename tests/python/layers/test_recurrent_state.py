"""State that stateful layers carry between calls: eagerly, in training, and in streams."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import assert_all_close, assert_close, assert_same, gradients_of, noise

X, Y = noise((2, 9, 3)), noise((2, 9, 2), seed=3)
CHUNKS = [np.s_[:, :3], np.s_[:, 3:6], np.s_[:, 6:]]


def model_of(stateful=True):
    nd.seed(0)
    return nn.Sequential(
        nn.LSTM(3, 5, 2, stateful=stateful), nn.GRU(5, 4, stateful=stateful),
        nn.RNN(4, 2, stateful=stateful),
    ).astype(np.float64)  # fmt: skip


class Around(nn.Layer):
    def __init__(self, inner):
        self.inner = inner

    def forward(self, x):
        return self.inner(x)


class Untraceable(Around):
    def forward(self, x):
        return self.inner(x if x.sum().item() else -x)


@pytest.fixture(params=["built in", "subclass", "untraceable", "loaded"])
def model(request, tmp_path):
    if request.param == "loaded":
        nd.save(model_of(), tmp_path / "model", example=noise((5, 4, 3)), dynamic_axes=(0, 1))
        assert nd.verify(tmp_path / "model") == 0
        return nd.load(tmp_path / "model")
    return {"subclass": Around, "untraceable": Untraceable}.get(request.param, lambda m: m)(
        model_of()
    )


pytestmark = pytest.mark.filterwarnings("ignore:NDNet runs this model op by op")


def whole(x=X):
    return np.asarray(model_of(stateful=False)(x))


def in_batches(x):
    return np.concatenate([x[chunk] for chunk in CHUNKS])


def trainer_of(model, lr=0.1):
    return nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=lr))


def test_calls_follow_on_until_the_state_is_reset(model):
    assert_close(np.concatenate([model(X[chunk]) for chunk in CHUNKS], 1), whole())
    with pytest.raises(ValueError, match=r"batch of 2, but the input has 1 rows.*reset_state"):
        model(X[:1])
    assert_close(model.reset_state()(X[:1]), whole()[:1])


def test_the_carried_state_counts_in_the_weights_gradient_but_passes_none():
    layer, plain = model_of()[0], model_of(stateful=False)[0]
    first, g = nd.asarray(X[:, :4], requires_grad=True), noise((2, 5, 5))
    layer(first)
    layer(X[:, 4:]).backward(g)
    _, (h, c) = plain(X[:, :4], return_state=True)
    plain(X[:, 4:], (h.detach(), c.detach())).backward(g)
    assert first.grad is None
    assert_all_close(gradients_of(layer), gradients_of(plain))


def test_a_row_carries_on_from_its_own_length():
    model = model_of()
    model(X[:, :5], lengths=[2, 5])
    y = model(np.stack([X[0, 2:6], X[1, 5:]]))
    assert_close(y, np.stack([whole()[0, 2:6], whole()[1, 5:]]))


def test_a_trainer_carries_state_as_a_loop_written_by_hand_does(model):
    twin, trainer = model_of(), trainer_of(model)
    optimizer = optim.SGD(twin.parameters(), lr=0.1)
    for _ in range(2):
        for chunk in CHUNKS:
            optimizer.zero_grad()
            loss = nn.mse_loss(twin(X[chunk]), Y[chunk])
            loss.backward()
            optimizer.step()
            assert trainer.step(X[chunk], Y[chunk]) == pytest.approx(loss.item(), rel=1e-10)
        assert_close(model(X), twin(X))
        model.reset_state()
        twin.reset_state()


def test_a_layer_called_twice_in_a_plan_follows_on_from_itself():
    class Twice(Around):
        def forward(self, x):
            return nd.concat([self.inner(x[:, :2]), self.inner(x[:, 2:])], axis=1)

    predictor = nd.Predictor(Twice(model_of()))
    state, trainer = predictor.new_state(2), trainer_of(Twice(model_of()), lr=0)
    for chunk in CHUNKS:
        assert_close(predictor(X[chunk], state=state), whole()[chunk])
        assert trainer.step(X[chunk], whole()[chunk]) < 1e-24


@pytest.mark.parametrize("before", [0, 1])
def test_a_failed_step_leaves_the_state_as_it_was(model, before):
    trainer = trainer_of(model, lr=0)
    for chunk in CHUNKS[:before]:
        trainer.step(X[chunk], Y[chunk])
    with pytest.raises(FloatingPointError):
        trainer.step(X[:, :3], np.full((2, 3, 2), np.nan))
    assert_close(model(X[CHUNKS[before]]), whole()[CHUNKS[before]])


def test_evaluation_starts_from_zeros_and_leaves_the_state_alone(model):
    data, trainer = (in_batches(X), in_batches(Y)), trainer_of(model, lr=0)
    expected = pytest.approx(np.mean((whole() - Y) ** 2), rel=1e-10)
    history = trainer.fit(
        X[:, :3], Y[:, :3], epochs=2, batch_size=2, shuffle=False, validation=data, progress=False
    )
    assert history["val_loss"] == [expected] * 2
    assert trainer.evaluate(*data, batch_size=2)["loss"] == expected
    again = np.concatenate([X[:, :3], X[:, :3], X], 1)
    assert_close(model(X), whole(again)[:, 6:])


def test_saving_summing_up_and_predicting_leave_the_state_alone(tmp_path):
    model, other = model_of(), noise((5, 4, 3))
    model(X[:, :3])
    model.summary(other)
    nd.save(model, tmp_path / "model", example=other)
    predictor = nd.Predictor(model)
    predictor(other, state=predictor.new_state(5))
    assert_close(model(X[:, 3:]), whole()[:, 3:])


def test_a_copy_is_stateful_and_starts_from_zeros(model):
    model(X)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_close(np.concatenate([twin(X[chunk]) for chunk in CHUNKS], 1), whole())


def test_the_state_follows_a_change_of_dtype():
    model = model_of()
    model(X[:, :3])
    assert_close(model.astype(np.float32)(X[:, 3:]), whole()[:, 3:], np.float32)


def test_one_predictor_serves_many_streams(model):
    predictor = nd.Predictor(model)

    def stream(seed):
        x, state = noise((seed % 2 + 1, 9, 3), seed=seed), predictor.new_state(seed % 2 + 1)
        steps = [predictor(x[:, t : t + 1], state=state) for t in range(5)]
        steps.append(predictor(x[:, 5:], state=state))
        state.reset()
        return x, np.concatenate(steps, 1), predictor(x, state=state)

    with ThreadPoolExecutor(3) as pool:
        for x, streamed, restarted in pool.map(stream, range(6)):
            assert_close(streamed, whole(x))
            assert_close(restarted, whole(x))


def test_a_failed_prediction_does_not_move_the_stream():
    class Checked(Around):
        def forward(self, x, lengths):
            return self.last(self.inner(x), lengths)

    model = Checked(model_of())
    model.last = nn.RecurrentLast()
    predictor = nd.Predictor(model)
    state = predictor.new_state(2)
    with pytest.raises(ValueError, match="length 0"):
        predictor(X, [0, 9], state=state)
    assert_close(predictor(X, [9, 9], state=state), whole()[:, -1])


def test_a_predictor_takes_a_layers_own_state_by_name():
    layer, h = nn.GRU(3, 4), noise((1, 2, 4))
    assert_same(nd.Predictor(layer)(X, state=h), layer(X, h))


def test_misuse_of_state_is_refused():
    model, predictor = model_of(), nd.Predictor(model_of())
    trainer, x, y = trainer_of(model), in_batches(X), in_batches(Y)
    for message, action in {
        "cannot be shuffled": lambda: trainer.fit(x, y, epochs=1, batch_size=2),
        "6 rows do not divide into batches of 4": lambda: trainer.evaluate(x, y, batch_size=4),
        "needs a state from new_state": lambda: predictor(X),
        "batch of 3, but the input has 2.*new_state": lambda: predictor(
            X, state=predictor.new_state(3)
        ),
        "another predictor": lambda: predictor(X, state=nd.Predictor(model).new_state(2)),
        "must be positive": lambda: predictor.new_state(0),
        "no stateful layers": nd.Predictor(model_of(stateful=False)).new_state,
    }.items():
        with pytest.raises(ValueError, match=message):
            action()
    assert_close(model(X), whole())
