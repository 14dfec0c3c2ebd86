import math

import pytest

from sweeper.stats.curves import break_even, safe_up_to

LEVELS = [0, 0.2, 0.6, 1]


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ([0.9, 0.6, 0.2, 0.1], 0.5),
        ([0.9, 0.3, 0.4, 0.1], 0.2),
        ([0.3, 0.6, 0.2, 0.1], 0),
        ([0.9, 0.8, 0.7, 0.31], math.nan),
    ],
)
def test_break_even_is_the_first_fall_to_the_control(means, expected):
    assert break_even(LEVELS, means, 0.3) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["better", "better", "unclear", "better"], 0.2),
        (["better", None, "better", "better"], 0),
        (["better"] * 4, 1),
        (["unclear", "better", "better", "better"], math.nan),
    ],
)
def test_safety_ends_before_the_first_level_that_is_not_better(verdicts, expected):
    assert safe_up_to(LEVELS, verdicts) == pytest.approx(expected, nan_ok=True)
