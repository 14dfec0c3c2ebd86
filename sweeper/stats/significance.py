"""Whether a difference is real. `differences` is (seeds, cases): a cell's metric less a rival's."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from nonitem_models.log import Floats

ALPHA = 0.05
MOST_SEEDS = 100  # beyond this, more seeds are no advice that anyone would follow
_TINY = 1e-300


def paired_p(differences: Floats) -> float:
    """The two-sided t-test over cases, averaged over seeds. It takes a lucky run for an effect."""
    cases = differences.mean(0)
    if np.ptp(cases) == 0:
        return _sign_p(float(cases[0]), len(cases))
    return _t_p(float(cases.mean()), float(cases.var(ddof=1)) / len(cases), len(cases))


@dataclass(frozen=True)
class Crossed:
    """A mean over seeds and cases, where both are samples."""

    mean: float
    seeds: int
    cases: int
    seed_variance: float  # the part of the mean's variance that more seeds would shrink
    case_variance: float  # the part that only more cases would

    @classmethod
    def of(cls, values: Floats) -> Crossed | None:
        """From a two-way analysis of variance. None with a single seed or case."""
        seeds, cases = values.shape
        if seeds < 2 or cases < 2:
            return None
        if np.ptp(values) == 0:
            return cls(float(values[0, 0]), seeds, cases, 0, 0)
        # Measured from the first seed, identical seeds differ by exactly zero.
        shifts = values - values[0]
        by_seed = shifts.mean(1)
        residuals = shifts - shifts.mean(0) - (by_seed - by_seed.mean())[:, None]
        ms_error = float(np.square(residuals).sum()) / ((seeds - 1) * (cases - 1))
        ms_seeds = cases * float(by_seed.var(ddof=1))
        ms_cases = seeds * float(values.mean(0).var(ddof=1))
        return cls(
            mean=float(values.mean()),
            seeds=seeds,
            cases=cases,
            seed_variance=max(ms_seeds, ms_error) / values.size,
            case_variance=max(ms_cases - ms_error, 0) / values.size,
        )

    def half_width(self, alpha: float = ALPHA, seeds: int | None = None) -> float:
        """Of the 1 - `alpha` interval; with `seeds`, as it is expected with that many."""
        seeds = seeds or self.seeds
        return math.hypot(
            _margin(alpha, self.seed_variance * self.seeds / seeds, seeds),
            _margin(alpha, self.case_variance, self.cases),
        )

    @property
    def p(self) -> float:
        """The `alpha` at which the interval just touches zero."""
        if self.mean == 0 or self.seed_variance == self.case_variance == 0:
            return _sign_p(self.mean, self.cases)
        # At that alpha neither margin exceeds the mean, and one is at least mean / sqrt(2).
        least, most = self._larger_p(self.mean), self._larger_p(self.mean / 2)
        if self.seed_variance == 0 or self.case_variance == 0 or most < _TINY:
            return least

        def excess(log_alpha: float) -> float:
            return self.half_width(math.exp(log_alpha)) - abs(self.mean)

        low, high = math.log(max(least / 2, _TINY)), math.log(most)
        if excess(low) <= 0 or excess(high) >= 0:  # beyond what floats resolve
            return most
        return math.exp(brentq(excess, low, high))

    def seeds_to_settle(self, alpha: float = ALPHA) -> int | None:
        """How many seeds in all would make this mean significant, if it held. None: too many."""
        if self.half_width(alpha, MOST_SEEDS) >= abs(self.mean) or not self.seed_variance:
            return None
        more = range(self.seeds + 1, MOST_SEEDS + 1)
        return next((n for n in more if self.half_width(alpha, n) < abs(self.mean)), None)

    def _larger_p(self, mean: float) -> float:
        by_seeds = _t_p(mean, self.seed_variance, self.seeds)
        return max(by_seeds, _t_p(mean, self.case_variance, self.cases))


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values of one family. A NaN is no test: it stays, and does not count."""
    tested = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[tested] = np.maximum.accumulate(p[tested] * np.arange(len(tested), 0, -1))
    return adjusted.clip(max=1)


def verdict(difference: float, p_holm: float) -> str:
    if p_holm < ALPHA:
        return "better" if difference > 0 else "worse"
    return "unclear"


def _margin(alpha: float, variance: float, n: int) -> float:
    return -float(stdtrit(n - 1, alpha / 2)) * math.sqrt(variance) if variance else 0


def _t_p(mean: float, variance: float, n: int) -> float:
    return 2 * float(stdtr(n - 1, -abs(mean) / math.sqrt(variance))) if variance else 0


def _sign_p(value: float, cases: int) -> float:
    """The two-sided sign test where all cases show the same difference."""
    return math.ldexp(2, -cases) if value else 1
