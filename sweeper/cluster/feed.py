"""Hands Tune a source's jobs, as many as may run at once, and the source their outcomes."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ray.tune.search import Searcher

from sweeper.checkpoints import Checkpoints
from sweeper.cluster import nodes
from sweeper.cluster.mailbox import Mailbox
from sweeper.console import console
from sweeper.jobs import Job, Source
from sweeper.progress import Progress
from sweeper.records import Outcome
from sweeper.resources import Allotment

TRIES = 3  # of a job whose workers are lost, since its last checkpoint
CENSUS_SECONDS = 5


class Abort(BaseException):
    """Carries the driver's own error past Tune, which would blame a trial for it and go on."""


@contextmanager
def _aborting() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Abort(error) from None


class Feed(Searcher):
    def __init__(
        self,
        source: Source,
        allotment: Allotment,
        mailbox: Mailbox,
        checkpoints: Checkpoints,
        progress: Progress,
    ) -> None:
        super().__init__(metric="epochs", mode="max")
        self._source, self._allotment, self._mailbox = source, allotment, mailbox
        self._checkpoints, self._progress = checkpoints, progress
        self._queue: deque[Job] = deque()  # before the source's: those to try again
        self._begun: dict[str, tuple[Job, float]] = {}  # by Tune's id, with their share of a GPU
        self._losses: Counter[str] = Counter()
        self._large: set[str] = set()  # the shapes that need a whole GPU
        self._workers, self._counted = 1, -float("inf")
        self._warned = False

    def suggest(self, trial_id: str) -> Any:
        if not self._queue and (following := self._source.next_job()):
            self._queue.append(following)
        if not self._queue:
            return None if self._begun else Searcher.FINISHED
        job = self._queue[0]
        gpus = 1 if _shape(job) in self._large else self._allotment.gpus_per_trial
        if self._begun and not self._has_room(gpus):
            return None
        self._begun[trial_id] = self._queue.popleft(), gpus
        self._mailbox.put(trial_id, (job, self._checkpoints.read(job.key)))
        return {"gpus": gpus}

    @_aborting()
    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        job, _ = self._begun[trial_id]
        if result["saved"]:
            self._checkpoints.write(job.key, self._mailbox.take(trial_id))
            del self._losses[job.key]
        self._progress.running(job, result["epochs"], result["time_total_s"])

    @_aborting()
    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        job, gpus = self._begun.pop(trial_id)
        outcome = self._mailbox.take(trial_id)
        if not isinstance(outcome, Outcome):
            self._losses[job.key] += 1
            if self._losses[job.key] < TRIES:
                return self._again(job, "lost its worker, and is tried again")
            outcome = Outcome(
                error=f"its worker died {TRIES} times: it crashes, lacks memory or cannot start"
            )
        if outcome.out_of_memory and 0 < gpus < 1:
            self._large.add(_shape(job))
            return self._again(job, "ran out of memory, and is tried again on a whole GPU")
        if gpus and outcome.versions.get("device") == "cpu" and not self._warned:
            console.print("Warning: a worker's PyTorch finds no GPU, so it trains on its core.")
            self._warned = True
        self._source.done(job, outcome)
        self._checkpoints.drop(job.key)
        self._progress.ended(job, outcome)

    def _again(self, job: Job, why: str) -> None:
        self._queue.append(job)
        self._progress.put_back(job, why)

    def _has_room(self, gpus: float) -> bool:
        """Ray knows nothing of the user's caps, and nodes come and go."""
        if time.monotonic() - self._counted > CENSUS_SECONDS:
            self._workers, self._counted = (
                self._allotment.workers(nodes.possible()),
                time.monotonic(),
            )
        shares = [gpus, *(share for _, share in self._begun.values())]
        return sum(self._allotment.per_gpu if s == 1 else 1 for s in shares) <= self._workers

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its searcher to resume from. A sweep resumes from the store instead."""
        return {}

    def save(self, checkpoint_path: str) -> None:
        """Likewise."""


def _shape(job: Job) -> str:
    """Jobs that differ in seed and noise alone need the same memory."""
    return repr((job.data, job.model, job.representation, job.settings))
