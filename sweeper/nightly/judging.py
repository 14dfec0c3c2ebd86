"""Tonight against the reference night, cell by cell."""

from datetime import UTC, datetime

import numpy as np

from nonitem_models.log import Floats
from nonitem_models.metrics import per_case
from sweeper import keys
from sweeper.console import count
from sweeper.records import Night, NightCell, NightVerdict, Part
from sweeper.report import wording as say
from sweeper.report.comparisons import crossed_mean
from sweeper.report.results import Entry, Results
from sweeper.stats.collapse import collapses


def judged(
    number: int,
    tonight: Results,
    reference: tuple[Night, Results] | None,
    tolerance: float,
    accept: bool,
) -> Night:
    """`tolerance` is a share of the reference's score. The first night is accepted in any case."""
    cells = [_measured(tonight, entry) for entry in tonight.entries.values()]
    if reference:
        cells = [_compared(cell, tonight, *reference, tolerance) for cell in cells]
    accepted = accept or reference is None
    found = {cell.verdict for cell in cells}
    order: list[NightVerdict] = ["regression", "not comparable", "passed"]
    return Night(
        number=number,
        sweep=tonight.plan.name,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        metric=tonight.plan.select,
        against=reference[0].number if reference else None,
        accepted=accepted,
        verdict="reference" if accepted else next(v for v in order if v in found),
        cells=cells,
    )


def _measured(results: Results, entry: Entry) -> NightCell:
    seconds = sum(entry.values("train_seconds"))
    return NightCell(
        name=entry.label,
        score=entry.mean(f"test/{results.plan.select}") if entry.finished else None,
        targets_per_second=sum(entry.values("train_targets")) / seconds if seconds else None,
        failed=len(entry.planned) - len(entry.finished),
        collapsed=sum(run.key in results.collapsed for run in entry.finished.values()),
        verdict="reference",
    )


def _compared(
    cell: NightCell, tonight: Results, night: Night, reference: Results, tolerance: float
) -> NightCell:
    def told(verdict: NightVerdict, why: str) -> NightCell:
        if verdict == "regression" and now.planned[0].origin != then.planned[0].origin:
            why += f" ({keys.why_stale(then.planned[0].origin, now.planned[0].origin)})"
        return cell.model_copy(update={"verdict": verdict, "why": why})

    before = next((other for other in night.cells if other.name == cell.name), None)
    if before is None:
        return told("not comparable", "the reference night has no such cell")
    now, then = (_entry(results, cell.name) for results in (tonight, reference))
    if now.data != then.data:
        return told("not comparable", "the data changed")
    if _masks_seen(tonight) != _masks_seen(reference):
        return told("not comparable", "evaluation.mask_seen changed")
    if cell.failed > before.failed:
        return told("regression", f"{count(cell.failed, 'trial')} failed")
    if not (seeds := [seed for seed in now.finished if seed in then.finished]):
        return told("not comparable", "no seed finished in both nights")

    def scores(results: Results, entry: Entry, part: Part = "test") -> Floats:
        ranks = [results.store.ranks(entry.finished[seed], part) for seed in seeds]
        return np.stack([per_case(tonight.plan.select, one) for one in ranks])

    earlier = scores(reference, then)
    differences = scores(tonight, now) - earlier
    # With a single seed only the cases can be a sample. A false alarm is better than none at all.
    crossed = crossed_mean(differences, seedless=len(seeds) == 1)
    difference, half_width = float(differences.mean()), crossed.half_width() if crossed else None
    cell = cell.model_copy(update={"difference": difference, "half_width": half_width})
    # Where all of a cell's seeds fall, only the reference night's show how far.
    both = np.concatenate([scores(tonight, now, "valid"), scores(reference, then, "valid")])
    collapsed = max(cell.collapsed, sum(map(bool, collapses(both)[: len(seeds)])))
    was = float(earlier.mean())
    if collapsed > before.collapsed:
        fall = f"from {say.score(was)} to {say.score(was + difference)}"
        return told(
            "regression", f"{count(collapsed, 'trial')} collapsed, and its score went {fall}"
        )
    if -difference <= tolerance * was:
        return told("passed", "")
    drop = f"its score fell by {say.percent(-difference / was)}"
    if half_width is None or difference + half_width >= 0:
        return told("passed", f"{drop}, which could be chance")
    return told("regression", drop)


def _entry(results: Results, label: str) -> Entry:
    return next(entry for entry in results.entries.values() if entry.label == label)


def _masks_seen(results: Results) -> bool:
    return bool(results.plan.spec.get("evaluation", {}).get("mask_seen"))
