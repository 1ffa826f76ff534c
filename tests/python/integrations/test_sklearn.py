"""The scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import ndnet as nd
from ndnet import nn
from ndnet.sklearn import NDNetClassifier, NDNetRegressor
from support.tables.checks import assert_close, assert_same, noise

IRIS = load_iris(as_frame=True)
FLOWERS, SPECIES = IRIS.data, IRIS.target_names[IRIS.target]
each_estimator = pytest.mark.parametrize("make", [NDNetClassifier, NDNetRegressor])


@each_estimator
def test_check_estimator(make):
    results = estimator_checks.check_estimator(make(), on_skip=None, on_fail=None)
    # That one runs only if SciPy was imported in its Array API mode.
    unpassed = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    assert set(unpassed) <= {"check_array_api_input"}, unpassed
    assert not [r for r in results if r["status"] == "failed"]
    estimator_checks.check_dataframe_column_names_consistency(make.__name__, make(epochs=1))


def test_weights_set_the_odds_even_where_one_row_has_nearly_all():
    x, y = np.zeros((41, 1)), [1] + [0] * 40
    weights = [0.9] + [0.1 / 40] * 40
    classifier = NDNetClassifier((4,), weight_decay=0, learning_rate=0.05, random_state=0)
    odds = classifier.fit(x, y, sample_weight=weights).predict_proba(x[:1])[0]
    np.testing.assert_allclose(odds, [0.1, 0.9], atol=0.02)


@pytest.mark.parametrize("weights", [None, 1 / 6000])
def test_a_table_of_few_distinct_rows_gets_a_whole_epoch(weights):
    x = np.arange(6000.0)[:, None] % 3
    regressor = NDNetRegressor(model=lambda *_: nn.BatchNorm(1), epochs=1, batch_size=100)
    regressor.fit(x, x[:, 0], weights)
    assert regressor.model_["network"].num_batches_tracked == 60


def test_weights_count_in_the_scale_and_zero_leaves_a_row_out():
    x, weights = noise((50, 2)), np.linspace(0, 3, 50)
    x[0] = 1e9
    regressor = NDNetRegressor(epochs=1, dtype="float64").fit(x, x[:, 0], weights)
    mean = np.average(x, 0, weights)
    assert_close(regressor.model_["standardize"].mean, mean)
    variance = np.average((x[:, :1] - mean[0]) ** 2, 0, weights)
    assert_close(regressor.model_["rescale"].std, np.sqrt(variance))


@pytest.mark.parametrize(("bad", "words"), [(-1, "negative.*row 3"), (np.nan, "NaN")])
def test_bad_weights_are_refused(bad, words):
    with pytest.raises(ValueError, match=f"sample_weight.*{words}"):
        NDNetRegressor().fit(noise((4, 2)), noise(4), [1, 1, 1, bad])


def test_partial_fit_learns_from_pieces_and_goes_on_after_pickling():
    pieces = np.array_split(np.random.default_rng(0).permutation(150), 3) * 4
    classifier = NDNetClassifier((32,), learning_rate=0.02, random_state=0)
    with pytest.raises(ValueError, match="classes must be passed"):
        classifier.partial_fit(FLOWERS, SPECIES)
    for rows in pieces:
        classifier.partial_fit(FLOWERS.iloc[rows], SPECIES[rows], classes=IRIS.target_names)
    assert classifier.score(FLOWERS, SPECIES) > 0.9
    twin = pickle.loads(pickle.dumps(classifier))
    with pytest.raises(ValueError, match=r"not among the classes: \['rose'\]"):
        classifier.partial_fit(FLOWERS[:1], ["rose"])
    with pytest.raises(FloatingPointError):
        classifier.set_params(learning_rate=1e30).partial_fit(FLOWERS, SPECIES)
    classifier.set_params(learning_rate=0.02)
    one, other = (
        c.partial_fit(FLOWERS, SPECIES).predict_proba(FLOWERS) for c in (classifier, twin)
    )
    assert_same(one, other)


def test_partial_fit_may_start_from_one_row_or_from_fit():
    x = noise((200, 2))
    y = x[:, 0] - x[:, 1]
    for start in (lambda r: r.partial_fit(x[:1], y[:1]), lambda r: r.fit(x, -y)):
        regressor = start(NDNetRegressor((32,), epochs=2, learning_rate=0.01, random_state=0))
        for _ in range(8):
            regressor.partial_fit(x, y)
        assert regressor.score(x, y) > 0.95
    with pytest.raises(ValueError, match="y has 2 targets, but the model has 1"):
        regressor.partial_fit(x, x)


def test_unscaled_columns_need_no_preparation():
    x, x_test, y, y_test = train_test_split(*load_wine(return_X_y=True), random_state=0)
    assert NDNetClassifier(random_state=0).fit(x, y).score(x_test, y_test) > 0.95


def test_several_targets_in_any_units(tmp_path):
    z = noise((400, 3))
    x = z * [1e-9, 1e9, 0] + [0, 1e10, 0.1]
    y = pd.DataFrame({"tiny": 1e-8 * z[:, 0], "vast": 1e12 + 1e10 * z[:, 1] ** 2, "fixed": 0.25})
    regressor = NDNetRegressor(random_state=0).fit(x[:300], y[:300])
    predicted = regressor.predict(x[300:])
    assert r2_score(y[300:], predicted, multioutput="raw_values").min() > 0.95
    regressor.save(tmp_path / "model.ndnet")
    predictor = nd.Predictor(nd.load(tmp_path / "model.ndnet"))
    assert predictor.metadata == {"target_names": ["tiny", "vast", "fixed"]}
    np.testing.assert_allclose(predictor(x[300:]), predicted, rtol=1e-4, atol=1e-13)
    assert not hasattr(regressor.set_params(epochs=1).fit(x, z[:, 0]), "target_names_")


def test_a_column_too_fine_for_float32_is_reported_and_float64_learns_it():
    z = noise((200, 2))
    x = z + np.array([0, 1e9])
    with pytest.warns(RuntimeWarning, match=r"columns \[1\] of X") as caught:
        NDNetRegressor(epochs=1).fit(x, z[:, 1])
    assert caught[0].filename == __file__
    assert NDNetRegressor(dtype="float64", random_state=0).fit(x, z[:, 1]).score(x, z[:, 1]) > 0.99


def test_csharp_runs_the_saved_classifier_on_raw_rows(csharp, tmp_path):
    classifier = NDNetClassifier(random_state=0)
    with pytest.raises(NotFittedError):
        classifier.save(tmp_path / "model.ndnet")
    classifier.fit(FLOWERS, SPECIES).save(tmp_path / "model.ndnet", metadata={"version": 2})
    np.save(tmp_path / "x.npy", FLOWERS.to_numpy(np.float32))

    assert csharp("classify", tmp_path).split() == classifier.predict(FLOWERS).tolist()

    predictor = nd.Predictor(nd.load(tmp_path / "model.ndnet"))
    assert_close(predictor(FLOWERS), classifier.predict_proba(FLOWERS), np.float32)
    assert predictor.metadata == {
        "classes": ["setosa", "versicolor", "virginica"],
        "feature_names": list(FLOWERS.columns),
        "version": 2,
    }
    assert nd.verify(tmp_path / "model.ndnet") == 0
    logits = nd.load(tmp_path / "model.ndnet").replace("softmax", nn.Identity())(FLOWERS)
    assert nn.cross_entropy(logits, IRIS.target).item() < 0.2
    with pytest.raises(ValueError, match="classes"):
        classifier.save(tmp_path / "model.ndnet", metadata={"classes": []})


@each_estimator
def test_random_state_decides_everything_and_leaves_the_global_seeds_alone(make):
    def predictions(random_state, seed):
        nd.seed(seed)
        estimator = make(epochs=2, dropout=0.2, random_state=random_state).fit(FLOWERS, IRIS.target)
        copy, drawn = pickle.loads(pickle.dumps(estimator)), nd.random.normal()
        nd.seed(seed)
        assert_same(drawn, nd.random.normal())
        return getattr(copy, "predict_proba", copy.predict)(FLOWERS)

    assert_same(predictions(0, seed=1), predictions(0, seed=2))
    assert not np.array_equal(predictions(0, seed=1), predictions(1, seed=1))


def test_a_row_has_the_same_bits_in_any_company():
    regressor, x = NDNetRegressor(epochs=1).fit(noise((30, 7)), noise(30)), noise((300, 7))
    assert_same(np.concatenate([regressor.predict(row[None]) for row in x]), regressor.predict(x))


def normalized(features, outputs):
    return nn.Sequential(nn.Dense(features, 16), nn.BatchNorm(16), nn.Tanh(), nn.Dense(16, outputs))


def test_ones_own_model_comes_from_a_function_or_is_copied():
    nd.seed(0)
    layer = normalized(4, 3)
    before = layer.state_dict()
    for model in (normalized, layer):
        classifier = clone(NDNetClassifier(model=model, random_state=0)).set_params(model=model)
        assert classifier.fit(FLOWERS, SPECIES).score(FLOWERS, SPECIES) > 0.9
        assert isinstance(classifier.model_.sublayer("network.1"), nn.BatchNorm)
    for name, value in layer.state_dict().items():
        assert_same(value, before[name])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes must be positive"),
        ({"epochs": 0}, "epochs must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"dtype": "half"}, "dtype must be"),
        ({"dtype": None}, "dtype must be"),
        ({"dtype": "nonsense"}, "dtype must be"),
        ({"activation": "rulu"}, "rulu"),
        ({"model": "mlp"}, "model must be"),
        ({"model": lambda features, _: nn.Dense(features, 5)}, r"give \(2, 2\).*gives \(2, 5\)"),
    ],
)
def test_a_fit_that_fails_says_why_and_changes_nothing(options, words):
    classifier = NDNetClassifier(epochs=1).fit(FLOWERS, SPECIES)
    before, parameters = classifier.predict(FLOWERS), classifier.get_params()
    with pytest.raises(ValueError, match=words):
        classifier.set_params(**options).fit(noise((6, 2)), [0, 1] * 3)
    assert_same(classifier.set_params(**parameters).predict(FLOWERS), before)


@each_estimator
def test_a_grid_search_over_a_pipeline_in_two_processes(make):
    def search(n_jobs):
        pipeline = make_pipeline(PCA(3), make((16,), epochs=20, random_state=0))
        grid = {f"{make.__name__.lower()}__learning_rate": [1e-6, 2e-2]}
        found = GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise")
        order = np.random.default_rng(0).permutation(150)
        return found.fit(FLOWERS.iloc[order], IRIS.target.iloc[order])

    alone, parallel = search(1), search(2)
    assert (parallel.best_index_, parallel.best_score_ > 0.8) == (1, True)
    assert_same(parallel.cv_results_["mean_test_score"], alone.cv_results_["mean_test_score"])
