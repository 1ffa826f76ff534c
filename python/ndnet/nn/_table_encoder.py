"""The layer that takes a table."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ndnet._bridge import call

from . import _copying
from ._layer import Layer
from ._state import Buffer
from ._table_rows import as_rows, to_clr


@dataclass(frozen=True)
class TableColumn:
    """A column that a `TableEncoder` takes.

    Attributes:
        name: As it was in the table that the encoder was made from.
        categories: Those that have an embedding of their own; None for a column of numbers.
        has_flag: Whether these are numbers of which some were missing, so that a feature says
            when one is.
    """

    name: str
    categories: tuple[str, ...] | None
    has_flag: bool


class TableEncoder(Layer):
    """A first layer that is made from a table. A model that holds one takes DataFrames.

    Its output has (x − mean) / std for each column of numbers, with 0 for a missing one; then a
    flag for each such column that had missing values; then an embedding for each column of
    categories or text. A saved model keeps the columns and vocabularies.

    Args:
        table: The rows to train on, without their target: a DataFrame, a list of dicts, or
            `TableRows`. The layer keeps none of them.
        categories: Columns that are categories although they hold numbers, such as a store's id.
        embedding_dim: The features for each column of categories. By default 2√categories
            rounded up, from 1 to 32.
        min_frequency: A category that fewer rows have counts as unseen.
        max_categories: The most categories that a column keeps. The rarest count as unseen.
    """

    mean: Buffer
    std: Buffer

    def __init__(
        self,
        table: Any,
        *,
        categories: Sequence[str] = (),
        embedding_dim: int | None = None,
        min_frequency: int = 1,
        max_categories: int = 10_000,
    ) -> None:
        options = {
            "categories": [categories] if isinstance(categories, str) else [*map(str, categories)],
            "embedding_dim": embedding_dim,
            "min_frequency": min_frequency,
            "max_categories": max_categories,
        }
        self._build("TableEncoder", to_clr(as_rows(table)), options)
        columns = call("TableFacade.Columns", self)
        _copying.remember(self, _copying.Recipe("TableFacade.Encoder", (columns, options)))

    @property
    def out_features(self) -> int:
        """The width of the output: what the next layer must take."""
        return int(call("TableFacade.OutFeatures", self))

    @property
    def columns(self) -> tuple[TableColumn, ...]:
        """The columns that it takes."""
        return columns_of(self)


def columns_of(owner: Any) -> tuple[TableColumn, ...]:
    """Returns the columns of an encoder, or of a C# predictor's."""
    return tuple(
        TableColumn(
            column["name"],
            tuple(column["categories"]) if "categories" in column else None,
            column.get("flag", False),
        )
        for column in json.loads(call("TableFacade.Columns", owner))
    )
