"""Noise curves: of models trained at each level, and of clean models tested at each level."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from sweeper.records import noisy_part
from sweeper.report.comparisons import Pairing, compare, crossed_mean
from sweeper.report.results import Entry, Results
from sweeper.stats.curves import break_even, safe_up_to

COLUMNS = ["metric", "mean", "low", "high", "items_only", "break_even", "safe_up_to", "noise_in"]

Verdicts = dict[tuple[str, float, str], str]  # against the control, by cell, level and metric


@dataclass(frozen=True)
class Curve:
    noise_in: Literal["all", "test"]  # which pages are noisy: all, or those of the test cases
    points: dict[float, Entry]  # by ascending level, the unfinished ones too

    @property
    def first(self) -> Entry:
        return next(iter(self.points.values()))

    @property
    def label(self) -> str:
        return Entry(self.first.cell.without_noise).label


def curves(results: Results) -> list[Curve]:
    by_rest: dict[str, dict[float, Entry]] = defaultdict(dict)
    for entry in results.entries.values():
        if entry.has_pages:
            by_rest[entry.cell.without_noise.name][entry.cell.noise] = entry
    found = [Curve("all", dict(sorted(points.items()))) for points in by_rest.values()]
    levels = sorted({0, *results.plan.test_noise})
    for entry in results.models:
        if len(levels) > 1 and entry.has_pages and entry.cell.noise == 0:
            found.append(Curve("test", dict.fromkeys(levels, entry)))
    return found


def noise_table(results: Results, comparisons: pd.DataFrame) -> pd.DataFrame:
    found = curves(results)
    on_noisy_tests = (
        Pairing(entry, "control", control, level)
        for curve in found
        for level, entry in curve.points.items()
        if curve.noise_in == "test" and level and (control := results.control(entry))
    )
    trained = _verdicts(comparisons)
    verdicts = {"all": trained, "test": trained | _verdicts(compare(results, on_noisy_tests))}
    rows = [row for curve in found for row in _rows(results, curve, verdicts[curve.noise_in])]
    return results.table(rows, COLUMNS)


def _verdicts(comparisons: pd.DataFrame) -> Verdicts:
    rows = comparisons[comparisons["against"] == "control"]
    keys = zip(rows.index, rows["noise"], rows["metric"], strict=True)
    return dict(zip(keys, rows["verdict"], strict=True))


def _rows(
    results: Results, curve: Curve, verdicts: Verdicts
) -> Iterator[tuple[Entry, dict[str, Any]]]:
    finished = {level: entry for level, entry in curve.points.items() if entry.finished}
    points = {
        (level, metric): _point(results, entry, metric, level if curve.noise_in == "test" else 0)
        for level, entry in finished.items()
        for metric in results.case_metrics
    }
    control = results.control(curve.first)
    for metric in results.case_metrics:
        items_only = control.mean(f"test/{metric}") if control else math.nan
        means = [points[level, metric]["mean"] for level in finished]
        judged = [verdicts.get((e.name, level, metric)) for level, e in curve.points.items()]
        whole_curve = {
            "metric": metric,
            "items_only": items_only,
            "break_even": break_even(list(finished), means, items_only),
            "safe_up_to": safe_up_to(list(curve.points), judged),
            "noise_in": curve.noise_in,
        }
        for level, entry in finished.items():
            yield entry, {"noise": float(level), **points[level, metric], **whole_curve}


def _point(results: Results, entry: Entry, metric: str, test_noise: float) -> dict[str, float]:
    values = results.per_case(entry, metric, "test", test_noise)
    crossed = crossed_mean(values, entry.seedless)
    # The stored mean, as for the control: equal scores must not differ by a rounding error.
    mean = entry.mean(f"{noisy_part(test_noise) if test_noise else 'test'}/{metric}")
    half_width = crossed.half_width() if crossed else math.nan
    low, high = np.clip([mean - half_width, mean + half_width], 0, 1)  # a metric's range
    return {"mean": mean, "low": low, "high": high}
