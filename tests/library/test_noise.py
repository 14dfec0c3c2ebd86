import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import log_of, sessions_lists

from nonitem_models.noise import with_noise
from nonitem_models.splits import TEST, TRAIN, VALID, by_last


@given(sessions_lists, st.floats(0, 1), st.integers(0, 99))
def test_noise_moves_pages_within_their_part_and_nothing_else(sessions, level, seed):
    log = log_of(*sessions)
    split = by_last(log)
    noisy = with_noise(log, split, level, seed)
    assert (noisy.items == log.items).all()
    for part in (TRAIN, VALID, TEST):
        inside = split.parts == part
        assert sorted(noisy.events[inside]) == sorted(log.events[inside])
    assert (with_noise(log, split, level, seed).events == noisy.events).all()


@pytest.fixture(scope="module")
def distinct_pages():
    log = log_of(*(" ".join(f"/{s}-{i} a" for i in range(4)) for s in range(400)))
    return log, by_last(log)


def moved(log, split, *arguments):
    return with_noise(log, split, *arguments).events != log.events


def test_about_the_share_asked_for_moves(distinct_pages):
    assert moved(*distinct_pages, 0.3, 1).sum() / 1600 == pytest.approx(0.3, abs=0.04)
    assert moved(*distinct_pages, 1, 1).sum() > 1590


def test_a_higher_level_contains_a_lower_one(distinct_pages):
    low, high = moved(*distinct_pages, 0.3, 1), moved(*distinct_pages, 0.6, 1)
    assert (low & ~high).sum() <= 8  # a shuffle leaves about one page of each part in its place
    assert (low & ~moved(*distinct_pages, 0.6, 2)).sum() > 100


def test_noise_in_the_test_part_alone_is_that_part_of_the_whole(distinct_pages):
    log, split = distinct_pages
    whole, alone = with_noise(log, split, 0.5, 1), with_noise(log, split, 0.5, 1, [TEST])
    assert (alone.events == np.where(split.parts == TEST, whole.events, log.events)).all()
