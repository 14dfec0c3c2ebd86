"""What Ray Tune runs: a worker that takes one job after another."""

import os
import socket
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from ray import tune

from sweeper.cluster.mailbox import Mailbox
from sweeper.jobs import Data, Job
from sweeper.records import Outcome

REPORT_SECONDS = 1.0
CONTEXT_SHARE = 0.1  # of a trial's part of a GPU's memory: CUDA's own, which PyTorch does not count


class Worker(tune.Trainable):
    """Reports scalars only, since Tune keeps every report. All else goes through the mailbox.

    Its job waits there, with any checkpoint. It leaves a newer checkpoint there with a report that
    says `saved`, and the outcome with the last.
    """

    def setup(  # type: ignore[override]  # `tune.with_parameters` gives the rest
        self, config: dict[str, Any], data: dict[str, Data], mailbox: Mailbox, seconds: float
    ) -> None:
        threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
        self._data, self._mailbox, self._checkpoint_seconds = data, mailbox, seconds
        self._plugins = tempfile.TemporaryDirectory()
        self._gpus = config["gpus"]
        self._begun, self._saved = False, 0.0

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._begun = False
        return True

    def step(self) -> dict[str, Any]:
        if not self._begun:
            try:
                self._begin(*self._mailbox.take(self.trial_id))
            except (ImportError, OSError) as error:  # this node lacks what the driver's has
                return self._end(Outcome(error=f"on {socket.gethostname()}: {error}"))
        until = time.monotonic() + min(REPORT_SECONDS, self._checkpoint_seconds)
        for _ in self._steps:
            if (now := time.monotonic()) >= until:
                if due := now - self._saved >= self._checkpoint_seconds:
                    self._mailbox.put(self.trial_id, self._trial.checkpoint())
                    self._saved = time.monotonic()
                return {"epochs": self._trial.epochs, "saved": due}
        return self._end(self._trial.outcome)

    def _end(self, outcome: Outcome | None) -> dict[str, Any]:
        self._mailbox.put(self.trial_id, outcome)
        return {"done": True}

    def _begin(self, job: Job, checkpoint: bytes | None) -> None:
        # Here and not above, so that the driver need not import them.
        from nonitem_models import plugins
        from sweeper.trial import Trial

        if job.plugin:
            path = Path(self._plugins.name, job.plugin[0])
            path.write_bytes(job.plugin[1])
            plugins.load(path)
        self._trial = Trial(self._data[job.data], job, _device(self._gpus), checkpoint)
        self._steps, self._saved, self._begun = iter(self._trial), time.monotonic(), True

    def cleanup(self) -> None:
        self._plugins.cleanup()


def _device(gpus: float) -> str:
    """With a limit on memory, the trial that is too large fails, and not its neighbour."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # repeatable products on a GPU
    import torch

    if not (gpus and torch.cuda.is_available()):
        return "cpu"
    # After some errors a process can never use its GPU again. Then this raises, and ends it.
    torch.cuda.synchronize()
    if gpus < 1:
        torch.cuda.set_per_process_memory_fraction(gpus * (1 - CONTEXT_SHARE))
    return "cuda"


def _end_with_parent(parent: int) -> None:
    """When its node's Ray is killed, a busy worker would train on for a minute."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
