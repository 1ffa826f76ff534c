"""Training and prediction on a device, against the same on the CPU."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from ndnet._bridge import call
from ndnet._cli import main
from support.tables.checks import assert_all_close, assert_close, assert_same, state_of
from support.training import X, Y, network, prepare

FIT = {"epochs": 4, "batch_size": 11, "progress": False, "validation": (X, Y)}


def jobs(device, make=network):
    """The same model and trainer on the CPU, and then on the device."""
    return [prepare(make, device=where)[::2] for where in ("cpu", device)]


def usage(device):
    """The bytes held, uploaded and downloaded."""
    return np.array(call("DeviceFacade.Usage", device))


def through_a_file(model, tmp_path):
    nd.save(model, tmp_path / "model.ndnet", example=X)
    return nd.load(tmp_path / "model.ndnet")(X)


READINGS = {
    "state_dict": lambda model, _: model.state_dict()["0.weight"],
    "parameter": lambda model, _: np.array(model[0].weight),
    "statistics": lambda model, _: np.float32(model[1].running_var.tolist()),
    "direct call": lambda model, _: model.eval()(X),
    "predictor": lambda model, _: nd.Predictor(model)(X),
    "file": through_a_file,
    "copy": lambda model, _: copy.deepcopy(model).eval()(X),
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)).eval()(X),
}


@pytest.mark.parametrize("reading", READINGS)
def test_a_model_that_is_held_there_gives_its_current_weights(reading, device, tmp_path):
    results = []
    for model, trainer in jobs(device):
        for _ in range(3):
            trainer.step(X, Y)
            results.append(READINGS[reading](model, tmp_path))
    assert not np.allclose(results[3], results[5])
    assert_close(results[3:], results[:3], np.float32)


def test_a_numpy_view_follows_every_step_and_costs_nothing_once_dropped(device):
    (expected, reference), (model, trainer) = jobs(device, partial(network, 256))
    views = [np.asarray(each[0].weight) for each in (expected, model)]
    for row in range(3):
        for view, each in zip(views, (reference, trainer), strict=True):
            view[row] = 0.5
            each.step(X, Y)
        assert_close(views[1], views[0], np.float32)
    del views, view
    np.array(model[0].weight)
    trainer.step(X, Y)
    before = usage(device)
    for _ in range(20):
        trainer.step(X, Y)
    held, uploaded, downloaded = (usage(device) - before) / 20
    assert held <= 0
    assert uploaded < X.nbytes + Y.nbytes + 2048
    assert downloaded <= 64


def test_steps_alone_notice_that_a_view_has_gone(device):
    model, _, trainer = prepare(partial(network, 256), device=device)
    trainer.step(X, Y)
    view = np.asarray(model[0].weight)
    before = usage(device)
    del view
    for _ in range(3):
        trainer.step(X, Y)
    assert (usage(device) - before)[2] < model[0].weight.nbytes


def test_a_predictor_uploads_its_weights_once_and_threads_share_it(device):
    model = network(4096)
    predictor, expected = nd.Predictor(model, device=device), nd.Predictor(model)(X)
    predictor(X)
    before, counts = usage(device), [33, 20, 21] * 10
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda count: predictor(X[:count]), counts))
    for count, output in zip(counts, outputs, strict=True):
        assert_close(output, expected[:count], np.float32)
    assert (usage(device) - before)[1] < sum(counts) * X[0].nbytes + model[0].weight.nbytes / 4


def test_data_may_lie_there_already(device):
    (_, reference), (model, trainer) = jobs(device)
    x, y = (nd.asarray(array, device=device) for array in (X, Y))
    assert trainer.step(x, y) == pytest.approx(reference.step(X, Y), abs=1e-5)
    history = trainer.fit(x, y, **FIT | {"validation": (x, y)})
    assert history["val_loss"] == pytest.approx(reference.fit(X, Y, **FIT)["val_loss"], abs=1e-4)
    predictor = nd.Predictor(model, device=device)
    assert_same(predictor(x), predictor(X))


@pytest.mark.parametrize("format_", ["ndnet", "onnx"])
def test_an_example_may_lie_there(format_, device, tmp_path):
    files, model = nd if format_ == "ndnet" else nd.onnx, network().eval()
    files.save(model, tmp_path / "model", example=nd.asarray(X, device=device))
    assert_close(files.load(tmp_path / "model")(X), model(X), np.float32)


def test_two_runs_give_the_same_bits(device):
    states = []
    for _ in range(2):
        model, _, trainer = prepare(network, device=device)
        trainer.fit(X, Y, **FIT)
        states.append(state_of(model))
    np.testing.assert_equal(*states)


def test_early_stopping_restores_the_best_weights(device):
    stopping = {"epochs": 30, "early_stopping": nd.EarlyStopping(patience=2)}
    options = FIT | stopping | {"validation": (X, 1 - Y)}
    (expected, reference), (model, trainer) = jobs(device)
    losses = trainer.fit(X, Y, **options)["val_loss"]
    assert losses == pytest.approx(reference.fit(X, Y, **options)["val_loss"], abs=1e-4)
    assert len(losses) < 30
    assert trainer.evaluate(X, 1 - Y)["loss"] == pytest.approx(min(losses), abs=1e-5)
    assert_all_close(state_of(model), state_of(expected), np.float32)


@pytest.mark.parametrize("order", ["there, here", "here, there", "there, there"])
def test_a_run_stopped_on_one_device_resumes_on_the_other(order, device, tmp_path):
    def stop(event):
        if event.step == 5:
            event.stop()

    def fit(where, **options):
        model, _, trainer = prepare(network, device=where)
        return trainer.fit(X, Y, **FIT, **options)["loss"], state_of(model)

    first, second = (device if word == "there" else "cpu" for word in order.split(", "))
    steps = []
    fit(first, checkpoint=tmp_path / "run", on_step=stop)
    losses, state = fit(second, checkpoint=tmp_path / "run", on_step=lambda e: steps.append(e.step))
    expected_losses, expected = fit(second)
    assert steps == list(range(6, 13))
    assert losses == pytest.approx(expected_losses, abs=1e-5)
    assert_all_close(state, expected, np.float32)
    if first == second:
        np.testing.assert_equal(state, expected)


def test_a_failed_step_changes_nothing(device):
    def faulty(prediction, target):
        raise ZeroDivisionError

    states = []
    for fails in (False, True):
        model, optimizer, trainer = prepare(network, device=device)
        trainer.step(X, Y)
        if fails:
            with pytest.raises(ValueError, match="label 2 is out of range"):
                trainer.step(X, Y + 1)
            with pytest.raises(FloatingPointError):
                trainer.step(X * np.float32(np.nan), Y)
            with pytest.raises(ZeroDivisionError):
                trainer.fit([(X, Y)], epochs=1, metrics=faulty, progress=False)
        trainer.step(X, Y)
        states.append([state_of(model), state_of(optimizer)])
    np.testing.assert_equal(*states)


def test_a_bad_id_is_named_and_the_predictor_goes_on(device):
    model = nn.Embedding(5, 3)
    predictor = nd.Predictor(model, device=device)
    with pytest.raises(IndexError, match="7"):
        predictor([1, 7])
    assert_same(predictor([1, 4]), model([1, 4]))


def test_verify_replays_the_sample_there(device, tmp_path, capsys):
    path = tmp_path / "model.ndnet"
    nd.save(network(), path, example=X)
    for verify in (
        lambda: nd.verify(path, device=device),
        lambda: nd.verify(path.read_bytes(), device=device),
        lambda: main(["verify", str(path), "--device", device.name]),
    ):
        before = usage(device)
        assert verify() < 1e-5
        assert (usage(device) - before)[2] > 0
    assert "matches its sample" in capsys.readouterr().out


def test_an_estimator_trains_and_predicts_there(device):
    from ndnet.sklearn import NDNetClassifier

    make = partial(NDNetClassifier, 8, epochs=3, batch_size=11, random_state=0)
    expected, estimator = make().fit(X, Y).predict_proba(X), make(device=device)
    for action in (partial(estimator.fit, X, Y), partial(estimator.predict, X)):
        before = usage(device)
        action()
        assert (usage(device) - before)[1] >= X.nbytes
    assert_close(estimator.predict_proba(X), expected, np.float32)
    del estimator.device
    assert_close(pickle.loads(pickle.dumps(estimator)).predict_proba(X), expected, np.float32)
