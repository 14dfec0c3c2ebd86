"""`sweeper recommend`: a file of events gets the answers that evaluation would have given."""

import json

import numpy as np
import pytest
import torch
from shop_logs import (
    DEMO_FIELDS,
    as_csv,
    coveo_files,
    dataset,
    demo_rows,
    outside,
    write,
)

from nonitem_models.predictor import Predictor
from nonitem_models.recommender import Recommender
from nonitem_models.representations import Representation
from nonitem_models.settings import TrainSettings
from sweeper.cli import main
from sweeper.datasets.prepare import prepare
from sweeper.datasets.settings import Rows, SplitSettings


@pytest.fixture
def export(tmp_path):
    """Saves a model of random weights, whose answers depend on all that it reads."""

    def save(source, representation, model="sasrec"):
        data = prepare(source, SplitSettings())
        torch.manual_seed(0)
        reads = Representation.parse(representation, source.field_kinds)
        settings = TrainSettings(max_length=10)
        recommender = Recommender(
            Predictor.untrained(model, reads, data.log, data.split.train, settings)
        )
        recommender.save(tmp_path / "model")
        write(tmp_path / "model" / "dataset.json", source.model_dump_json())
        return data, recommender

    return save


@pytest.fixture
def recommend(tmp_path, capsys):
    def run(events, *options, code=0):
        with pytest.raises(SystemExit, match=f"^{code}$"):
            main(
                ["recommend", str(tmp_path / "model"), "--events", str(events), *map(str, options)]
            )
        output = capsys.readouterr()
        return output.err if code else [json.loads(line) for line in output.out.splitlines()]

    return run


def assert_answers_as_evaluated(answers, data, recommender, prefix=""):
    cases = data.split.test
    ids = data.session_ids.take(np.searchsorted(data.log.offsets, cases.starts)).to_pylist()
    expected = recommender.recommend_log(data.log, 5, histories=cases)
    found = {answer["session"]: answer for answer in answers}
    assert len(found) == len(ids) > 3
    for id, answer in zip(ids, expected, strict=True):
        assert found[prefix + id]["items"] == answer.items
        assert found[prefix + id]["scores"] == pytest.approx(answer.scores, abs=1e-4)


def histories(rows, data, prefix=""):
    """The header, and the rows that precede each test target."""
    cases = data.split.test
    ids = data.session_ids.take(np.searchsorted(data.log.offsets, cases.starts)).to_pylist()
    ends = {prefix + id: data.log.times[stop] for id, stop in zip(ids, cases.stops, strict=True)}
    return [rows[0], *(row for row in rows[1:] if row[1] < ends.get(row[0], 0))]


@pytest.fixture
def shop(tmp_path):
    rows = demo_rows(sessions=100, items=40)
    products = [["sku", "tag"], *([f"item-{i:02d}", i % 7] for i in range(40))]
    catalog = {
        "path": write(tmp_path / "products.csv", as_csv(products)),
        "item": "sku",
        "tags": "tag",
    }
    path = write(tmp_path / "log.csv", as_csv(rows))
    return rows, dataset(path=path, fields=DEMO_FIELDS, catalog=catalog)


@pytest.mark.parametrize(
    ("representation", "model"),
    [
        ("upid", "sasrec"),
        ("first_item", "sasrec"),
        ("pe:query+results.frequent", "sasrec"),
        ("cpid", "kebert4rec"),
    ],
)
def test_a_log_in_its_own_columns(representation, model, shop, export, recommend, tmp_path):
    rows, source = shop
    data, recommender = export(source, representation, model)
    source.path.unlink()
    events = write(tmp_path / "today.tsv", as_csv(histories(rows, data), delimiter="\t"))
    assert_answers_as_evaluated(recommend(events, "-k", 5), data, recommender)


def test_the_demo_needs_only_ids(export, recommend, tmp_path):
    data, recommender = export(dataset("demo", sessions=100, items=40), "pe:category+query")
    rows = histories(demo_rows(sessions=100, items=40), data, "s")
    events = write(tmp_path / "today.csv", as_csv(row[:4] for row in rows))
    assert_answers_as_evaluated(recommend(events, "-k", 5), data, recommender, "s")


def test_movielens_gets_its_pages(export, recommend, tmp_path):
    _, recommender = export(dataset("movielens", path=outside("ml-latest-small")), "cpid")
    events = write(tmp_path / "e.csv", "userId,timestamp,movieId,genres\nu,1,5,\nu,2,,War|Drama\n")
    history = [{"page": "", "genres": ["Comedy"]}, "5", {"page": "", "genres": ["Drama", "War"]}]
    assert recommend(events)[0]["items"] == recommender.recommend(history).items


