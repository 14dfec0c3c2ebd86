"""The sweep that all of these tests disturb, and what they expect of it afterwards."""

import json
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from hosts import until
from mlflow import MlflowClient

# An epoch is one step, so a file `hold-N` stops each trial of `witness` in its Nth epoch.
SPEC = """
dataset: {kind: demo, sessions: 400, items: 40}
plugins: [witness.py]
grid: {model: [witness, gru4rec], representation: [pe]}
seeds: [1, 2]
train: {epochs: 6, max_length: 8, batch_size: 4096, lr: 0.05}
baselines: [markov]
"""
TRIALS = 9


def furnish(folder):
    (folder / "spec.yaml").write_text(SPEC)
    shutil.copy(Path(__file__).with_name("witness.py"), folder)
    return folder


def scores(folder, name="spec"):
    table = pd.read_csv(folder / "sweeps" / name / "report/trials.csv")
    return table.drop(columns=["run_id", "train_seconds"])


def notes(folder):
    path = folder / "notes.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def assert_undisturbed(expected, folder, name="spec", uri=None):
    """The same results, and exactly one run for each trial and cell, which is finished."""
    pd.testing.assert_frame_equal(scores(folder, name), expected, check_exact=True)
    client = MlflowClient(uri or f"sqlite:///{folder}/sweeps/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert len({run.info.run_name for run in runs} - {"markov items_only"}) == len(runs) - 2
    assert Counter(run.data.tags["sweeper.kind"] for run in runs) == {"trial": TRIALS, "cell": 5}
    assert not [path for part in ("outbox", "checkpoints") for path in left(folder, name, part)]


def left(folder, name, part):
    return list((folder / "sweeps" / name / part).glob("[!.]*"))


class Driver(subprocess.Popen):
    """A command in the background, whose output can be waited for."""

    def __init__(self, command, folder, **options):
        self._log = folder / "driver.log"
        with self._log.open("w") as log:
            super().__init__(command, cwd=folder, stdout=log, stderr=log, **options)

    @property
    def printed(self):
        return self._log.read_text()

    def reach(self, holds):
        """Wait for a text, or for a function to be true."""
        reached = (lambda: holds in self.printed) if isinstance(holds, str) else holds
        until(lambda: reached() or self.poll() is not None, step=0.005)
        assert reached(), self.printed

    def end(self, code=0, seconds=900):
        assert self.wait(seconds) == code, self.printed
        assert "Traceback" not in self.printed
        return self.printed

    def __exit__(self, *_):
        self.kill()
        self.wait()


@contextmanager
def held(step, *folders):
    for folder in folders:
        (folder / f"hold-{step}").touch()
    try:
        yield
    finally:
        for folder in folders:
            (folder / f"hold-{step}").unlink()
