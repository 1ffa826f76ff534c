"""Text models around models of one's own: pooling, batches, training and the file."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open

import ndnet as nd
import ndnet.text
from ndnet import nn, optim
from ndnet.text import TextModel
from support.format_fixtures import fixtures
from support.small_models import layer, same
from support.trained_tokenizers import CORPUS, trained

VOCABULARY, WIDTH = 300, 6
TEXTS = [text[:length] for length in (3, 80, 0, 21, 22, 9) for text in CORPUS[:5]]
LABELS = ["sea", "café", "天"]
POOLINGS = {
    "mean": lambda vectors: vectors.mean(0),
    "cls": lambda vectors: vectors[0],
    "max": lambda vectors: vectors.max(0),
    "last": lambda vectors: vectors[-1],
}


@pytest.fixture(scope="module")
def tokenizer(load):
    return load(trained("bert"))


class Mixer(nn.Layer):
    """Each token's vector depends on all the others, so padding that counted would show."""

    def __init__(self):
        self.embed, self.scale = nn.Embedding(VOCABULARY, WIDTH), 1.0

    def forward(self, ids, mask):
        x = self.embed(ids)
        return nd.tanh(x + self.scale * (x * mask[..., None]).sum(1, keepdims=True) / 4)

    def alone(self, ids):
        x = np.array(self.embed.weight, np.float64)[ids]
        return np.tanh(x + self.scale * x.sum(0) / 4)


def classifier():
    embed = nn.Embedding(VOCABULARY, WIDTH)
    return nn.Sequential(embed, nn.RecurrentMean(), nn.Dense(WIDTH, len(LABELS)))


def logits_of(model, tokenizer, texts):
    table, weight, bias = (np.array(array, np.float64) for array in model.parameters())
    return np.array([table[tokenizer.encode(text)].mean(0) for text in texts]) @ weight.T + bias


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)


def assert_close(actual, expected):
    assert (actual.shape, actual.dtype) == (np.shape(expected), np.float32)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-6)


def assert_embeds(text, model, texts=TEXTS):
    ids = [text.tokenizer.encode(one, max_length=text.max_length) for one in texts]
    expected = np.array([POOLINGS[text.pooling](model.alone(row)) for row in ids])
    if text.normalize:
        expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert_close(text.embed(texts), expected)


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize(("normalize", "max_length"), [(True, None), (False, 13)])
def test_a_batch_gives_what_each_text_gives_alone(tokenizer, pooling, normalize, max_length):
    model = Mixer()
    text = TextModel(model, tokenizer, pooling=pooling, normalize=normalize, max_length=max_length)
    assert (text.pooling, text.normalize, text.max_length) == (pooling, normalize, max_length)
    assert_embeds(text, model)


def test_a_model_without_a_mask_is_never_given_padding(tokenizer):
    mixer = Mixer()
    model = layer(lambda self, x: self.mixer(x, nd.ones_like(x)), mixer=mixer)
    assert_embeds(TextModel(model, tokenizer, max_length=64), mixer)


def test_no_row_is_longer_than_the_longest_text_if_the_limit_is_unknown(tokenizer):
    longest = max(len(tokenizer.encode(text)) for text in TEXTS)
    assert longest % 8

    def forward(self, ids, mask):
        return self.mixer(ids, mask) + nd.zeros((longest, 1), np.float32)[: ids.shape[1]]

    mixer = Mixer()
    assert_embeds(TextModel(layer(forward, mixer=mixer), tokenizer), mixer)


@pytest.mark.parametrize(("rows", "axes"), [(1, (1,)), (3, ()), (2, (0,))])
def test_a_file_gets_the_sizes_that_it_was_saved_with(tokenizer, tmp_path, rows, axes):
    model, example = Mixer(), (np.ones((rows, 11), np.int32), np.ones((rows, 11), bool))
    nd.save(model, tmp_path / "fixed", example=example, dynamic_axes=axes)
    text = TextModel(nd.load(tmp_path / "fixed"), tokenizer)
    assert text.max_length == (None if 1 in axes else 11)
    assert_embeds(text, model)


def test_many_lengths_make_few_shapes_and_little_padding(tokenizer):
    shapes = set()

    def forward(self, ids, mask):
        shapes.add(ids.shape)
        # Each text's vector tells how long its row was.
        return self.embed(ids) * 0 + ids.shape[1]

    model = layer(forward, embed=nn.Embedding(VOCABULARY, 1))
    lengths = np.random.default_rng(0).integers(3, 250, 2000)
    text = TextModel(model, tokenizer, normalize=False, max_length=256)
    padded = text.embed(["the " * (length - 2) for length in lengths])[:, 0]
    assert len(shapes) <= 25
    assert (padded >= lengths).all()
    assert padded.sum() < 1.15 * lengths.sum()


