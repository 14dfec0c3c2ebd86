"""A table of events as a log. The readers of RecBole's and Coveo's files build on this."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from nonitem_models.filters import follows_same
from nonitem_models.log import Flags, Log
from sweeper.datasets.catalog import Products
from sweeper.datasets.coded import Coded
from sweeper.datasets.contents import find_contents
from sweeper.datasets.delimited import WrongEncoding
from sweeper.datasets.files import expand
from sweeper.datasets.reading import Reading
from sweeper.datasets.roles import find_roles
from sweeper.datasets.sessions import find_sessions
from sweeper.datasets.settings import Csv, Events, Tabular
from sweeper.datasets.sql import reshape
from sweeper.datasets.tables import Table, Wanted, read_table
from sweeper.datasets.times import Times, has_time, read_times
from sweeper.errors import InputError

_NO_VALUE = {"null", "none", "nan", "na", "n/a", "#n/a", "\\n", "-", "(not set)", "undefined"}


def files_of(dataset: Events) -> dict[str, list[Path]]:
    """Every file that reading depends on, by its key in the spec."""
    paths = {"path": dataset.path} | {f"tables.{n}": path for n, path in dataset.tables.items()}
    if dataset.catalog:
        paths["catalog.path"] = dataset.catalog.path
    return {key: expand(path, f"dataset.{key}") for key, path in paths.items()}


def read_events(dataset: Events, live: bool = False) -> Reading:
    """`live` sessions are still going on: they may lack items, or keys that no event needs."""
    try:
        table, products = _read_tables(dataset, live)
    except WrongEncoding as error:
        if live:
            raise
        raise InputError(
            f"{error}, or set csv.encoding to what it is, such as cp1252 or utf-16"
        ) from error
    return as_log(table, dataset, products, "the shop's own log", live=live)


def _read_tables(dataset: Events, live: bool) -> tuple[Table, Products | None]:
    files, wanted = files_of(dataset), wanted_columns(dataset, live)
    products = _products(dataset, files.get("catalog.path", []))
    table = read_table(files["path"], wanted, dataset.format, dataset.csv, whole=bool(dataset.sql))
    if dataset.sql:
        others = {
            name: read_table(files[f"tables.{name}"], Wanted(), csv=_like_log(dataset), whole=True)
            for name in dataset.tables
        }
        table = reshape(dataset.sql, {"log": table, **others}, wanted)
    return table, products


def wanted_columns(dataset: Tabular, live: bool = False) -> Wanted:
    columns = dataset.columns
    always = [columns.session or columns.user, *columns.time]
    others = [columns.item, columns.page, columns.user]
    others += [rows.column for rows in (dataset.item_events, dataset.page_events) if rows]
    others += [field.column for field in dataset.fields.values()]
    needed = [name for name in dict.fromkeys([*always, *others]) if name]
    optional = [f.column for f in dataset.item_fields.values() if f.column not in needed]
    return Wanted(needed, optional, columns.time, set(needed) - set(always) if live else ())


def as_log(
    table: Table,
    dataset: Tabular,
    products: Products | None,
    description: str,
    *,
    live: bool = False,
    skipped: Mapping[str, Flags] | None = None,
    retime: Callable[[Times], Times] = lambda times: times,
) -> Reading:
    """`skipped` rows are no events, by reason. `retime` may change the times before the sort."""
    columns = dataset.columns
    item, page = table.text(columns.item), table.text(columns.page)
    user = table.text(columns.user)
    session = table.text(columns.session) if columns.session else None
    owned, timed = (session or user).filled, has_time(table, columns.time[0])
    rows = owned | timed | item.filled | page.filled
    if not rows.any():
        raise InputError(f"{table.source} has a header but no rows")

    roles = find_roles(table, dataset, item, rows, skipped or {})
    is_event = roles.is_item | roles.is_page
    if not live and not roles.is_item.any():
        causes = roles.notes or [f"{columns.item} is empty in every row that could be one"]
        raise InputError(f"{table.source} has no item event: {' '.join(causes)}")
    for name, filled in ((columns.session or columns.user, owned), (columns.time[0], timed)):
        if (lacking := is_event & ~filled).any():
            fix = f'dataset.sql: SELECT * FROM log WHERE "{name}" IS NOT NULL'
            table.refuse(lacking, f"{name} is empty; fill it in, or leave such rows out by {fix}")

    # A row that is no event, such as a purchase, still shows that its session goes on.
    placed = owned & timed
    if not placed.any():
        raise InputError(f"{table.source} has no row with both a session and a time")
    times = retime(read_times(table, columns.time, dataset.time_format, placed))
    sessions = find_sessions(session, user, times, placed, dataset.session_gap)
    # In a column that holds both, an item's id is not also the page that it was seen on.
    page = page.only(roles.is_page if columns.page == columns.item else is_event)
    item = item.only(roles.is_item)
    contents, content = find_contents(table, dataset, products, item, page, roles.is_page)

    order = sessions.rows
    log = Log(
        contents,
        content[order],
        times.values[order],
        sessions.offsets,
        sessions.users,
        times.ticks_per_second,
    )
    has_events = log.per_session(log.events >= 0) > 0
    log = log.keep(log.events >= 0)
    warnings = [*roles.notes, *sessions.warnings, *_doubts(item, products)]
    if table.warning_on_ties and len(columns.time) == 1 and follows_same(log, log.times).any():
        warnings.append(table.warning_on_ties)
    return Reading(
        log,
        sessions.ids.filter(has_events),
        description,
        roles.dropped,
        empty_sessions=sessions.ids.filter(~has_events),
        warnings=warnings,
    )


def _like_log(dataset: Events) -> Csv:
    return Csv(encoding=dataset.csv.encoding)


def _products(dataset: Events, files: Sequence[Path]) -> Products | None:
    if not (catalog := dataset.catalog):
        return None
    wanted = catalog_columns(dataset, catalog.item, catalog.tags)
    table = read_table(files, wanted, catalog.format, catalog.csv or _like_log(dataset))
    return Products(table, catalog.item, catalog.tags, catalog.separator)


def catalog_columns(dataset: Tabular, item: str, tags: str | None) -> Wanted:
    return Wanted(
        [item, tags] if tags else [item], [f.column for f in dataset.item_fields.values()]
    )


def _doubts(item: Coded, products: Products | None) -> Iterator[str]:
    """Signs that ids are not what they seem."""
    if not len(item.values):
        return
    commonest = item.values[np.bincount(item.codes + 1)[1:].argmax()].as_py()
    if commonest.casefold() in _NO_VALUE:
        yield (
            f"The most frequent item is {commonest}. If that stands for no item, "
            "empty those cells, or say which rows are items with item_events."
        )
    if products and (lacking := np.count_nonzero(products.find(item.values) < 0)) * 2 > len(
        item.values
    ):
        yield (
            f"The catalogue lacks {lacking:,} of the log's {len(item.values):,} items. "
            "Ids are compared as text, so 7, 007 and 7.0 differ."
        )
