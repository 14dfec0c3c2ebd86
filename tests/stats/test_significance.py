import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from sweeper.stats.significance import Crossed, holm, paired_p, verdict

EXAMPLE = np.array(
    [[1, 0, 1, 0, 0, 1, 1, 0], [1, 0, 1, 1, 0, 1, 1, 1], [1, -1, 0, 0, 0, 1, 1, 0]], dtype=float
)
differences = arrays(
    float,
    st.tuples(st.integers(2, 6), st.integers(2, 40)),
    elements=st.sampled_from([-1, -0.37, 0, 0.1, 0.63, 1]),
)


def test_worked_example():
    crossed = Crossed.of(EXAMPLE)
    assert crossed.mean == 0.5
    assert crossed.half_width() == pytest.approx(0.731748, abs=1e-6)
    assert crossed.p == pytest.approx(0.109324, abs=1e-6)
    assert paired_p(EXAMPLE) == pytest.approx(0.026287, abs=1e-6)


@given(differences)
def test_p_is_a_probability_that_agrees_with_the_interval(d):
    crossed = Crossed.of(d)
    assert 0 <= crossed.p <= 1
    assert Crossed.of(-d[::-1, ::-1]).p == pytest.approx(crossed.p, abs=1e-9)
    if np.ptp(d) and 1e-12 < crossed.p < 0.999:
        assert crossed.half_width(crossed.p) == pytest.approx(abs(d.mean()), rel=1e-6)


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_identical_seeds_leave_the_t_test_over_cases(seeds):
    cases = np.random.default_rng(0).normal(0.3, 1, 2000)
    expected = stats.ttest_1samp(cases, 0).pvalue
    assert Crossed.of(np.tile(cases, (seeds, 1))).p == pytest.approx(expected, rel=1e-6, abs=0)


def test_identical_cases_leave_the_t_test_over_seeds():
    seeds = np.array([0.2, 0.5, 0.3, 0.45])
    expected = stats.ttest_1samp(seeds, 0).pvalue
    assert Crossed.of(np.tile(seeds[:, None], 50)).p == pytest.approx(expected)


@pytest.mark.parametrize("value", [0, 0.1, -1])
def test_equal_differences_get_a_sign_test(value):
    d = np.full((3, 7), value, dtype=float)
    expected = stats.binomtest(7, 7).pvalue if value else 1
    assert paired_p(d) == Crossed.of(d).p == pytest.approx(expected)


def test_overwhelming_evidence_stays_a_number():
    d = np.random.default_rng(0).normal(1, 1e-9, (60, 5000))
    assert 0 <= Crossed.of(d).p < 1e-200


@pytest.mark.parametrize("shape", [(1, 8), (3, 1)])
def test_one_seed_or_case_has_no_crossed_test(shape):
    assert Crossed.of(EXAMPLE[: shape[0], : shape[1]]) is None


def test_seeds_to_settle_are_the_fewest_that_a_t_table_allows():
    # Seeds with sd 1 and a mean of 1: t[5] / sqrt(6) = 1.05, and t[6] / sqrt(7) = 0.92.
    assert Crossed.of(np.tile([[0.0], [1.0], [2.0]], 10)).seeds_to_settle() == 7


def test_no_seeds_settle_what_lacks_cases():
    assert Crossed.of(np.array([[1, -1, 0.5], [1, -0.9, 0.4]])).seeds_to_settle() is None


def test_holm_by_hand():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.6])
    assert [verdict(-1, p) for p in adjusted[:3]] == ["unclear", "unclear", "worse"]


def family(random, seeds, luck, effect=0.0, cells=4, cases=300):
    """Hits of cells less those of their one control. Only the first cell has the effect."""
    ease = random.normal(-0.5, 1, cases)
    taste = random.normal(0, 0.5, (cells + 1, 1, cases))  # what a cell is good at, on any seed
    skill = ease + taste + random.normal(0, luck, (cells + 1, seeds, 1))
    skill[1] += effect
    hits = (skill + random.normal(0, 0.7, skill.shape) > 0).astype(float)
    return hits[1:] - hits[0]


def decided(family, test=lambda d: Crossed.of(d).p):
    return holm(np.array([test(d) for d in family])) < 0.05


@pytest.mark.parametrize("luck", [0, 0.1, 0.4])
@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_at_most_one_family_in_twenty_has_a_false_verdict(seeds, luck):
    random = np.random.default_rng(seeds)
    false = np.mean([decided(family(random, seeds, luck)).any() for _ in range(500)])
    print(f"false verdicts: {false:.1%}")
    assert false <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 500)


def test_the_paired_test_takes_lucky_runs_for_effects():
    random = np.random.default_rng(0)
    false = np.mean([decided(family(random, 5, 0.4), paired_p).any() for _ in range(500)])
    print(f"false verdicts: {false:.1%}")
    assert false > 0.4


def test_a_real_effect_is_found():
    random = np.random.default_rng(0)
    found = np.mean([decided(family(random, 5, 0.1, effect=0.6))[0] for _ in range(500)])
    print(f"found: {found:.1%}")
    assert found > 0.8
