"""Peers run in environments of their own, since they pin versions that sweeper does not.

A peer's model trains in a process of its own, `<peer>_side.py`. `Peer` is our end of that process
and `Side` is the other. Only one of the two works at a time.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np

ENVIRONMENTS = Path(__file__).resolve().parent.parent / ".peers"
PYTHON = os.environ.get("PEERS_PYTHON", "python3.11")  # the newest that RecBole's pins allow
REQUIREMENTS = {"recbole": ("recbole==1.2.1", "numpy<2"), "rectools": ("rectools[torch]==0.19.0",)}


def python_with(name, *requirements):
    """A Python that has `requirements` beside our version of torch. Installs them at first."""
    folder = ENVIRONMENTS / name
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        torch = f"torch=={version('torch').partition('+')[0]}"
        subprocess.run([PYTHON, "-m", "venv", folder], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", torch, *requirements], check=True
        )
        (folder / "installed").touch()
    return python


class Peer:
    def __init__(self, process, folder):
        self._process, self._folder = process, folder

    @classmethod
    @contextmanager
    def started(cls, name, **job):
        python = python_with(name, *REQUIREMENTS[name])
        command = [python, "-W", "ignore", Path(__file__).resolve().with_name(f"{name}_side.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        with (
            tempfile.TemporaryDirectory() as folder,
            subprocess.Popen(command, cwd=folder, env=one_thread, **pipes) as process,
        ):
            peer = cls(process, Path(folder))
            peer._ask(job)
            yield peer

    def train(self, seconds=0):
        """Up to the first stop after `seconds` more. Returns the targets and CPU seconds taken."""
        return self._ask({"train": seconds})

    def scores(self, part):
        """(cases, candidates) for `valid` or `test`."""
        return np.load(self._folder / self._ask({"score": part}))

    def _ask(self, request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise SystemExit("the peer's process ended early; its error is above")
        return json.loads(answer)


class Side:
    """Ends the process when `Peer` has no more to ask."""

    def __init__(self):
        self._answers, sys.stdout = sys.stdout, sys.stderr  # peers print
        self.job = json.loads(sys.stdin.readline())
        self._targets, self._seconds = 0, 0
        self._due = self._answer(None)["train"]

    def trained(self, targets, seconds, scores):
        """Call wherever training can stop, off the clock. `scores` is given a part's name."""
        self._targets += targets
        self._seconds += seconds
        if self._seconds >= self._due:
            request = self._answer([self._targets, self._seconds])
            while "score" in request:
                np.save("scores.npy", scores(request["score"]))
                request = self._answer("scores.npy")
            self._targets, self._seconds, self._due = 0, 0, request["train"]

    def _answer(self, answer):
        """Returns the next request."""
        print(json.dumps(answer), file=self._answers, flush=True)
        return json.loads(sys.stdin.readline() or sys.exit())
