"""The report's tables, as DataFrames and as CSV files."""

import math
from dataclasses import dataclass, fields
from statistics import stdev
from typing import Any

import pandas as pd

from sweeper.report.comparisons import compare, pairings
from sweeper.report.embeddings import similarity_table
from sweeper.report.noise import noise_table
from sweeper.report.results import Results

SLICES = {
    "page_before": "Page directly before",
    "item_before": "Item directly before",
    "no_item_before": "No item before",
    "repeat": "Repeated item",
    "unseen_target": "Target unseen in training",
}


@dataclass(frozen=True)
class Tables:
    """Each field is the CSV file of its name. Rows are indexed by the name of their cell."""

    trials: pd.DataFrame
    results: pd.DataFrame
    comparisons: pd.DataFrame
    noise: pd.DataFrame
    slices: pd.DataFrame
    similarity: pd.DataFrame
    search: pd.DataFrame | None  # None, and no file, for a sweep without one

    @classmethod
    def of(cls, results: Results) -> Tables:
        comparisons = compare(results, pairings(results))
        return cls(
            trials=_trials(results),
            results=_means(results),
            comparisons=comparisons,
            noise=noise_table(results, comparisons),
            slices=_slices(results),
            similarity=similarity_table(results),
            search=_search(results) if results.searches else None,
        )

    def csv_files(self) -> dict[str, str]:
        files = {}
        for table in fields(self):
            if (frame := getattr(self, table.name)) is None:
                continue
            frame = frame.copy()
            for name in frame.select_dtypes(exclude=["number", "bool"]).columns:
                # Not `map`, which would turn an axis's integers into floats.
                frame[name] = pd.array([_no_formula(value) for value in frame[name]], object)
            files[f"{table.name}.csv"] = frame.to_csv(index=False)
        return files


def _no_formula(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


def _trials(results: Results) -> pd.DataFrame:
    totals = ["epochs", "train_targets", "train_seconds"]
    rows = []
    for trial in results.plan.trials:
        if run := results.runs.get(trial.key):
            status = "collapsed" if run.key in results.collapsed else "finished"
            row = {
                "seed": trial.seed,
                "key": run.key,
                "run_id": run.run_id,
                "status": status if run.error is None else "failed",
                **{name: run.metrics.get(name) for name in totals},
                **{name: run.metrics.get(f"test/{name}") for name in results.metrics},
            }
            rows.append((results.entries[trial.cell.name], row))
    frame = results.table(rows, ["seed", "key", "run_id", "status", *totals, *results.metrics])
    return frame.astype(dict.fromkeys(["seed", "epochs", "train_targets"], "Int64"))


def _means(results: Results) -> pd.DataFrame:
    rows = []
    for entry in results.scored:
        for metric in results.metrics:
            values = entry.values(f"test/{metric}")
            sd = stdev(values) if len(values) > 1 else math.nan
            mean = entry.mean(f"test/{metric}")
            rows.append((entry, {"metric": metric, "mean": mean, "sd": sd, "seeds": len(values)}))
    return results.table(rows, ["metric", "mean", "sd", "seeds"])


def _search(results: Results) -> pd.DataFrame:
    settings = results.searched
    rows = []
    for search in results.searches:
        for point in search.points:
            row = point.model_dump(include={"status", "score", "epochs"})
            rows.append(
                (search.entry, row | {"point": point.number, "winner": point is search.winner})
            )
    frame = results.table(rows, ["point", *settings, "status", "score", "epochs", "winner"])
    for name in settings:
        values = [point.values.get(name) for s in results.searches for point in s.points]
        frame[name] = pd.array(values, object)  # or integers beside gaps would turn into floats
    return frame


def _slices(results: Results) -> pd.DataFrame:
    rows = []
    for entry in results.scored:
        masks = results.data_table(entry.data, "cases")[list(SLICES)].to_numpy(bool).T
        control = results.control(entry)
        for metric in results.case_metrics:
            own = results.per_case(entry, metric).mean(0)
            rival = results.per_case(control, metric).mean(0) if control else None
            for name, mask in zip(SLICES, masks, strict=True):
                row: dict[str, Any] = {"metric": metric, "slice": name, "cases": int(mask.sum())}
                if row["cases"]:
                    row["mean"] = own[mask].mean()
                    row["control"] = math.nan if rival is None else rival[mask].mean()
                rows.append((entry, row))
    return results.table(rows, ["metric", "slice", "cases", "mean", "control"])
