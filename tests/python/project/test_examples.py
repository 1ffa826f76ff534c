"""The examples that need no data from elsewhere, and take a moment."""

import runpy

import pytest

import ndnet as nd
from support.processes import ROOT


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(ROOT / "examples" / name)["main"]()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_a_pytorch_text_classifier_moves_both_ways(example):
    example("pytorch_text_classifier.py")
    for path in ("sentiment.ndnet", "imported.ndnet"):
        predictor = nd.Predictor(nd.load(path))
        assert predictor([[1, 3], [3, 0], [1, 4]], [2, 1, 2]).argmax(1).tolist() == [0, 1, 1]


def test_a_table_regressor_ships_with_its_preprocessing(example):
    assert example("table_regressor.py") < 0.05
    price = nd.Predictor(nd.load("prices.ndnet"))([[85, 1990, 1]], [1])
    assert price.item() == pytest.approx(6900 * 85 + 30_000, rel=0.1)
