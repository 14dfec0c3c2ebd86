"""The distinct things that a table's events are, with all that they carry."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np
import pyarrow as pa

from nonitem_models.log import Contents, Field, Flags, Ints, Lists
from sweeper.datasets.catalog import Products
from sweeper.datasets.coded import TEXT, Coded, combinations, first_rows, pick
from sweeper.datasets.fields import parse_field
from sweeper.datasets.listed import for_contents, with_derived
from sweeper.datasets.settings import FieldSettings, Tabular
from sweeper.datasets.tables import Table
from sweeper.errors import InputError


def find_contents(
    table: Table,
    dataset: Tabular,
    products: Products | None,
    item: Coded,
    page: Coded,
    is_page: Flags,
) -> tuple[Contents, Ints]:
    """The contents in sorted order, and each row's. `item` and `page` are empty off events."""
    page = _with_unnamed(page, is_page)
    fields = {
        name: _field(table, table.text(settings.column).only(is_page), settings, dataset)
        for name, settings in dataset.fields.items()
    }
    item_fields = {
        name: _item_field(table, settings, dataset, products, item)
        for name, settings in dataset.item_fields.items()
    }
    is_event = item.filled | is_page
    carried = [field.rows for field in (*fields.values(), *item_fields.values())]
    # Rows that are no event get the first number, so that the contents' start at 0 after them.
    content = combinations([is_event.view(np.int8), item.codes, page.codes, *carried])
    content -= not is_event.all()
    rows = first_rows(content + 1)[1:]

    fields = {name: for_contents(field, rows) for name, field in fields.items()}
    item_fields = {name: for_contents(field, rows) for name, field in item_fields.items()}
    if products and products.tags:
        tags = for_contents(products.tags_field(item.values), item.codes[rows])
        item_fields = {"tags": tags, **item_fields}
        lists = [f for f in fields.values() if isinstance(f, Lists) and f.kind == "items"]
        fields = with_derived(fields, products.tags_by_item({i for f in lists for i in f.names}))
    ids = item.values.to_pylist(), page.values.to_pylist()
    return Contents(item.codes[rows], page.codes[rows], *ids, fields, item_fields), content


def _with_unnamed(page: Coded, is_page: Flags) -> Coded:
    """Pages without an id share the empty one."""
    if not (is_page & ~page.filled).any():
        return page
    codes = np.where(is_page | page.filled, page.codes + 1, -1)
    return Coded(codes, pa.concat_arrays([pa.array([""], TEXT), page.values]))


def _field(
    table: Table,
    cells: Coded,
    settings: FieldSettings,
    dataset: Tabular,
    refuse_rows: Callable[[Flags, str], NoReturn] | None = None,
) -> Field:
    """With a row for each row of the table."""

    def refuse(flagged: Flags, why: str) -> NoReturn:
        (refuse_rows or table.refuse)(pick(flagged, cells.codes, False), why)

    return for_contents(parse_field(cells, settings, dataset.text_model, refuse), cells.codes)


def _item_field(
    table: Table, settings: FieldSettings, dataset: Tabular, products: Products | None, item: Coded
) -> Field:
    """From the event's row, and from the catalogue where that is empty."""
    column = settings.column
    cells = table.text(column).only(item.filled)
    if products is None or column not in products.table:
        if column not in table:
            places = table.source + (f" or {products.table.source}" if products else "")
            raise InputError(f"dataset.item_fields: there is no column {column} in {places}")
        return _field(table, cells, settings, dataset)

    listed = products.cells(column, item.values)
    both = Coded.of(pa.chunked_array([cells.values, listed.values]))
    own, others = np.split(both.codes, [len(cells.values)])
    codes = np.where(
        cells.filled, pick(own, cells.codes), pick(pick(others, listed.codes), item.codes)
    )

    def refuse(rows: Flags, why: str) -> NoReturn:
        if (rows & cells.filled).any():
            table.refuse(rows & cells.filled, why)
        catalog_rows = products.rows(item.values)[item.codes[rows]]
        products.table.refuse(np.isin(np.arange(len(products.table)), catalog_rows), why)

    return _field(table, Coded(codes, both.values).only(item.filled), settings, dataset, refuse)
