"""RecBole's atomic files."""

import pytest
from shop_logs import as_csv, carried, prepared, sessions, write

from sweeper.datasets.prepare import data_tables
from sweeper.errors import InputError

HEADER = ["user_id:token", "item_id:token", "timestamp:float"]


def atomic(path, *rows):
    return write(path, as_csv(rows, delimiter="\t"))


def test_a_folder_is_read_with_its_items(tmp_path):
    atomic(tmp_path / "x.inter", HEADER, ["u", "7", "10.0"], ["u", "007", "9"], ["u", "c", "11"])
    items = [["item_id:token", "class:token_seq", "size:float_seq"], ["7", "b  a", "1 2.5"]]
    atomic(tmp_path / "x.item", *items)
    size = {"size": {"column": "size", "type": "vector"}}
    data = prepared("recbole", {"kind": "last"}, path=tmp_path, tags="class", item_fields=size)
    assert sessions(data) == {"u": "007 7 c"}
    assert carried(data, "tags", of_items=True) == [[], ["a", "b"], []]
    assert carried(data, "size", of_items=True) == [[0, 0], [1, 2.5], [0, 0]]


@pytest.mark.parametrize(
    ("valid", "parts"), [("validation", None), ("dev", ["train", "dev", "test"])]
)
def test_pre_split_files_decide_what_is_held_out(valid, parts, tmp_path):
    header = [*HEADER, "item_id_type:float", "genres:token_seq"]
    atomic(tmp_path / "x.train.inter", header, ["u", "a", 9, 1, ""], ["u", "p", 8, 0, "A|B"])
    atomic(tmp_path / f"x.{valid}.inter", header, ["v", "a", 1, 1.0, ""], ["v", "b", 2, 1.0, ""])
    atomic(tmp_path / "x.test.inter", header, ["u", "a", 3, 0, "C"], ["u", "c", 4, 1, ""])
    data = prepared(
        "recbole",
        path=tmp_path,
        parts=parts,
        separator="|",
        item_events={"column": "item_id_type", "values": [1]},
        fields={"genres": {"column": "genres", "type": "tags"}},
    )
    assert sessions(data) == {"u": "[p] a [a] c", "v": "a b"}
    assert data.split.parts.tolist() == [0, 0, 2, 2, 1, 1]
    assert carried(data, "genres") == [["A", "B"], ["C"]]
    assert data_tables(data)["cases"]["target"].tolist() == ["c"]


def test_an_unknown_type_and_a_missing_part_are_refused(tmp_path):
    path = atomic(tmp_path / "x.train.inter", [*HEADER, "note:text"], ["u", "a", 1, ""])
    with pytest.raises(InputError, match="line 1: 'note:text' is not NAME:TYPE"):
        prepared("recbole", path=path)
    atomic(tmp_path / "x.test.inter", HEADER)
    with pytest.raises(InputError, match=r"it has x\.test\.inter, x\.train\.inter"):
        prepared("recbole", path=tmp_path)
