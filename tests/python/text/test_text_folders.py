"""Text models from Hugging Face folders, against transformers."""

import copy
import json
import re

import numpy as np
import pytest
import torch
import transformers

import ndnet as nd
import ndnet.text
from ndnet import nn, optim
from support import pretrained
from support.text_folders import add_modules, saved, their_tokenizer, write_json
from support.trained_tokenizers import CORPUS

TEXTS = [text[:length] for length in (4, 80, 17) for text in CORPUS[:5]]
LABELS = ["billing", "outage", "other"]


def alone(model, family, max_length, texts=TEXTS):
    """The model's output for each text, with no batch and no padding."""
    tokenizer = their_tokenizer(family)
    tokenizer.enable_truncation(max_length)
    return [pretrained.expected(model, [tokenizer.encode(text).ids])[0] for text in texts]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def assert_both(text, method, expected, path):
    """Checks the text model, and then its file."""
    text.save(path)
    for each in (text, ndnet.text.load(path)):
        pretrained.assert_close(getattr(each, method)(TEXTS), np.float32(expected))


@pytest.mark.parametrize(
    ("name", "family", "max_length"),
    [("BertModel", "bert", 24), ("RobertaForMaskedLM", "roberta", 22), ("GPT2Model", "gpt2", 24)],
)
def test_a_plain_folder_gives_the_normalized_mean(tmp_path, name, family, max_length):
    model = saved(tmp_path, name, family).base_model
    text = ndnet.text.load(tmp_path)
    assert (text.max_length, text.labels) == (max_length, None)
    means = np.array([states.mean(0) for states in alone(model, family, max_length)])
    assert_both(text, "embed", unit(means), tmp_path / "file")
    with pytest.raises(ValueError, match="no language model"):
        ndnet.text.load(tmp_path / "file").generate("a")


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda x: x[0]),
        ({"pooling_mode_max_tokens": True, "word_embedding_dimension": 12}, lambda x: x.max(0)),
        ({"pooling_mode": "lasttoken", "embedding_dimension": 12}, lambda x: x[-1]),
        ({"pooling_mode": ["mean"], "include_prompt": True}, lambda x: x.mean(0)),
    ],
)
def test_sentence_transformers_pooling_and_length(tmp_path, pooling, pool):
    model = saved(tmp_path, "BertModel", "bert")
    add_modules(tmp_path, pooling=pooling, transformer={"max_seq_length": 10})
    expected = np.array([pool(states) for states in alone(model, "bert", 10)])
    pretrained.assert_close(ndnet.text.load(tmp_path).embed(TEXTS), expected)


def test_options_take_the_place_of_the_folders_settings(tmp_path):
    model = saved(tmp_path, "BertModel", "bert")
    add_modules(tmp_path, "Normalize")
    text = ndnet.text.load(tmp_path, pooling="cls", normalize=False, max_length=6)
    expected = np.array([states[0] for states in alone(model, "bert", 6)])
    assert_both(text, "embed", expected, tmp_path / "file")


def test_a_pooling_is_followed_or_refused(tmp_path):
    model = saved(tmp_path, "BertModel", "bert")
    (dense,) = add_modules(tmp_path, "Dense")
    first = torch.tensor(np.array([states[0] for states in alone(model, "bert", 24)]))
    text = ndnet.text.load(tmp_path, pooling="cls")
    assert_both(text, "embed", dense(first).detach().numpy(), tmp_path / "file")
    with pytest.raises(ValueError, match="does its own pooling"):
        ndnet.text.load(tmp_path / "file", pooling="mean")
    with pytest.raises(ValueError, match="reads the first token"):
        ndnet.text.load(tmp_path, labels=LABELS, pooling="mean")


def test_sentence_transformers_texts_are_trimmed(tmp_path):
    model = saved(tmp_path, "RobertaModel", "roberta")
    add_modules(tmp_path)
    expected = alone(model, "roberta", 22, ["the sea"])[0].mean(0)
    ndnet.text.load(tmp_path).save(tmp_path / "file")
    for path in (tmp_path, tmp_path / "file"):
        pretrained.assert_close(ndnet.text.load(path).embed(" the sea\r\n"), expected)


@pytest.mark.parametrize("file", ["config.json", "generation_config.json"])
def test_padding_that_the_model_has_no_embedding_for(tmp_path, file):
    model = saved(tmp_path, "GPT2Model", "gpt2")
    settings = model.config.to_dict() if file == "config.json" else {}
    write_json(tmp_path / file, {**settings, "pad_token_id": 50256})
    means = np.array([states.mean(0) for states in alone(model, "gpt2", 24)])
    pretrained.assert_close(ndnet.text.load(tmp_path).embed(TEXTS), unit(means))


