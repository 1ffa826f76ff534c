"""Tokenizers' files, what is refused in them, and bad arguments."""

import json
import pickle
import re
import sys

import numpy as np
import pytest
import tokenizers

import ndnet as nd
from ndnet.text import Tokenizer
from support.processes import run
from support.trained_tokenizers import CORPUS, trained

TEXT = " [MASK] ".join(CORPUS[:5])


def write_vocabulary(folder, family, newline="\n", encoding="utf-8"):
    ids = json.loads(trained(family))["model"]["vocab"]
    lines = "".join(token + newline for token in sorted(ids, key=ids.get))
    (folder / "vocab.txt").write_bytes(lines.encode(encoding))
    return str(folder / "vocab.txt")


def test_wordpiece_splits_at_a_newline_and_keeps_symbols_and_accented_words(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\nsun\nset\nsunset\n+\n2\ncafe\n")
    tokenizer = Tokenizer.load(tmp_path / "vocab.txt")
    assert tokenizer.encode("sun\nset") == [1, 2]
    assert tokenizer.encode("2+2 €") == [5, 4, 5, 0]
    assert tokenizer.encode("Café") == [6]


@pytest.mark.parametrize(
    ("newline", "encoding"),
    [("\n", "utf-8"), ("\r", "utf-8"), ("\r\n", "utf-8-sig"), (" \r\n", "utf-16")],
)
def test_a_vocabulary_means_uncased_bert(tmp_path, newline, encoding):
    theirs = tokenizers.BertWordPieceTokenizer(write_vocabulary(tmp_path, "bert"))
    write_vocabulary(tmp_path, "bert", newline, encoding)
    ours, expected = Tokenizer.load(tmp_path), theirs.encode(TEXT, TEXT)
    assert ours.encode_pair(TEXT, TEXT) == (expected.ids, expected.type_ids)
    assert ours.decode(expected.ids) == theirs.decode(expected.ids)


def test_a_cased_vocabulary_needs_its_configuration(tmp_path):
    path = write_vocabulary(tmp_path, "cased-bert")
    with pytest.raises(ValueError, match=r"has capitals.*do_lower_case"):
        Tokenizer.load(path)
    theirs = tokenizers.BertWordPieceTokenizer(path, lowercase=False, strip_accents=True)
    added = {theirs.get_vocab_size(): {"content": "over the"}}
    theirs.add_tokens(["over the"])
    config = {"do_lower_case": False, "strip_accents": True, "added_tokens_decoder": added}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert Tokenizer.load(path).encode(TEXT) == theirs.encode(TEXT).ids


def test_the_usual_files_beside_a_vocabulary_change_nothing(tmp_path):
    expected = Tokenizer.load(write_vocabulary(tmp_path, "bert")).encode(TEXT)
    specials = {"unk_token": "[UNK]", "mask_token": {"content": "[MASK]"}, "eos_token": "[SEP]"}
    files = {
        "config.json": {"model_type": "bert", "hidden_size": 384},
        "tokenizer_config.json": {"do_lower_case": True, "never_split": None, **specials},
        "special_tokens_map.json": {"additional_special_tokens": [], **specials},
        "added_tokens.json": {},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    assert Tokenizer.load(tmp_path).encode(TEXT) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.txt", b"sun\nset\n", "lacks its unknown token, '[UNK]'"),
        ("vocab.txt", b"[UNK]\n[CLS]\n", "only one of [CLS] and [SEP]"),
        ("vocab.txt", b"[UNK]\nsun\t12\n", "Line 2 is"),
        ("vocab.txt", b"[UNK]\ncaf\xe9\n", "not UTF-8"),
        ("tokenizer_config.json", b'{"tokenizer_class": "MPNetTokenizer"}', "MPNetTokenizer"),
        ("tokenizer_config.json", b'{"never_split": ["a-b"]}', "never_split"),
        ("tokenizer_config.json", b'{"word_tokenizer_type": "mecab"}', "'mecab'"),
        ("tokenizer_config.json", b'{"eos_token": "[unused1]"}', "eos_token = '[unused1]'"),
        ("config.json", b'{"tokenizer_class": "BertJapaneseTokenizer"}', "BertJapaneseTokenizer"),
        ("special_tokens_map.json", b'{"cls_token": "<s>"}', "cls_token = '<s>'"),
        ("special_tokens_map.json", b'{"additional_special_tokens": ["[unused1]"]}', "[unused1]"),
        ("added_tokens.json", b'{"new": 1}', "is not supported"),
        ("tokenizer.json", b'{"model":', "not valid JSON"),
        ("tokenizer.json", b"[]", "must be a JSON object"),
        ("tokenizer.json", b'{"sun": 1}', "lacks 'model'"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / "vocab.txt").write_text("[UNK]\n")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{re.escape(message)}"):
        Tokenizer.load(tmp_path)


def test_a_folder_without_a_tokenizer(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"neither tokenizer\.json nor vocab\.txt"):
        Tokenizer.load(tmp_path)


def edited(family, place, value):
    owner = file = json.loads(trained(family))
    *path, name = place.split(".")
    for step in path:
        owner = owner[step]
    owner[name] = value
    return json.dumps(file)


def split_at(pattern, behavior="Isolated"):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": False}


@pytest.mark.parametrize(
    ("family", "place", "value", "message"),
    [
        ("bert", "model.type", "WordLevel", "model 'WordLevel'"),
        ("bert", "normalizer", {"type": "Nmt"}, "normalizer 'Nmt'"),
        ("bert", "pre_tokenizer", {"type": "UnicodeScripts"}, "pre-tokenizer 'UnicodeScripts'"),
        ("bert", "post_processor", {"type": "New"}, "post-processor 'New'"),
        ("bert", "decoder", {"type": "CTC"}, "decoder 'CTC'"),
        ("bert", "normalizer.fold", True, "'BertNormalizer' has the option 'fold'"),
        ("bert", "normalizer.lowercase", "yes", "normalizer is malformed"),
        ("bert", "version", "2.0", "version = '2.0'"),
        ("bert", "model.max_input_chars_per_word", 10**6, "max_input_chars_per_word"),
        ("bert", "model.vocab.extra", 0, "'extra' is 0, which is negative or taken"),
        ("bert", "added_tokens", [{"id": 0, "content": "a", "single_word": True}], "single_word"),
        ("bert", "added_tokens", [{"id": 7, "content": "<new>"}], "'<new>' has the id 7"),
        ("bert", "post_processor.special_tokens", {}, "lack '[CLS]'"),
        ("gpt2", "model.dropout", 0.1, "dropout = '0.1'"),
        ("gpt2", "model.end_of_word_suffix", "</w>", "end_of_word_suffix"),
        ("gpt2", "model.continuing_subword_prefix", "##", "continuing_subword_prefix"),
        ("gpt2", "model.merges", ["q q"], "lacks 'qq'"),
        ("gpt2", "model.merges", ["a b c"], "not two tokens"),
        ("gpt2", "pre_tokenizer", split_at(" ", "Contiguous"), "behavior = 'Contiguous'"),
        ("gpt2", "pre_tokenizer", split_at(r"a\w+"), "w+' on"),
        ("gpt2", "pre_tokenizer", split_at("[[:alpha:]]"), "from '[[:alpha:]]' on"),
        ("gpt2", "pre_tokenizer", split_at("a++"), "'a++' is not supported"),
        ("gpt2", "pre_tokenizer", split_at("[😀-🙏]"), "names are not supported"),
        ("gpt2", "pre_tokenizer", split_at("a*"), "matches an empty text"),
        ("llama2", "normalizer", {"type": "NFC"}, "prepend_scheme 'first'"),
        ("xlm-roberta", "model.unk_id", 9999, "unk_id"),
        ("older-xlm-roberta", "normalizer.precompiled_charsmap", "AAAAAQ==", "cut short"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(load, family, place, value, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load(edited(family, place, value))


OLD_METASPACE = {"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": True}
OLD_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
EMPTY_TOKEN = {"id": 0, "content": "", "special": True} | dict.fromkeys(
    ["single_word", "lstrip", "rstrip", "normalized"], False
)


@pytest.mark.parametrize(
    ("family", "place", "value"),
    [
        ("xlm-roberta", "pre_tokenizer", OLD_METASPACE),
        ("xlm-roberta", "decoder", OLD_METASPACE),
        ("gpt2", "pre_tokenizer", OLD_BYTE_LEVEL),
        ("gpt2", "model.continuing_subword_prefix", ""),
        ("gpt2", "model.end_of_word_suffix", ""),
        ("gpt2", "model.merges", ["#version: 0.2", "a a"]),
        ("llama2", "normalizer", {"type": "Sequence", "normalizers": []}),
        ("llama2", "added_tokens", [EMPTY_TOKEN]),
    ],
)
def test_what_older_tools_wrote_means_what_it_does_to_hugging_face(load, family, place, value):
    text = edited(family, place, value)
    ours, theirs = load(text), tokenizers.Tokenizer.from_str(text)
    ids = theirs.encode(TEXT).ids
    assert ours.encode(TEXT) == ids
    assert ours.decode(ids) == theirs.decode(ids)


def test_of_added_tokens_that_normalize_alike_the_last_is_found(load):
    theirs = tokenizers.Tokenizer.from_str(trained("bert"))
    theirs.add_tokens(["COVID", "covid"])
    ids = load(theirs.to_str()).encode("Covid", add_special_tokens=False)
    assert ids == [theirs.get_vocab_size() - 1]


@pytest.mark.parametrize("family", ["bert", "gpt2", "xlm-roberta"])
def test_an_old_file_whose_model_has_no_type(load, family):
    file = json.loads(trained(family))
    del file["model"]["type"]
    assert load(json.dumps(file)).encode(TEXT) == load(trained(family)).encode(TEXT)


def test_the_padding_and_truncation_that_a_file_was_saved_with_do_not_apply(load):
    theirs = tokenizers.Tokenizer.from_str(trained("bert"))
    expected = [theirs.encode(text).ids for text in ("sun", TEXT)]
    theirs.enable_padding(length=8)
    theirs.enable_truncation(8)
    assert list(map(load(theirs.to_str()).encode, ("sun", TEXT))) == expected


def test_a_special_token_that_is_normalized_is_still_skipped(load):
    file = json.loads(trained("legacy-llama2"))
    for token in file["added_tokens"]:
        token["normalized"] = True
    tokenizer = load(json.dumps(file))
    assert tokenizer.decode(tokenizer.encode("sun </s>")) == "sun"


def test_a_regular_expression_that_backtracks_without_end_is_stopped(load):
    file = json.loads(trained("gpt2")) | {"pre_tokenizer": split_at("(a|aa)+[bc]")}
    with pytest.raises(ValueError, match="takes too long"):
        load(json.dumps(file)).encode("a" * 200 + "!b")


def test_bad_arguments(load):
    tokenizer = load(trained("bert"))
    with pytest.raises(ValueError, match=r"lone surrogate, U\+D83D"):
        tokenizer.encode("a\ud83d")
    with pytest.raises(ValueError, match="at least 2"):
        tokenizer.encode("sun", max_length=1)
    with pytest.raises(ValueError, match="id -100 is not in the vocabulary"):
        tokenizer.decode([5, -100])
    for text in (None, ["sun"], 3):
        with pytest.raises(TypeError, match="text"):
            tokenizer.encode(text)
    for ids in ([1.5], [[1, 2]], "sun", np.zeros((2, 2), int)):
        with pytest.raises(TypeError, match="ids"):
            tokenizer.decode(ids)
    with pytest.raises(TypeError, match=r"Tokenizer\.load"):
        Tokenizer()


def test_ids_come_in_any_container_and_a_tokenizer_pickles(load):
    tokenizer = pickle.loads(pickle.dumps(load(trained("gpt2"))))
    ids = tokenizer.encode(TEXT)
    for container in (tuple, iter, np.array, nd.asarray, lambda ids: list(np.array(ids))):
        assert tokenizer.decode(container(ids)) == TEXT


def test_the_assemblies_are_loaded_on_first_use(tmp_path):
    script = """if True:
        import sys
        import ndnet as nd

        def loaded():
            from System import AppDomain
            names = {each.GetName().Name for each in AppDomain.CurrentDomain.GetAssemblies()}
            return len(names & {"NDNet.Text", "Microsoft.ML.Tokenizers"})

        print("ndnet.text" in sys.modules, nd.text.__name__, nd.ones(2).sum().item(), loaded())
        nd.text.Tokenizer.load(sys.argv[1])
        print(loaded())
    """
    output = run(sys.executable, "-c", script, write_vocabulary(tmp_path, "bert")).output()
    assert output.split() == ["False", "ndnet.text", "2.0", "0", "2"]
