"""Tokenizers and pretrained models, from Hugging Face's files."""

from ._pretrained import load_model
from ._tokenizer import Tokenizer

__all__ = ["Tokenizer", "load_model"]
