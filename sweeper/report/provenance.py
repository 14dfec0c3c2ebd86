"""What a result rests on: the trials that went wrong, the data, the settings and the versions."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sweeper.records import Counts
from sweeper.report.results import Results
from sweeper.report.sheets import Sheet
from sweeper.report.view import View


def problems(view: View) -> Iterator[Sheet]:
    """`view` is that of the selecting metric."""
    results = view.results
    failed: dict[tuple[str, str], list[str]] = defaultdict(list)
    missing: dict[str, list[str]] = defaultdict(list)
    collapsed = []
    for trial in results.plan.trials:
        entry, run = results.entries[trial.cell.name], results.runs.get(trial.key)
        seed = "none" if trial.seed is None else str(trial.seed)
        if run is None:
            missing[entry.label].append(seed)
        elif run.error is not None:
            failed[entry.label, run.error].append(seed)
        elif why := results.collapsed.get(run.key):
            collapsed.append([entry.label, seed, why, view.each_seed(entry)])
    if failed:
        rows = [[cell, ", ".join(seeds), error] for (cell, error), seeds in failed.items()]
        caption = "Failed trials. The same command tries them again."
        yield Sheet("failed", caption, ["Cell", "Seeds", "Error"], rows, "lln")
    if collapsed:
        header = ["Cell", "Seed", "Validation score", f"Test {view.label} of each seed"]
        caption = "Collapsed trials. They stay in every mean."
        yield Sheet("collapsed", caption, header, collapsed, "llnn")
    if missing:
        rows = [[cell, ", ".join(seeds)] for cell, seeds in missing.items()]
        caption = "Trials that have not run yet. The same command runs them."
        yield Sheet("missing", caption, ["Cell", "Seeds"], rows, "ln")


def data(results: Results) -> Iterator[Sheet]:
    for number, summary in enumerate(results.plan.data.values(), 1):
        read, kept = summary.read.model_dump(), summary.kept.model_dump()
        rows = [
            [name.replace("_", " ").capitalize(), f"{read[name]:,}", f"{kept[name]:,}"]
            for name in Counts.model_fields
        ]
        rows += [
            ["Candidate items", "", f"{summary.candidates:,}"],
            ["Validation cases", "", f"{summary.valid_cases:,}"],
            ["Test cases", "", f"{summary.test_cases:,}"],
        ]
        yield Sheet(f"data-{number}", f"Data: {summary.description}.", ["", "Read", "Kept"], rows)
        if rows := [[reason, f"{n:,}"] for reason, n in summary.dropped.items() if n]:
            caption = "Events that were dropped, by reason."
            yield Sheet(f"dropped-{number}", caption, ["Dropped", "Events"], rows, "n")


def settings(results: Results) -> Sheet:
    rows = [[key, value] for key, value in _flattened(results.plan.spec)]
    rows += [[f"{short} stands for", full] for short, full in results.plan.resolved.items()]
    caption = "The spec, with every default filled in."
    return Sheet("settings", caption, ["Setting", "Value"], rows, "ln")


def versions(results: Results) -> Sheet:
    found = defaultdict(set)
    for run in results.runs.values():
        for name, version in run.versions.items():
            found[name].add(version)
    rows = [[name, ", ".join(sorted(values))] for name, values in found.items()]
    rows.append(["data digest", ", ".join(results.plan.data)])
    return Sheet("versions", "What the trials ran on.", ["Part", "Version"], rows, "ln")


def _flattened(spec: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in spec.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"{prefix}{key}", text
