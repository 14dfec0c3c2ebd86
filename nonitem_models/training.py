"""The one training loop. It is given training events and validation cases, and no test case."""

import copy
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nonitem_models.batches import NO_TARGET, Cut, Windows
from nonitem_models.graphs import Graphs
from nonitem_models.log import Log
from nonitem_models.losses import loss_for
from nonitem_models.metrics import per_case
from nonitem_models.predictor import Predictor
from nonitem_models.ranking import NotFinite, Ranker
from nonitem_models.registry import registered
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.splits import Spans


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    loss: float
    targets: int
    seconds: float  # without validation
    valid: float | None  # the selecting metric, if this epoch was validated


class Training:
    """Iterate to train, an epoch at a time. The model ends up with its best epoch's weights.

    `seed` orders the batches; dropout and sampling draw from torch's own seed.
    """

    def __init__(
        self,
        predictor: Predictor,
        log: Log,
        train: Spans,
        valid: Spans,
        settings: TrainSettings,
        evaluation: EvaluationSettings,
        seed: int,
    ) -> None:
        self.epochs: list[Epoch] = []
        self._best_weights: dict[str, Tensor] = {}
        self._settings, self._select = settings, evaluation.select
        # The optimizer moves a copy, and the predictor's own weights follow it as their average.
        self._averaged, self._model = predictor.model, copy.deepcopy(predictor.model)
        for part in self._model.modules():
            if isinstance(part, torch.nn.RNNBase):
                part.flatten_parameters()  # cuDNN wants one block, and the copy scattered it
        self._pairs: tuple[list[Tensor], list[Tensor]] = (
            list(self._averaged.parameters()),
            list(self._model.parameters()),
        )
        self._steps = 0
        self._windows = Windows.for_training(
            predictor.encoding(log.contents), log, train, predictor.shape.n_outputs, settings
        )
        self._validation = Ranker(predictor, log, valid, evaluation.mask_seen)
        follows = self._windows.follows
        targets = follows[follows != NO_TARGET]
        self._loss = loss_for(self._model, settings, targets)
        self._steps_per_epoch = len(self._windows.lengths) / settings.batch_size
        self._targets_per_step = len(targets) / math.ceil(self._steps_per_epoch)
        self._sums = torch.zeros(2, dtype=torch.float64, device=predictor.device)  # loss, targets
        on_gpu = predictor.device.type == "cuda"
        replayed = on_gpu and registered()[predictor.name].graphs
        self._graphs = Graphs(predictor.device, settings.max_length) if replayed else None
        self._draws: Any = torch.cuda if on_gpu else torch
        self._random = np.random.default_rng(seed)
        self._optimizer = torch.optim.Adam(
            self._model.parameters(),
            settings.lr,
            settings.betas,
            weight_decay=settings.weight_decay,
            decoupled_weight_decay=settings.optimizer == "adamw",
            fused=True,
            capturable=replayed,
        )

    @property
    def best(self) -> Epoch | None:
        """The first epoch with the highest validation score so far."""
        validated = (epoch for epoch in self.epochs if epoch.valid is not None)
        return max(validated, key=lambda epoch: epoch.valid or 0, default=None)

    @property
    def ended(self) -> bool:
        settings = self._settings
        return len(self.epochs) >= settings.epochs or self._waited() >= settings.patience

    def __iter__(self) -> Iterator[Epoch]:
        settings = self._settings
        while not self.ended:
            number, started = len(self.epochs) + 1, time.perf_counter()
            loss, targets = self._train_epoch()
            seconds = time.perf_counter() - started
            if not math.isfinite(loss):
                raise NotFinite(f"the loss became NaN or infinite in epoch {number}")
            due = number % settings.validate_every == 0 or number == settings.epochs
            epoch = Epoch(number, loss, targets, seconds, self._validate() if due else None)
            self.epochs.append(epoch)
            if self.best is epoch:
                self._best_weights = copy.deepcopy(self._averaged.state_dict())
            yield epoch
        self._averaged.load_state_dict(self._best_weights)

    def state_dict(self) -> dict[str, Any]:
        """Between epochs: all that another `Training` needs to go on with the same numbers."""
        return {
            "epochs": [astuple(epoch) for epoch in self.epochs],
            "steps": self._steps,
            "model": self._model.state_dict(),
            "averaged": self._averaged.state_dict(),
            "best": self._best_weights,
            "optimizer": self._optimizer.state_dict(),
            "batches": self._random.bit_generator.state,
            "draws": self._draws.get_rng_state(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.epochs = [Epoch(*epoch) for epoch in state["epochs"]]
        self._steps, self._best_weights = state["steps"], state["best"]
        self._model.load_state_dict(state["model"])
        self._averaged.load_state_dict(state["averaged"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._random.bit_generator.state = state["batches"]
        self._draws.set_rng_state(state["draws"])

    def _waited(self) -> int:
        """Validations since the best."""
        since = self.epochs[self.best.number :] if self.best else []
        return sum(epoch.valid is not None for epoch in since)

    def _train_epoch(self) -> tuple[float, int]:
        self._model.train()
        self._sums.zero_()
        with _tensor_cores():
            for _, cut in self._windows.cuts(self._settings.batch_size, self._random):
                if self._graphs:
                    self._graphs.run(self._step, cut)
                else:
                    self._step(cut)
                self._average()
        for averaged, current in zip(self._averaged.buffers(), self._model.buffers(), strict=True):
            averaged.copy_(current)
        total, targets = self._sums.tolist()
        return total / targets, int(targets)

    def _step(self, cut: Cut) -> None:
        batch = self._windows.batch(cut)
        predictions = self._model.predictions(batch)
        loss = self._loss(batch, predictions)
        # Not by the batch's own count: short windows hold few targets, and each should count alike.
        (loss / self._targets_per_step).backward()
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._sums += torch.stack([loss.detach(), (predictions.targets != NO_TARGET).sum()])

    @torch.no_grad()
    def _average(self) -> None:
        self._steps += 1
        # Early weights are soon outdated, so the memory never spans more than a quarter of all.
        span = min(self._settings.average_epochs * self._steps_per_epoch, self._steps / 4)
        torch._foreach_lerp_(*self._pairs, 1 / max(span, 1))

    def _validate(self) -> float:
        return float(per_case(self._select, self._validation.rank().ranks).mean())


@contextmanager
def _tensor_cores() -> Iterator[None]:
    """Let a GPU round the factors of float32 products to TF32."""
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "tf32"
    try:
        yield
    finally:
        products.fp32_precision = before
