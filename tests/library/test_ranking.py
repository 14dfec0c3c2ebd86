import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from logs import log_of

from nonitem_models.metrics import MISS, Ranking, summarise
from nonitem_models.ranking import NotFinite, Ranker
from nonitem_models.splits import Spans
from nonitem_models.vocabulary import Candidates


def ranking(sessions, scores, mask_seen=False, k=0):
    """The last item of each session, ranked among a, b, c and d by the same `scores`."""
    log = log_of(*sessions)

    def blocks():
        yield np.arange(len(sessions)), torch.tensor([scores] * len(sessions), dtype=torch.float32)

    scorer = SimpleNamespace(candidates=Candidates("abcd", np.ones(4)), bind=lambda *_: blocks)
    return Ranker(scorer, log, Spans(log.offsets[:-1], log.offsets[1:] - 1), mask_seen).rank(k)


@given(st.lists(st.integers(-2, 2), min_size=4, max_size=4))
def test_ties_count_against_the_target(scores):
    expected = [sum(other >= own for other in scores) for own in scores]
    assert ranking(["a a", "a b", "a c", "a d"], scores).ranks.tolist() == expected


def test_a_target_outside_the_candidates_is_a_miss():
    assert ranking(["a new"], [1, 2, 3, 4]).ranks.tolist() == [MISS]


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_score_that_is_not_finite_is_refused(bad):
    with pytest.raises(NotFinite):
        ranking(["a b"], [1, 2, 3, bad])


def test_masking_removes_the_history_from_ranks_and_lists():
    masked = ranking(["d /p c d a", "b c b"], [1, 2, 3, 4], mask_seen=True, k=5)
    assert masked.ranks.tolist() == [2, MISS]
    assert masked.top.tolist() == [[1, 0, -1, -1, -1], [3, 0, -1, -1, -1]]


def test_metrics_equal_a_hand_calculation():
    top = np.array([[0, 1], [0, 1], [0, 2], [1, -1]])
    metrics = summarise(Ranking(np.array([1, 2, 4, MISS]), top), [2], np.array([5, 3, 1, 1]))
    assert metrics == pytest.approx(
        {
            "hr_at_2": 2 / 4,
            "ndcg_at_2": (1 + 1 / math.log2(3)) / 4,
            "mrr": (1 + 1 / 2 + 1 / 4) / 4,
            "mrr_at_2": (1 + 1 / 2) / 4,
            "coverage_at_2": 3 / 4,
            "popularity_bias_at_2": (0.4 + 0.4 + 0.3 + 0.3) / 4,
        }
    )
