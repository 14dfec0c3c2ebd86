"""One cell's search.

Point `n` is proposed, and judged weak or not, from a set of earlier points that depends on `n`
alone. So the number of workers, their timing and any interruption change nothing in a search.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from sweeper.jobs import Job, Probe
from sweeper.plan import KeyedCell
from sweeper.records import Outcome, PlannedSearch, Point
from sweeper.search.space import Space, Values
from sweeper.spec.sections import Search

CHECK_EPOCHS = [3 * 2**doubling for doubling in range(12)]
PASSING_QUANTILE = 2 / 3  # to go on, a point must be in the best third of those that came as far


def identity(search: Search, space: Space) -> object:
    """All that decides a search's points. The budget does not: raising it only adds some."""
    dimensions = {setting: d.model_dump() for setting, d in space.dimensions.items()}
    return dimensions, search.model_dump(exclude={"trials", "max_minutes", "space"})


class Tuning:
    def __init__(
        self, cell: KeyedCell, search: Search, space: Space, stored: Sequence[Point]
    ) -> None:
        self.cell, self.space, self._search = cell, space, search
        self._stored = {point.number: point for point in stored}
        self._proposed: list[Values] = []
        self._ready: list[Job] = []
        self._numbers: dict[str, int] = {}
        self._closed = False
        self._advance()

    @property
    def points(self) -> list[Point]:
        """Those that have ended."""
        return [self._stored[n] for n in range(len(self._proposed)) if n in self._stored]

    @property
    def ended(self) -> bool:
        return self._closed and len(self.points) == len(self._proposed)

    @property
    def winner(self) -> Point | None:
        finished = [point for point in self.points if point.status == "finished" and self.ended]
        return max(finished, key=lambda point: point.score or 0, default=None)

    @property
    def planned(self) -> PlannedSearch:
        return PlannedSearch(
            cell=self.cell.recipe.cell,
            origin=self.cell.origin,
            budget=self._search.trials,
            defaults=self.space.defaults,
            space=self.space.dimensions,
            winner=self.winner.number if self.winner else None,
        )

    def next_job(self) -> Job | None:
        return self._ready.pop(0) if self._ready else None

    def done(self, job: Job, outcome: Outcome) -> Point:
        number, metrics = self._numbers.pop(job.key), outcome.metrics
        best = np.maximum.accumulate([row.get("valid", 0) for row in outcome.curve])
        stopped = metrics.get("stopped")
        self._stored[number] = point = Point(
            number=number,
            values=self._proposed[number],
            status="failed" if outcome.error else "stopped" if stopped else "finished",
            score=metrics.get(f"valid/{job.settings['evaluation.select']}"),
            # A point that ended by itself keeps its last score at all later checks.
            checks=[
                best[min(epoch, len(best)) - 1]
                for epoch in CHECK_EPOCHS
                if len(best) and not (stopped and epoch > len(best))
            ],
            epochs=int(metrics.get("epochs", 0)),
            seconds=metrics.get("trial_seconds", 0),
            error=outcome.error and outcome.error[:500],
        )
        self._advance()
        return point

    def _advance(self) -> None:
        """Propose every point whose turn has come."""
        search = self._search
        while not self._closed:
            number = len(self._proposed)
            # Fewer run at once in the beginning, so that weak points are stopped early on, too.
            needed = range(max(number - search.parallel + 1, number // 2))
            if number < search.trials and any(n not in self._stored for n in needed):
                return
            known = [self._stored[n] for n in needed if n in self._stored]
            minutes = sum(point.seconds for point in known) / 60
            if number == search.trials or minutes >= (search.max_minutes or np.inf):
                self._closed = True
            elif number in self._stored:
                self._proposed.append(self._stored[number].values)
            elif (values := self._propose(number, known)) is None:
                self._closed = True
            else:
                self._proposed.append(values)
                self._ready.append(self._job(number, known))

    def _propose(self, number: int, known: Sequence[Point]) -> Values | None:
        """The defaults first, if the space holds them. None once every point has been tried."""
        from sweeper.search.study import proposals

        space = self.space
        seed = int(np.random.SeedSequence([self._search.seed, number]).generate_state(1)[0])
        offers = chain(
            filter(space.holds, [space.defaults]),
            proposals(space.dimensions, known, self._search.sampler, seed),
            space.shuffled(seed),
        )
        return next((v for v in offers if v not in self._proposed and space.possible(v)), None)

    def _job(self, number: int, known: Sequence[Point]) -> Job:
        hurdles = {}
        for check, epoch in enumerate(CHECK_EPOCHS if self._search.stop_weak else ()):
            if scores := [point.checks[check] for point in known if len(point.checks) > check]:
                hurdles[epoch] = float(np.quantile(scores, PASSING_QUANTILE, method="lower"))
        job = self.cell.tuned_to(self.space.settings(self._proposed[number])).job(None)
        self._numbers[job.key] = number
        probe = Probe(self._search.seeds, hurdles)
        return replace(job, name=f"{job.name} point={number}", probe=probe)