def test_a_folder_that_names_two_classes_alike_is_refused(tmp_path):
    saved(tmp_path, "BertForSequenceClassification", "bert", id2label={0: "a", 1: "a"})
    with pytest.raises(ValueError, match="id2label must name each class once"):
        ndnet.text.load(tmp_path)


def test_a_model_with_a_new_head_can_be_copied(tmp_path):
    saved(tmp_path, "BertModel", "bert")
    text = ndnet.text.load(tmp_path, labels=LABELS)
    expected = text.classify(TEXTS)
    text.model = copy.deepcopy(text.model)
    np.testing.assert_array_equal(text.classify(TEXTS), expected)


def test_dense_modules_normalize_and_lowercase(tmp_path):
    model = saved(tmp_path, "DistilBertModel", "cased-bert")
    modules = ("Dense", "Dense", "Normalize")
    dense = add_modules(tmp_path, *modules, transformer={"do_lower_case": True})
    lowered = ["".join(map(str.lower, text)) for text in TEXTS]
    means = np.array([states.mean(0) for states in alone(model, "cased-bert", 24, lowered)])
    expected = torch.nn.Sequential(*dense)(torch.tensor(means)).detach().numpy()
    assert_both(ndnet.text.load(tmp_path), "embed", unit(expected), tmp_path / "file")


@pytest.mark.parametrize(
    ("problem", "function"),
    [
        (None, lambda x: x.softmax(1)),
        ("multi_label_classification", torch.sigmoid),
        ("regression", lambda x: x),
    ],
)
def test_a_classifier_keeps_its_head(tmp_path, problem, function):
    settings = {"id2label": dict(enumerate(LABELS)), "problem_type": problem}
    model = saved(tmp_path, "BertForSequenceClassification", "bert", **settings)
    expected = function(torch.tensor(np.array(alone(model, "bert", 24)))).numpy()
    assert ndnet.text.load(tmp_path).labels == LABELS
    assert_both(ndnet.text.load(tmp_path, labels=LABELS), "classify", expected, tmp_path / "file")
    own = ndnet.text.TextModel(ndnet.text.load_model(tmp_path), ndnet.text.Tokenizer.load(tmp_path))
    assert own.labels == LABELS
    pretrained.assert_close(own.classify(TEXTS), expected)

    with pytest.warns(UserWarning, match="head for 'billing', 'outage', 'other' is replaced"):
        other = ndnet.text.load(tmp_path, labels=LABELS[::-1]).model.state_dict()["classifier.bias"]
    assert not np.allclose(other, model.classifier.bias.detach())


def test_a_head_without_names_takes_the_given_ones(tmp_path):
    model = saved(tmp_path, "BertForSequenceClassification", "bert", num_labels=3)
    text = ndnet.text.load(tmp_path, labels=LABELS)
    assert text.labels == LABELS
    expected = torch.tensor(np.array(alone(model, "bert", 24))).softmax(1).numpy()
    pretrained.assert_close(text.classify(TEXTS), expected)


def test_a_fine_tuned_file_goes_on_training(tmp_path):
    saved(tmp_path, "BertModel", "bert")
    add_modules(tmp_path, "Normalize")
    text, labels = ndnet.text.load(tmp_path, labels=LABELS), LABELS * 5

    def loss():
        return -np.log(text.classify(TEXTS)[np.arange(15), text.label_ids(labels)]).mean()

    for _ in range(2):
        before = loss()
        trainer = nd.Trainer(text.model, nn.cross_entropy, optim.AdamW(text.model.parameters()))
        trainer.fit(text.encode(TEXTS), labels, epochs=10, progress=False)
        after = loss()
        assert after == pytest.approx(trainer.evaluate(text.encode(TEXTS), labels)["loss"], 1e-5)
        assert after < before
        text.save(tmp_path / "file")
        text = ndnet.text.load(tmp_path / "file")
        assert loss() == pytest.approx(after, 1e-5)


def test_results_and_the_file_follow_lora_adapters(tmp_path):
    saved(tmp_path, "BertModel", "bert")
    text = ndnet.text.load(tmp_path, labels=LABELS)
    before = text.classify(TEXTS)
    nn.add_lora(text.model, ["query", "value", "classifier"], rank=2)
    trainer = nd.Trainer(text.model, nn.cross_entropy, optim.Adam(text.model.parameters(), 0.01))
    trainer.fit(text.encode(TEXTS), LABELS * 5, epochs=5, progress=False)
    expected = torch.tensor(nd.Predictor(text.model)(**text.encode(TEXTS))).softmax(1).numpy()
    assert np.abs(expected - before).max() > 0.01
    assert_both(text, "classify", expected, tmp_path / "adapted")
    nn.merge_lora(text.model)
    assert_both(text, "classify", expected, tmp_path / "merged")


