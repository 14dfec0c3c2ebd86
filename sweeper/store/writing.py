"""Results into MLflow runs. Writing one again, after any interruption, leaves a single run."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self
from uuid import uuid4

import mlflow
import pandas as pd
from mlflow.entities import Metric, Param, RunTag

from sweeper.records import FORMAT_VERSION, Outcome, PlannedSearch, PlannedTrial, Point, Run
from sweeper.store import tags
from sweeper.store.sweeps import Store


@dataclass(frozen=True)
class Result:
    """A trial or a search's point, as the child run that it will be."""

    name: str
    tags: dict[str, str]
    shared: dict[str, str]  # the params that its cell has too
    own: dict[str, str]
    ended: int  # in milliseconds since 1970
    outcome: Outcome

    @classmethod
    def of_trial(
        cls,
        trial: PlannedTrial,
        params: Mapping[str, Any],
        outcome: Outcome,
        tuned: Mapping[str, Any] = {},
    ) -> Self:
        """`tuned` are the settings that a search chose for it."""
        seed = {} if trial.seed is None else {"seed": trial.seed}
        name = trial.cell.name + (f" seed={trial.seed}" if seed else "")
        told = {tags.KIND: "trial", tags.KEY: trial.key, tags.SEED: json.dumps(trial.seed)}
        return cls._under(trial, name, told, params, {**tuned, **seed}, outcome)

    @classmethod
    def of_point(
        cls, search: PlannedSearch, params: Mapping[str, Any], point: Point, outcome: Outcome
    ) -> Self:
        name = f"{search.cell.name} point={point.number}"
        told = {tags.KIND: "point", tags.POINT: point.model_dump_json()}
        own = {**point.values, "point": point.number}
        return cls._under(search, name, told, params, own, outcome)

    @classmethod
    def _under(
        cls,
        parent: PlannedTrial | PlannedSearch,
        name: str,
        told: dict[str, str],
        params: Mapping[str, Any],
        own: Mapping[str, Any],
        outcome: Outcome,
    ) -> Self:
        common = {
            tags.FORMAT: FORMAT_VERSION,
            tags.CELL: parent.cell.name,
            tags.ORIGIN: parent.origin.model_dump_json(),
            tags.RESULT: uuid4().hex,
        }
        shared = {key: str(value) for key, value in params.items() if key not in own}
        return cls(
            name, common | told, shared, {k: str(v) for k, v in own.items()}, _now(), outcome
        )


class Writer:
    def __init__(self, store: Store) -> None:
        self._store, self._client = store, store.tracking.client
        self._parents: dict[str, str] | None = None

    def write(self, result: Result, again: bool = False) -> None:
        """A run under its cell's, which ends last of all. `again`: it was tried before."""
        if again and self._is_stored(result):
            return
        outcome = result.outcome
        versions = json.dumps(outcome.versions | {"mlflow": mlflow.__version__})
        run = self._client.create_run(
            self._store.experiment.experiment_id,
            start_time=result.ended - int(1000 * outcome.metrics.get("trial_seconds", 0)),
            tags={**result.tags, tags.VERSIONS: versions, tags.PARENT: self._parent(result)},
            run_name=result.name,
        ).info
        # MLflow shows a metric's value at its highest step, so curves get names of their own.
        curves = [
            Metric(f"curve/{name}", value, result.ended, int(row["epoch"]))
            for row in outcome.curve
            for name, value in row.items()
            if name != "epoch"
        ]
        self._client.log_batch(
            run.run_id,
            metrics=[*_metrics(outcome.metrics), *curves],
            params=_params(result.shared | result.own),
            tags=[] if outcome.error is None else [RunTag(tags.ERROR, outcome.error[:2000])],
        )
        self._store.tracking.upload(run.artifact_uri, outcome.files)
        status = "FAILED" if outcome.error else "FINISHED"
        self._client.set_terminated(run.run_id, status, result.ended)

    def discard(self, runs: Sequence[Run]) -> None:
        for run in runs:
            self._client.delete_run(run.run_id)

    def discard_unfinished(self) -> None:
        """Delete the runs that were left half written."""
        for kind in ("cell", "trial", "point"):
            for run in self._store.search(kind, "attributes.status = 'RUNNING'"):
                self._client.delete_run(run.info.run_id)

    def summarise_cells(self, cells: Sequence[Sequence[Run]]) -> None:
        """Give each cell's parent run the mean and sd of its finished runs."""
        stored = {run.data.tags[tags.ORIGIN]: run for run in self._store.search("cell")}
        for runs in cells:
            frame = pd.DataFrame([run.metrics for run in runs])
            sd = frame.std().dropna().add_suffix("_sd")
            metrics = {str(k): float(v) for k, v in pd.concat([frame.mean(), sd]).items()}
            metrics["seeds"] = len(runs)
            parent = stored.get(runs[0].origin.model_dump_json())
            if parent and any(parent.data.metrics.get(k) != v for k, v in metrics.items()):
                self._client.log_batch(parent.info.run_id, metrics=_metrics(metrics))

    def _is_stored(self, result: Result) -> bool:
        """Clears away what an earlier try left half done."""
        self.discard_unfinished()
        self._parents = None
        same = f"tags.`{tags.RESULT}` = '{result.tags[tags.RESULT]}'"
        return bool(self._store.search(result.tags[tags.KIND], same))

    def _parent(self, result: Result) -> str:
        """Trials share a parent if they have one origin, so stale ones never mix with fresh."""
        if self._parents is None:
            cells = self._store.search("cell", "attributes.status = 'FINISHED'")
            self._parents = {run.data.tags[tags.ORIGIN]: run.info.run_id for run in cells}
        if (origin := result.tags[tags.ORIGIN]) not in self._parents:
            told = {name: result.tags[name] for name in (tags.FORMAT, tags.CELL, tags.ORIGIN)}
            run_id = self._client.create_run(
                self._store.experiment.experiment_id,
                tags=told | {tags.KIND: "cell"},
                run_name=told[tags.CELL],
            ).info.run_id
            self._client.log_batch(run_id, params=_params(result.shared))
            self._client.set_terminated(run_id)
            self._parents[origin] = run_id
        return self._parents[origin]


def _now() -> int:
    return int(time.time() * 1000)


def _metrics(values: Mapping[str, float]) -> list[Metric]:
    return [Metric(name, float(value), _now(), 0) for name, value in values.items()]


def _params(values: Mapping[str, str]) -> list[Param]:
    return [Param(name, value) for name, value in values.items()]
