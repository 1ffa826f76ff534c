"""TableEncoder: what it learns of a table, and a model that holds one."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.format_fixtures import FOLDER, sample
from support.houses import HOUSES, PRICES, regressor
from support.small_models import layer, same
from support.tables.checks import assert_close


def test_features_are_numbers_then_flags_then_embeddings():
    encoder = nn.TableEncoder(HOUSES)
    assert encoder.columns == (
        nn.TableColumn("area", None, has_flag=True),
        nn.TableColumn("city", ("Lima", "Málaga", "Oslo"), has_flag=False),
        nn.TableColumn("rooms", None, has_flag=True),
        nn.TableColumn("garden", None, has_flag=False),
        nn.TableColumn("zone", ("1", "20"), has_flag=False),
    )
    numbers = HOUSES[["area", "rooms", "garden"]].astype(float)
    expected = np.hstack(
        [
            ((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0),
            numbers[["area", "rooms"]].isna(),
            np.array(encoder.embedding_1)[[4, 2, 0, 3, 4, 2]],
            np.array(encoder.embedding_4)[[2, 3, 2, 0, 3, 3]],
        ]
    )
    assert encoder.out_features == expected.shape[1] == 3 + 2 + 4 + 3
    assert_close(encoder(HOUSES), expected, np.float32)


def test_what_training_never_met_is_neutral():
    encoder = nn.TableEncoder(pd.DataFrame({"n": [1, 3], "same": 0.1, "c": ["a", "b"]}))
    rows = [{"n": None, "same": 0.1, "c": "new"}, {"n": 2, "same": None, "c": None}]
    assert not np.any(encoder(rows))


@pytest.mark.parametrize(
    ("cells", "options", "categories"),
    [
        (["1", " 2.5", "", "NA"], {}, None),
        (["true", "FALSE"], {}, None),
        ([None, None], {}, None),
        (["01234", "98765"], {}, ("01234", "98765")),
        (["a", "b", "1"], {}, ("1", "a", "b")),
        ([2.0, 1.0, np.nan], {"categories": ["X "]}, ("1", "2")),
        ([2**60, 2**60 + 1], {"categories": ["x"]}, (str(2**60), str(2**60 + 1))),
        (pd.Categorical([7], [7, 8]), {}, ("7",)),
        (pd.cut([1, 9], [0, 5, 10]), {}, ("(0, 5]", "(5, 10]")),
        (list("abbccc"), {"min_frequency": 2}, ("b", "c")),
        (list("cbbaac"), {"max_categories": 2}, ("a", "b")),
    ],
)
def test_the_kind_of_a_column(cells, options, categories):
    assert (
        nn.TableEncoder(pd.DataFrame({"x": cells}), **options).columns[0].categories == categories
    )


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ({"x": ["1", "2", "3 kg"]}, {}, "Row 2, column 'x': '3 kg' is not a number.*categories"),
        ({"x": ["1,5", "2,25"]}, {}, "Row 0, column 'x': '1,5'.*decimal comma"),
        ({"x": ["$5", "$6"]}, {}, r"Row 0, column 'x': '\$5'"),
        ({"x": pd.to_datetime([None, "2024-01-02"])}, {}, "Row 1, column 'x': '2024-01-02"),
        ({"x": [1, [2]]}, {}, r"Row 1, column 'x': '\[2\]' is neither"),
        ({"x": []}, {}, "no rows"),
        ({"x": [1]}, {"categories": ["y"]}, "lacks the columns 'y'"),
        ({"x": [1]}, {"embedding_dim": 0}, "embedding_dim must be positive"),
        ({"x": [1]}, {"max_categories": 2**24}, "max_categories must be from 1"),
    ],
)
def test_a_table_that_is_refused(table, options, words):
    with pytest.raises(ValueError, match=words):
        nn.TableEncoder(pd.DataFrame(table), **options)


def trained(x, **options):
    model = regressor()
    trainer = nd.Trainer(model, nn.mse_loss, optim.Adam(model.parameters(), lr=0.05))
    history = trainer.fit(*x, epochs=30, shuffle=False, progress=False, **options)
    return model, trainer, history


def test_a_trainer_takes_tables_everywhere():
    other = HOUSES[HOUSES.columns[::-1]].assign(extra=pd.Timestamp(0))
    model, trainer, history = trained((HOUSES, PRICES), validation=(other, PRICES))
    assert history["val_loss"][-1] < history["val_loss"][0] / 20
    assert trainer.evaluate(other, PRICES)["loss"] == pytest.approx(history["val_loss"][-1])
    same(trained(([(other, PRICES)],))[0](HOUSES), model(HOUSES))
    assert trainer.step(other, PRICES) == pytest.approx(history["val_loss"][-1])


def test_a_file_keeps_the_columns_and_none_of_the_rows(tmp_path):
    model, path = trained((HOUSES, PRICES))[0], tmp_path / "model"
    nd.save(model, path)
    assert not np.isin(sample(path, "input")[0][:, 0], HOUSES.area.dropna()).any()
    assert nd.verify(path) == 0

    nd.save(nd.load(path), path, example=HOUSES)
    loaded, expected = nd.load(path), nd.Predictor(model)(HOUSES)
    assert nd.Predictor(loaded).columns == model[0].columns
    for twin in (loaded, pickle.loads(pickle.dumps(loaded)), nn.Sequential(loaded)):
        same(nd.Predictor(twin)(HOUSES), expected)
    same(loaded.sublayer("0")(HOUSES), model[0](HOUSES))
    assert "TableEncoder" in loaded.summary(HOUSES)


def test_the_fixture_takes_rows_by_name():
    path = FOLDER / "format-1/table.ndnet"
    assert_close(nd.Predictor(nd.load(path))(HOUSES), sample(path, "output")[0], np.float32)


def test_copies_keep_the_vocabularies_and_none_of_the_rows():
    table = pd.concat([HOUSES] * 2000)
    model = nn.TableEncoder(table, categories=["rooms"], embedding_dim=2).astype("float64")
    assert len(pickle.dumps(model)) < 5000
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)):
        assert (twin.columns, twin.categories) == (model.columns, ("rooms",))
        same(twin(HOUSES), model(HOUSES))


def test_a_checkpoint_does_not_resume_with_other_categories(tmp_path):
    def fit(table):
        model = regressor(table)
        trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters()))
        trainer.fit(table, PRICES, epochs=1, checkpoint=tmp_path / "run", progress=False)

    fit(HOUSES)
    with pytest.raises(ValueError, match="TableEncoder"):
        fit(HOUSES.replace("Lima", "Lund"))


def test_a_table_goes_beside_other_inputs(tmp_path):
    def forward(self, scale, houses):
        return self.encoder(houses) * scale[:, None]

    model = layer(forward, encoder=nn.TableEncoder(HOUSES))
    scale = pd.Series(np.arange(6.0), index=list("abcdef"))
    expected = model.encoder(HOUSES).detach() * np.arange(6.0, dtype=np.float32)[:, None]
    nd.save(model, tmp_path / "model", example=(scale, HOUSES))
    same(model(scale, houses=HOUSES), expected)
    same(nd.Predictor(nd.load(tmp_path / "model"))(houses=HOUSES, scale=scale), expected)


def test_with_two_encoders_each_table_is_encoded_for_its_own():
    left, right = nn.TableEncoder(HOUSES[["area"]]), nn.TableEncoder(HOUSES[["rooms"]])
    model = layer(lambda m, a, b: m.left(a) - m.right(b), left=left, right=right)
    with pytest.raises(ValueError, match="2 TableEncoders"):
        nd.Predictor(model)(HOUSES, HOUSES)
    rows = nn.TableRows(HOUSES)
    same(model(rows.encode(left), rows.encode(right)), left(HOUSES) - right(HOUSES))


def test_a_subclass_takes_tables():
    class Doubled(nn.TableEncoder):
        def forward(self, x):
            return 2 * super().forward(x)

    encoder = Doubled(HOUSES[["area"]])
    assert (encoder.out_features, encoder.columns[0].name) == (2, "area")
    same(nd.Predictor(encoder)(HOUSES), 2 * nn.TableEncoder(HOUSES[["area"]])(HOUSES))
