"""The tables, cut to one metric and arranged for look-up."""

from collections import defaultdict

import pandas as pd

from sweeper.report import wording as say
from sweeper.report.noise import Curve, curves
from sweeper.report.results import Entry, Results
from sweeper.report.tables import Tables
from sweeper.report.wording import Row


class View:
    def __init__(self, results: Results, tables: Tables, metric: str) -> None:
        def rows(table: pd.DataFrame) -> list[Row]:
            return say.rows(table[table["metric"] == metric])

        self.results, self.metric = results, metric
        self.label = say.metric_label(metric)
        self.compared = metric in results.case_metrics
        self.means = {row["cell"]: row for row in rows(tables.results)}
        self.comparisons = {(row["cell"], row["against"]): row for row in rows(tables.comparisons)}
        self.slices = {(row["cell"], row["slice"]): row for row in rows(tables.slices)}
        self._points = {(r["cell"], r["noise_in"], r["noise"]): r for r in rows(tables.noise)}

        self.models = results.at_noise(results.models)  # the cells that the headline is about
        self.baselines = results.at_noise(results.baselines)
        self.gains = {entry: row for entry in self.models if (row := self.gain(entry))}
        self.groups: dict[str, list[Entry]] = defaultdict(list)
        for entry in sorted(self.models, key=lambda entry: entry.has_pages):
            self.groups[entry.group].append(entry)
        self.models = [entry for group in self.groups.values() for entry in group]

    def gain(self, entry: Entry) -> Row | None:
        """Its comparison with its control."""
        return self.comparisons.get((entry.name, "control"))

    def curves(self, noise_in: str) -> list[tuple[Curve, list[Row]]]:
        """Those with two levels or more, each with its finished points."""
        found = []
        for curve in curves(self.results):
            points = [self._points.get((e.name, noise_in, x)) for x, e in curve.points.items()]
            if curve.noise_in == noise_in and len(points) > 1 and any(points):
                found.append((curve, [point for point in points if point]))
        return sorted(found, key=lambda pair: pair[0].first.cell.baseline)

    def each_seed(self, entry: Entry) -> str:
        return ", ".join(
            f"seed {seed} {say.score(run.metrics[f'test/{self.metric}'])}"
            + say.DAGGER * (run.key in self.results.collapsed)
            for seed, run in entry.finished.items()
        )
