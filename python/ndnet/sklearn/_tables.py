"""Makes an estimator's first layer, and reads the tables that scikit-learn's checks cannot."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

import ndnet as nd
from ndnet import nn
from ndnet._bridge import columns
from ndnet._bridge.dataframes import names_of


def has_text(X: Any) -> bool:
    """Whether X is a table with a column whose dtype is no number's, such as a categorical one."""
    return columns.is_table(X) and not all(map(_is_number, getattr(X, "dtypes", ())))


def is_category(encoder: nn.TableEncoder) -> NDArray[np.bool_]:
    """Returns whether each of its columns holds categories."""
    return np.array([column.categories is not None for column in encoder.columns])


def has_categories(layer: nn.Layer | None) -> TypeGuard[nn.TableEncoder]:
    """Whether a model's first layer is an encoder with a column of categories."""
    return isinstance(layer, nn.TableEncoder) and bool(is_category(layer).any())


def encoder_of_numbers(names: Iterable[Any], has_holes: Iterable[Any] = ()) -> nn.TableEncoder:
    """Returns an encoder with a flag for each column that has holes. Its scale is yet to be set."""
    row: dict[Any, float | None] = dict.fromkeys(names, 0)
    row |= {name: None for name, has_hole in zip(row, has_holes, strict=False) if has_hole}
    return nn.TableEncoder([row])


def with_encoder(model: nn.Sequential, names: list[str], dtype: np.dtype[Any]) -> nn.Sequential:
    """Returns the model with an encoder for its `Standardize`, so that it takes rows by name."""
    parts = {path: layer for path, layer in model.named_layers() if path and "." not in path}
    encoder = encoder_of_numbers(names).astype(dtype)
    encoder.load_state_dict(parts["standardize"].state_dict())
    return nn.Sequential({**parts, "standardize": encoder})


def needs_reading(X: Any, first: nn.Layer | None) -> bool:
    """Whether X must be `encoded` for a model with this first layer."""
    return has_text(X) or has_categories(first)


def encoded(X: Any, first: nn.Layer | None) -> NDArray[Any]:
    """Returns the numbers and ids of a table, or of an array with the same columns in order."""
    encoder = first if has_categories(first) else encoder_of_numbers(names_of(X)).astype(np.float64)
    if not columns.is_table(X):
        names = [column.name for column in encoder.columns]
        X = [dict(zip(names, row, strict=True)) for row in X]
    return np.asarray(nn.TableRows(X).encode(encoder))


def filled(x: NDArray[Any], first: nn.Layer | None) -> NDArray[Any]:
    """Puts the mean in the holes of rows for a `Standardize`, as an encoder would itself."""
    if isinstance(first, nn.Standardize) and np.isnan(x).any():
        return np.asarray(nd.where(nd.isnan(x), first.mean, x))
    return x


def _is_number(dtype: Any) -> bool:
    return dtype.kind in "biuf" if hasattr(dtype, "kind") else bool(dtype.is_numeric())
