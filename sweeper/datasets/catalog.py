"""A table with a row for each item."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nonitem_models.log import Ints, Lists
from sweeper.datasets.coded import Coded, first_rows, pick
from sweeper.datasets.fields import parse_lists
from sweeper.datasets.listed import for_contents
from sweeper.datasets.tables import Table


@dataclass(frozen=True)
class Products:
    table: Table
    item: str
    tags: str | None
    separator: str | None

    @cached_property
    def ids(self) -> Coded:
        return self.table.text(self.item)

    def find(self, items: pa.Array) -> Ints:
        """Each item's place in `ids.values`; -1 if the catalogue lacks it."""
        return np.asarray(pc.index_in(items, self.ids.values).fill_null(-1))

    def rows(self, items: pa.Array) -> Ints:
        """Each item's first row; -1 if the catalogue lacks it."""
        return pick(self._first_rows, self.find(items))

    def cells(self, column: str | None, items: pa.Array) -> Coded:
        """What `column` holds for each of `items`."""
        cells = self.table.text(column)
        agreed = pick(cells.codes, pick(self._first_rows, self.ids.codes))
        if (odd := self.ids.filled & (cells.codes != agreed)).any():
            self.table.refuse(odd, f"this item has an earlier row with another {column}; keep one")
        found = Coded(pick(cells.codes, self.rows(items)), cells.values)
        return found.only(found.filled)

    def tags_field(self, items: pa.Array) -> Lists:
        """With a row for each of `items`, and a last one that is empty."""
        cells = self.cells(self.tags, items)
        return for_contents(
            parse_lists(cells.values, "tags", self.separator), np.r_[cells.codes, -1]
        )

    def tags_by_item(self, items: Iterable[str]) -> dict[str, tuple[str, ...]]:
        ids = list(items)
        field = self.tags_field(pa.array(ids, self.ids.values.type))
        return {item: field.row(row) for item, row in zip(ids, field.rows[:-1], strict=True)}

    @cached_property
    def _first_rows(self) -> Ints:
        return first_rows(self.ids.codes + 1)[1:]
