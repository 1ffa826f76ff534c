"""pandas tables, wherever an array is taken."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

import ndnet as nd
from ndnet import nn, optim

RAW = pd.DataFrame({"area": [30.5, 80, 120], "rooms": [1, 3, 4], "city": ["b", "a", "b"]})
TABLE = pd.get_dummies(RAW)
NUMBERS = TABLE.to_numpy(np.float64)


@pytest.mark.parametrize(
    "table",
    [TABLE, TABLE.convert_dtypes(), TABLE.astype(object), TABLE.astype({"rooms": "category"})],
)
def test_columns_of_mixed_dtypes_are_read_as_numbers(table, tmp_path):
    model = nn.Dense(4, 1)
    nd.save(model, tmp_path / "model", example=table)
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    assert_equal(predictor(table), predictor(NUMBERS))
    assert_equal(np.asarray(model(table)), np.asarray(model(NUMBERS)))
    assert_equal(np.asarray(nd.asarray(table.iloc[1])), NUMBERS[1])


def test_mixed_columns_cost_one_copy_and_plain_ones_none():
    table = pd.DataFrame(np.zeros((50_000, 4)))
    assert np.shares_memory(np.asarray(nd.asarray(table)), table.to_numpy())
    table[4] = True
    tracemalloc.start()
    size = nd.asarray(table).size * 8
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * size


@pytest.mark.parametrize("value", ["b", pd.Timestamp("2020-01-01"), pd.Timedelta(1), None])
def test_a_column_that_holds_no_numbers_is_named(value):
    with pytest.raises(TypeError, match="Column 'city' must hold real numbers"):
        nn.Dense(3, 1)(RAW.assign(city=value))


def test_columns_in_another_order_are_refused(tmp_path):
    model, y, swapped = nn.Dense(4, 1), np.ones((3, 1)), TABLE.iloc[:, [0, 1, 3, 2]]
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters()))
    words = "another order .* column 2 is 'city_b', not 'city_a'"
    with pytest.raises(ValueError, match=words):
        trainer.fit(TABLE, y, epochs=1, validation=(swapped, y))
    nd.save(model, tmp_path / "model", example=TABLE, metadata={"feature_names": TABLE.columns})
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    assert predictor(TABLE).shape == (3, 1)
    with pytest.raises(ValueError, match=words):
        predictor(swapped)
