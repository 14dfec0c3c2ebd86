import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from nonitem_models import Recommender
from nonitem_models.conformance import ITEMS, WITH_CONTENT, Subject
from nonitem_models.histories import Schema
from nonitem_models.log import Vectors
from nonitem_models.representations import Representation

SCHEMA = Schema({"tags": "tags", "vector": "vector", "listed": "items"})


def recommender(representation=WITH_CONTENT, schema=SCHEMA, name="sasrec", **options):
    return Recommender(Subject(name).shaken(representation), schema, **options)


def test_importing_the_package_does_not_import_torch():
    code = "import sys, nonitem_models; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_raw_history_scores_as_its_session_in_the_training_log():
    log, model = Subject("sasrec").log, recommender()
    history = []
    for item in log.items[log.offsets[0] + 1 : log.offsets[1] : 2].tolist():
        history += [{"tags": [item], "vector": np.eye(ITEMS)[item]}, item]
    raw, logged = model.recommend(history), model.recommend_log(log)[0]
    assert raw.items == logged.items
    assert raw.scores == pytest.approx(logged.scores, abs=1e-5)
    assert raw.scores == sorted(raw.scores, reverse=True)


def test_unknown_items_are_left_out_and_counted():
    model = recommender()
    answer = model.recommend(["1", "007", "2", {"item": "new"}])
    assert answer == replace(model.recommend(["1", "2"]), unknown_items=2)


@pytest.mark.parametrize(
    ("representation", "known", "unknown"),
    [
        (Representation("upid"), {"page": "1"}, {"page": "/new"}),
        (Representation("cpid", ("tags",)), {"tags": ["1"]}, {"tags": ["1", "2"]}),
        (WITH_CONTENT, {"tags": ["1", "2"]}, {"tags": ["1", "new"]}),
        (Representation("first_item", ("listed",)), {"listed": [1, 99]}, {"listed": [99, 1]}),
    ],
)
def test_unknown_pages_are_counted(representation, known, unknown):
    answer = recommender(representation).recommend([unknown, known, "3", unknown])
    assert (answer.unknown_pages, answer.unknown_items, answer.popular) == (2, 0, False)


def test_history_with_nothing_usable_gets_the_popular_items():
    subject = Subject("sasrec")
    trained = subject.log.items[subject.split.parts == 0]
    counts = np.bincount(trained[trained >= 0])
    empty, known, unknown, last = recommender().recommend_many([[], ["1"], ["x", "y"], []], k=3)
    assert [answer.popular for answer in (empty, known, unknown, last)] == [True, False, True, True]
    assert empty.scores == [counts[int(item)] for item in empty.items] == sorted(counts)[:-4:-1]
    assert empty == last == replace(unknown, unknown_items=0) == recommender().recommend([], k=3)


def test_no_histories_get_no_answers():
    assert recommender().recommend_many([]) == []


def test_mask_seen_defaults_to_what_was_saved_and_can_be_overridden(tmp_path):
    recommender(mask_seen=True).save(tmp_path)
    model = Recommender.load(tmp_path)
    masked = model.recommend(["1", "2"], k=100)
    assert set(masked.items) == {str(item) for item in range(ITEMS)} - {"1", "2"}
    assert len(masked.scores) == ITEMS - 2
    assert len(model.recommend(["1", "2"], k=100, mask_seen=False).items) == ITEMS


def test_repeats_are_merged_if_they_were_in_training():
    page = {"tags": ["1", "2"]}
    once, twice = ["1", page], ["1", 1, page, {"tags": ["2", "1"]}]
    merging, keeping = recommender(), recommender(schema=replace(SCHEMA, merge_repeats=False))
    assert merging.recommend(twice) == merging.recommend(once) != keeping.recommend(twice)
    # A field that the model does not read still tells two pages apart.
    assert merging.recommend(["1", page, page | {"listed": [3]}]) == keeping.recommend(
        [*once, page]
    )


def test_items_get_their_stored_tags_unless_they_bring_their_own():
    schema = replace(SCHEMA, item_tags={"colour": {"1": ["red"]}})
    model = recommender(schema=schema, name="kebert4rec")
    red, blue = (model.recommend([{"item": 1, "colour": [colour]}]) for colour in ("red", "blue"))
    assert model.recommend(["1"]) == red != blue


def test_fields_can_be_nested():
    model = recommender()
    assert model.recommend([{"fields": {"tags": [1]}}]) == model.recommend([{"tags": [1]}])


@pytest.mark.parametrize(
    ("history", "told"),
    [
        ("12", "history 0 is '12'; make it a list of events"),
        (["1", 7.0], "history 0, event 1: 7.0 is no id"),
        ([None], "None is no id"),
        ([{"tag": ["1"]}], "tag is no field of pages; did you mean tags"),
        ([{"item": "1", "tags": ["1"]}], "tags is no field of items"),
        ([{"tags": "a|b"}], "make it a list of tags"),
        ([{"vector": [1, 2]}], "vector has 2 numbers; the model reads 12"),
        ([{"vector": [np.nan] * ITEMS}], "finite numbers"),
        ([{"vector": ["x"] * ITEMS}], "finite numbers"),
    ],
)
def test_malformed_history_is_refused_with_its_place(history, told):
    with pytest.raises(ValueError, match=told):
        recommender().recommend(history)


def test_page_without_the_derived_tags_that_the_model_reads_is_refused():
    subject = Subject("sasrec")
    subject.log.contents.fields["listed.first"] = subject.log.contents.fields["tags"]
    model = Recommender(subject.shaken(Representation("cpid", ("listed.first",))), SCHEMA)
    assert model.recommend([{"listed": [1], "listed.first": [1]}]).unknown_pages == 0
    with pytest.raises(ValueError, match=r"reads listed\.first"):
        model.recommend([{"listed": [1]}])


def test_log_must_have_the_models_fields_but_they_can_be_empty():
    log, model = Subject("sasrec").log, recommender()

    def with_vectors(width):
        vector = Vectors(np.zeros(len(log.contents), int), np.zeros((1, width), np.float32))
        fields = {**log.contents.fields, "vector": vector}
        return replace(log, contents=replace(log.contents, fields=fields))

    assert model.recommend_log(with_vectors(0)) == model.recommend_log(with_vectors(ITEMS))
    with pytest.raises(ValueError, match="vector has 3 numbers; the model reads 12"):
        model.recommend_log(with_vectors(3))
    with pytest.raises(ValueError, match="reads the tags field tags; the log has none"):
        model.recommend_log(replace(log, contents=replace(log.contents, fields={})))


def test_bad_k_and_bad_folder_are_refused(tmp_path):
    with pytest.raises(ValueError, match="k is 0"):
        recommender().recommend(["1"], k=0)
    with pytest.raises(ValueError, match="holds no saved model"):
        Recommender.load(tmp_path)


def test_threads_can_share_a_recommender():
    model = recommender()
    histories = [[str(i % ITEMS), {"tags": [i % 5]}] for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        shared = [answer.items for answer in pool.map(model.recommend, histories)]
    assert shared == [model.recommend(history).items for history in histories]
