"""One trial: prepared data, settings and a seed in, an outcome out. No Ray and no MLflow."""

import io
import random
import time
import traceback
from collections.abc import Generator, Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any
from zipfile import is_zipfile

import numpy as np
import torch

from nonitem_models import saving
from nonitem_models.baselines import BASELINES
from nonitem_models.log import Log
from nonitem_models.metrics import summarise
from nonitem_models.noise import with_noise
from nonitem_models.predictor import Predictor
from nonitem_models.ranking import NotFinite, Ranker, Scorer
from nonitem_models.registry import registered
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.splits import TEST
from nonitem_models.training import Epoch, Training
from sweeper import artifacts
from sweeper.jobs import Data, Job, Probe
from sweeper.records import Outcome, noisy_part, ranks_file
from sweeper.spec.models import within

Steps = Generator[None, None, Outcome]


class Trial:
    """Iterate to train, an epoch at a time. A trial that fails has an outcome too."""

    def __init__(
        self, data: Data, job: Job, device: str = "cpu", checkpoint: bytes | None = None
    ) -> None:
        self.outcome: Outcome | None = None
        self._data, self._job, self._device = data, job, device
        self._trainings: list[Training] = []  # a search's point may have several seeds
        self._states: list[dict[str, Any]] = []
        self._started = time.perf_counter()
        if checkpoint:
            self._restore(checkpoint)

    @property
    def epochs(self) -> int:
        return sum(len(training.epochs) for training in self._trainings)

    def checkpoint(self) -> bytes:
        """Between epochs: what lets another trial of this job go on with the same numbers."""
        states = [training.state_dict() for training in self._trainings]
        seconds, content = time.perf_counter() - self._started, io.BytesIO()
        torch.save({"device": self._device, "seconds": seconds, "states": states}, content)
        return content.getvalue()

    def __iter__(self) -> Iterator[None]:
        probe = self._job.probe
        try:
            outcome = yield from (self._probe(probe) if probe else self._train_and_test())
        except NotFinite as error:
            outcome = Outcome(error=f"{error}; check the model's arithmetic, or lower train.lr")
        except (Exception, SystemExit) as error:
            outcome = Outcome(
                error=f"{type(error).__name__}: {error}",
                files={"traceback.txt": traceback.format_exc().encode()},
                out_of_memory=isinstance(error, torch.OutOfMemoryError),
            )
        self._trainings = []  # the worker's next trial needs the memory
        metrics = outcome.metrics | {"trial_seconds": time.perf_counter() - self._started}
        self.outcome = replace(outcome, metrics=metrics, versions=artifacts.versions(self._device))

    def _restore(self, checkpoint: bytes) -> None:
        """One that a power cut has damaged, or from another kind of device, is of no use."""
        if is_zipfile(io.BytesIO(checkpoint)):
            saved = torch.load(io.BytesIO(checkpoint), map_location="cpu", weights_only=True)
            if saved["device"] == self._device:
                self._states = saved["states"]
                self._started -= saved["seconds"]

    def _train_and_test(self) -> Steps:
        data, job = self._data, self._job
        log = with_noise(data.log, data.split, job.noise, job.seed)
        if job.baseline:
            baseline = BASELINES[job.model](log, data.split.train, job.representation)
            metrics, files = _evaluate(baseline, log, data, job)
            return Outcome(metrics=metrics | _effort([]), files=files)
        predictor, training = self._begin(log, job.seed)
        for _ in training:
            yield
        assert training.best is not None
        metrics, files = _evaluate(predictor, log, data, job)
        curve = artifacts.curve_rows(training.epochs)
        files["curve.parquet"] = artifacts.curve(curve)
        files |= artifacts.embeddings(predictor, log, data)
        if not job.noise:
            files |= {f"model/{name}": file for name, file in saving.to_files(predictor).items()}
        metrics |= _effort(training.epochs) | {"best_epoch": training.best.number}
        return Outcome(metrics=metrics, curve=curve, files=files)

    def _probe(self, probe: Probe) -> Steps:
        weak = False
        for seed in probe.seeds:
            _, training = self._begin(self._data.log, seed)
            # Hurdles come from other points' first seeds, so they apply to this one's first.
            hurdles = probe.hurdles if len(self._trainings) == 1 else {}
            for epoch in training:
                judged = training.best and not (training.ended and seed == probe.seeds[-1])
                if weak := bool(judged) and _score(training) < hurdles.get(epoch.number, 0):
                    break
                yield
            if weak:
                break
        metrics = _effort([epoch for training in self._trainings for epoch in training.epochs])
        select = self._job.settings["evaluation.select"]
        metrics |= {f"valid/{select}": fmean(map(_score, self._trainings)), "stopped": weak}
        return Outcome(metrics=metrics, curve=artifacts.curve_rows(self._trainings[0].epochs))

    def _begin(self, log: Log, seed: int) -> tuple[Predictor, Training]:
        job, split = self._job, self._data.split
        _reset(seed, self._device, ours=job.plugin is None)
        settings = TrainSettings(**within(job.settings, "train"))
        own = registered()[job.model].settings(**within(job.settings, f"models.{job.model}"))
        predictor = Predictor.untrained(
            job.model, job.representation, log, split.train, settings, own, self._device
        )
        training = Training(
            predictor, log, split.train, split.valid, settings, _evaluation(job), seed
        )
        if self._states:
            training.load_state_dict(self._states.pop(0))
        self._trainings.append(training)
        return predictor, training


def _score(training: Training) -> float:
    return (training.best and training.best.valid) or 0.0


def _reset(seed: int, device: str, ours: bool) -> None:
    """A worker is reused, and the numbers must not depend on what it ran before."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    torch.set_default_dtype(torch.float32)
    torch.set_default_device(None)
    torch.set_grad_enabled(True)
    torch.set_float32_matmul_precision("highest")
    torch.set_num_threads(1)  # sums are rounded differently when threads share them
    # Where it only warns, attention keeps its unrepeatable kernel. A plug-in may have no other.
    torch.use_deterministic_algorithms(device != "cpu", warn_only=not ours)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def _evaluate(
    scorer: Scorer, log: Log, data: Data, job: Job
) -> tuple[dict[str, float], dict[str, bytes]]:
    settings, split = _evaluation(job), data.split
    metrics, files = {}, {}

    def score(name: str, file: str, log: Log, part: str) -> None:
        ranking = Ranker(scorer, log, getattr(split, part), settings.mask_seen).rank(
            max(settings.k)
        )
        for metric, value in summarise(ranking, settings.k, scorer.candidates.counts).items():
            metrics[f"{name}/{metric}"] = value
        files[file] = artifacts.ranks(ranking.ranks)

    score("valid", ranks_file("valid"), log, "valid")
    score("test", ranks_file("test"), log, "test")
    for level in filter(None, settings.test_noise):
        noisy = with_noise(log, split, level, job.seed, [TEST])
        score(noisy_part(level), ranks_file("test", level), noisy, "test")
    return metrics, files


def _evaluation(job: Job) -> EvaluationSettings:
    return EvaluationSettings(**within(job.settings, "evaluation"))


def _effort(epochs: list[Epoch]) -> dict[str, float]:
    return {
        "epochs": len(epochs),
        "train_targets": sum(epoch.targets for epoch in epochs),
        "train_seconds": sum(epoch.seconds for epoch in epochs),
    }
