"""What the rows of a log mean: times, sessions, items, pages and what they carry."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shop_logs import COLUMNS, carried, dataset, outside, prepared, read, sessions, write

from sweeper.datasets.events import read_events
from sweeper.datasets.sessions import in_order
from sweeper.errors import InputError


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("9", "10"),
        ("1700000000000", "1700000000001"),
        ("1700000000000000000", "1700000000000000001"),
        ("1700000000.000000001", "1700000000.000000002"),
        ("9.5", "1e1"),
        ("2024-01-01T12:00:00+02:00", "2024-01-01T10:30:00Z"),
        ("2024-01-01 12:00:00 +0200", "2024-01-01 10:30:00"),
        ("2019-10-01 00:00:00 UTC", "2019-10-01 00:00:01 UTC"),
        ("2024-01-01T10:00:00.000000001", "2024-01-01T10:00:00.000000002"),
        ("2024-01-31", "2024-02-01"),
    ],
)
def test_times_keep_their_order(earlier, later, tmp_path):
    assert sessions(read(tmp_path, [f"s,{later},a,", f"s,{earlier},b,"])) == {"s": "b a"}


def test_equal_times_keep_file_order(tmp_path):
    items = [str(item) for item in np.random.default_rng(0).permutation(3000)]
    found = sessions(read(tmp_path, [f"{i % 2},5,{item}," for i, item in enumerate(items)]))
    assert found == {"0": " ".join(items[::2]), "1": " ".join(items[1::2])}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 3), st.integers(0, 2)), min_size=1))
def test_rows_sort_as_python_sorts_them(rows):
    groups, *keys = np.array(rows).T
    assert in_order(groups, keys).tolist() == sorted(range(len(rows)), key=rows.__getitem__)


def test_an_ambiguous_date_asks_for_its_format(tmp_path):
    rows = ["s,01.02.2020,a,", "s,02.01.2020,b,"]
    with pytest.raises(InputError, match=r"line 2: time '01\.02\.2020' .* dataset\.time_format"):
        read(tmp_path, rows)
    assert sessions(read(tmp_path, rows, time_format="%d.%m.%Y")) == {"s": "b a"}
    assert sessions(read(tmp_path, rows, time_format="%m.%d.%Y")) == {"s": "a b"}
    with pytest.raises(InputError, match=r"line 2: .* does not fit time_format %Y"):
        read(tmp_path, rows, time_format="%Y")


@pytest.mark.parametrize(("first", "second"), [("9", "10"), ("9:59:00", "10:00:00")])
def test_a_second_time_column_breaks_ties(first, second, tmp_path):
    rows = [f"s,1,a,,{second}", f"s,1,b,,{first}", f"s,0,c,,{second}"]
    columns = COLUMNS | {"time": ["time", "step"]}
    found = read(tmp_path, rows, "session,time,item,page,step", columns=columns)
    assert sessions(found) == {"s": "c b a"}


VISITORS = {"user": "session", "time": "time", "item": "item"}


@pytest.mark.parametrize(
    ("spell", "time_format"),
    [
        (lambda s: 1_700_000_000 + s, None),
        (lambda s: (1_700_000_000 + s) * 1000, None),
        (lambda s: np.datetime64(s, "s"), None),
        (lambda s: s, "seconds"),
    ],
)
def test_a_longer_pause_starts_a_session(spell, time_format, tmp_path):
    events = [("u", 0, "a"), ("u", 1800, "b"), ("u", 3601, "c"), ("v", 5, "d")]
    rows = [f"{user},{spell(second)},{item}," for user, second, item in events]
    found = read(tmp_path, rows, columns=VISITORS, session_gap="30m", time_format=time_format)
    assert sessions(found) == {"u#1": "a b", "u#2": "c", "v#1": "d"}
    assert found.log.users.tolist() == [0, 0, 1]


def test_a_gap_over_numbers_of_no_known_unit_asks_for_it(tmp_path):
    with pytest.raises(InputError, match="time_format to seconds or milliseconds"):
        read(tmp_path, ["u,1,a,", "u,5000,b,"], columns=VISITORS, session_gap="30m")


def test_a_users_sessions_stay_on_one_side(tmp_path):
    # The user is known only from a session's second event on, as after a login.
    rows = [f"s{s},{t},{t},,{f'u{s % 20}' * (t > 0)}" for s in range(200) for t in range(3)]
    path = write(tmp_path / "log.csv", "\n".join(["session,time,item,page,user", *rows]))
    data = prepared(path=path, columns=COLUMNS | {"user": "user"}, split={"kind": "users"})
    users = [int(id[1:]) % 20 for id in data.session_ids.to_pylist()]
    sides = set(zip(users, data.split.parts[data.log.offsets[:-1]].tolist(), strict=True))
    assert sorted(side for _, side in sides) == [0] * 16 + [1] * 2 + [2] * 2


def test_users_who_share_a_session_id_are_not_mixed(tmp_path):
    rows = ["1,1,a,,u", "1,2,b,,v", "1,3,c,,u", "2,1,d,,u"]
    found = read(tmp_path, rows, "session,time,item,page,user", columns=COLUMNS | {"user": "user"})
    assert sessions(found) == {"u/1": "a c", "v/1": "b", "2": "d"}
    assert "more than one user" in found.warnings[0]


ACTIONS = "session,time,item,page,action"
SHOPPING = ["s,1,,/l,list", "s,2,a,/a,view", "s,3,a,/a,cart", "s,4,,/help,help", "s,5,b,/pay,buy"]


def test_cart_and_purchase_rows_do_not_become_pages(tmp_path):
    views = {"column": "action", "values": ["view"]}
    found = read(tmp_path, SHOPPING, ACTIONS, item_events=views)
    assert sessions(found) == {"s": "[/l] a [/help]"}
    assert found.dropped == {"names an item, but is not in item_events": 2}

    lists = {"column": "action", "values": ["list", "serch"]}
    found = read(tmp_path, SHOPPING, ACTIONS, item_events=views, page_events=lists)
    assert sessions(found) == {"s": "[/l] a"}
    assert found.dropped == {"neither in item_events nor in page_events": 3}
    assert "No row has the action serch" in found.warnings[0]


def test_item_events_that_match_nothing_are_refused(tmp_path):
    with pytest.raises(
        InputError, match=r"no item event: .* veiw of item_events; did you mean view"
    ):
        read(tmp_path, SHOPPING, ACTIONS, item_events={"column": "action", "values": ["veiw"]})


def test_one_column_can_hold_items_and_pages(tmp_path):
    rows = [
        f"{s},{s * 10 + t},{id},{flag}"
        for s in range(30)
        for t, (id, flag) in enumerate([("7", 0), ("7", 1.0)])
    ]
    data = prepared(
        path=write(tmp_path / "log.csv", "\n".join(["session,time,id,is_item", *rows])),
        columns={"session": "session", "time": "time", "item": "id", "page": "id"},
        item_events={"column": "is_item", "values": [1]},
    )
    assert set(sessions(data).values()) == {"[7] 7"}


def field(tmp_path, cells, **settings):
    rows = [f's,{time},,p,"{cell}"' for time, cell in enumerate(cells)] + ["s,99,a,,not read"]
    fields = {"f": {"column": "cell", **settings}}
    return read(tmp_path, rows, "session,time,item,page,cell", fields=fields)


def test_tags_are_sets_however_they_are_spelt(tmp_path):
    cells = ["b/a", "/a/ b/a/", "['a', 'b']", '[""b"", ""\\u0061""]', "[007, 7]", "[]", ""]
    found = field(tmp_path, cells, type="tags", separator="/")
    assert carried(found, "f") == [["a", "b"]] * 4 + [["007", "7"], [], []]
    assert len(set(found.log.events[:4])) == 1


def test_lists_of_items_keep_their_order(tmp_path):
    found = field(tmp_path, ["b|a|b", "['x, y', 'a']", "c"], type="items", separator="|")
    assert carried(found, "f") == [["b", "a", "b"], ["x, y", "a"], ["c"]]


def test_vectors_are_read_with_or_without_brackets(tmp_path):
    found = field(tmp_path, ["[0.5, -2e0]", "1 2", "[ 3.  4.]", "5,6", "", "[]"], type="vector")
    assert carried(found, "f") == [[0.5, -2], [1, 2], [3, 4], [5, 6], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("cell", "why"),
    [("[1, 2, 3]", "another length"), ("[1, x]", "finite numbers"), ("[1, nan]", "finite numbers")],
)
def test_a_bad_vector_is_refused_with_its_line(cell, why, tmp_path):
    with pytest.raises(InputError, match=f"line 3: cell .*{why}"):
        field(tmp_path, ["[1, 2]", cell, "[3, 4]"], type="vector")


def test_a_catalogue_gives_tags_to_items_and_to_lists(tmp_path):
    catalog = write(
        tmp_path / "products.csv", "sku;path;brand\na;x/y;A\nb;z/w;B\nc;z/v;C\nd;z/w;\n"
    )
    found = read(
        tmp_path,
        ["s,1,,p,a|b|c|d,", "s,2,,p,new|c,", "s,3,a,,,", "s,4,b,,,Own", "s,5,new,,,"],
        "session,time,item,page,shown,brand",
        fields={"results": {"column": "shown", "type": "items", "separator": "|"}},
        item_fields={"brand": {"column": "brand", "type": "tags"}},
        catalog={"path": catalog, "item": "sku", "tags": "path", "separator": "/"},
    )
    assert carried(found, "results.first") == [["x", "y"], []]
    assert carried(found, "results.frequent") == [["w", "x", "z"], ["v", "z"]]
    assert carried(found, "tags", of_items=True) == [["x", "y"], ["w", "z"], []]
    assert carried(found, "brand", of_items=True) == [["A"], ["Own"], []]


def test_a_catalogue_that_contradicts_itself_is_refused(tmp_path):
    path = write(tmp_path / "products.csv", "sku,path\na,x\na,x\na,y\n")
    with pytest.raises(InputError, match=r"products\.csv, line 4: .* another path"):
        read(tmp_path, ["s,1,a,"], catalog={"path": path, "item": "sku", "tags": "path"})


def test_ids_that_are_not_what_they_seem_are_pointed_out(tmp_path):
    catalog = {"path": write(tmp_path / "products.csv", "sku,x\n7,\n"), "item": "sku"}
    found = read(tmp_path, ["s,1,NULL,p", "s,2,NULL,p", "s,3,7.0,"], catalog=catalog)
    assert [warning.split(".")[0] for warning in found.warnings] == [
        "The most frequent item is NULL",
        "The catalogue lacks 2 of the log's 2 items",
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT l.* FROM log l LEFT JOIN shops USING (item);",
        "SELECT DISTINCT * FROM log -- without doubles",
        "SELECT * FROM log WHERE item IN (SELECT item FROM shops) OR item IS NOT NULL",
    ],
)
def test_sql_keeps_the_order_of_the_file(sql, tmp_path):
    items = [str(item) for item in np.random.default_rng(0).permutation(5000)]
    shops = write(
        tmp_path / "shops.csv", "item,shop\n" + "".join(f"{i},x\n" for i in range(0, 9999, 2))
    )
    found = read(tmp_path, [f"s,1,{item}," for item in items], sql=sql, tables={"shops": shops})
    assert (sessions(found), found.warnings) == ({"s": " ".join(items)}, [])


def test_sql_that_leaves_the_order_of_ties_open_is_pointed_out(tmp_path):
    found = read(tmp_path, ["s,1,a,", "s,1,b,"], sql="SELECT * FROM log GROUP BY ALL")
    assert "ORDER BY" in found.warnings[0]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM log WHERE item = 'z'", "leaves none of the log's 1 rows"),
        ("SELECT sku FROM log", "dataset.sql: .*sku"),
        ("DROP TABLE log", "must be one SELECT"),
        ("SELECT * FROM read_csv('{folder}/log.csv')", "name it in dataset.tables"),
    ],
)
def test_bad_sql_is_refused(sql, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, ["s,1,a,"], sql=sql.format(folder=tmp_path))


def test_nested_hits_are_unnested_in_order(tmp_path):
    hits = [{"at": 5, "url": "/l"}, {"at": 5, "product": {"sku": "007"}}, {"at": 4, "url": "/"}]
    data = dataset(
        path=write(tmp_path / "visits.jsonl", json.dumps({"visit": "v", "hits": hits})),
        sql="SELECT visit, hit.at, hit.url, hit.product.sku "
        "FROM (SELECT visit, unnest(hits) AS hit FROM log)",
        columns={"session": "visit", "time": "at", "item": "sku", "page": "url"},
    )
    found = read_events(data)
    assert (sessions(found), found.warnings) == ({"v": "[/] [/l] 007"}, [])


def test_otto_is_read_whole():
    path = outside("otto") / "train.jsonl"
    data = prepared(
        path=path,
        sql="SELECT session, unnest(events, recursive := true) FROM log",
        columns={"session": "session", "time": "ts", "item": "aid"},
        repeats="keep",
        split={"kind": "last"},
    )
    expected = {
        str(line["session"]): " ".join(str(event["aid"]) for event in line["events"])
        for line in map(json.loads, path.read_text().splitlines())
    }
    assert sessions(data) == expected
    assert (data.summary.read.events, data.summary.read.items) == (862, 510)
