"""The wrapper of NDNet.Text's tokenizer."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, SupportsIndex

from ndnet._bridge import call
from ndnet._bridge.handles import Handle


class Tokenizer:
    """Turns text into a model's token ids and back, as Hugging Face's `tokenizers` does.

    `Tokenizer.load` makes one. Threads may share it, and it can be pickled.
    """

    _tokenizer: Handle

    def __init__(self) -> None:
        raise TypeError("A Tokenizer comes from a file: use Tokenizer.load(path).")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Tokenizer:
        """Reads a `tokenizer.json`, a BERT `vocab.txt`, or a folder that holds either.

        Raises:
            ValueError: The file is malformed, or has a component or option that is not supported.
        """
        return cls._of(call("TextFacade.Load", path))

    @classmethod
    def _of(cls, handle: Handle) -> Tokenizer:
        tokenizer = cls.__new__(cls)
        tokenizer._tokenizer = handle
        return tokenizer

    def encode(
        self, text: str, *, max_length: int | None = None, add_special_tokens: bool = True
    ) -> list[int]:
        """Returns the ids of a text's tokens.

        Args:
            text: Any text. A special token that is written in it becomes that token.
            max_length: The most ids to return, special tokens included. The text loses its end.
            add_special_tokens: Whether to add those that the model expects around a text.
        """
        return list(
            call("TextFacade.Encode", self._tokenizer, text, max_length, add_special_tokens)
        )

    def encode_pair(
        self, first: str, second: str, *, max_length: int | None = None
    ) -> tuple[list[int], list[int]]:
        """Returns the ids of two texts as one input, and the token type id of each.

        To fit `max_length`, the longer text loses its end first.
        """
        ids, type_ids = call("TextFacade.EncodePair", self._tokenizer, first, second, max_length)
        return ids, type_ids

    def decode(self, ids: Iterable[SupportsIndex], *, skip_special_tokens: bool = True) -> str:
        """Returns the text that ids stand for. They may be a list, or an array with one axis."""
        listed: Any = ids.tolist() if hasattr(ids, "tolist") else list(ids)
        return str(call("TextFacade.Decode", self._tokenizer, listed, skip_special_tokens))

    def __getstate__(self) -> str:
        return str(call("TextFacade.Json", self._tokenizer))

    def __setstate__(self, json: str) -> None:
        self._tokenizer = call("TextFacade.FromJson", json)
