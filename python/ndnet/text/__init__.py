"""Tokenizers that read Hugging Face's files and give the same ids."""

from ._tokenizer import Tokenizer

__all__ = ["Tokenizer"]
