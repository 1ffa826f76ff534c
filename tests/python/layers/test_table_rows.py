"""Rows as users have them give the clean result, or a message with the row and the column."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import ndnet as nd
from ndnet import nn
from support.houses import HOUSES

MISSING, UNSEEN, FIRST = 0, 1, 2
CLEAN = [
    [52.5, 4, 2, 1, 2],
    [np.nan, 2, 3, 0, 3],
    [1200.25, 0, np.nan, 0, 2],
    [75, 3, 1, 1, 0],
    [98, 4, 4, 0, 3],
    [61, 2, 2, 1, 3],
]


def through_csv(write=None, **read):
    return pd.read_csv(io.StringIO(HOUSES.to_csv(index=False, **write or {})), **read)


FORMS = {
    "as it is": lambda: HOUSES,
    "reordered, with more": lambda: HOUSES[HOUSES.columns[::-1]].assign(day=pd.Timestamp(0)),
    "other names": lambda: HOUSES.rename(columns=lambda name: f"\ufeff {name.upper()}\xa0"),
    "nullable": HOUSES.convert_dtypes,
    "categorical": lambda: HOUSES.astype("category"),
    "objects": lambda: HOUSES.astype(object),
    "float32": lambda: HOUSES.astype({"area": "float32", "zone": "float32"}),
    "read back": through_csv,
    "all text": lambda: through_csv(dtype=str, keep_default_na=False),
    "NA as text": lambda: through_csv({"na_rep": "NA"}, dtype=str, keep_default_na=False),
    "padded": lambda: through_csv(dtype=str).map(lambda x: f" {x.upper()}\t", na_action="ignore"),
    "dicts": lambda: HOUSES.to_dict("records"),
    "another index": lambda: HOUSES.set_axis(list("fedcba")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_clean_array(form):
    assert_array_equal(nn.TableRows(FORMS[form]()).encode(nn.TableEncoder(HOUSES)), CLEAN)


def test_a_named_decimal_mark_serves_both_to_make_and_to_call():
    text = through_csv({"decimal": ","}, dtype=str).replace("1200,25", "1.200,25")
    rows = nn.TableRows(text, decimal=",", thousands=".")
    encoder = nn.TableEncoder(rows, categories=["zone"])
    assert_array_equal(encoder.mean, nn.TableEncoder(HOUSES).mean)
    assert_array_equal(rows.encode(encoder), CLEAN)
    assert_array_equal(nd.Predictor(encoder)(rows), encoder(HOUSES).detach())


@pytest.mark.parametrize("cell", ["1.5", "1.5e3", "2.e-5"])
def test_a_decimal_point_is_not_taken_for_a_group_separator(cell):
    rows = nn.TableRows({"x": cell}, decimal=",", thousands=".")
    with pytest.raises(ValueError, match="Row 0, column 'x'"):
        rows.encode(nn.TableEncoder([{"x": 1}]))


def test_one_row_may_be_a_series_or_a_dict():
    encoder = nn.TableEncoder(HOUSES)
    predictor = nd.Predictor(encoder)
    for row in (HOUSES.iloc[2], HOUSES.iloc[2].to_dict(), nn.TableRows(HOUSES.iloc[2].to_dict())):
        assert_array_equal(predictor(row), predictor(HOUSES[2:3]))
        assert_array_equal(encoder(row).detach(), predictor(HOUSES[2:3]))
    assert predictor(HOUSES[:0]).shape == (0, 12)


def encoded(known, cell, **options):
    encoder = nn.TableEncoder([{"x": value} for value in known], **options)
    return nn.TableRows([{"x": known[0]}, {"x": cell}]).encode(encoder)[1, 0].item()


@pytest.mark.parametrize(
    ("cell", "number"),
    [("1e3", 1000), ("+.5", 0.5), ("\u22122", -2), ("1,234.5", 1234.5), ("1,234,567", 1234567),
     ("True", 1), (np.False_, 0), (np.int8(3), 3), (Decimal("2.50"), 2.5), (2**70, 2.0**70)],
)  # fmt: skip
def test_numbers(cell, number):
    assert encoded([1.0], cell) == number


@pytest.mark.parametrize("cell", ["1,234", "1,5", "12,34.5", "5%", "ten", np.inf, 1e39, b"1", 1j])
def test_what_is_no_number_is_refused_with_its_place(cell):
    with pytest.raises(ValueError, match="Row 1, column 'x'"):
        encoded([1.0], cell)


@pytest.mark.parametrize(
    ("known", "cell", "expected"),
    [
        (["NA", "NO"], "NA", FIRST),
        (["NO"], "NA", MISSING),
        (["NO"], pd.NA, MISSING),
        (["A", "a"], "a", FIRST + 1),
        (["New York"], "new\xa0 york", FIRST),
        ([1, 20], "20.0", FIRST + 1),
        (["1.0", "20.0"], "20", FIRST + 1),
        (["1", "20", "NA"], "20.0", FIRST + 1),
        (["01", "02"], "002", UNSEEN),
        ([True, False], "true", FIRST + 1),
        ([True, False], "0", FIRST),
        ([0, 1], True, FIRST + 1),
        (["01234", "x"], 1234, FIRST),
        (["1.1", "beta"], "1.10", UNSEEN),
        ([2**60], 2**60 + 1, UNSEEN),
    ],
)
def test_categories(known, cell, expected):
    assert encoded(known, cell, categories=["x"]) == expected


@pytest.mark.parametrize(("known", "cell"), [(["ab", "AB"], "Ab"), (["01", "001"], 1)])
def test_a_category_that_could_be_two_is_refused(known, cell):
    with pytest.raises(ValueError, match=r"Row 1, column 'x'.*several"):
        encoded(known, cell)


def test_names_that_differ_only_in_case_must_be_exact():
    encoder = nn.TableEncoder([{"n": 1, "N": 2}])
    assert_array_equal(nn.TableRows({"N": 4, "n": 3}).encode(encoder), [[3, 4]])
    with pytest.raises(ValueError, match="Row 0, column 'N': the row lacks"):
        encoder([{"n": 3}])


def test_an_absent_column_is_an_error_unless_it_is_said_to_be_missing():
    encoder = nn.TableEncoder(HOUSES)
    with pytest.raises(ValueError, match="lacks the columns 'area'"):
        encoder(HOUSES.drop(columns="area"))
    with pytest.raises(ValueError, match="lacks the columns 'area', 'city'"):
        encoder(HOUSES.add_prefix("my "))
    rows = nn.TableRows([{"city": "Lima"}, {"area": 3}], absent_is_missing=True)
    assert_array_equal(rows.encode(encoder)[:, :2], [[np.nan, FIRST], [3, MISSING]])


def test_a_model_without_an_encoder_says_so():
    with pytest.raises(ValueError, match="no TableEncoder"):
        nd.Predictor(nn.Dense(5, 1))(nn.TableRows(HOUSES))
