"""Ids and decoded text are those of Hugging Face's tokenizers."""

import gzip
import json
import unicodedata

import numpy as np
import pytest
import tokenizers
from hypothesis import given, settings, strategies as st

from support.trained_tokenizers import CORPUS, FAMILIES, SPECIALS, trained
from tools import unicode_tables

WORDS = sorted({word for line in CORPUS for word in line.split(" ")})
AWKWARD = [
    *" \t\n\r\0\x1f\x7f\x85\xa0\xad\u200b\u200d\u2028\u3000\ufeff\ufffd▁Ġ#'",
    *["e\u0301", "a\u0323\u0307", "\u0307\u0323", "\u1112\u1161\u11ab", "ﬁ", "ﬁ\u0301", "ｶﾞ", "Å"],
    *["'S", "'\u017f", "'LL", "\r\n", "👨‍👩‍👧", "🇫🇷", "❤️", "𝟘𝟙", "①", "<0x41>", "##", "x" * 101],
]
TEXTS = st.lists(
    st.sampled_from(WORDS)
    | st.sampled_from(AWKWARD)
    | st.sampled_from(SPECIALS)
    | st.text(" ", min_size=1, max_size=9)
    | st.text("a0.", max_size=12)
    | st.text(st.characters(codec="utf-8"), max_size=4),
    max_size=16,
).map("".join)
# All that is assigned, apart from the middles of the great blocks of ideographs and private use.
CHARACTERS = [
    chr(code)
    for code in range(0x110000)
    if not 0xD800 <= code < 0xE000
    and (code < 0x3500 or 0xA000 <= code < 0xAD00 or 0xF800 <= code < 0x20000 or code % 97 == 0
         or unicodedata.decomposition(chr(code)) or 0xE0000 <= code < 0xE0200)
]  # fmt: skip


@pytest.fixture(scope="module", params=FAMILIES)
def pair(request, load):
    text = trained(request.param)
    return load(text), tokenizers.Tokenizer.from_str(text)


@settings(max_examples=150)
@given(text=TEXTS, special=st.booleans())
def test_a_text_has_the_same_ids_and_decodes_alike(pair, text, special):
    ours, theirs = pair
    theirs.no_truncation()
    ids = theirs.encode(text, add_special_tokens=special).ids
    assert ours.encode(text, add_special_tokens=special) == ids
    assert ours.decode(ids, skip_special_tokens=special) == theirs.decode(ids, special)


@settings(max_examples=30)
@given(first=TEXTS, second=TEXTS, limit=st.integers(5, 60))
def test_pairs_and_truncation(pair, first, second, limit):
    ours, theirs = pair
    theirs.no_truncation()
    whole = theirs.encode(first, second)
    assert ours.encode_pair(first, second) == (whole.ids, whole.type_ids)
    theirs.enable_truncation(limit)
    cut = theirs.encode(first, second)
    assert ours.encode_pair(first, second, max_length=limit) == (cut.ids, cut.type_ids)
    assert ours.encode(first, max_length=limit) == theirs.encode(first).ids


def test_any_ids_decode_alike(pair):
    ours, theirs = pair
    random = np.random.default_rng(0)
    for length in [*range(12)] * 20:
        ids = random.integers(theirs.get_vocab_size(), size=length)
        assert ours.decode(ids) == theirs.decode(ids.tolist())
        assert ours.decode(ids, skip_special_tokens=False) == theirs.decode(ids.tolist(), False)


@pytest.mark.parametrize("family", ["bert", "qwen2", "older-xlm-roberta", "bpe-with-unknown"])
def test_each_character_is_normalized_and_split_alike(load, family):
    # The model spells out each word in bytes, and marks its start with a space.
    file = json.loads(trained(family))
    spell = {"type": "ByteLevel", "add_prefix_space": True, "use_regex": False}
    steps = [file["pre_tokenizer"], spell | {"trim_offsets": False}]
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    file |= {
        "added_tokens": [],
        "post_processor": None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "model": {"type": "BPE", "vocab": {c: i for i, c in enumerate(alphabet)}, "merges": []},
    }
    ours, theirs = load(json.dumps(file)), tokenizers.Tokenizer.from_str(json.dumps(file))
    for start in range(0, len(CHARACTERS), 500):
        text = "".join(f"a{c}\u0323" for c in CHARACTERS[start : start + 500])
        assert ours.encode(text) == theirs.encode(text).ids, f"from U+{ord(text[1]):X}"


def test_unigram_breaks_ties_alike(load):
    random = np.random.default_rng(0)
    for _ in range(20):
        scores = random.uniform(-12, -8, 4).astype(np.float32).tolist()
        pieces = list(zip(["<unk>", "0", "00", "000"], scores, strict=True))
        text = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, unk_id=0)).to_str()
        ours, theirs = load(text), tokenizers.Tokenizer.from_str(text)
        for length in range(30):
            assert ours.encode("0" * length) == theirs.encode("0" * length).ids


def test_the_unicode_tables_are_current():
    recorded = gzip.decompress(unicode_tables.PATH.read_bytes()).decode().splitlines()
    for line, current in zip(recorded, unicode_tables.render().splitlines(), strict=True):
        # Newer versions of Unicode add digits, and letters with a lower case. The rest is frozen.
        assert set(line.split("\t")) <= set(current.split("\t"))
        assert line == current or line.startswith(("digits", "lowercase"))
