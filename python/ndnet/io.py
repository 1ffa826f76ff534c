"""Reads and writes array files: npy, npz, safetensors and IDX."""

from ._arrays.io import read, read_metadata, write

__all__ = ["read", "read_metadata", "write"]
