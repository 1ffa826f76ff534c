"""Trainer against the eager loop that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import ndnet as nd
from ndnet import _bridge, nn, optim
from support.tables.checks import state_of
from support.training import X, Y, network, prepare, stays_traced


class Custom(nn.Layer):
    def __init__(self, finish=lambda h: h):
        self.net, self.finish = network(), finish
        self.scale, self.mask = 1.0, np.ones(12, np.float32)[::2]

    def forward(self, x):
        return self.finish(self.net(x * self.mask) * self.scale)


def assert_follows_the_eager_loop(make, change=lambda model, optimizer: None):
    def run(eagerly):
        model, optimizer, trainer = prepare(make)
        nd.seed(5)
        losses = []
        for step in range(5):
            if step == 2:
                change(model, optimizer)
            if eagerly:
                loss = nn.cross_entropy(model.zero_grad()(X), Y)
                loss.backward()
                optimizer.step()
            losses.append(loss.item() if eagerly else trainer.step(X, Y))
        return {"losses": losses, **state_of(model)}

    expected = run(eagerly=True)
    for name, actual in run(eagerly=False).items():
        assert_allclose(actual, expected[name], rtol=1e-4, atol=1e-6, err_msg=name)


def added_in_place(h):
    h += nd.tanh(h)
    return nn.relu(h, out=h)


def shifted_under_no_grad(h):
    h = h + 0
    with nd.no_grad():
        h *= 0.5
    return h


def scaled_by_a_constant(h):
    with nd.no_grad():
        scale = abs(h).max()
        scale += 1
    return h / scale


def noisy(h):
    return h + nd.random.normal(size=h.shape, dtype=h.dtype)


@stays_traced
@pytest.mark.parametrize("finish", [added_in_place, scaled_by_a_constant, noisy])
def test_traced_code_follows_the_eager_loop(finish):
    assert_follows_the_eager_loop(lambda: Custom(finish))


@pytest.mark.parametrize(
    "finish",
    [lambda h: h / abs(h).max().item(), lambda h: h * np.asarray(h), shifted_under_no_grad],
)
def test_untraceable_code_warns_once_and_follows_the_eager_loop(finish):
    with pytest.warns(RuntimeWarning, match="op by op") as caught:
        assert_follows_the_eager_loop(lambda: Custom(finish))
    assert [warning.filename for warning in caught] == [__file__]


def test_in_place_addition_records_the_same_graph_as_addition(tmp_path):
    def saved(finish):
        nd.save(prepare(lambda: Custom(finish))[0], tmp_path / "model.ndnet", example=X)
        return (tmp_path / "model.ndnet").read_bytes()

    assert saved(added_in_place) == saved(lambda h: nn.relu(h + nd.tanh(h)))


def net_of(model):
    return getattr(model, "net", model)


CHANGES = {
    "nothing": lambda model, optimizer: None,
    "lr": lambda model, optimizer: setattr(optimizer, "lr", 0.5),
    "scalar": lambda model, optimizer: setattr(model, "scale", 3.0),
    "captured array": lambda model, optimizer: getattr(model, "mask", np.ones(1)).fill(0.5),
    "trainable": lambda model, optimizer: setattr(net_of(model)[1], "trainable", False),
    "requires_grad": lambda model, _: setattr(net_of(model)[0].weight, "requires_grad", False),
    "dtype": lambda model, optimizer: model.astype(nd.float64),
    "child": lambda model, optimizer: net_of(model).replace("2", nn.Tanh()),
    "parameter": lambda model, _: setattr(net_of(model)[4], "bias", nn.Parameter([1, -1])),
    "load": lambda model, _: net_of(model).load_state_dict({"4.bias": [2, 0]}, strict=False),
}


@stays_traced
@pytest.mark.parametrize("make", [network, Custom])
@pytest.mark.parametrize("change", CHANGES)
def test_a_plan_never_goes_stale(make, change):
    assert_follows_the_eager_loop(make, CHANGES[change])


def test_any_number_of_threads_gives_the_same_bits():
    x, y = np.tile(X, (32, 1)), np.tile(Y, 32)

    def train(threads):
        model, _, trainer = prepare(lambda: network(512), threads=threads)
        return trainer.fit(x, y, epochs=2, batch_size=600, progress=False), state_of(model)

    assert_equal(train(3), train(1))


@pytest.mark.parametrize("x", [X, np.asfortranarray(X)], ids=["shortcut", "lent"])
def test_a_built_in_models_step_is_one_crossing(monkeypatch, x):
    trainer = prepare(network)[2]
    trainer.step(x, Y)
    crossings, cross, shortcut = [], _bridge._cross, _bridge._shortcut
    monkeypatch.setattr(_bridge, "_shortcut", lambda *call: crossings.append(-1) or shortcut(*call))
    monkeypatch.setattr(_bridge, "_cross", lambda *call: crossings.append(call[0]) or cross(*call))
    trainer.step(x, Y)
    assert len([number for number in crossings if number != _bridge._RETURN_LOANS]) == 1


@pytest.mark.filterwarnings("ignore:NDNet runs")
@pytest.mark.parametrize("make", [network, Custom, lambda: Custom(shifted_under_no_grad)])
@pytest.mark.parametrize(
    ("x", "y", "kind"),
    [(X * np.nan, Y, FloatingPointError), (X, Y + 5, ValueError), (X, Y[1:], ValueError)],
    ids=["NaN", "label", "shape"],
)
def test_a_failed_step_changes_nothing(make, x, y, kind):
    def train(fail):
        model, optimizer, trainer = prepare(make)
        trainer.step(X, Y)
        if fail:
            with pytest.raises(kind):
                trainer.step(x, y)
        return trainer.step(X, Y), state_of(model), state_of(optimizer)

    assert_equal(train(fail=True), train(fail=False))


def test_code_that_writes_to_its_input_leaves_the_data_alone():
    model, _, trainer = prepare(Custom)
    model.forward = lambda x: model.net(nd.tanh(x, out=x))
    x = X.copy()
    with pytest.warns(RuntimeWarning, match="in place"):
        trainer.fit(x, Y, epochs=1, shuffle=False, progress=False)
    assert_equal(x, X)


@pytest.mark.filterwarnings("ignore:NDNet runs")
@pytest.mark.parametrize(
    ("loss", "kind", "words"),
    [
        (lambda p, t: None, TypeError, "The loss must be an array, got None"),
        (lambda p, t: p, ValueError, "Take its mean"),
        (lambda p, t: np.asarray(p).sum(), ValueError, "NumPy"),
    ],
)
def test_a_loss_that_cannot_train_says_why(loss, kind, words):
    model, optimizer, _ = prepare(network)
    with pytest.raises(kind, match=words):
        nd.Trainer(model, loss, optimizer).step(X, Y)


def test_step_ignores_no_grad_and_the_models_mode():
    model, _, trainer = prepare(Custom)
    plain = prepare(Custom)[2]
    model.eval()
    with nd.no_grad():
        losses = [trainer.step(X, Y) for _ in range(2)]
    assert losses == [plain.step(X, Y) for _ in range(2)]
    assert not model.training


def test_each_optimizer_updates_its_own_parameters():
    model = nn.Sequential(nn.Dense(6, 4), nn.Dense(4, 2))
    nn.cross_entropy(model(X), Y).backward()
    rates = dict(zip(model, (0.1, 0.7), strict=True))
    expected = [layer.weight - lr * layer.weight.grad for layer, lr in rates.items()]
    optimizers = [optim.SGD(layer.parameters(), lr) for layer, lr in rates.items()]
    nd.Trainer(model, nn.cross_entropy, optimizers).step(X, Y)
    for layer, weight in zip(model, expected, strict=True):
        assert_allclose(layer.weight, weight, atol=1e-6)
    with pytest.raises(ValueError, match="more than one optimizer"):
        nd.Trainer(model, nn.cross_entropy, [*optimizers, optim.SGD(model.parameters())])


def test_fit_is_its_steps_with_a_lone_last_row_joining_the_batch_before():
    trainer = prepare(network)[2]
    first, second = trainer.step(X[:16], Y[:16]), trainer.step(X[16:], Y[16:])
    history = prepare(network)[2].fit(X, Y, epochs=1, batch_size=16, shuffle=False, progress=False)
    assert history == {"loss": [pytest.approx((16 * first + 17 * second) / 33)]}


def test_history_progress_and_evaluation(capsys):
    model, _, trainer = prepare(network)
    history = trainer.fit(X, Y, epochs=3, validation=(X, Y), metrics=["accuracy"])
    assert not model.training
    assert {name: len(values) for name, values in history.items()} == dict.fromkeys(
        ["loss", "accuracy", "val_loss", "val_accuracy"], 3
    )
    out, err = capsys.readouterr()
    assert out == ""
    assert [line.split()[1] for line in err.splitlines()] == ["1/3", "2/3", "3/3"]
    assert err.endswith(f"val_accuracy {history['val_accuracy'][-1]:.4g}\n")

    logits = np.asarray(model(X))
    expected = {
        "loss": nn.cross_entropy(logits, Y).item(),
        "accuracy": (logits.argmax(1) == Y).mean(),
    }
    model.train()
    assert trainer.evaluate(X, Y, ["accuracy"], batch_size=10) == pytest.approx(expected, rel=1e-5)
    assert history["val_loss"][-1] == pytest.approx(expected["loss"], rel=1e-5)
    trainer.fit(X, Y, epochs=1, progress=False)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"y": Y[1:]}, "same number of rows"),
        ({"x": X[:0], "y": Y[:0]}, "no rows"),
        ({"batch_size": 0}, "batch_size"),
        ({"epochs": -1}, "epochs"),
        ({"metrics": ["acuracy"]}, "accuracy"),
        ({"validation": (X[:, :5], Y)}, r"5\)"),
    ],
)
def test_fit_refuses_bad_settings_before_it_trains(options, words):
    model, _, trainer = prepare(network)
    before = state_of(model)
    with pytest.raises(ValueError, match=words):
        trainer.fit(**{"x": X, "y": Y, "epochs": 1, **options})
    assert_equal(state_of(model), before)
