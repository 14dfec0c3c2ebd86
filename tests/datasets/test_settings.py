"""The `dataset` section, and the recipes in the docs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError
from ruamel.yaml import YAML
from shop_logs import COLUMNS, dataset, sessions, write

from sweeper.datasets.events import read_events

MANUAL = (Path(__file__).parents[2] / "docs" / "own-log.md").read_text()


def test_settings_load_no_data_library():
    code = "import sys, sweeper.datasets.settings; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pyarrow", "duckdb", "torch"} & set(modules)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"time": "t", "item": "i"}}, "needs session or user"),
        ({"columns": COLUMNS | {"page": "item"}}, "say which is which"),
        ({"session_gap": "half an hour"}, "such as 90s"),
        ({"time_format": "dd.mm.yyyy"}, "strptime pattern"),
        ({"csv": {"encoding": "ansi-1"}}, "is no encoding"),
        ({"tables": {"shops": "shops.csv"}}, "no sql"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        dataset(path="log.csv", **settings)


HITS = [{"ms": 0, "page": {"path": "/shoes"}}, {"ms": 9, "product": [{"sku": "007"}]}]


@pytest.mark.parametrize(
    ("recipe", "rows", "expected"),
    [
        (
            "One column holds both items and pages",
            [
                {"session": 1, "time": t, "target": 7, "kind": k}
                for t, k in enumerate(["list", "product"])
            ],
            {"1": "[7] 7"},
        ),
        (
            "Nested analytics hits",
            [{"visitor": "v", "start": 1700000000, "hits": HITS}],
            {"v/1700000000": "[/shoes] 007"},
        ),
        (
            "Visitors without sessions",
            [
                {"visitor": "v", "time": f"2024-01-01 0{h}:00", "sku": h, "url": None}
                for h in (1, 2)
            ],
            {"v#1": "1", "v#2": "2"},
        ),
        (
            "OTTO",
            [{"session": 7, "events": [{"aid": 2, "ts": 5}, {"aid": 1, "ts": 5}]}],
            {"7": "2 1"},
        ),
    ],
)
def test_the_recipes_in_the_docs_work(recipe, rows, expected, tmp_path):
    keys = YAML(typ="safe").load(re.search(f"### {recipe}\n.*?```yaml(.*?)```", MANUAL, re.S)[1])
    path = write(tmp_path / "log.jsonl", "\n".join(map(json.dumps, rows)))
    assert sessions(read_events(dataset(path=path, **keys))) == expected
