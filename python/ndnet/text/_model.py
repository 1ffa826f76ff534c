"""The wrapper of NDNet.Text's text model."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from ndnet._arrays.exports import to_numpy
from ndnet._bridge import call, lengths
from ndnet._bridge.devices import resolve
from ndnet._bridge.handles import Handle
from ndnet._models.changes import Attributes
from ndnet._models.quantization import WeightFormat, names_in
from ndnet._training.labels import EncodedTexts
from ndnet.nn import Layer

from ._pretrained import copyable
from ._tokenizer import Tokenizer

Pooling: TypeAlias = Literal["mean", "cls", "max", "last"]


class TextModel:
    """A model with its tokenizer: from strings to embeddings, classes or more text.

    It pads, truncates and batches by itself, and its results follow the model when that is
    trained. Threads may share one. `ndnet.text.load` makes one from a folder or a file.

    Args:
        model: Any model of token ids, of shape (batch, time). It is also given those of
            `attention_mask` (or `mask`), `token_type_ids`, `position_ids` and `lengths` that it
            has arguments for. Its first output counts.
        tokenizer: The one that it was trained with.
        pooling: How `embed` makes one vector of a text's tokens: "mean", "cls", "max" or "last".
        normalize: Whether `embed` scales each vector to length 1.
        labels: The names of a classifier's classes, in the order of its outputs.
        max_length: The most tokens of a text, special ones included. By default, the most that
            the model is known to take.
        multi_label: Whether a text may have any number of the labels, so that each gets a sigmoid.
        device: Where to run: see `ndnet.devices`.
        threads: Overrides `ndnet.set_threads` for each call.
    """

    def __init__(
        self,
        model: Layer,
        tokenizer: Tokenizer,
        *,
        pooling: Pooling = "mean",
        normalize: bool = True,
        labels: Iterable[str] | None = None,
        max_length: int | None = None,
        multi_label: bool | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        if not isinstance(tokenizer, Tokenizer):
            kind = type(tokenizer).__name__
            raise TypeError(f"tokenizer must come from ndnet.text.Tokenizer.load, got a {kind}.")
        options = _options(labels, max_length, multi_label, device, threads)
        options |= {"pooling": pooling, "normalize": normalize}
        self._adopt(call("TextModelFacade.New", model, tokenizer._tokenizer, options), tokenizer)

    @property
    def model(self) -> Layer:
        """The layers, to train or to replace."""
        return self._model

    @model.setter
    def model(self, model: Layer) -> None:
        with self._replacing:
            call("TextModelFacade.SetModel", self._text, model)
            self._watch(model)

    @property
    def tokenizer(self) -> Tokenizer:
        """Turns texts into the model's ids."""
        return self._tokenizer

    @property
    def labels(self) -> list[str] | None:
        """The names of the classes, in the order of `classify`'s columns."""
        labels: list[str] | None = call("TextModelFacade.Settings", self._text)[0]
        return labels

    @property
    def pooling(self) -> str:
        """How `embed` makes one vector of a text's tokens."""
        return str(call("TextModelFacade.Settings", self._text)[1])

    @property
    def normalize(self) -> bool:
        """Whether `embed` scales each vector to length 1."""
        return bool(call("TextModelFacade.Settings", self._text)[2])

    @property
    def max_length(self) -> int | None:
        """The most tokens that a text keeps, special ones included; None if no limit is known."""
        length: int | None = call("TextModelFacade.Settings", self._text)[3]
        return length

    def encode(self, texts: str | Iterable[str]) -> dict[str, NDArray[Any]]:
        """Returns the model's inputs by name: a row for each text, padded at its end.

        With these as its `x`, a `Trainer` takes the names of labels as well as their numbers.
        """
        names, exports = call("TextModelFacade.Encode", self._text, _strings(texts, "texts"))
        arrays = dict(zip(names, map(to_numpy, exports), strict=True))
        return EncodedTexts(arrays, self.labels)

    def label_ids(self, labels: Iterable[str]) -> NDArray[np.int64]:
        """Returns each label's place in `labels`."""
        return to_numpy(call("TextModelFacade.LabelIds", self._text, _strings(labels, "labels")))

    def embed(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """Returns a vector for each text, of shape (texts, features); for a str, one vector."""
        return self._predict("TextModelFacade.BeginEmbedding", texts)

    def classify(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """Returns each class's probability, of shape (texts, classes); for a str, one row.

        They are a softmax, or sigmoids for a multi-label model and for a single logit. A regression
        gives its values.
        """
        return self._predict("TextModelFacade.BeginClassifying", texts)

    # A str is also an iterable of them, but the first overload takes it.
    @overload
    def generate(self, prompt: str, **options: Any) -> str: ...
    @overload
    def generate(self, prompt: Iterable[str], **options: Any) -> list[str]: ...

    def generate(  # type: ignore[misc]
        self,
        prompt: str | Iterable[str],
        *,
        max_new_tokens: int = 256,
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        stop: str | Iterable[str] | None = None,
        seed: int | None = None,
    ) -> str | list[str]:
        """Continues a prompt, or each of several, and returns the new text alone.

        Args:
            prompt: A special token that is written in it becomes that token.
            max_new_tokens: The most to add. It also ends at the model's end token, and at
                `max_length`.
            temperature: Zero takes the likeliest token. Otherwise tokens are drawn from
                softmax(logits / temperature).
            top_k: Draws only from so many of the likeliest tokens.
            top_p: Then draws only from the fewest tokens that together have this probability.
            stop: Texts or special tokens, before the first of which the result ends.
            seed: Makes the draws repeatable, in either language.

        Raises:
            ValueError: The prompt leaves no room within `max_length`.
        """
        options = _generation_options(max_new_tokens, temperature, top_k, top_p, stop, seed)
        if isinstance(prompt, str):
            return "".join(self._steps("TextModelFacade.Stream", prompt, options))
        *_, texts = self._steps("TextModelFacade.Generate", _strings(prompt, "prompt"), options)
        return list(texts)

    def stream(
        self,
        prompt: str,
        *,
        max_new_tokens: int = 256,
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        stop: str | Iterable[str] | None = None,
        seed: int | None = None,
    ) -> Iterator[str]:
        """Yields `generate`'s text in parts, as they come. None is empty, or splits a character."""
        options = _generation_options(max_new_tokens, temperature, top_k, top_p, stop, seed)
        return self._steps("TextModelFacade.Stream", prompt, options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves the graph, the weights, the tokenizer and the settings as one file.

        `ndnet.load` opens it too. Its sample is made up, so it holds none of your texts.
        """
        with lengths.recording():
            call("TextModelFacade.Save", self._text, path)

    def _adopt(self, text: Handle, tokenizer: Tokenizer | None = None) -> None:
        self._text = text
        self._replacing = threading.RLock()
        model, own = call("TextModelFacade.Parts", text)
        self._tokenizer = tokenizer or Tokenizer._of(own)
        self._watch(model)

    def _watch(self, model: Layer) -> None:
        self._model = model
        self._attributes = Attributes(call("ModelFacade.LayersToKeep", model))

    def _current_code(self) -> Attributes:
        """Has the model traced again if its Python side has changed, which C# cannot see.

        The result keeps those layers alive, for a call during which the model is replaced.
        """
        with self._replacing:
            if self._attributes.have_changed(call("ModelFacade.LayersToKeep", self._model)):
                self.model = self._model
            return self._attributes

    def _predict(self, begin: str, texts: str | Iterable[str]) -> NDArray[np.float32]:
        _code = self._current_code()
        prediction = call(begin, self._text, _strings(texts, "texts"))
        while (export := call("TextModelFacade.Advance", prediction)) is None:
            pass
        rows = to_numpy(export)
        return rows[0] if isinstance(texts, str) else rows

    def _steps(self, begin: str, *arguments: Any) -> Iterator[Any]:
        """Validates a call now, and runs it as it is read."""

        def pull(_code: Attributes, steps: Handle) -> Iterator[Any]:
            while (step := call("TextModelFacade.Next", steps))[0]:
                yield step[1]

        return pull(self._current_code(), call(begin, self._text, *arguments))


def load(
    path: str | os.PathLike[str],
    *,
    labels: Iterable[str] | None = None,
    pooling: Pooling | None = None,
    normalize: bool | None = None,
    max_length: int | None = None,
    multi_label: bool | None = None,
    weights: WeightFormat | None = None,
    skip: str | Iterable[str] = (),
    device: str = "cpu",
    threads: int | None = None,
) -> TextModel:
    """Loads a Hugging Face folder, or a file from `TextModel.save`. Nothing is downloaded.

    A folder from sentence-transformers keeps its pooling, dense layers and normalization.

    Args:
        path: The folder or the file.
        labels: The names of classes. A model that has none, or a folder's model that has others,
            gets a new head to train.
        pooling: In place of the model's own, as for `TextModel`. It is refused where the
            model's layers fix it.
        normalize: In place of the model's own.
        max_length: Likewise.
        multi_label: Likewise.
        weights: A narrow form, as for `ndnet.quantize`. A folder's model is then never in memory
            as float32. A new head stays float32, so that it can train.
        skip: With `weights`, the layers to leave as they are.
        device: Where to run: see `ndnet.devices`.
        threads: Overrides `ndnet.set_threads` for each call.

    Raises:
        ValueError: A file is damaged, or has something that is not supported.
    """
    text = TextModel.__new__(TextModel)
    options = _options(labels, max_length, multi_label, device, threads)
    options |= {
        "pooling": pooling,
        "normalize": normalize,
        "weights": weights,
        "skip": names_in(skip),
    }
    text._adopt(call("TextModelFacade.Load", path, options))
    copyable(text.model)
    return text


def _options(
    labels: Iterable[str] | None,
    max_length: int | None,
    multi_label: bool | None,
    device: str,
    threads: int | None,
) -> dict[str, Any]:
    if isinstance(labels, str):
        raise TypeError(f"labels must be a list of names, got the single str {labels!r}.")
    return {
        "labels": None if labels is None else _strings(labels, "labels"),
        "max_length": max_length,
        "multi_label": multi_label,
        "device": resolve(device),
        "threads": threads,
    }


def _generation_options(
    max_new_tokens: int,
    temperature: float,
    top_k: int | None,
    top_p: float | None,
    stop: str | Iterable[str] | None,
    seed: int | None,
) -> dict[str, Any]:
    return {
        "max_new_tokens": max_new_tokens,
        "temperature": temperature,
        "top_k": top_k,
        "top_p": top_p,
        "stop": None if stop is None else _strings(stop, "stop"),
        "seed": seed,
    }


def _strings(given: object, name: str) -> list[str]:
    # Going through a table or a dict would give its column names.
    is_table = isinstance(given, Mapping) or hasattr(given, "columns")
    if is_table or isinstance(given, bytes) or not isinstance(given, Iterable):
        raise TypeError(f"{name} must be a list or a column of str, got a {type(given).__name__}.")
    strings = [given] if isinstance(given, str) else list(given)
    for row, item in enumerate(strings):
        if not isinstance(item, str):
            raise TypeError(f"{name} must hold only str, but item {row} is {item!r:.80}.")
    return strings
