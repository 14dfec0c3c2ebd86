"""The SIGIR 2021 Coveo data challenge: browsing events, searches and a catalogue."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from nonitem_models.log import Flags, Ints, spans
from sweeper.datasets.catalog import Products
from sweeper.datasets.coded import CODED_TEXT, Coded, combinations, first_rows
from sweeper.datasets.events import as_log
from sweeper.datasets.fields import parse_lists
from sweeper.datasets.files import expand
from sweeper.datasets.reading import Reading
from sweeper.datasets.settings import Coveo, Events
from sweeper.datasets.tables import Table, Wanted, joined, read_table
from sweeper.datasets.times import Times, has_time, read_times

SESSION, TIME = "session_id_hash", "server_timestamp_epoch_ms"
SKU, ACTION, URL = "product_sku_hash", "product_action", "hashed_url"
QUERY, RESULTS, CLICKS = "query_vector", "product_skus_hash", "clicked_skus_hash"
CATEGORY, PRICE = "category_hash", "price_bucket"
BROWSING = (SESSION, TIME, SKU, ACTION, URL)
SEARCHING = (SESSION, TIME, QUERY, RESULTS, CLICKS)
SEARCH_PAGE = "search"  # searches have no URL, so they share this page id

_FILES = {
    "browsing": "browsing_train.csv",
    "search": "search_train.csv",
    "catalog": "sku_to_content.csv",
}


def files_of(dataset: Coveo) -> dict[str, list[Path]]:
    used = [key for key in _FILES if key != "search" or dataset.variant != "pageview"]
    return {key: _file(dataset, key) for key in used}


def read_coveo(dataset: Coveo) -> Reading:
    files = files_of(dataset)
    browsing = read_table(files["browsing"], Wanted(BROWSING, times=[TIME]))
    searches = None
    if "search" in files:
        searches = read_table(files["search"], Wanted(SEARCHING, times=[TIME]))
    return as_coveo_log(dataset, browsing, searches)


def read_products(dataset: Coveo) -> Products:
    table = read_table(_file(dataset, "catalog"), Wanted([SKU, CATEGORY, PRICE]))
    return Products(table, SKU, CATEGORY, "/")


def read_product_events(dataset: Coveo) -> Coded:
    """The product of each row of the browsing file."""
    return read_table(_file(dataset, "browsing"), Wanted([SKU])).text(SKU)


def as_coveo_log(
    dataset: Coveo, browsing: Table, searches: Table | None, live: bool = False
) -> Reading:
    """The variant's events. Of one instant, browsing comes first, then searches, then clicks."""
    variant, parts = dataset.variant, [browsing]
    if searches is not None and variant != "pageview":
        parts.append(_with(searches, URL, SEARCH_PAGE))
        if variant != "search":
            parts.append(_with(_clicks(searches), ACTION, "clicked"))
    table = joined(parts)
    source = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    session, sku = table.text(SESSION), table.text(SKU)
    is_view, is_search = (source == 0) & ~sku.filled, source == 1

    timed = has_time(table, TIME)
    times = read_times(table, [TIME], "milliseconds", timed).values if timed.any() else timed
    instant = combinations([session.codes, pd.factorize(times)[0]])
    row = combinations(
        [instant, sku.codes, *(table.text(c).codes for c in (ACTION, URL, QUERY, RESULTS))]
    )
    skipped = {"identical to an earlier row": first_rows(row)[row] != np.arange(len(row))}
    if variant == "search":
        skipped["page view, which this variant leaves out"] = is_view
        if not live:
            skipped["in a session without a search"] = ~_shares(session.codes, is_search)
    elif variant == "product":
        skipped["page view or search, which this variant leaves out"] = ~sku.filled
    else:
        own = is_view & _shares(instant, sku.filled & (source == 0))
        skipped["page view at the instant of a product event"] = own
    description = f"Coveo SIGIR 2021 ({variant})"
    products = read_products(dataset)

    def clicks_later(times: Times) -> Times:
        """A click has only its search's time, but is known to follow it: that is no leak."""
        return replace(times, values=times.values + (source == 2) / 2)

    settings = _as_events(dataset)
    return as_log(
        table, settings, products, description, live=live, skipped=skipped, retime=clicks_later
    )


def _file(dataset: Coveo, key: str) -> list[Path]:
    return expand(dataset.path / _FILES[key], "dataset.path")


def _shares(groups: Ints, flags: Flags) -> Flags:
    """Whether each row's group has a flagged row."""
    return np.isin(groups, groups[flags])


def _with(table: Table, name: str, value: str) -> Table:
    column = Coded(np.zeros(len(table), np.int32), pa.array([value], CODED_TEXT.value_type))
    return replace(table, data=table.data.append_column(name, column.column()))


def _clicks(searches: Table) -> Table:
    """A row for each product that was clicked in a search, in the order of the clicks."""
    cells = searches.text(CLICKS)
    clicks = parse_lists(cells.values, "items", None)
    rows = clicks.rows[cells.codes]
    starts, stops = clicks.offsets[rows], clicks.offsets[rows + 1]
    search = np.repeat(np.arange(len(rows)), stops - starts)
    names = pa.array(clicks.names, CODED_TEXT.value_type)
    skus = Coded(clicks.values[spans(starts, stops)], names).column()
    data = searches.data.select([SESSION, TIME]).take(search).append_column(SKU, skus)
    return Table(data, searches.source, lambda row: searches.where(int(search[row])))


def _as_events(dataset: Coveo) -> Events:
    """The variant, as a user's spec would describe it."""
    fields = {
        "query": {"column": QUERY, "type": "vector"},
        "results": {"column": RESULTS, "type": "items"},
    }
    item_fields = {
        "action": {"column": ACTION, "type": "tags"},
        "price": {"column": PRICE, "type": "tags"},
    }
    page = URL if dataset.has_pages else None
    return Events.model_validate(
        {
            "kind": "events",
            "path": dataset.path,
            "columns": {"session": SESSION, "time": TIME, "item": SKU, "page": page},
            "time_format": "milliseconds",
            "fields": {n: f for n, f in fields.items() if n in dataset.field_kinds},
            "item_fields": {n: f for n, f in item_fields.items() if n in dataset.item_field_kinds},
        }
    )
