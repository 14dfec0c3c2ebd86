import numpy as np

from sweeper.stats.collapse import collapses


def hits(*rates, cases=1000):
    return np.array([np.arange(cases) < rate * cases for rate in rates], dtype=float)


def test_a_seed_far_below_half_of_the_best_has_collapsed():
    # At 0.19 it is below half of 0.4, but by 0.01 with a standard error of 0.01.
    assert collapses(hits(0.4, 0.19, 0.1)) == [None, None, "below half of its cell's best seed"]


def test_seeds_that_all_fall_are_caught_by_popularity():
    assert collapses(hits(0.01, 0.01)) == [None, None]
    assert collapses(hits(0.01, 0.01), hits(0.05)[0]) == ["below the popularity baseline"] * 2


def test_few_cases_prove_no_collapse():
    assert collapses(hits(0.2, 0, cases=10), hits(0.1, cases=10)[0]) == [None, None]
