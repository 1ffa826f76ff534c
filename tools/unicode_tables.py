"""Writes the Unicode tables of NDNet.Text. Run `python -m tools.unicode_tables`.

Hugging Face's tokenizers know the characters of several versions of Unicode, some of them old, and
models were trained on what those give. So the tables record what it does to each code point.

A line of the file is a table's name, then its rows, with tabs between. A row is numbers in hex.
"""

from __future__ import annotations

import gzip
import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from tokenizers import normalizers, pre_tokenizers

from tools.shell import ROOT

PATH = ROOT / "src/NDNet.Text/Unicode/unicode.tsv.gz"

_Rows = Iterator[list[int]]
_ALL = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
_HANGUL = range(0xAC00, 0xD7A4)  # Its syllables decompose by a formula.


def render() -> str:
    tables = {
        "canonical": _mapping(normalizers.NFD()),
        "compatible": _mapping(normalizers.NFKD()),
        "lowercase": _mapping(normalizers.Lowercase()),
        "classes": _combining_classes(),
        "compositions": _compositions(),
        "marks": _ranges(c for c, to in _changes(normalizers.StripAccents()) if not to),
        "accents": _ranges(c for c, to in _changes(_bert("strip_accents")) if not to),
        "controls": _ranges(["\0", *(c for c, to in _changes(_bert("clean_text")) if not to)]),
        "chinese": _ranges(c for c, _ in _changes(_bert("handle_chinese_chars"))),
        "punctuation": _ranges(_isolated(pre_tokenizers.BertPreTokenizer())),
        "digits": _ranges(_isolated(pre_tokenizers.Digits(individual_digits=True))),
    }
    return "".join(
        "\t".join([name, *(" ".join(f"{n:x}" for n in row) for row in rows)]) + "\n"
        for name, rows in tables.items()
    )


def _bert(option: str) -> Any:
    options = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return normalizers.BertNormalizer(**{name: name == option for name in options})


def _changes(normalizer: Any) -> Iterator[tuple[str, str]]:
    separator = "\N{SNOWMAN}"  # No normalizer makes or changes it.
    characters = [c for c in _ALL if c != separator]
    results = normalizer.normalize_str(separator.join(characters)).split(separator)
    return ((c, to) for c, to in zip(characters, results, strict=True) if c != to)


def _mapping(normalizer: Any) -> _Rows:
    return ([*map(ord, c + to)] for c, to in _changes(normalizer) if ord(c) not in _HANGUL)


def _combining_classes() -> _Rows:
    nfd = normalizers.NFD().normalize_str
    for c in filter(unicodedata.combining, _ALL):
        # Between marks of the highest class and the lowest, only a mark lets them change places.
        if nfd(f"\u0345{c}\u0334")[0] != "\u0345":
            yield [ord(c), unicodedata.combining(c)]


def _compositions() -> _Rows:
    nfc = normalizers.NFC().normalize_str
    for c in filter(unicodedata.decomposition, _ALL):
        parts = unicodedata.decomposition(c).split()
        if len(parts) == 2 and not parts[0].startswith("<"):
            pair = [int(part, 16) for part in parts]
            if nfc("".join(map(chr, pair))) == c:
                yield [*pair, ord(c)]


def _isolated(pre_tokenizer: Any) -> Iterator[str]:
    words = pre_tokenizer.pre_tokenize_str(f"aa{'aa'.join(_ALL)}aa")
    return (word for word, _ in words if len(word) == 1)


def _ranges(characters: Iterable[str]) -> _Rows:
    codes = sorted(set(map(ord, characters)))
    for _, run in itertools.groupby(enumerate(codes), lambda item: item[1] - item[0]):
        members = [code for _, code in run]
        yield [members[0], members[-1]]


if __name__ == "__main__":
    PATH.write_bytes(gzip.compress(render().encode(), mtime=0))
