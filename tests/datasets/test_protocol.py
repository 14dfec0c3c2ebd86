"""Filters, splits and the cache, from a file to prepared data."""

import os
from dataclasses import asdict
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shop_logs import DEMO_FIELDS, as_csv, demo_rows, prepared, read, sessions, write

from nonitem_models import filters
from nonitem_models.log import Contents, Log, offsets_of
from sweeper.datasets import protocol
from sweeper.datasets.prepare import data_tables
from sweeper.datasets.settings import Source
from sweeper.errors import InputError


def filtered(tmp_path, rows, **settings):
    return protocol.apply(protocol.filtering(Source(**settings)), read(tmp_path, rows))


@pytest.mark.parametrize(
    ("rows", "left"),
    [
        (["s,1,,/a", "s,2,a,/a"], "a"),
        (["s,1,,/a", "s,2,,/a", "s,3,a,/a", "s,4,,/a", "s,5,b,"], "a b"),
        (["s,1,,/list", "s,2,a,/list", "s,3,,/list", "s,3,b,/list"], "[/list] a b"),
        (["s,1,,/list", "s,1,,/ad", "s,1,a,/list", "s,2,b,/list"], "[/ad] a b"),
        (["s,1,,/a", "s,2,b,", "s,3,a,/a"], "[/a] b a"),
    ],
    ids=["its own", "reloaded", "shared, but at its time", "apart, but at its time", "not beside"],
)
def test_an_items_own_page_view_is_dropped(rows, left, tmp_path):
    assert sessions(filtered(tmp_path, rows)) == {"s": left}


def test_each_step_runs_once_and_counts_what_it_drops(tmp_path):
    rows = ["s,1,,p", "s,2,,p", "s,3,a,", "s,4,rare,", "s,5,a,", "s,6,,once", "s,7,b,", "s,8,,p"]
    rows += ["t,1,b,", "t,2,,p"]
    found = filtered(tmp_path, rows, min_item_count=2, min_page_count=2, min_session_items=2)
    assert sessions(found) == {"s": "[p] a a b"}
    assert found.dropped == {
        "repeats the event before it": 1,
        "rare item (min_item_count: 2)": 1,
        "rare page (min_page_count: 2)": 1,
        "short session (min_session_items: 2)": 2,
        "page after the session's last item": 1,
    }
    assert sessions(filtered(tmp_path, rows[:3], repeats="keep")) == {"s": "[p] [p] a"}


@given(st.lists(st.lists(st.integers(0, 3), min_size=1), min_size=1))
def test_filters_agree_with_plain_loops(plain):
    contents = Contents(np.array([0, 1, -1, -1]), np.array([-1, -1, 0, 1]), "ab", "pq")
    events, offsets = np.concatenate(plain), offsets_of([len(s) for s in plain])
    log = Log(contents, events, np.arange(len(events)), offsets, np.arange(len(plain)))

    def as_lists(log):
        return [
            log.events[a:b].tolist() for a, b in zip(log.offsets, log.offsets[1:], strict=False)
        ]

    assert as_lists(filters.merge_repeats(log)) == [[e for e, _ in groupby(s)] for s in plain]
    trimmed = ("".join(map(str, s)).rstrip("23") for s in plain)
    assert as_lists(filters.drop_trailing_pages(log)) == [list(map(int, s)) for s in trimmed if s]


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "log.csv", as_csv(demo_rows(sessions=60, items=40)))


def test_an_emptied_log_names_the_step(path):
    with pytest.raises(InputError, match=r"no item is left .* short session \(min_session_items"):
        prepared(path=path, min_session_items=99)
    with pytest.raises(InputError, match=r"no item is left .* rare item \(min_item_count: 99\)"):
        prepared(path=path, min_item_count=99)
    with pytest.raises(InputError, match="the time split leaves no validation case and no test"):
        prepared(path=path, split={"cuts": ["2030-01-01", "2031-01-01"]})


def test_cuts_are_instants_in_any_spelling(path):
    by_number = prepared(path=path, split={"cuts": [1_705_276_800, 1_705_881_600]})
    by_date = prepared(path=path, split={"cuts": ["2024-01-15", "2024-01-22T02:00:00+02:00"]})
    assert by_date.digest == by_number.digest != prepared(path=path).digest
    times = by_date.log.times
    assert (by_date.split.parts == (times >= 1_705_276_800) * 1 + (times >= 1_705_881_600)).all()


