"""Small invented logs, and ways to look at what was made of them."""

import csv
import io
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from nonitem_models.log import Lists
from sweeper.datasets.events import read_events
from sweeper.datasets.prepare import prepare
from sweeper.datasets.settings import Dataset, SplitSettings

COLUMNS = {"session": "session", "time": "time", "item": "item", "page": "page"}
OUTSIDE_DATA = Path(__file__).parents[2] / "shared" / "data"


def outside(name):
    if not (OUTSIDE_DATA / name).exists():
        pytest.skip(f"{name} is not part of the project, and is not in {OUTSIDE_DATA}")
    return OUTSIDE_DATA / name


def dataset(kind="events", **settings):
    if kind == "events":
        settings = {"columns": COLUMNS} | settings
    return TypeAdapter(Dataset).validate_python({"kind": kind, **settings})


def prepared(kind="events", split=None, **settings):
    return prepare(dataset(kind, **settings), SplitSettings(**(split or {})))


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def write(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def read(folder, rows, header="session,time,item,page", **settings):
    """The log of these CSV rows, before any filter."""
    path = write(folder / "log.csv", "\n".join([header, *rows, ""]))
    return read_events(dataset(path=path, **settings))


def sessions(data):
    """Each session's events: an item as its id, a page as its id in brackets."""
    log, contents = data.log, data.log.contents
    names = [
        contents.item_ids[item] if item >= 0 else f"[{contents.page_ids[page]}]"
        for item, page in zip(contents.item, contents.page, strict=True)
    ]
    bounds = zip(data.session_ids.to_pylist(), log.offsets[:-1], log.offsets[1:], strict=True)
    return {id: " ".join(names[event] for event in log.events[a:b]) for id, a, b in bounds}


def carried(data, name, of_items=False):
    """What each page, or each item, carries in a field, event by event."""
    log = data.log
    field = (log.contents.item_fields if of_items else log.contents.fields)[name]
    rows = field.rows[log.events[(log.items >= 0) == of_items]]
    return [
        list(field.row(r)) if isinstance(field, Lists) else field.values[r].tolist() for r in rows
    ]


def demo_rows(**settings):
    """A simulated shop as the rows of a file, header first."""
    data = prepared("demo", **settings)
    log, contents = data.log, data.log.contents
    category, query, results = (contents.fields[n] for n in ("category", "query", "results"))
    cells = [
        [contents.item_ids[item], "", "", "", ""]
        if item >= 0
        else [
            "",
            contents.page_ids[contents.page[c]],
            "/".join(category.row(category.rows[c])),
            str(query.values[query.rows[c]].astype(float).round(3).tolist()),
            "|".join(results.row(results.rows[c])),
        ]
        for c, item in enumerate(contents.item)
    ]
    session = log.per_event(data.session_ids.to_numpy(zero_copy_only=False))
    events = zip(session, log.times.tolist(), log.events, strict=True)
    header = ["session", "time", "item", "page", "category", "query", "results"]
    return [header, *([f"s{s}", time, *cells[event]] for s, time, event in events)]


DEMO_FIELDS = {
    "category": {"column": "category", "type": "tags", "separator": "/"},
    "query": {"column": "query", "type": "vector"},
    "results": {"column": "results", "type": "items", "separator": "|"},
}


def coveo_files(folder, copies=10):
    """Invented files in the challenge's format: two sessions, `copies` times over."""
    browsing = [
        ("s", "event_product", "detail", "a", 1002, "/a"),
        ("s", "pageview", "", "", 1002, "/other"),
        ("s", "pageview", "", "", 1000, "/home"),
        ("s", "event_product", "add", "a", 1003, "/a"),
        ("s", "event_product", "add", "a", 1003, "/a"),
        ("s", "event_product", "detail", "d", 1006, "/d"),
        ("s", "pageview", "", "", 1007, "/bye"),
        ("t", "event_product", "detail", "b", 1000, "/b"),
        ("t", "event_product", "purchase", "c", 1001, "/pay"),
    ]
    searches = [
        ("s", "[-0.25, 4.2e-05]", "['c', 'b']", "['b', 'c', 'a']", 1004),
        ("s", "[0.5, 1.0]", "", "", 1001),
    ]

    def copied(rows, time):
        for copy in range(copies):
            for row in map(list, rows):
                row[0], row[time] = f"{row[0]}{copy}", row[time] + 1_550_000_000_000 + copy * 10_000
                yield row

    files = {
        "browsing_train.csv": (
            "session_id_hash,event_type,product_action,product_sku_hash,"
            "server_timestamp_epoch_ms,hashed_url",
            copied(browsing, 4),
        ),
        "search_train.csv": (
            "session_id_hash,query_vector,clicked_skus_hash,product_skus_hash,"
            "server_timestamp_epoch_ms",
            copied(searches, 4),
        ),
        "sku_to_content.csv": (
            "product_sku_hash,description_vector,category_hash,image_vector,price_bucket",
            [
                ("a", "[0.1, 0.2]", "x/y/z", "[0.3, 0.4]", "7.0"),
                ("b", "", "x/v", "", "1.0"),
                ("c", "", "x/y/w", "", ""),
                ("d", "", "", "", ""),
            ],
        ),
    }
    for name, (header, rows) in files.items():
        write(folder / name, f"{header}\n\n{as_csv(rows)}")
    return folder
