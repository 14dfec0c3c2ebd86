"""Every cell against its rivals, with verdicts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nonitem_models.log import Floats
from sweeper.report.results import Entry, Results
from sweeper.stats.significance import ALPHA, Crossed, holm, paired_p, verdict

COLUMNS = [
    *("metric", "against", "difference", "low", "high", "p_paired", "p_crossed", "p_holm"),
    *("verdict", "rival", "seeds", "detectable", "seeds_needed", "collapsed"),
]


@dataclass(frozen=True)
class Pairing:
    entry: Entry
    against: str
    rival: Entry
    test_noise: float = 0

    @property
    def noise(self) -> float:
        return self.test_noise or self.entry.cell.noise

    @property
    def seeds(self) -> list[int | None]:
        """Those that both have finished."""
        if self.entry.seedless:
            return list(self.rival.finished)
        return [s for s in self.entry.finished if self.rival.seedless or s in self.rival.finished]


def pairings(results: Results) -> Iterator[Pairing]:
    """Rivals are chosen within a noise level, so that a new level changes no other verdict.

    Baselines are judged only where nothing else is: they would weaken the models' tests.
    """
    for entry in results.models or results.baselines:
        baselines = results.at_noise(results.baselines, entry.cell.noise)
        rivals = {
            "control": results.control(entry),
            "baseline": results.best(filter(entry.agrees_with, baselines)),
            "best": results.best(results.at_noise(results.models, entry.cell.noise)),
        }
        for against, rival in rivals.items():
            if rival and rival is not entry:
                yield Pairing(entry, against, rival)


def compare(results: Results, pairs: Iterable[Pairing]) -> pd.DataFrame:
    """A row per pairing and metric. Pairings with no seed in common have none."""
    rows = []
    families = defaultdict(list)
    for pair in pairs:
        for metric in results.case_metrics if pair.seeds else ():
            row, crossed = _test(results, pair, metric)
            rows.append((pair.entry, row))
            families[metric, pair.noise, pair.against].append((row, crossed))
    for family in families.values():
        _judge(family)
    return results.table(rows, COLUMNS).astype({"seeds_needed": "Int64", "collapsed": bool})


def crossed_mean(values: Floats, seedless: bool) -> Crossed | None:
    """Where no seed can matter a second one would be the same, and only the cases are a sample."""
    return Crossed.of(np.repeat(values, 2, axis=0) if seedless else values)


def _test(results: Results, pair: Pairing, metric: str) -> tuple[dict[str, Any], Crossed | None]:
    seeds = pair.seeds

    def scores(entry: Entry, test_noise: float) -> Floats:
        values = results.per_case(entry, metric, "test", test_noise)
        finished = list(entry.finished)
        if entry.seedless or finished == seeds:
            return values
        return values[[finished.index(seed) for seed in seeds]]

    differences = scores(pair.entry, pair.test_noise) - scores(pair.rival, 0)
    crossed = crossed_mean(differences, pair.entry.seedless and pair.rival.seedless)
    difference = float(differences.mean())
    half_width = crossed.half_width() if crossed else math.nan
    low, high = np.clip([difference - half_width, difference + half_width], -1, 1).tolist()
    row = {
        "noise": pair.noise,
        "metric": metric,
        "against": pair.against,
        "difference": difference,
        "low": low,
        "high": high,
        "p_paired": paired_p(differences),
        "p_crossed": crossed.p if crossed else math.nan,
        "rival": pair.rival.name,
        "seeds": len(seeds),
        "collapsed": results.has_collapse(pair.entry) or results.has_collapse(pair.rival),
    }
    return row, crossed


def _judge(family: list[tuple[dict[str, Any], Crossed | None]]) -> None:
    """Add what depends on the whole family to each of its rows."""
    adjusted = holm(np.array([row["p_crossed"] for row, _ in family]))
    # The level at which Holm's procedure stopped: the next verdict would have had to pass it.
    alpha = ALPHA / max(int(np.count_nonzero(adjusted >= ALPHA)), 1)
    for (row, crossed), p_holm in zip(family, adjusted, strict=True):
        row.update(p_holm=p_holm, verdict=verdict(row["difference"], p_holm))
        if crossed and row["verdict"] == "unclear":
            row["detectable"] = crossed.half_width(alpha)
            row["seeds_needed"] = crossed.seeds_to_settle(alpha)
