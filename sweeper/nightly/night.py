"""One night of one spec: train, judge, record, prune, and write the pages."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeper.console import console
from sweeper.errors import InputError
from sweeper.files import replace_file
from sweeper.grid import Recipe
from sweeper.nightly import pages
from sweeper.nightly.judging import judged
from sweeper.plan import Standing
from sweeper.records import Night
from sweeper.report.build import write_report
from sweeper.report.results import Results
from sweeper.resources import Request
from sweeper.spec.sections import Spec
from sweeper.store.nights import Nights
from sweeper.store.tracking import Tracking
from sweeper.sweep import Sweep


@dataclass(frozen=True)
class Rules:
    accept: bool
    tolerance: float
    keep: int


class Nightly:
    """Making one reads the data and writes nothing."""

    def __init__(self, spec: Spec, recipes: Sequence[Recipe], request: Request) -> None:
        self._name, self._sweep = spec.name, Sweep(spec, recipes, request)

    def run(self, rules: Rules, out: Path, tracking_uri: str | None) -> tuple[Night, Standing]:
        with (tracking := Tracking(out, tracking_uri)).reaching():
            nights = Nights(self._name, tracking)
        number, sweep = nights.upcoming()
        with self._sweep.run(sweep, out, tracking_uri) as (store, standing):
            if nights.has_ended(store):
                raise InputError(f"another `sweeper nightly` has just ended {store.name}")
            write_report(store, out)
            pinned = nights.reference
            reference = (pinned, Results(nights.store(pinned))) if pinned else None
            night = judged(number, Results(store), reference, rules.tolerance, rules.accept)
            nights.add(night, store)
            for old in nights.prune(rules.keep):
                shutil.rmtree(out / old.sweep, ignore_errors=True)
        self._publish(nights.ended, out)
        return night, standing

    def _publish(self, nights: Sequence[Night], out: Path) -> None:
        folder = out / self._name / "nightly"
        reports = [night for night in nights if (out / night.sweep / "report").exists()]
        replace_file(folder / "summary.md", pages.markdown(self._name, nights[-1]).encode())
        replace_file(folder / "index.html", pages.history(self._name, nights, reports).encode())
        console.print("", *pages.sentences(self._name, nights[-1]), sep="\n")
        console.print(f"History: {(folder / 'index.html').resolve()}")
