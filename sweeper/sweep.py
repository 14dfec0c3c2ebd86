"""A sweep: the plan, minus what is finished, goes to the cluster, and from there to the store."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

from sweeper import chatter
from sweeper.checkpoints import Checkpoints
from sweeper.cluster import opened
from sweeper.console import console, count
from sweeper.datasets.prepare import Prepared, data_tables, prepare
from sweeper.grid import Recipe, without_noise
from sweeper.jobs import Data, Job, Source
from sweeper.plan import KeyedCell, Standing, plan_of, spare_seeds
from sweeper.records import Origin, Outcome, Plan, Point, Run
from sweeper.resources import Request
from sweeper.search.space import Space
from sweeper.search.tuning import Tuning, identity
from sweeper.spec.sections import Spec
from sweeper.store import Store
from sweeper.store.claim import claimed
from sweeper.store.outbox import Outbox
from sweeper.store.writing import Result, Writer

Train = Callable[[Source, Sequence[Job]], None]

PARTING_SECONDS = 2  # what an interrupted sweep gives the store to take its last results


class Sweep:
    """Making one reads the data and writes nothing, so bad input leaves no trace."""

    def __init__(self, spec: Spec, recipes: Sequence[Recipe], request: Request) -> None:
        self._spec, self._request = spec, request
        by_dataset: dict[str, Prepared] = {}
        for recipe in recipes:
            if (dataset := recipe.dataset.model_dump_json()) not in by_dataset:
                by_dataset[dataset] = prepare(recipe.dataset, spec.split)
        self._data = {prepared.digest: prepared for prepared in by_dataset.values()}
        self._cells = []
        self._spaces: dict[str, tuple[KeyedCell, Space]] = {}  # by the noise-0 cell's name
        for recipe in recipes:
            digest = by_dataset[recipe.dataset.model_dump_json()].digest
            search = None
            if spec.search and (space := Space.of(spec, recipe)):
                search = identity(spec.search, space)
                clean = KeyedCell.of(without_noise(spec, recipe), digest, search)
                self._spaces[clean.recipe.cell.name] = clean, space
            self._cells.append(KeyedCell.of(recipe, digest, search))

    @contextmanager
    def run(
        self, name: str, out: Path, tracking_uri: str | None
    ) -> Iterator[tuple[Store, Standing]]:
        """Search, then train all that is not finished. The store stays claimed until the exit."""
        for prepared in self._data.values():
            console.print(_described(prepared))
        data = {digest: Data(p.log, p.split) for digest, p in self._data.items()}
        folder = out / name
        log = chatter.kept_in(folder / "libraries.log", tracking_uri)
        with log, ExitStack() as claim, ExitStack() as training:
            # Ray starts only if there is work for it. Another's may refuse, so it is asked first.
            cluster = cache(lambda: training.enter_context(opened(self._request, data)))
            if self._request.address:
                cluster()
            store = claim.enter_context(claimed(name, out, tracking_uri))
            outbox, checkpoints = Outbox(store, folder), Checkpoints(folder)
            training.callback(outbox.close, PARTING_SECONDS)
            outbox.flush()
            # All that is read is read now, so that the store may be away until the end.
            runs, points = store.runs(), store.points() if self._spaces else {}
            Writer(store).discard_unfinished()

            def train(source: Source, jobs: Sequence[Job]) -> None:
                if jobs:
                    cluster().run(source, jobs, checkpoints)

            tunings = self._search(store, outbox, points, train)
            plan = self._train(store, outbox, runs, tunings, train)
            checkpoints.clear()
            outbox.flush()
            training.close()
            yield store, _summarised(store, plan)

    def _search(
        self, store: Store, outbox: Outbox, stored: dict[Origin, list[Point]], train: Train
    ) -> dict[str, Tuning]:
        if not (search := self._spec.search):
            return {}
        tunings = {
            name: Tuning(cell, search, space, stored.get(cell.origin, []))
            for name, (cell, space) in self._spaces.items()
        }
        if going := [tuning for tuning in tunings.values() if not tuning.ended]:
            jobs = [t.cell.job(None) for t in going for _ in range(search.trials - len(t.points))]
            kept = sum(len(tuning.points) for tuning in tunings.values())
            console.print(
                f"Searching {count(len(going), 'cell')}: {count(kept, 'point')} finished, "
                f"up to {len(jobs):,} to try."
            )
            self._write_plan(store, outbox, tunings)
            train(_Points(going, outbox), jobs)
        return tunings

    def _train(
        self,
        store: Store,
        outbox: Outbox,
        runs: dict[str, Run],
        tunings: dict[str, Tuning],
        train: Train,
    ) -> Plan:
        plan, cells = self._write_plan(store, outbox, tunings)
        standing = Standing.of(plan, runs)
        finished = {trial.key for trial in standing.finished}
        # Seed by seed, so that an unfinished sweep can already compare its cells.
        place = {None: -1} | {seed: place for place, seed in enumerate(self._spec.seeds)}
        todo = sorted(
            (
                (c, seed)
                for c in cells
                for seed in c.recipe.seeds
                if c.trial(seed).key not in finished
            ),
            key=lambda pair: (not pair[0].recipe.cell.baseline, place[pair[1]]),
        )
        for line in standing.stale_lines():
            console.print(line)
        if spare := spare_seeds(plan, runs):
            console.print(f"Finished, but left out since `seeds` lacks them: seeds {spare}.")
        console.print(
            f"{count(len(plan.trials), 'trial')}: {len(finished):,} finished, {len(todo):,} to run."
        )
        if failed := [runs[trial.key] for trial, _ in standing.failed]:
            outbox.later(partial(Writer(store).discard, failed))
        trials = _Trials(todo, outbox)
        train(trials, list(trials.jobs))
        return plan

    def _write_plan(
        self, store: Store, outbox: Outbox, tunings: dict[str, Tuning]
    ) -> tuple[Plan, list[KeyedCell]]:
        cells = []
        for cell in self._cells:
            tuning = tunings.get(cell.recipe.cell.without_noise.name)
            winner = tuning.winner if tuning else None
            cells.append(
                cell.tuned_to(tuning.space.settings(winner.values)) if tuning and winner else cell
            )
        summaries = {digest: prepared.summary for digest, prepared in self._data.items()}
        spec = self._spec.model_copy(update={"name": store.name})
        self._plan = plan_of(spec, cells, summaries, [t.planned for t in tunings.values()])
        tables = {digest: data_tables(prepared) for digest, prepared in self._data.items()}
        # Whichever is latest by then: a task that failed is repeated after those behind it.
        outbox.later(lambda: store.write_plan(self._plan, tables))
        return self._plan, cells


def _summarised(store: Store, plan: Plan) -> Standing:
    runs = store.runs()
    standing = Standing.of(plan, runs)
    by_cell: dict[str, list[Run]] = {}
    for trial in standing.finished:
        by_cell.setdefault(trial.cell.name, []).append(runs[trial.key])
    Writer(store).summarise_cells(list(by_cell.values()))
    return standing


class _Trials:
    """Trials to run. What they give goes to the store."""

    def __init__(self, todo: Sequence[tuple[KeyedCell, int | None]], outbox: Outbox) -> None:
        self._outbox = outbox
        self._todo = {cell.trial(seed).key: (cell, seed) for cell, seed in todo}
        self.jobs: deque[Job] = deque()
        for cell, seed in self._todo.values():
            if cell.tuned is None:
                self.done(cell.job(seed), Outcome(error="every point of its search failed"))
            else:
                self.jobs.append(cell.job(seed))

    def next_job(self) -> Job | None:
        return self.jobs.popleft() if self.jobs else None

    def done(self, job: Job, outcome: Outcome) -> None:
        cell, seed = self._todo[job.key]
        self._outbox.send(Result.of_trial(cell.trial(seed), cell.params, outcome, cell.tuned or {}))


class _Points:
    """The points of all searches, taken from each in turn."""

    def __init__(self, tunings: Sequence[Tuning], outbox: Outbox) -> None:
        self._tunings, self._outbox = deque(tunings), outbox
        self._owners: dict[str, Tuning] = {}

    def next_job(self) -> Job | None:
        for _ in range(len(self._tunings)):
            self._tunings.rotate(-1)
            if job := self._tunings[-1].next_job():
                self._owners[job.key] = self._tunings[-1]
                return job
        return None

    def done(self, job: Job, outcome: Outcome) -> None:
        tuning = self._owners.pop(job.key)
        point = tuning.done(job, outcome)
        self._outbox.send(Result.of_point(tuning.planned, tuning.cell.params, point, outcome))


def _described(prepared: Prepared) -> str:
    summary, kept = prepared.summary, prepared.summary.kept
    return "\n".join(
        [
            f"Data: {summary.description}; {count(kept.item_events, 'item event')} and "
            f"{count(kept.page_events, 'page')} in {count(kept.sessions, 'session')}, "
            f"{count(summary.candidates, 'candidate')}, {count(summary.test_cases, 'test case')}.",
            *(f"Warning: {warning}" for warning in summary.warnings),
        ]
    )
