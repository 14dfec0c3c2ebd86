"""Live progress: a line for each job that ends and, in a terminal, a bar with those running."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta
from statistics import fmean
from typing import Self

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from sweeper.console import console, count
from sweeper.jobs import Job
from sweeper.records import Outcome

HEARTBEAT_SECONDS = 60
SHOWN_RUNNING = 8


class Progress:
    def __init__(self, jobs: Iterable[Job], workers: int) -> None:
        """`jobs` are those to come, or stand-ins of the same models."""
        self._left: Counter[str] = Counter()
        self._baselines = set()
        for job in jobs:
            self._left[job.model] += 1
            if job.baseline:
                self._baselines.add(job.model)
        self._total, self._workers = self._left.total(), max(workers, 1)
        self._took: defaultdict[str, list[float]] = defaultdict(list)
        self._running: dict[str, tuple[Job, int, float]] = {}
        self._last_line = time.monotonic()
        self._live = Live(console=console, transient=True, auto_refresh=False)

    def __enter__(self) -> Self:
        if console.is_terminal:
            self._live.start()
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def running(self, job: Job, epochs: int, seconds: float) -> None:
        self._running[job.key] = job, epochs, seconds
        if not console.is_terminal and time.monotonic() - self._last_line > HEARTBEAT_SECONDS:
            self._line(f"{job.name}: epoch {epochs}")
        self._draw()

    def put_back(self, job: Job, why: str) -> None:
        self._running.pop(job.key, None)
        self._line(f"{job.name} {why}")
        self._draw()

    def ended(self, job: Job, outcome: Outcome) -> None:
        self._running.pop(job.key, None)
        self._left[job.model] -= 1
        if outcome.error:
            self._line(f"{job.name} FAILED: {outcome.error}")
        else:
            metrics, select = outcome.metrics, job.settings["evaluation.select"]
            self._took[job.model].append(metrics["trial_seconds"])
            stopped = "stopped after " if metrics.get("stopped") else ""
            effort = "" if job.baseline else f", {stopped}{count(int(metrics['epochs']), 'epoch')}"
            self._line(f"{job.name}: valid {select} {metrics[f'valid/{select}']:.4f}{effort}")
        self._draw()

    def remaining(self) -> str:
        """By the mean time of each model's jobs; before any has ended, by the epochs allowed."""
        known = {model: fmean(took) for model, took in self._took.items()}
        usual = [seconds for model, seconds in known.items() if model not in self._baselines]
        longest = [
            seconds / epochs * job.settings["train.epochs"]
            for job, epochs, seconds in self._running.values()
            if epochs
        ]
        if not (usual or longest) or not self._left.total():
            return ""
        guess = fmean(usual or longest)
        each = {m: known.get(m, 0 if m in self._baselines else guess) for m in self._left}
        work = sum(each[model] * left for model, left in self._left.items())
        work -= sum(min(seconds, each[job.model]) for job, _, seconds in self._running.values())
        seconds = max(round(work / min(self._workers, self._left.total())), 1)
        return f"{'about' if usual else 'at most'} {timedelta(seconds=seconds)} left"

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        remaining = "" if console.is_terminal else self.remaining()
        done = self._total - self._left.total()
        console.print(f"[{done}/{self._total}] {text}" + (f" ({remaining})" if remaining else ""))

    def _draw(self) -> None:
        if console.is_terminal:
            done = self._total - self._left.total()
            running = [f"  {job.name}: epoch {epochs}" for job, epochs, _ in self._running.values()]
            lines = [f"{done} of {self._total} done  {self.remaining()}", *running[:SHOWN_RUNNING]]
            bar = ProgressBar(self._total, done, width=60)
            self._live.update(Group(bar, Text("\n" + "\n".join(lines))), refresh=True)
