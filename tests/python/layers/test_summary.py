"""The table of a model's layers."""

import re

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn

IDS = np.zeros((2, 5), np.int64)


class Language(nn.Layer):
    def __init__(self):
        self.embed = nn.Embedding(1000, 4)
        self.lstm = nn.LSTM(4, 2, 2, bidirectional=True)
        self.cell = nn.Sequential(nn.Dense(4, 4))
        self.spare = nn.Dense(4, 3)
        self.head = nn.Dense(4, 1000)
        self.head.weight = self.embed.weight
        self.embed.trainable = False

    def forward(self, ids, lengths):
        x = self.lstm(self.embed(ids), lengths=lengths)
        for _ in range(3):
            x = self.cell(x)
        return self.head(x), x[:, 0]


EXPECTED = [
    ["Layer", "Type", "Output shape", "Parameters"],
    ["(model)", "Language", "(2, 5, 1000), (2, 4)", "5,291", "partly frozen"],
    ["embed", "Embedding", "(2, 5, 4)", "4,000", "frozen"],
    ["lstm", "LSTM", "(2, 5, 4)", "256"],
    ["cell", "Sequential", "(2, 5, 4)", "20", "3 calls"],
    ["cell.0", "Dense", "(2, 5, 4)", "20", "3 calls"],
    ["head", "Dense", "(2, 5, 1000)", "5,000", "partly frozen, weight tied to embed.weight"],
    ["spare", "Dense", "15", "not called"],
    ["5,291 parameters, 1,291 trainable"],
]


def cells(table):
    return [re.split(r"\s{2,}", line.strip()) for line in table.splitlines()]


def test_shapes_counts_and_notes_by_position_by_name_and_from_a_file(tmp_path):
    model, lengths = Language(), np.array([5, 3])
    assert cells(model.summary((IDS, lengths))) == EXPECTED
    assert cells(model.summary({"lengths": lengths, "ids": IDS})) == EXPECTED
    nd.save(model, tmp_path / "model.ndnet", example=(IDS, lengths))
    loaded = nd.load(tmp_path / "model.ndnet")
    assert cells(loaded.summary((IDS, lengths))) == cells(loaded.summary()) == EXPECTED


def test_a_layer_gets_a_row_for_each_shape_and_one_made_on_the_spot_has_no_name():
    class Twice(nn.Layer):
        def __init__(self):
            self.dense = nn.Dense(3, 3)

        def forward(self, x):
            return nn.ReLU()(nn.ReLU()(self.dense(self.dense(x)[0])))

    assert cells(Twice().summary(np.ones((2, 3))))[2:] == [
        ["dense", "Dense", "(2, 3)", "12"],
        ["dense", "Dense", "(3,)", "12"],
        ["(unnamed)", "ReLU", "(3,)", "0", "2 calls"],
        ["12 parameters, 12 trainable"],
    ]


def test_a_model_that_was_not_loaded_needs_an_example():
    with pytest.raises(ValueError, match="needs an example"):
        Language().summary()
