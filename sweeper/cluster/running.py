"""Running jobs with Ray Tune."""

import tempfile
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from ray import tune

from sweeper.checkpoints import Checkpoints
from sweeper.cluster import nodes
from sweeper.cluster.feed import Abort, Feed
from sweeper.cluster.mailbox import Mailbox
from sweeper.cluster.worker import Worker
from sweeper.console import console
from sweeper.jobs import Data, Job, Source
from sweeper.progress import Progress
from sweeper.resources import Allotment, Request

STARTING_SECONDS = 15  # what a worker may take to start before it counts as waiting


class Cluster:
    def __init__(self, request: Request, data: Mapping[str, Data]) -> None:
        self._request, self._mailbox = request, Mailbox()
        # This puts the data into Ray's object store, which sends it to each node once.
        worker = tune.with_parameters(
            Worker, data=data, mailbox=self._mailbox, seconds=request.checkpoint_seconds
        )
        self._worker = tune.with_resources(worker, _resources)

    def run(self, source: Source, jobs: Sequence[Job], checkpoints: Checkpoints) -> None:
        """Run jobs until `source` has no more. `jobs` are those to come, or stand-ins."""
        machines = nodes.possible()
        allotment = Allotment.of(self._request, machines, sum(not job.baseline for job in jobs))
        console.print(f"Training on {allotment.described(machines)}.")
        with (
            Progress(jobs, allotment.workers(machines)) as progress,
            tempfile.TemporaryDirectory() as folder,
            warnings.catch_warnings(action="ignore"),
        ):
            tuner = tune.Tuner(
                self._worker,
                tune_config=tune.TuneConfig(
                    search_alg=Feed(source, allotment, self._mailbox, checkpoints, progress),
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                ),
                run_config=tune.RunConfig(
                    storage_path=folder,
                    verbose=0,
                    callbacks=[_Waiting()] if self._request.address else [],
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                ),
            )
            try:
                tuner.fit()
            except Abort as abort:
                raise abort.args[0] from None


def _resources(config: dict[str, Any]) -> tune.PlacementGroupFactory:
    return tune.PlacementGroupFactory([{"CPU": 1, "GPU": config["gpus"]}])


class _Waiting(tune.Callback):
    """Says so while there is work and none of it runs."""

    def __init__(self) -> None:
        self._due = time.monotonic() + STARTING_SECONDS

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        if any(trial.status == "RUNNING" for trial in reversed(trials)):
            self._due = time.monotonic() + STARTING_SECONDS
        elif time.monotonic() > self._due:
            console.print(nodes.waiting_line())
            self._due = time.monotonic() + nodes.REMINDER_SECONDS