def test_cases_are_described_for_the_slices(tmp_path):
    plain = {"r": "a b c a", "s": "a b c [p] new", "t": "[p] b"}
    rows = [
        [session, time, *(["", event] if "[" in event else [event, ""])]
        for start, session, events in [
            (0, "x", "a b c"),
            (10, "y", "a b"),
            *((20, *s) for s in plain.items()),
        ]
        for time, event in enumerate(events.split(), start)
    ]
    path = write(tmp_path / "log.csv", as_csv([["session", "time", "item", "page"], *rows]))
    tables = data_tables(prepared(path=path, split={"cuts": [10, 20]}))
    assert tables["cases"].to_dict("list") == {
        "case": [0, 1, 2],
        "session": ["r", "s", "t"],
        "target": ["a", "new", "b"],
        "page_before": [False, True, True],
        "item_before": [True, False, False],
        "no_item_before": [False, False, True],
        "repeat": [True, False, False],
        "unseen_target": [False, True, False],
    }
    assert tables["items"].to_dict("list") == {
        "id": list("abc"),
        "count": [1] * 3,
        "tags": [[]] * 3,
    }


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEPER_CACHE", str(tmp_path / "cache"))
    return lambda: sorted((tmp_path / "cache").rglob("*.safetensors"))


def test_the_cache_gives_back_what_was_prepared_wherever_the_file_lies(path, entries):
    fresh = prepared(path=path, fields=DEMO_FIELDS)
    [entry] = entries()
    inode = entry.stat().st_ino
    cached = prepared(path=path.rename(path.with_name("moved.csv")), fields=DEMO_FIELDS)
    assert entries() == [entry]
    assert entry.stat().st_ino == inode
    assert (cached.summary, sessions(cached)) == (fresh.summary, sessions(fresh))
    np.testing.assert_equal(asdict(cached.log), asdict(fresh.log))
    np.testing.assert_equal(asdict(cached.split), asdict(fresh.split))


def test_a_changed_file_is_never_served_from_the_cache(path, entries, tmp_path):
    catalog = {
        "path": write(tmp_path / "c.csv", "sku,tag\nitem-00,x\n"),
        "item": "sku",
        "tags": "tag",
    }
    digests = [prepared(path=path, catalog=catalog).digest]
    for file, old, new in [(path, b",item-01,", b",item-02,"), (catalog["path"], b",x", b",y")]:
        before = file.stat()
        write(file, file.read_bytes().replace(old, new, 1))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        digests.append(prepared(path=path, catalog=catalog).digest)
    assert len(set(digests)) == 3


def test_a_broken_entry_is_made_again(path, entries):
    digest = prepared(path=path).digest
    os.truncate(entries()[0], 500)
    assert prepared(path=path).digest == digest


def test_bad_input_writes_nothing(path, entries):
    with pytest.raises(InputError):
        prepared(path=path, min_item_count=99)
    assert not (path.parent / "cache").exists()


def test_the_demo_has_the_size_that_was_asked_for():
    for length in (5, 500):
        shop = prepared("demo", sessions=100_000 // length, session_length=length, items=1000)
        assert shop.summary.kept.events == pytest.approx(100_000, rel=0.03)
    digests = [prepared("demo", sessions=100, seed=seed).digest for seed in (0, 0, 1)]
    assert digests[0] == digests[1] != digests[2]


def test_where_the_demos_pages_stand_tells_nothing():
    log = prepared("demo", sessions=30_000).log
    at = np.flatnonzero(log.items >= 0)
    same_session = np.diff(np.searchsorted(log.offsets, at, side="right")) == 0
    stays = (np.diff(log.items[at] // 20) == 0)[same_session]  # categories hold 20 items
    page_between = (np.diff(at) == 2)[same_session]
    assert stays[page_between].mean() == pytest.approx(stays[~page_between].mean(), abs=0.015)


def test_a_field_that_is_empty_throughout_is_pointed_out(tmp_path):
    rows = demo_rows(sessions=60, items=40)
    path = write(tmp_path / "log.csv", as_csv([rows[0], *([*r[:4], "", "", ""] for r in rows[1:])]))
    [warning] = prepared(path=path, fields={"category": DEMO_FIELDS["category"]}).summary.warnings
    assert "category is empty on every event" in warning
    with pytest.raises(InputError, match="query is empty on every event"):
        prepared(path=path, fields=DEMO_FIELDS)