def test_sessions_without_anything_usable_get_the_popular_items(shop, export, recommend, tmp_path):
    rows, source = shop
    source = source.model_copy(update={"item_events": Rows(column="page", values=["view"])})
    write(source.path, as_csv([rows[0], *([*r[:3], r[3] or "view", *r[4:]] for r in rows[1:])]))
    _, recommender = export(source, "pe:query")
    source.catalog.path.unlink()  # this model reads nothing from it
    lines = [
        {"session": "new", "time": 1, "item": "unheard of", "page": "view"},
        {"session": "paid", "time": 1, "item": "item-01", "page": "buy"},
    ]
    answers = recommend(write(tmp_path / "e.jsonl", "\n".join(map(json.dumps, lines))), "-k", 1)
    candidates = recommender.predictor.candidates
    assert [(a["session"], a["popular"], a["unknown_items"], a["scores"]) for a in answers] == [
        ("new", True, 1, [candidates.counts.max()]),
        ("paid", True, 0, [candidates.counts.max()]),
    ]


def test_bad_input_is_told_in_plain_words(shop, export, recommend, tmp_path):
    rows, source = shop
    events = write(tmp_path / "e.csv", as_csv([rows[0], ["s", 1, "", "p", "", "[1, 2]", ""]]))
    assert "is no exported model" in recommend(events, code=2)
    export(source, "pe:query+results.first")
    assert "query has 2 numbers; the model reads 16" in recommend(events, code=2)
    assert "has no column item" in recommend(write(events, "session,time\ns,1\n"), code=2)

    moved = source.catalog.path.rename(tmp_path / "moved.csv")
    assert "products.csv does not exist" in recommend(source.path, code=2)
    assert len(recommend(source.path, "--catalog", moved)) == 100


@pytest.mark.parametrize(("trained", "given"), [("utf-8", "cp1252"), ("utf-16", "utf-8")])
def test_a_file_in_another_encoding_is_told_the_one_to_use(
    trained, given, export, recommend, tmp_path
):
    text = as_csv(demo_rows(sessions=100, items=40))
    path = write(tmp_path / "log.csv", text.encode(trained))
    export(dataset(path=path, csv={"encoding": trained}), "upid")
    events = "session,time,item,page\ns,1,Café,\n"
    told = recommend(write(tmp_path / "e.csv", events.encode(given)), code=2)
    assert told.endswith(f"e.csv is not {trained} text; save it as {trained}\n")
    assert recommend(write(tmp_path / "e.csv", events.encode(trained)))[0]["unknown_items"] == 1


@pytest.mark.parametrize("variant", ["full", "product"])
def test_the_challenges_test_file_becomes_a_submission(variant, export, recommend, tmp_path):
    source = dataset("coveo", path=coveo_files(tmp_path), variant=variant, repeats="keep")
    _, recommender = export(source, "upid" if variant == "full" else "items_only")

    def event(time, **cells):
        nulls = ["event_type", "product_action", "product_sku_hash", "hashed_url", "query_vector"]
        nulls += ["product_skus_hash", "clicked_skus_hash"]
        always = {"session_id_hash": "x", "server_timestamp_epoch_ms": time, "is_search": False}
        return dict.fromkeys(nulls) | always | cells

    search = event(2, is_search=True, query_vector=[0.5, 1], clicked_skus_hash=["c"])
    cases = [{"query": [search, event(1, product_sku_hash="d", product_action="detail")]}]
    cases += [{"query": []}] * 10 + [{"query": [event(1, hashed_url="/home")]}]
    test_file = write(tmp_path / "test.json", json.dumps(cases))
    [submission] = recommend(test_file)
    assert [case["query"] for case in submission] == [case["query"] for case in cases]
    expected = ["d", {"page": "search"}, "c"] if variant == "full" else ["d", "c"]
    assert submission[0]["label"] == recommender.recommend(expected, 20).items
    assert submission[1]["label"] == recommender.recommend([], 20).items
    assert sorted(submission[-1]["label"]) == list("abcd")

    truth = write(
        tmp_path / "truth.json", json.dumps([{"label": [c["label"][1]]} for c in submission])
    )
    assert recommend(test_file, "--truth", truth) == [
        pytest.approx(
            {"mrr": 1 / 2, "f1_at_20": 2 / 21, "coverage_at_20": 1, "popularity_bias_at_20": 1 / 4}
        )
    ]
