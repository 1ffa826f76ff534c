"""A table's columns count by name, once a model has been trained or saved with them."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

import ndnet as nd
from ndnet import nn, onnx, optim

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(8, 3)), columns=["age", "pay", "rent"])
Y = pd.DataFrame(RANDOM.normal(size=(8, 2)), columns=["low", "high"])
X_MIXED, Y_MIXED = X[["rent", "age", "pay"]], Y[["high", "low"]]
QUIET = {"epochs": 1, "progress": False}


class Two(nn.Layer):
    def __init__(self):
        self.dense = nn.Dense(3, 2)

    def forward(self, own, other):
        return self.dense(own) + other


def start(make=lambda: nn.Dense(3, 2)):
    nd.seed(0)
    model = make()
    return model, nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), 0.1))


@pytest.mark.parametrize(
    "train",
    [
        lambda trainer: trainer.fit(X, Y, **QUIET),
        lambda trainer: trainer.fit((X,), (Y,), **QUIET),
        lambda trainer: trainer.fit(iter([({"x": X}, Y)]), **QUIET),
        lambda trainer: trainer.step(X, Y),
    ],
)
def test_what_follows_training_goes_by_name(train, tmp_path):
    model, trainer = start()
    train(trainer)
    loss = trainer.evaluate(X.to_numpy(), Y.to_numpy())
    assert trainer.evaluate(X_MIXED, Y_MIXED) == trainer.evaluate([((X_MIXED,), Y_MIXED)]) == loss
    nd.save(model, tmp_path / "model", example=X_MIXED)
    nd.save(nd.load(tmp_path / "model"), tmp_path / "again", metadata={"version": 2})
    expected = nd.Predictor(model)(X.to_numpy())
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model)), nn.Sequential(model)]
    onnx.save(model, tmp_path / "model.onnx", example=X_MIXED)
    copies.append(onnx.load(tmp_path / "model.onnx"))
    for each in (model, *copies, nd.load(tmp_path / "model"), nd.load(tmp_path / "again")):
        assert_equal(nd.Predictor(each)(X_MIXED.assign(note="text")), expected)
        assert_equal(np.asarray(each(X_MIXED)), np.asarray(each(X.to_numpy())))
        assert_equal(np.asarray(each.forward(X_MIXED)), np.asarray(each.forward(X.to_numpy())))
        with pytest.raises(ValueError, match="lacks the model's columns 'pay'"):
            nd.Predictor(each)(X.rename(columns={"pay": "salary"}))


def test_one_row_of_a_table_goes_by_name():
    model, trainer = start()
    trainer.step(X, Y)
    for call in (model, nd.Predictor(model)):
        expected = call(X.to_numpy()[0]).tolist()
        assert call(X_MIXED.iloc[0]).tolist() == expected
        assert call(pd.Series(X.to_numpy()[0])).tolist() == expected
        with pytest.raises(ValueError, match="lacks the model's columns 'pay'"):
            call(X.iloc[0].rename({"pay": "salary"}))


@pytest.mark.parametrize("validation", [(X_MIXED, Y_MIXED), [(X_MIXED, Y_MIXED)]])
def test_batches_and_validation_follow_the_first_batch(validation):
    mixed = start()[1].fit([(X, Y), (X_MIXED, Y_MIXED)], validation=validation, **QUIET)
    assert dict(mixed) == dict(start()[1].fit([(X, Y), (X, Y)], validation=(X, Y), **QUIET))


def test_validation_that_is_read_before_the_first_batch_must_agree():
    with pytest.raises(ValueError, match="as a list of batches"):
        start()[1].fit(iter([(X, Y)]), validation=(X_MIXED, Y), **QUIET)


def test_each_of_several_inputs_has_its_columns(tmp_path):
    model, _ = start(Two)
    nd.save(model, tmp_path / "model", example=(X, Y))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    assert predictor.metadata == {"feature_names": {"own": list(X), "other": list(Y)}}
    expected = predictor(X.to_numpy(), Y.to_numpy())
    assert_equal(predictor(X_MIXED, Y_MIXED), expected)
    assert_equal(predictor(other=Y_MIXED, own=X_MIXED), expected)


def test_other_names_altogether_count_by_position():
    model, trainer = start()
    trainer.step(X, Y)
    expected, renamed = model(X).tolist(), X.add_prefix("new_")
    assert model(pd.DataFrame(X.to_numpy())).tolist() == expected
    with pytest.warns(UserWarning, match="count by position") as caught:
        assert model(renamed).tolist() == expected
    assert caught[0].filename == __file__
    nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), 0)).step(renamed, Y)
    assert model(renamed.iloc[:, ::-1]).tolist() == expected
