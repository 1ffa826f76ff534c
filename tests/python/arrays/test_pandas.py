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


class Variable:
    """As netCDF's, which is read as a masked array."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


MASKED = np.ma.array(NUMBERS, mask=NUMBERS > 100)
NULLABLE = TABLE.astype("Float64").mask(NUMBERS > 100)


@pytest.mark.parametrize(
    "x",
    [
        MASKED,
        list(MASKED),
        [list(row) for row in MASKED],
        [nd.asarray(NUMBERS[0]), *MASKED[1:]],
        Variable(),
        NULLABLE,
        NULLABLE["area"],
        NULLABLE["area"].array,
    ],
    ids=range(8),
)
def test_masked_values_are_refused_however_they_arrive(x):
    model, y = nn.Dense(4, 1), np.ones((3, 1))
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters()))
    uses = [nd.asarray, nd.exp, model, nd.Predictor(model), lambda x: trainer.step(x, y)]
    uses += [lambda x: trainer.evaluate(x, y), lambda x: trainer.evaluate([(x, y)])]
    for use in uses:
        with pytest.raises(TypeError, match=r"masked|<NA>"):
            use(x)


def test_dlpack_does_not_drop_a_mask():
    with pytest.raises(TypeError, match="masked"):
        nd.from_dlpack(MASKED)


def test_an_estimator_refuses_masked_values():
    with pytest.raises(TypeError, match="masked"):
        nd.sklearn.NDNetRegressor(epochs=1).fit(MASKED, NUMBERS[:, 0])


def test_rows_that_mask_nothing_are_taken():
    assert_equal(np.asarray(nd.asarray(list(np.ma.array(NUMBERS)))), NUMBERS)
