"""Files as people save them give the clean file's result, or a message with the cause."""

import gzip
import json
import random
from datetime import UTC, datetime

import pandas as pd
import pytest
from shop_logs import (
    COLUMNS,
    DEMO_FIELDS,
    as_csv,
    dataset,
    demo_rows,
    prepared,
    read,
    sessions,
    write,
)

from sweeper.datasets.events import read_events
from sweeper.errors import InputError


@pytest.fixture(scope="module")
def rows():
    return demo_rows(sessions=60, items=40)


@pytest.fixture
def same_as_clean(rows, tmp_path):
    clean = prepared(path=write(tmp_path / "clean.csv", as_csv(rows)), fields=DEMO_FIELDS)
    assert clean.summary.kept.events == len(rows) - 1

    def check(path, **settings):
        other = prepared(path=path, fields=DEMO_FIELDS, **settings)
        assert (other.digest, other.summary) == (clean.digest, clean.summary)
        assert sessions(other) == sessions(clean)

    return check


def shuffled(rows):
    return [rows[0], *random.Random(0).sample(rows[1:], len(rows) - 1)]


SAVED = {
    "semicolons": lambda rows: as_csv(rows, delimiter=";"),
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "byte-order mark": lambda rows: "\ufeff" + as_csv(rows),
    "CRLF": lambda rows: as_csv(rows, lineterminator="\r\n"),
    "mixed line ends": lambda rows: as_csv(rows[:9], lineterminator="\r\n") + as_csv(rows[9:]),
    "blank rows": lambda rows: "\n" + as_csv([*rows[:5], [], [" "], [""] * 7, *rows[5:], [], []]),
    "title row": lambda rows: "Export of March, all shops\n\n" + as_csv(rows),
    "padded title row": lambda rows: as_csv([["Export", *[""] * 6], *rows], delimiter=";"),
    "other case": lambda rows: as_csv([[f" {name.upper()}" for name in rows[0]], *rows[1:]]),
    "all quoted": lambda rows: as_csv(rows, quoting=1),
    "index column": lambda rows: as_csv([[i or "", *row] for i, row in enumerate(rows)]),
    "shuffled": lambda rows: as_csv(shuffled(rows)),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("sql", [None, "SELECT * FROM log"])
def test_a_csv_saved_another_way_gives_the_same(save, sql, rows, tmp_path, same_as_clean):
    same_as_clean(write(tmp_path / "log.csv", save(rows)), sql=sql)


def typed(rows):
    """With real lists, real times and nulls."""
    for session, time, item, page, category, query, results in rows[1:]:
        yield {
            "session": session,
            "time": datetime.fromtimestamp(time, UTC),
            "item": item or None,
            "page": page or None,
            "category": category.split("/") if category else None,
            "query": json.loads(query or "null"),
            "results": results.split("|") if results else [],
        }


@pytest.mark.parametrize("sql", [None, "SELECT * FROM log"])
def test_parquet_and_json_lines_give_the_same(sql, rows, tmp_path, same_as_clean):
    pd.DataFrame(typed(rows)).to_parquet(tmp_path / "log.parquet")
    same_as_clean(tmp_path / "log.parquet", sql=sql)
    lines = (json.dumps({k: v for k, v in r.items() if v}, default=str) for r in typed(rows))
    same_as_clean(write(tmp_path / "log.jsonl", "\n".join(lines)), sql=sql)


def test_globs_folders_gzip_and_a_named_format_give_the_same(rows, tmp_path, same_as_clean):
    folder = tmp_path / 'it\'s [2024] "logs"'
    folder.mkdir()
    write(folder / "1.csv.gz", gzip.compress(as_csv(rows[:100]).encode()))
    write(folder / "2.csv.gz", gzip.compress(as_csv([row[::-1] for row in rows[:1]]).encode()))
    pd.DataFrame(rows[100:], columns=rows[0]).to_parquet(folder / "3.parquet")
    write(folder / "_SUCCESS", "")
    same_as_clean(folder)
    same_as_clean(folder / "[0-9].*")
    same_as_clean(write(tmp_path / "log.txt", as_csv(rows)), format="csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(encoding, tmp_path):
    path = write(tmp_path / "log.csv", "session,time,item,page\ns,1,Café €,\n".encode(encoding))
    with pytest.raises(InputError, match=r"set csv\.encoding"):
        read_events(dataset(path=path))
    assert sessions(read_events(dataset(path=path, csv={"encoding": encoding}))) == {"s": "Café €"}


def test_csv_settings_override_the_reader(tmp_path):
    path = write(tmp_path / "log.csv", "session,time,item,page\nsession~time~item~page\ns~1~a,b~\n")
    assert sessions(read_events(dataset(path=path, csv={"separator": "~", "skip": 1}))) == {
        "s": "a,b"
    }


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("sql", [None, "SELECT * FROM log"])
def test_names_with_quotes_and_spaces_work(suffix, sql, tmp_path):
    columns = {"session": 'the "visit"', "time": "it's time", "item": "x); DROP TABLE log; --"}
    frame = pd.DataFrame([["s", 2, "b"], ["s", 1, "a"]], columns=list(columns.values()))
    path = tmp_path / f'o\'neil "a" [1]?.{suffix}'
    {
        "csv": lambda: frame.to_csv(path, index=False),
        "parquet": lambda: frame.to_parquet(path),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
    }[suffix]()
    assert sessions(read_events(dataset(path=path, columns=columns, sql=sql))) == {"s": "a b"}


def test_ids_are_text_even_after_many_numbers(tmp_path):
    early = [f"a,{time},7," for time in range(50_000)]
    late = [
        "b,1,007,",
        "b,2,7,",
        "b,3,,7",
        "b,4,NA,",
        "b,5,1.10,",
        "b,6,1.1,",
        "007,1,x,",
        "7,1,y,",
    ]
    found = sessions(read(tmp_path, early + late))
    assert (found["b"], found["007"], found["7"]) == ("007 7 [7] NA 1.10 1.1", "x", "y")


def test_json_ids_are_text_even_where_they_look_like_dates(tmp_path):
    rows = [{"session": 1, "time": i, "item": 7, "page": "2024-1-2"} for i in range(30_000)]
    rows += [{"session": 2, "time": 1, "item": "007"}, {"session": 2, "time": 2, "item": 7}]
    rows += [{"session": 2, "time": 3, "page": "2024-1-2"}]
    path = write(tmp_path / "log.jsonl", "\n".join(map(json.dumps, rows)))
    assert sessions(read_events(dataset(path=path)))["2"] == "007 7 [2024-1-2]"


def test_ids_that_pandas_turned_into_floats_are_whole_again(tmp_path):
    rows = {"session": 1, "time": [1, 2, 3], "item": [7, None, 10**15], "page": [None, "p", None]}
    pd.DataFrame(rows).to_parquet(tmp_path / "log.parquet")
    found = sessions(read_events(dataset(path=tmp_path / "log.parquet")))
    assert found == {"1": "7 [p] 1000000000000000"}

    pd.DataFrame(rows | {"item": [7, None, 2**60 + 1]}).to_parquet(tmp_path / "log.parquet")
    with pytest.raises(InputError, match=r"row 3: item .* has lost digits"):
        read_events(dataset(path=tmp_path / "log.parquet"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("s,3,a,b,c", "line 6: the header has 4 cells and this row 5"),
        ("s,3,,a,", "line 6: the header has 4 cells and this row 5"),
        ("s,3,a", "line 6: the header has 4 cells and this row 3"),
        ('s,3,,"shoes', "line 6: a quote is not closed"),
        ("s,,a,", "line 6: time is empty"),
        (",3,a,", "line 6: session is empty"),
        ("session,time,item,page", "line 6: time 'time' is not a number"),
    ],
)
def test_a_malformed_row_is_refused_with_its_line(row, message, tmp_path):
    with pytest.raises(InputError, match=f"log.csv, {message}"):
        read(tmp_path, ["s,1,a,", "", 's,2,,"two\nlines"', row, "s,4,b,"])


def test_a_malformed_json_line_is_refused_with_its_line(tmp_path):
    good = json.dumps(dict.fromkeys(COLUMNS, "1"))
    with pytest.raises(InputError, match=r"log\.jsonl, line 3: JSON Lines need"):
        read_events(dataset(path=write(tmp_path / "log.jsonl", f"{good}\n\n{good[:-1]}\n{good}")))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("log.csv", "", "is empty"),
        ("log.jsonl", "\n", "is empty"),
        ("log.csv", "session,time,item,page", "has a header but no rows"),
        ("log.csv", "session,time,item,page\n,,,\n", "has a header but no rows"),
        ("log.csv", "session,time,items,page\ns,1,a,\n", "no column item; did you mean items"),
        ("log.csv", "session,time,item,item,page\ns,1,a,b,\n", "2 columns named item"),
        ("log.csv", "session,time,item,page\ns,1,,p\n", "has no item event"),
        ("log.xlsx", "PK", "set format to"),
        ("log.parquet", "session,time", "cannot be read as parquet"),
        ("log.csv.gz", "session,time", "cannot be read as csv"),
    ],
)
def test_a_file_without_a_log_says_what_is_wrong(name, text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        prepared(path=write(tmp_path / name, text))


def test_missing_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"dataset\.path: .*log\.csv does not exist"):
        prepared(path=tmp_path / "log.csv")
    with pytest.raises(InputError, match="matches no file"):
        prepared(path=tmp_path / "*.csv")
