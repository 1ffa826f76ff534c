"""From strings to embeddings, classes and more text, with Hugging Face's models or your own."""

from ._model import TextModel, load
from ._pretrained import load_model
from ._tokenizer import Tokenizer

__all__ = ["TextModel", "Tokenizer", "load", "load_model"]