def test_encode_gives_the_inputs_that_the_model_names(tokenizer):
    def forward(self, attention_mask, input_ids, token_type_ids, position_ids, lengths, x=None):
        raise AssertionError

    arrays = TextModel(layer(forward), tokenizer, max_length=4).encode(["the sea and the sun", ""])
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "attention_mask": [[1, 1, 1, 1], [1, 1, 0, 0]],
        "input_ids": [tokenizer.encode("the sea and the sun", max_length=4), [2, 3, 0, 0]],
        "token_type_ids": [[0] * 4] * 2,
        "position_ids": [[0, 1, 2, 3], [0, 1, 1, 1]],
        "lengths": [4, 2],
    }


@pytest.mark.parametrize(
    "container", [tuple, iter, np.array, pd.Series, lambda x: pd.Series(x, index=[7, 1, 3])]
)
def test_texts_come_in_any_container(tokenizer, container):
    text = TextModel(Mixer(), tokenizer)
    same(text.embed(container(TEXTS[:3])), text.embed(TEXTS[:3]))


def test_one_text_and_none(tokenizer):
    text = TextModel(Mixer(), tokenizer)
    same(text.embed("the sea"), text.embed(["the sea"])[0])
    assert text.embed([]).shape == (0, WIDTH)
    assert len(text.encode([])["ids"]) == 0


def test_scores(tokenizer):
    model = classifier()
    logits = logits_of(model, tokenizer, TEXTS)
    assert_close(TextModel(model, tokenizer, labels=LABELS).classify(TEXTS), softmax(logits))
    several = TextModel(model, tokenizer, labels=LABELS, multi_label=True)
    assert_close(several.classify(TEXTS), 1 / (1 + np.exp(-logits)))

    model.replace("2", nn.Dense(WIDTH, 1))
    logit = logits_of(model, tokenizer, TEXTS)
    assert_close(TextModel(model, tokenizer).classify(TEXTS), 1 / (1 + np.exp(-logit)))


@pytest.mark.parametrize(
    "container",
    [list, tuple, np.array, pd.Series, pd.Categorical, lambda y: pd.Series(y, dtype="category")],
)
def test_fit_takes_the_names_of_labels(tokenizer, container):
    numbers = np.arange(len(TEXTS)) % 3
    names = container([LABELS[number] for number in numbers])

    def history(y):
        nd.seed(0)
        text = TextModel(classifier(), tokenizer, labels=LABELS)
        same(text.label_ids(names), numbers)
        trainer = nd.Trainer(text.model, nn.cross_entropy, optim.SGD(text.model.parameters(), 0.1))
        x = text.encode(TEXTS)
        fitted = trainer.fit(x, y, epochs=2, batch_size=8, validation=(x, y), progress=False)
        return fitted["loss"], fitted["val_loss"], trainer.step(x, y), trainer.evaluate(x, y)

    assert history(names) == history(numbers)


@pytest.mark.parametrize("label", ["Sea", None, np.nan])
def test_a_label_that_the_model_lacks_is_named(tokenizer, label):
    text = TextModel(classifier(), tokenizer, labels=LABELS)
    trainer = nd.Trainer(text.model, nn.cross_entropy, optim.SGD(text.model.parameters(), 0.1))
    with pytest.raises(ValueError, match=f"{label!r}, in row 1, is none of the model's"):
        trainer.fit(text.encode(["a", "b"]), ["sea", label], epochs=1)


def test_results_follow_every_change_of_the_model(tokenizer):
    text = TextModel(classifier(), tokenizer, labels=LABELS)
    trainer = nd.Trainer(text.model, nn.cross_entropy, optim.SGD(text.model.parameters(), 1.0))
    view = None

    def hold_a_view():
        nonlocal view
        view = np.asarray(text.model[2].weight)
        view[0] += 1

    changes = [
        lambda: trainer.step(text.encode(TEXTS), ["sea"] * len(TEXTS)),
        lambda: text.model.load_state_dict(classifier().state_dict()),
        lambda: np.asarray(text.model[2].bias).fill(0),
        hold_a_view,
        lambda: view[1].fill(2),
        lambda: text.model.replace("2", nn.Dense(WIDTH, 3)),
        lambda: setattr(text, "model", classifier()),
    ]
    for change in changes:
        before = text.classify(TEXTS)
        change()
        assert_close(text.classify(TEXTS), softmax(logits_of(text.model, tokenizer, TEXTS)))
        assert np.abs(text.classify(TEXTS) - before).max() > 1e-3


def test_results_follow_a_python_attribute_and_are_not_traced_again_without_cause(tokenizer):
    traces = []

    class Counted(Mixer):
        def forward(self, ids, mask):
            traces.append(ids.shape)
            return super().forward(ids, mask)

    model = Counted()
    text = TextModel(model, tokenizer)
    text.embed(TEXTS)
    traces.clear()
    nn.Dense(2, 2)
    text.embed(TEXTS)
    assert traces == []
    model.scale = -3.0
    assert_embeds(text, model)


def test_threads_share_one(tokenizer):
    text = TextModel(Mixer(), tokenizer, max_length=40)
    calls = [TEXTS[start : start + 1 + start % 7] for start in range(len(TEXTS))] * 3
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(text.embed, calls))
    for texts, result in zip(calls, results, strict=True):
        same(result, text.embed(texts))


