"""Which rows of a table are items, which are pages, and why the others are neither."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nonitem_models.log import Flags
from sweeper.datasets.coded import Coded, pick
from sweeper.datasets.settings import Rows, Tabular
from sweeper.datasets.tables import Table
from sweeper.errors import nearest


@dataclass(frozen=True)
class Roles:
    is_item: Flags
    is_page: Flags
    dropped: dict[str, int]
    notes: list[str]  # on values of `item_events` and `page_events` that no row has


def find_roles(
    table: Table, dataset: Tabular, item: Coded, rows: Flags, skipped: Mapping[str, Flags]
) -> Roles:
    """Among the flagged `rows`, apart from those that a reader has `skipped` for some reason."""
    dropped, notes = {}, []

    def drop(reason: str, flags: Flags) -> None:
        nonlocal rows
        if count := int(np.count_nonzero(rows & flags)):
            dropped[reason] = count
        rows = rows & ~flags

    def matching(key: str, wanted: Rows) -> Flags:
        cells = table.text(wanted.column)
        found = [_plain(value) for value in cells.values.to_pylist()]
        for value in wanted.values:
            if _plain(value) not in found:
                hint = nearest(value, cells.values[:30].to_pylist())
                end = "" if hint.endswith("?") else "."
                notes.append(f"No row has the {wanted.column} {value} of {key}; {hint}{end}")
        chosen = set(map(_plain, wanted.values))
        return pick(np.array([value in chosen for value in found], np.bool_), cells.codes, False)

    for reason, flags in skipped.items():
        drop(reason, flags)
    is_item = rows & item.filled
    if dataset.item_events:
        is_item &= matching("item_events", dataset.item_events)
    if dataset.page_events:
        is_page = rows & matching("page_events", dataset.page_events)
        if not dataset.item_events:
            is_item &= ~is_page
    elif dataset.columns.page == dataset.columns.item:
        is_page = rows.copy()
    else:
        is_page = rows & ~item.filled & dataset.has_pages
    is_page &= ~is_item

    rows = rows & ~is_item & ~is_page
    if dataset.page_events:
        drop("neither in item_events nor in page_events", rows)
    drop("names an item, but is not in item_events", item.filled)
    drop("names no item, in a log without pages", rows)
    return Roles(is_item, is_page, dropped, notes)


def _plain(value: str) -> str:
    """Programs write one flag as true, True and TRUE, and one number as 1 and 1.0."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", value.strip().casefold())