NEW_TOKEN = {"content": "sea, and", "special": False, "normalized": False}


@pytest.mark.parametrize(
    ("family", "kind", "settings"),
    [
        ("bert", "BertTokenizer", {"do_lower_case": False}),
        ("bert", "BertTokenizerFast", {"strip_accents": False, "tokenize_chinese_chars": False}),
        ("bert", "BertTokenizer", {"model_max_length": 9}),
        ("bert", "BertTokenizer", {"model_max_length": 10**30, "truncation_side": "left"}),
        ("bert", "BertTokenizer", {"added_tokens_decoder": {"NEXT": NEW_TOKEN}}),
        ("bert", "PreTrainedTokenizerFast", {"do_lower_case": False, "pad_token": "e"}),
        ("gpt2", "GPT2Tokenizer", {"add_prefix_space": True}),
    ],
)
def test_the_tokenizers_settings_give_the_ids_of_transformers(tmp_path, family, kind, settings):
    saved(tmp_path, "BertModel", family, extra_logits=1)
    size = their_tokenizer(family).get_vocab_size()
    settings = json.loads(json.dumps(settings).replace("NEXT", str(size)))

    def ids_of(text):
        arrays = text.encode(TEXTS)
        rows = zip(arrays["input_ids"], arrays["attention_mask"], strict=True)
        return [ids[mask == 1].tolist() for ids, mask in rows]

    plain = ids_of(ndnet.text.load(tmp_path))
    write_json(tmp_path / "tokenizer_config.json", {"tokenizer_class": kind, **settings})
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    limit = min(theirs.model_max_length, pretrained.POSITIONS)
    expected = theirs(TEXTS, truncation=True, max_length=limit)["input_ids"]
    assert ids_of(ndnet.text.load(tmp_path)) == expected != plain


def listed(*kinds, package="sentence_transformers.models", path="1_Pooling"):
    return [{"type": f"{package}.{kind}", "path": path} for kind in kinds]


LLAMA = {"tokenizer_class": "LlamaTokenizer", "eos_token": "</s>"}
PROMPT = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}


@pytest.mark.parametrize(
    ("file", "contents", "message"),
    [
        ("modules.json", listed("Transformer", "CNN"), "models.CNN' is not supported"),
        ("modules.json", listed("Transformer", package="custom"), "'custom.Transformer' is not"),
        ("modules.json", listed("Transformer", "Dense"), "but are Transformer, Dense"),
        ("modules.json", listed("Transformer", path="../other"), "path = '../other'"),
        ("modules.json", [], "The modules must be"),
        ("modules.json", {}, "must be a JSON list"),
        ("1_Pooling/config.json", {"pooling_mode_weightedmean_tokens": True}, "'weightedmean'"),
        ("1_Pooling/config.json", {"pooling_mode": ["cls", "max"]}, "'cls and max'"),
        ("1_Pooling/config.json", {"whiten": True}, "the option 'whiten'"),
        ("2_Dense/config.json", {"activation_function": "my.Tanh"}, "'my.Tanh'"),
        ("2_Dense/config.json", {"use_residual": True}, "use_residual"),
        ("2_Dense/config.json", {"in_features": 12, "out_features": 5}, "does not hold"),
        ("sentence_bert_config.json", {"max_seq_length": 0}, "max_seq_length = '0'"),
        ("sentence_bert_config.json", {"tokenizer_args": {"a": 1}}, "tokenizer_args"),
        ("config_sentence_transformers.json", PROMPT, "default_prompt_name = 'query'"),
        ("config_sentence_transformers.json", {"truncate_dim": 4}, "truncate_dim"),
        ("tokenizer_config.json", {"split_special_tokens": True}, "split_special_tokens"),
        ("tokenizer_config.json", {**LLAMA, "add_eos_token": True}, "add_eos_token contradicts"),
        ("tokenizer_config.json", {**LLAMA, "add_prefix_space": False}, "add_prefix_space contra"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tmp_path, file, contents, message):
    saved(tmp_path, "BertModel", "llama2")
    add_modules(tmp_path, "Dense")
    write_json(tmp_path / file, contents)
    with pytest.raises(ValueError, match=re.escape(message)) as error:
        ndnet.text.load(tmp_path)
    assert str((tmp_path / file).parent) in str(error.value)


def test_a_folder_without_its_subfolders_or_past_its_length_is_refused(tmp_path):
    saved(tmp_path, "BertModel", "bert")
    with pytest.raises(ValueError, match="max_length is 25, but the model takes at most 24"):
        ndnet.text.load(tmp_path, max_length=25)
    add_modules(tmp_path)
    (tmp_path / "1_Pooling/config.json").unlink()
    with pytest.raises(FileNotFoundError, match="with its subfolders"):
        ndnet.text.load(tmp_path)
