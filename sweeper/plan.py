"""The plan: every trial of a sweep with its key, and how the store stands against it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sweeper import keys
from sweeper.grid import Recipe, other_axes
from sweeper.jobs import Job
from sweeper.records import DataSummary, Origin, Plan, PlannedSearch, PlannedTrial, Run
from sweeper.spec.sections import Spec


@dataclass(frozen=True)
class KeyedCell:
    """A recipe, bound to its data and its code."""

    recipe: Recipe
    origin: Origin
    plugin: tuple[str, bytes] | None
    tuned: dict[str, Any] | None  # what its search chose, if it has one; None until that ends

    @classmethod
    def of(cls, recipe: Recipe, data: str, search: object = None) -> KeyedCell:
        """`search` is all that decides the points of the cell's search, if it has one."""
        cell, plugin = recipe.cell, None
        if not cell.baseline:
            from nonitem_models.plugins import plugin_file

            path = plugin_file(cell.model)
            plugin = (path.name, path.read_bytes()) if path else None
        settings = cell.model, str(recipe.representation), cell.noise, recipe.settings, search
        origin = Origin(
            data=data,
            settings=keys.digest(*settings),
            training_code=keys.training_code(),
            model_code=keys.model_code(cell.model, cell.baseline),
        )
        return cls(recipe, origin, plugin, None if search else {})

    def tuned_to(self, values: dict[str, Any]) -> KeyedCell:
        return replace(self, tuned=values)

    def trial(self, seed: int | None) -> PlannedTrial:
        key = keys.digest(self.origin.model_dump(), seed, self.tuned)
        return PlannedTrial(cell=self.recipe.cell, seed=seed, key=key, origin=self.origin)

    def job(self, seed: int | None) -> Job:
        cell = self.recipe.cell
        return Job(
            key=self.trial(seed).key,
            name=cell.name if seed is None else f"{cell.name} seed={seed}",
            data=self.origin.data,
            model=cell.model,
            baseline=cell.baseline,
            representation=self.recipe.representation,
            noise=cell.noise,
            seed=seed or 0,
            settings=self.recipe.settings | (self.tuned or {}),
            plugin=self.plugin,
        )

    @property
    def params(self) -> dict[str, Any]:
        """The cell's settings as MLflow shows them."""
        cell, dataset = self.recipe.cell, self.recipe.dataset
        return {
            "model": cell.model,
            "representation": cell.representation,
            "noise": cell.noise,
            "dataset.kind": dataset.kind,
            **cell.axes,
            **self.recipe.settings,
            **(self.tuned or {}),
        }


def resolved_fields(recipes: Sequence[Recipe]) -> dict[str, str]:
    """The fields that were chosen where the spec named none."""
    return {
        cell.model if cell.baseline else cell.representation: "+".join(fields)
        if cell.baseline
        else str(recipe.representation)
        for recipe in recipes
        if (fields := recipe.representation.fields)
        and ":" not in (cell := recipe.cell).representation
    }


def plan_of(
    spec: Spec,
    cells: Sequence[KeyedCell],
    data: Mapping[str, DataSummary],
    searches: Sequence[PlannedSearch] = (),
) -> Plan:
    return Plan(
        name=spec.name,
        spec=spec.model_dump(mode="json", by_alias=True),
        axes=other_axes(spec),
        seeds=spec.seeds,
        k=list(spec.evaluation.k),
        select=spec.evaluation.select,
        test_noise=list(spec.evaluation.test_noise),
        resolved=resolved_fields([cell.recipe for cell in cells]),
        trials=[cell.trial(seed) for cell in cells for seed in cell.recipe.seeds],
        searches=list(searches),
        data=dict(data),
    )


def spare_seeds(plan: Plan, runs: Mapping[str, Run]) -> list[int]:
    """Seeds that the plan's cells have finished, as after a `--set`, and that it does not name."""
    origins = {trial.origin for trial in plan.trials}
    found = {run.seed for run in runs.values() if run.origin in origins and run.error is None}
    return sorted(seed for seed in found if seed is not None and seed not in plan.seeds)


@dataclass(frozen=True)
class Standing:
    """A plan's trials, each in one of four states."""

    finished: list[PlannedTrial]
    failed: list[tuple[PlannedTrial, str]]  # with the error
    stale: list[tuple[PlannedTrial, str]]  # finished under another key; with the reason
    missing: list[PlannedTrial]

    @classmethod
    def of(cls, plan: Plan, runs: Mapping[str, Run]) -> Standing:
        standing = cls([], [], [], [])
        earlier: dict[tuple[str, int | None], list[Run]] = {}
        for stored in runs.values():
            if stored.error is None:
                earlier.setdefault((stored.cell_name, stored.seed), []).append(stored)
        for trial in plan.trials:
            if run := runs.get(trial.key):
                if run.error is None:
                    standing.finished.append(trial)
                else:
                    standing.failed.append((trial, run.error))
            elif others := earlier.get((trial.cell.name, trial.seed)):
                reasons = [keys.why_stale(other.origin, trial.origin) for other in others]
                standing.stale.append((trial, min(reasons, key=len)))
            else:
                standing.missing.append(trial)
        return standing

    def stale_lines(self) -> list[str]:
        """Which trials are stale and why, a line for each reason."""
        lines = []
        for reason, count in Counter(reason for _, reason in self.stale).items():
            names = list(dict.fromkeys(t.cell.name for t, why in self.stale if why == reason))
            more = f" and {len(names) - 6} more cells" if len(names) > 6 else ""
            lines.append(f"{count} stale, because {reason}: {', '.join(names[:6])}{more}")
        return lines
