"""One sweep's part of a store: its plan, what is stored of its trials, and its report."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlencode

import pandas as pd
import pyarrow.parquet as pq
from mlflow.entities import Experiment
from mlflow.entities import Run as MlflowRun

from nonitem_models.log import Ints
from nonitem_models.metrics import MISS
from sweeper.errors import InputError, nearest
from sweeper.records import FORMAT_VERSION, Origin, Part, Plan, Point, Run, ranks_file
from sweeper.store import embedded
from sweeper.store.tags import (
    CELL,
    ERROR,
    FORMAT,
    KEY,
    KIND,
    NOTE,
    ORIGIN,
    PARENT,
    PLAN,
    POINT,
    PRUNED,
    REPORT,
    SEED,
    SELECT,
    VERSIONS,
)
from sweeper.store.tracking import Tracking


class Store:
    def __init__(self, tracking: Tracking, experiment: Experiment) -> None:
        if experiment.tags.get(FORMAT) != FORMAT_VERSION:
            raise InputError(
                f"the MLflow experiment {experiment.name} has format {experiment.tags[FORMAT]}, "
                "which this sweeper cannot read; upgrade sweeper"
                if FORMAT in experiment.tags
                else f"the MLflow experiment {experiment.name} is not a sweep; choose another name"
            )
        self.name: str = experiment.name
        self.tracking, self.experiment = tracking, experiment
        self._client = tracking.client

    @classmethod
    def open(cls, name: str, out: Path, tracking_uri: str | None = None) -> Self:
        """The sweep `name`, which must have been run."""
        if tracking_uri is None:
            embedded.require(out)
        tracking = Tracking(out, tracking_uri)
        with tracking.reaching():
            experiment = tracking.client.get_experiment_by_name(name)
            if experiment is None or PLAN not in experiment.tags:
                names = [found.name for found in tracking.experiments(PLAN)]
                hint = nearest(name, names) if names else "none has been run there"
                raise InputError(f"the store has no sweep named {name}; {hint}")
        if PRUNED in experiment.tags:
            raise InputError(
                f"the artifacts of {name} were deleted to save space; its metrics are in MLflow "
                "and on the history page, and `nightly --keep` says how many nights stay whole"
            )
        return cls(tracking, experiment)

    @classmethod
    def create(cls, name: str, tracking: Tracking) -> Self:
        """The sweep `name`, begun if it is new."""
        client = tracking.client
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            tags = {FORMAT: FORMAT_VERSION, "mlflow.experimentKind": "custom_model_development"}
            location = tracking.artifact_location(name)
            experiment = client.get_experiment(client.create_experiment(name, location, tags))
        if experiment.lifecycle_stage == "deleted":
            raise InputError(
                f"the sweep {name} was deleted in MLflow, which keeps its name; choose another, or "
                f"bring it back with `mlflow experiments restore -x {experiment.experiment_id}`"
            )
        return cls(tracking, experiment)

    def tag(self, name: str) -> str | None:
        """The experiment's, as it is now."""
        found: str | None = self._client.get_experiment(self.experiment.experiment_id).tags.get(
            name
        )
        return found

    def set_tag(self, name: str, value: str) -> None:
        self._client.set_experiment_tag(self.experiment.experiment_id, name, value)

    def search(self, kind: str, *conditions: str) -> list[MlflowRun]:
        """The runs of one kind: `cell`, `trial` or `point`."""
        return self.tracking.runs(self.experiment, kind, *conditions)

    def plan(self) -> Plan:
        """The plan of the latest `run`."""
        location = self.experiment.artifact_location
        with self.tracking.fetched(location, f"plans/{self.tag(PLAN)}.json") as path:
            return Plan.model_validate_json(path.read_bytes())

    def runs(self) -> dict[str, Run]:
        """Every finished or failed trial by key, stale ones too."""
        ended = (run for run in self.search("trial") if run.info.status in ("FINISHED", "FAILED"))
        finished_last = sorted(ended, key=lambda run: run.info.status == "FINISHED")
        return {run.data.tags[KEY]: _run(run) for run in finished_last}

    def points(self) -> dict[Origin, list[Point]]:
        """Every search's points in order, by the origin of its cell. A budget may cover fewer."""
        points: dict[Origin, list[Point]] = {}
        for run in self.search("point", "attributes.status != 'RUNNING'"):
            origin = Origin.model_validate_json(run.data.tags[ORIGIN])
            points.setdefault(origin, []).append(Point.model_validate_json(run.data.tags[POINT]))
        return {origin: sorted(found, key=lambda p: p.number) for origin, found in points.items()}

    def ranks(self, run: Run, part: Part = "test", test_noise: float = 0) -> Ints:
        """The target's rank in each case, `MISS` where it is no candidate."""
        with self.tracking.fetched(run.artifact_uri, ranks_file(part, test_noise)) as path:
            ranks: Ints = pq.ParquetFile(path).read(["rank"])["rank"].fill_null(MISS).to_numpy()
        return ranks

    def embeddings(self, run: Run, of: Literal["item", "page"]) -> pd.DataFrame:
        """A model's `id, embedding`; pages also have `tags`, and a control has none of them."""
        with self.tracking.fetched(run.artifact_uri, f"{of}_embeddings.parquet") as path:
            return pd.read_parquet(path)

    def curve(self, run: Run) -> pd.DataFrame:
        """A model's `epoch, seconds, loss, valid` per epoch; `valid` is the selecting metric."""
        with self.tracking.fetched(run.artifact_uri, "curve.parquet") as path:
            return pd.read_parquet(path)

    def data_table(self, digest: str, table: Literal["cases", "items"]) -> pd.DataFrame:
        """The test cases or the candidates of the prepared data `digest`."""
        location = self.experiment.artifact_location
        with self.tracking.fetched(location, f"data/{digest}/{table}.parquet") as path:
            return pd.read_parquet(path)

    def download(self, run: Run, artifact: str, folder: Path) -> Path:
        """Copy a trial's artifact into `folder`."""
        repository = self.tracking.artifacts(run.artifact_uri)
        return Path(repository.download_artifacts(artifact, str(folder)))

    def write_plan(self, plan: Plan, tables: Mapping[str, Mapping[str, pd.DataFrame]]) -> None:
        """Make `plan` the latest. `tables` has the `data_table`s, by digest and name."""
        text = plan.model_dump_json().encode()
        name = hashlib.sha256(text).hexdigest()[:16]
        if self.tag(PLAN) == name:
            return
        files = {f"plans/{name}.json": text}
        for digest, frames in tables.items():
            for table, frame in frames.items():
                files[f"data/{digest}/{table}.parquet"] = frame.to_parquet()
        self.tracking.upload(self.experiment.artifact_location, files)
        self.set_tag(SELECT, plan.select)
        self.set_tag(PLAN, name)

    def write_report(self, best: Run, files: Mapping[str, bytes]) -> None:
        """Make `files` the artifact `report` of the cell of `best`, and link the sweep to it.

        MLflow's UI shows artifacts of runs only.
        """
        cell = self._client.get_run(self._client.get_run(best.run_id).data.tags[PARENT]).info
        for earlier in self.search("cell", f"tags.`{REPORT}` = 'latest'"):
            self.tracking.artifacts(earlier.info.artifact_uri).delete_artifacts("report")
            self._client.delete_tag(earlier.info.run_id, REPORT)
        self._client.set_tag(cell.run_id, REPORT, "latest")
        self.tracking.upload(
            cell.artifact_uri, {f"report/{name}": file for name, file in files.items()}
        )
        link = "[Open the report]"
        if (self.tag(NOTE) or link).startswith(link):  # else the user wrote their own
            runs = f"#/experiments/{cell.experiment_id}/runs"
            order = f"metrics.`valid/{self.plan().select}`"
            cells = urlencode({"searchFilter": f"tags.`{KIND}` = 'cell'", "orderByKey": order})
            note = (
                f"{link}({runs}/{cell.run_id}/artifacts/report/index.html) or "
                f"[rank the cells]({runs}?{cells}&orderByAsc=false)"
            )
            self.set_tag(NOTE, note)


def _run(run: MlflowRun) -> Run:
    tags = run.data.tags
    return Run(
        run_id=run.info.run_id,
        key=tags[KEY],
        cell_name=tags[CELL],
        seed=json.loads(tags[SEED]),
        origin=Origin.model_validate_json(tags[ORIGIN]),
        error=None if run.info.status == "FINISHED" else tags.get(ERROR, "failed"),
        metrics={k: v for k, v in run.data.metrics.items() if not k.startswith("curve/")},
        versions=json.loads(tags[VERSIONS]),
        artifact_uri=run.info.artifact_uri,
    )