def test_one_file_holds_it_all_and_is_a_plain_model_too(tokenizer, tmp_path):
    model, path = Mixer(), tmp_path / "text.ndnet"
    TextModel(model, tokenizer, pooling="max", normalize=False, max_length=13).save(path)
    assert [file.name for file in tmp_path.iterdir()] == ["text.ndnet"]
    assert nd.verify(path) == 0

    plain = nd.load(path)
    assert list(plain.state_dict()) == ["embed.weight"]
    assert nd.Predictor(plain).metadata == {}
    nd.save(plain, tmp_path / "again.ndnet")
    for name in ("text.ndnet", "again.ndnet"):
        text = ndnet.text.load(tmp_path / name)
        assert (text.pooling, text.normalize, text.max_length) == ("max", False, 13)
        assert_embeds(text, model)


def test_a_saved_embedding_model_takes_a_new_head(tokenizer, tmp_path):
    model = Mixer()
    TextModel(model, tokenizer, pooling="last", max_length=20).save(tmp_path / "embed")
    ndnet.text.load(tmp_path / "embed", labels=LABELS).save(tmp_path / "classify")
    text = ndnet.text.load(tmp_path / "classify", labels=LABELS)
    state = {name: np.array(array) for name, array in text.model.state_dict().items()}
    last = np.array([model.alone(tokenizer.encode(one, max_length=20))[-1] for one in TEXTS])
    assert_close(text.classify(TEXTS), softmax(last @ state["head.weight"].T + state["head.bias"]))
    with pytest.raises(ValueError, match="head was trained for the labels 'sea', 'café'"):
        ndnet.text.load(tmp_path / "classify", labels=LABELS[::-1])


def test_the_fixture_opens_whole():
    (path,) = (path for path in fixtures() if path.stem == "text")
    text = ndnet.text.load(path)
    assert (text.labels, text.max_length) == (["sky", "猫"], 5)
    assert (text.pooling, text.normalize) == ("max", False)
    ids = [[2, 4, 5, 6, 3], [2, 0, 3, 1, 1]]
    assert text.encode(["Sunset 猫 sun", "moon"])["input_ids"].tolist() == ids
    with safe_open(path, "np") as file:
        table, weight, bias = map(file.get_tensor, ["embed.weight", "dense.weight", "dense.bias"])
        settings = json.loads(file.get_tensor("__ndnet__.text.settings").tobytes())
    logits = np.array([table[ids[0]].sum(0), table[ids[1][:3]].sum(0)]) @ weight.T + bias
    assert_close(text.classify(["Sunset 猫 sun", "moon"]), 1 / (1 + np.exp(-logits)))
    assert (settings["version"], settings["scores"]) == (1, "sigmoid")


def test_what_is_no_text_model_is_refused(tmp_path):
    nd.save(classifier(), tmp_path / "plain", example=np.ones((1, 2), int))
    with pytest.raises(ValueError, match="plain: The model was saved without a tokenizer"):
        ndnet.text.load(tmp_path / "plain")
    with pytest.raises(FileNotFoundError, match="downloads nothing"):
        ndnet.text.load("sentence-transformers/all-MiniLM-L6-v2")


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda make: make().embed(["a", float("nan")]), "item 1 is nan"),
        (lambda make: make().embed([("a", "b")]), "item 0 is ('a', 'b')"),
        (lambda make: make().embed(pd.DataFrame({"text": ["a"]})), "got a DataFrame"),
        (lambda make: make().embed(["a", "\ud83d"]), "text 1 is not valid Unicode"),
        (lambda make: make().classify(["a"]), "logits of shape (batch, classes)"),
        (lambda make: make(pooling="sum"), "'mean', 'cls', 'max', 'last', got 'sum'"),
        (lambda make: make(max_length=1), "at least 2, the number of special tokens"),
        (lambda make: make(labels=["a", "b", "a"]), "'a' comes twice"),
        (lambda make: make(labels="ab"), "the single str"),
        (lambda make: make(labels=[1, 2]), "item 0 is 1"),
        (lambda make: make(classifier(), labels=LABELS).embed("a"), "this model has labels"),
        (lambda make: make(classifier(), labels=LABELS).generate("a"), "no language model"),
        (lambda make: make(classifier(), labels=["a"]).classify("a"), "3 logits for each text"),
        (lambda make: make(layer(lambda self, ids, style, mask: ids)), "the input 'style'"),
        (lambda make: make(layer(lambda self, ids: ids[:, 0])).embed("a"), "it gives (1,)"),
    ],
)
def test_a_mistake_is_named(tokenizer, use, message):
    def make(model=None, **options):
        return TextModel(Mixer() if model is None else model, tokenizer, **options)

    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        use(make)


def test_a_text_without_tokens_is_refused(load):
    text = TextModel(Mixer(), load(trained("gpt2")))
    with pytest.raises(ValueError, match="text 1, '', has no tokens"):
        text.embed(["a", ""])
