"""The latest plan of a sweep, joined with what the store holds of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from nonitem_models.log import Floats, Ints
from nonitem_models.metrics import case_metrics, list_metrics, per_case
from sweeper.records import Cell, Part, PlannedSearch, PlannedTrial, Point, Run
from sweeper.stats.collapse import collapses
from sweeper.store import Store

CACHED_RANKS = 100_000_000  # a larger sweep reads its ranks again instead of keeping them


@dataclass(frozen=True, eq=False)
class Entry:
    """A cell with its trials."""

    cell: Cell
    planned: list[PlannedTrial] = field(default_factory=list)
    finished: dict[int | None, Run] = field(default_factory=dict)  # by seed, in the plan's order

    @cached_property
    def name(self) -> str:
        return self.cell.name

    @property
    def label(self) -> str:
        """Its name, but a baseline's without the representation, which is no choice."""
        if self.cell.baseline:
            return self.name.replace(f" {self.cell.representation}", "", 1)
        return self.name

    @property
    def group(self) -> str:
        """What it shares with its control: the model and its settings."""
        return _with_axes(self.cell.model, (self.cell.control or self.cell).axes)

    @property
    def variant(self) -> str:
        """How it differs from its control, noise aside."""
        shared = (self.cell.control or self.cell).axes
        own = {axis: value for axis, value in self.cell.axes.items() if axis not in shared}
        return _with_axes(self.cell.representation, own)

    @property
    def has_pages(self) -> bool:
        return self.cell.representation != "items_only"

    @property
    def seedless(self) -> bool:
        """Its one trial stands for every seed."""
        return self.planned[0].seed is None

    @property
    def data(self) -> str:
        return self.planned[0].origin.data

    def values(self, metric: str) -> list[float]:
        """A stored metric, such as `test/mrr`, of each finished seed."""
        return [run.metrics[metric] for run in self.finished.values()]

    def mean(self, metric: str) -> float:
        return fmean(self.values(metric))

    def agrees_with(self, other: Entry) -> bool:
        """No axis that both have differs."""
        return all(other.cell.axes.get(axis, v) == v for axis, v in self.cell.axes.items())


@dataclass(frozen=True)
class Search:
    plan: PlannedSearch
    entry: Entry
    points: list[Point]  # those within the budget

    @property
    def winner(self) -> Point | None:
        return next((point for point in self.points if point.number == self.plan.winner), None)


def _with_axes(name: str, axes: dict[str, Any]) -> str:
    return " ".join([name, *(f"{axis}={value}" for axis, value in axes.items())])


