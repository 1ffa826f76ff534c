"""The examples that need no data from elsewhere, and take a moment."""

import runpy

import pandas as pd
import pytest

import ndnet as nd
import ndnet.text
from support import text_folders
from support.pretrained import no_dropout
from support.processes import ROOT


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, **sizes: runpy.run_path(ROOT / "examples" / name)["main"](**sizes)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_a_pytorch_text_classifier_moves_both_ways(example):
    example("pytorch_text_classifier.py")
    for path in ("sentiment.ndnet", "imported.ndnet"):
        predictor = nd.Predictor(nd.load(path))
        assert predictor([[1, 3], [3, 0], [1, 4]], [2, 1, 2]).argmax(1).tolist() == [0, 1, 1]


@pytest.mark.filterwarnings("error:NDNet runs this model op by op")
def test_a_ctc_reader_learns_strings_of_varied_length(example):
    assert example("ctc_digits.py", examples=2400, epochs=3) > 0.75


def test_a_table_regressor_ships_with_its_preprocessing(example):
    assert example("table_regressor.py") < 0.05
    house = {"area": 85, "year built": 1990, "garden": True, "city": "Oslo", "heating": "gas"}
    price = nd.Predictor(nd.load("prices.ndnet"))([house])
    assert price.item() == pytest.approx(6900 * 85 + 30_000, rel=0.1)


def test_a_pretrained_model_learns_to_route_tickets(example, tmp_path, monkeypatch):
    text_folders.saved(tmp_path / "bert", "BertModel", "bert", **no_dropout("BertModel"))
    text_folders.add_modules(tmp_path / "bert", "Normalize")
    tickets = ROOT / "samples/tickets.csv"
    monkeypatch.setattr("sys.argv", ["", "bert", str(tickets), "--lr=1e-2", "--epochs=60"])
    example("tickets.py")
    table = pd.read_csv(tickets)
    text = ndnet.text.load("tickets.ndnet")
    assert [text.labels[best] for best in text.classify(table.text).argmax(1)] == [*table.label]
