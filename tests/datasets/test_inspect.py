"""`sweeper inspect`: counts, signs of a leak, HypTrails and the verdict."""

import json

import numpy as np
import pytest
from shop_logs import COLUMNS, as_csv, read, write

from sweeper.cli import main
from sweeper.stats.hyptrails import HYPOTHESES, Trails


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(dataset, *options):
        spec = write(tmp_path / "shop.yaml", json.dumps({"dataset": dataset, "grid": {}}))
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["inspect", str(spec), "--out", str(tmp_path / "out"), *options])
        output = capsys.readouterr().out
        return json.loads(output) if options else output

    return run


def product_pages(tmp_path, named_on_items, seconds_before):
    """Random items, each after a view of its own page."""
    rows = [["session", "time", "item", "page"]]
    for step, item in enumerate(np.random.default_rng(0).integers(0, 50, 6000)):
        rows.append([step // 4, 10 * step - seconds_before, "", f"/p/{item}"])
        rows.append([step // 4, 10 * step, item, f"/p/{item}" * named_on_items])
    write(tmp_path / "log.csv", as_csv(rows))
    return {"kind": "events", "path": "log.csv", "columns": COLUMNS, "repeats": "keep"}


@pytest.mark.parametrize("seconds_before", [0, 1])
def test_a_products_own_page_view_gives_no_gain(seconds_before, inspect, tmp_path):
    found = inspect(product_pages(tmp_path, True, seconds_before), "--json")
    counts = {"sessions": 1500, "item_events": 6000, "items": 50}
    assert found["read"] == counts | {"events": 12000, "page_events": 6000}
    assert found["kept"] == counts | {"events": 6000, "page_events": 0}
    assert found["dropped"] == {"an item's own page view": 6000}
    assert max(scores["hr_at_1"] for scores in found["baselines"].values()) < 0.1
    assert "no pages" in found["verdict"]


@pytest.mark.parametrize(("seconds_before", "signs"), [(0, 2), (1, 1)])
def test_own_page_views_that_cannot_be_told_are_called_a_leak(
    seconds_before, signs, inspect, tmp_path
):
    found = inspect(product_pages(tmp_path, False, seconds_before), "--json")
    assert found["baselines"]["page_popularity"]["hr_at_1"] == 1
    assert [warning[:19] for warning in found["warnings"]] == ["Possible leak: 100%"] * signs
    assert "not worth running yet" in found["verdict"]


@pytest.mark.parametrize(
    ("settings", "verdict", "finding"),
    [
        ({"signal": 0.8}, "A sweep is worth running", "the structural hypothesis fits best. 81% "),
        (
            {"signal": 0},
            "A sweep is probably not worth running",
            "5% of the items after a page have its tags; 5% would by chance",
        ),
        ({"sessions": 300}, "A sweep is hardly worth running", "structural"),
    ],
)
def test_the_verdict_follows_the_signal(settings, verdict, finding, inspect, tmp_path):
    output = inspect({"kind": "demo", **settings})
    assert output.splitlines()[-1].startswith(verdict)
    assert finding in output
    assert "Warning" not in output
    assert (tmp_path / "out" / "shop" / "hyptrails.pdf").read_bytes().startswith(b"%PDF")


def trails(tmp_path, tags):
    """States 0 and 1 are items tagged A and B; 2 and 3 are pages."""
    cells = ["a,,A", "b,,B", f",p,{tags[0]}", f",q,{tags[1]}"]
    walks = [(2, 0, 3, 1, 1), (2, 0, 0, 3, 1), (3, 1, 2, 0), (2, 1, 3, 1)]
    rows = [
        f"{s},{t},{cells[state]}" for s, walk in enumerate(walks) for t, state in enumerate(walk)
    ]
    field = {"tag": {"column": "tag", "type": "tags"}}
    log = read(tmp_path, rows, "session,time,item,page,tag", fields=field, item_fields=field).log
    return Trails.of(log, log.contents.fields["tag"], log.contents.item_fields["tag"])


def test_hyptrails_gives_the_evidence_of_a_worked_example(tmp_path):
    found = trails(tmp_path, "AB")
    assert [found.evidence(h, 0) for h in HYPOTHESES] == pytest.approx([-17.378826789] * 4)
    assert [found.evidence(h, 1) for h in HYPOTHESES] == pytest.approx(
        [-17.889754448, -13.774790599, -16.712890752, -11.976687931], abs=1e-8
    )
    assert found.applies
    # Of eight steps from a page, four leave each page; three arrive at A, and five at B.
    assert found.to_own_tags() == pytest.approx((7 / 8, 4 / 8 * 3 / 8 + 4 / 8 * 5 / 8))
    assert not trails(tmp_path, "XY").applies