class Results:
    """All that the report knows. Runs whose key the plan lacks are stale, and left out."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.plan = store.plan()
        stored = store.runs()
        self.runs = {t.key: stored[t.key] for t in self.plan.trials if t.key in stored}
        self.stale = len(stored) - len(self.runs)
        self.entries: dict[str, Entry] = {}
        for trial in self.plan.trials:
            entry = self.entries.setdefault(trial.cell.name, Entry(trial.cell))
            entry.planned.append(trial)
            if (run := self.runs.get(trial.key)) and run.error is None:
                entry.finished[trial.seed] = run
        self.scored = [entry for entry in self.entries.values() if entry.finished]
        self.models = [entry for entry in self.scored if not entry.cell.baseline]
        self.baselines = [entry for entry in self.scored if entry.cell.baseline]
        self.case_metrics = case_metrics(self.plan.k)
        self.metrics = [*self.case_metrics, *list_metrics(self.plan.k)]

        summaries = self.plan.data.values()
        cases = max(max(data.test_cases, data.valid_cases, 1) for data in summaries)
        cells = max(8, CACHED_RANKS // (cases * len(self.plan.seeds)))
        self._ranks = lru_cache(cells)(self._read_ranks)
        every_rank = np.arange(max(data.candidates for data in summaries) + 1)
        self._value_of_rank = {name: per_case(name, every_rank) for name in self.case_metrics}
        self.data_table = cache(store.data_table)

    def per_case(
        self, entry: Entry, metric: str, part: Part = "test", test_noise: float = 0
    ) -> Floats:
        """(finished seeds, cases)."""
        return self._value_of_rank[metric].take(self._ranks(entry, part, test_noise))

    def control(self, entry: Entry) -> Entry | None:
        """Its control, if it has one with a finished trial."""
        control = entry.cell.control
        found = self.entries.get(control.name) if control else None
        return found if found and found.finished else None

    def best(self, entries: Iterable[Entry]) -> Entry | None:
        """By validation, so that the choice does not flatter the test scores."""
        return max(entries, key=lambda entry: entry.mean(f"valid/{self.plan.select}"), default=None)

    @cached_property
    def base_noise(self) -> float:
        """The level that the headline is about: 0, unless the grid leaves that out."""
        cells = (entry.cell for entry in self.entries.values())
        return min((cell.noise for cell in cells if cell.control), default=0)

    def at_noise(self, entries: Iterable[Entry], noise: float | None = None) -> list[Entry]:
        """Those at this level, by default the headline's, and those that no noise can touch."""
        level = self.base_noise if noise is None else noise
        return [entry for entry in entries if entry.cell.noise == level or not entry.has_pages]

    @cached_property
    def winner(self) -> Entry | None:
        """The headline's best model cell, or without any its best baseline."""
        return self.best(self.at_noise(self.models or self.baselines))

    @cached_property
    def searches(self) -> list[Search]:
        stored = self.store.points() if self.plan.searches else {}
        return [
            Search(
                search,
                self.entries.get(search.cell.name) or Entry(search.cell),
                [point for point in stored.get(search.origin, []) if point.number < search.budget],
            )
            for search in self.plan.searches
        ]

    @property
    def searched(self) -> list[str]:
        """The settings that some search tunes."""
        return list(dict.fromkeys(name for search in self.plan.searches for name in search.space))

    @cached_property
    def collapsed(self) -> dict[str, str]:
        """The reason for each collapsed trial, by key."""

        def valid(entry: Entry) -> Floats:
            return self.per_case(entry, self.plan.select, "valid")

        popularity = (valid(e)[0] for e in self.baselines if e.cell.model == "popularity")
        floor = next(popularity, None)
        return {
            run.key: why
            for entry in self.models
            for run, why in zip(
                entry.finished.values(), collapses(valid(entry), floor), strict=True
            )
            if why
        }

    def has_collapse(self, entry: Entry) -> bool:
        return any(run.key in self.collapsed for run in entry.finished.values())

    @property
    def missing(self) -> int:
        return len({trial.key for trial in self.plan.trials}) - len(self.runs)

    @property
    def failed(self) -> int:
        return sum(run.error is not None for run in self.runs.values())

    def table(
        self, rows: Sequence[tuple[Entry, dict[str, Any]]], columns: Sequence[str]
    ) -> pd.DataFrame:
        """A table whose rows begin with their cell, and are indexed by its name."""
        cell_columns = ["model", "representation", "noise"]
        records = [
            {**{name: getattr(entry.cell, name) for name in cell_columns}, **row}
            for entry, row in rows
        ]
        index = pd.Index([entry.name for entry, _ in rows], name="cell", dtype=str)
        frame = pd.DataFrame(records, index, [*cell_columns, *columns])
        for position, axis in enumerate(self.plan.axes, len(cell_columns)):
            # As objects, or a width of 64 would turn into 64.0 beside the cells that have none.
            values = [entry.cell.axes.get(axis) for entry, _ in rows]
            frame.insert(position, axis, pd.Series(values, index, dtype=object))
        return frame

    def _read_ranks(self, entry: Entry, part: Part, test_noise: float) -> Ints:
        ranks = [self.store.ranks(run, part, test_noise) for run in entry.finished.values()]
        return np.stack(ranks, dtype=np.int32)
