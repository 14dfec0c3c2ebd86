from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from logs import log_of, sessions_lists

from nonitem_models.baselines import BASELINES
from nonitem_models.metrics import MISS, summarise
from nonitem_models.ranking import Ranker
from nonitem_models.representations import Representation
from nonitem_models.splits import by_last
from sweeper.datasets.prepare import prepare
from sweeper.datasets.settings import MovieLens, SplitSettings
from sweeper.spec import models

MOVIELENS = Path(__file__).parents[3] / "shared" / "data" / "ml-latest-small"


def last(words, page):
    return next((word for word in reversed(words) if word.startswith("/") == page), None)


def part(page, number):
    return None if page is None else [*page.split(":"), "", ""][number]


def followers(context):
    def strengths(train, history):
        return Counter(
            word
            for session in train
            for place, word in enumerate(session)
            if context(history) is not None and context(session[:place]) == context(history)
        )

    return strengths


def in_order(items):
    return {item: 100 - items.index(item) for item in items}


PLAIN = {
    ("popularity", None): lambda train, history: {},
    ("markov", None): followers(lambda words: last(words, page=False)),
    ("page_popularity", "tags"): followers(lambda words: part(last(words, page=True), 1)),
    ("page_popularity", None): followers(lambda words: part(last(words, page=True), 0)),
    ("recent", None): lambda train, history: in_order(history[::-1]),
    ("listed", "list"): lambda _, h: in_order((part(last(h, page=True), 2) or "").split(",")),
}


@pytest.mark.parametrize(("name", "field"), PLAIN)
@given(sessions=sessions_lists)
def test_ranks_equal_a_plain_implementation(name, field, sessions):
    log = log_of(*sessions)
    split = by_last(log)
    words = " ".join(sessions).split()
    train = [words[a:b] for a, b in zip(split.train.starts, split.train.stops, strict=True)]
    counts = Counter(word for session in train for word in session if word[0] != "/")
    expected = []
    for start, stop in zip(split.test.starts, split.test.stops, strict=True):
        strength = PLAIN[name, field](train, words[start:stop])
        score = {item: (strength.get(item, 0), count) for item, count in counts.items()}
        own = score.get(words[stop])
        expected.append(sum(other >= own for other in score.values()) if own else MISS)

    baseline = BASELINES[name](log, split.train, Representation("", (field,) if field else ()))
    assert Ranker(baseline, log, split.test).rank().ranks.tolist() == expected


@pytest.mark.skipif(
    not MOVIELENS.exists(), reason="needs ml-latest-small, which is not ours to ship"
)
@pytest.mark.parametrize("pages", ["prev", "group"])
def test_movielens_scores_equal_an_independent_implementation(pages):
    dataset = MovieLens(kind="movielens", path=MOVIELENS, pages=pages)
    data = prepare(dataset, SplitSettings(kind="last"))
    for name, expected in {
        "popularity": [0.019672, 0.009189, 0.011507],
        "markov": [0.070492, 0.040023, 0.035812],
        "page_popularity": [0.667213, 0.464533, 0.409699],
    }.items():
        baseline = BASELINES[name](data.log, data.split.train, Representation("cpid", ("genres",)))
        ranking = Ranker(baseline, data.log, data.split.test).rank(10)
        metrics = summarise(ranking, [10], baseline.candidates.counts)
        assert [round(metrics[m], 6) for m in ("hr_at_10", "ndcg_at_10", "mrr")] == expected


def test_the_spec_knows_every_baseline():
    assert tuple(BASELINES) == models.BASELINES
