"""The estimators on tables with categories and holes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

import ndnet as nd
from ndnet import nn
from ndnet.sklearn import NDNetClassifier, NDNetRegressor
from support.houses import HOUSES, PRICES

QUICK = {"hidden_layer_sizes": (16,), "epochs": 5, "random_state": 0}
NUMBERS = pd.DataFrame({"size": [52.5, 80, 120, 75, 98, 61], "age": [3, 40, 7, 12, 1, 25]})


def orders(rows=300):
    """The label is whether the shop is "b" or the size is missing."""
    random = np.random.default_rng(0)
    size = pd.array(random.integers(0, 100, rows), "Int64")
    size[random.random(rows) < 0.3] = pd.NA
    table = pd.DataFrame({"shop": random.choice(["a", "b", "c", None], rows), "size": size})
    return table, np.where((table.shop == "b") | size.isna(), "late", "on time")


def test_it_learns_from_categories_and_from_what_is_missing():
    classifier = NDNetClassifier(**QUICK, learning_rate=0.03)
    assert cross_val_score(classifier, *orders(), cv=2).min() > 0.97


@pytest.mark.parametrize("columns", [list(HOUSES), ["area", "rooms"], ["garden"]])
def test_a_saved_model_takes_rows_by_name(columns, tmp_path):
    regressor = NDNetRegressor(**QUICK).fit(HOUSES[columns], PRICES)
    regressor.save(tmp_path / "model")
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    assert [column.name for column in predictor.columns] == columns
    assert_allclose(predictor(HOUSES.to_dict("records")), regressor.predict(HOUSES[columns]), 1e-5)
    assert nd.verify(tmp_path / "model") == 0


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, lambda table: table.astype(str)])
def test_plain_numbers_get_a_standardize_or_without_scaling_no_layer(form):
    table = form(NUMBERS)
    regressor = NDNetRegressor(**QUICK).fit(table, PRICES)
    assert type(regressor.model_["standardize"]) is nn.Standardize
    expected = NDNetRegressor(**QUICK).fit(NUMBERS, PRICES).predict(NUMBERS)
    assert_array_equal(regressor.predict(table), expected)
    assert len(regressor.set_params(standardize=False).fit(table, PRICES).model_) == 2


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_file_of_plain_numbers_fills_holes_as_the_estimator_does(dtype, tmp_path):
    holed = NUMBERS.assign(age=[np.nan, 1, 2, 3, 4, 5])
    regressor = NDNetRegressor(**QUICK, dtype=dtype).fit(NUMBERS, PRICES).partial_fit(holed, PRICES)
    regressor.save(tmp_path / "model")
    assert type(regressor.model_["standardize"]) is nn.Standardize
    outputs = nd.Predictor(nd.load(tmp_path / "model"))(holed.to_dict("records"))
    assert outputs.dtype == dtype
    assert_allclose(outputs, regressor.predict(holed), 1e-5, equal_nan=False)


def test_a_file_warns_of_a_table_with_all_other_names_and_goes_by_position(tmp_path):
    NDNetRegressor(**QUICK).fit(NUMBERS, PRICES).save(tmp_path / "model")
    model = nd.load(tmp_path / "model")
    for run in (nd.Predictor(model), lambda table: model(table).detach()):
        with pytest.warns(UserWarning, match="count by position"):
            assert_array_equal(run(NUMBERS.add_prefix("my ")), run(NUMBERS))
        assert_array_equal(run(NUMBERS[["age", "size"]].rename(columns=str.upper)), run(NUMBERS))
        with pytest.raises(ValueError, match=r"lacks.*'age'"):
            run(NUMBERS.rename(columns={"age": "years"}))


@pytest.mark.parametrize("source", [NUMBERS, HOUSES[["area", "rooms"]]])
def test_columns_that_are_labelled_with_numbers_are_not_mixed_up(source, tmp_path):
    table = source.astype(float).set_axis([1, 0], axis=1)
    regressor = NDNetRegressor(**QUICK).fit(table, PRICES)
    regressor.save(tmp_path / "model")
    expected = regressor.predict(table)
    assert_allclose(nd.Predictor(nd.load(tmp_path / "model"))(table), expected, 1e-5)
    assert_array_equal(regressor.predict(table.astype(object)), expected)


@pytest.mark.parametrize("standardize", [True, False])
def test_an_array_may_have_holes(standardize):
    x = np.array([[1, np.nan], [np.nan, np.nan], [3, np.nan], [8, np.nan]])
    regressor = NDNetRegressor(**QUICK, standardize=standardize).fit(x, [1, 2, 3, 4])
    encoder = regressor.model_["standardize"]
    assert_allclose(encoder.mean, [4 * standardize, 0])
    assert_allclose(encoder.std, [np.std([1, 3, 8]) if standardize else 1, 1], 1e-6)
    assert np.isfinite(regressor.predict(x)).all()


def test_a_hole_that_training_never_had_is_the_mean_or_without_scaling_an_error():
    x, y = [[1.0], [3.0]], [0, 1]
    filled, mean = NDNetRegressor(**QUICK).fit(x, y).predict([[np.nan], [2]])
    assert filled == mean
    with pytest.raises(ValueError, match="NaN"):
        NDNetRegressor(**QUICK, standardize=False).fit(x, y).predict([[np.nan]])


def test_a_weight_equals_repeating_the_row_and_zero_leaves_its_category_out():
    weights = np.array([2, 1, 3, 0, 1, 1])
    taken = np.repeat(np.arange(6), weights)
    weighted = NDNetRegressor(**QUICK).fit(HOUSES, PRICES, weights)
    repeated = NDNetRegressor(**QUICK).fit(HOUSES.iloc[taken], PRICES[taken])
    assert_array_equal(weighted.predict(HOUSES), repeated.predict(HOUSES))


def test_partial_fit_keeps_the_first_calls_categories_and_goes_on_after_pickling():
    table, labels = orders()
    first = table.shop != "c"
    classifier = NDNetClassifier(**QUICK).partial_fit(
        table[first], labels[first], np.unique(labels)
    )
    twin = pickle.loads(pickle.dumps(classifier))
    for one in (classifier, twin):
        one.partial_fit(table, labels)
    assert twin.model_[0].columns[0].categories == ("a", "b")
    assert_array_equal(twin.predict_proba(table), classifier.predict_proba(table))


def test_an_array_holds_categories_and_never_their_ids():
    table = HOUSES[["area", "zone"]]
    regressor = NDNetRegressor(**QUICK).fit(table, PRICES)
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(regressor.predict(table.to_numpy(float)), regressor.predict(table))


def test_a_bad_cell_is_named():
    regressor = NDNetRegressor(**QUICK).fit(HOUSES, PRICES)
    with pytest.raises(ValueError, match="Row 1, column 'area': 'large'"):
        regressor.predict(HOUSES[:2].assign(area=["1", "large"]))
