"""Full ranking: each case's target among all candidates, with ties counted against it."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from nonitem_models.log import Ints, Log, offsets_of, spans
from nonitem_models.metrics import MISS, Ranking
from nonitem_models.splits import Spans
from nonitem_models.vocabulary import Candidates

Blocks = Iterator[tuple[Ints, Tensor]]
"""Some histories' numbers with their scores, (histories, candidates), until all have come."""

CPU_SCORES, GPU_SCORES = 2**22, 2**26  # per block


class NotFinite(ArithmeticError):
    """A model's numbers have become NaN or infinite."""


class Scorer(Protocol):
    """A model or a baseline."""

    @property
    def candidates(self) -> Candidates: ...

    def bind(self, log: Log, histories: Spans) -> Callable[[], Blocks]:
        """Read the histories once, to score them as often as the scorer changes."""


def block_rows(candidates: Candidates, on_cpu: bool = True) -> int:
    return max((CPU_SCORES if on_cpu else GPU_SCORES) // len(candidates), 32)


class Ranker:
    """A scorer's rankings for these histories."""

    def __init__(self, scorer: Scorer, log: Log, histories: Spans, mask_seen: bool = False) -> None:
        self._blocks = scorer.bind(log, histories)
        self._log, self._histories = log, histories
        self._candidate = scorer.candidates.of(log.contents)
        self._seen = None
        if mask_seen:
            items = self._candidate[log.events[spans(histories.starts, histories.stops)]]
            known = items >= 0
            offsets = offsets_of(known)[offsets_of(histories.stops - histories.starts)]
            self._seen = sparse.csr_array(
                (known[known], items[known], offsets), (len(histories), len(scorer.candidates))
            )

    def scores(self) -> Blocks:
        """Masked items score minus infinity. Raises NotFinite if the scorer gave such a score."""
        for numbers, scores in self._blocks():
            if not scores.sum().isfinite():
                raise NotFinite("the model gave scores that are NaN or infinite")
            if self._seen is not None:
                scores[tuple(map(torch.as_tensor, self._seen[numbers].nonzero()))] = -torch.inf
            yield numbers, scores

    def rank(self, k: int = 0) -> Ranking:
        """Take the histories as cases. Also list the `k` best candidates of each."""
        targets = self._candidate[self._log.events[self._histories.stops]]
        ranks = np.full(len(targets), MISS, np.int32)
        top = np.full((len(targets), k), -1, np.int32)
        for numbers, scores in self.scores():
            if k:
                found = best(scores, k)[0]
                top[numbers, : found.shape[1]] = found
            target = torch.as_tensor(targets[numbers], device=scores.device)[:, None]
            own = scores.gather(1, target.clamp_min(0))
            # In place and as floats, which is several times faster, and exact up to 2**24 items.
            ahead = scores.ge_(own).sum(1, keepdim=True)
            ranks[numbers] = ahead.where((target >= 0) & own.isfinite(), MISS)[:, 0].cpu().numpy()
        return Ranking(ranks, top)


def best(scores: Tensor, k: int) -> tuple[Ints, Tensor]:
    """Each row's `k` best candidates, or all if there are fewer, -1 for masked ones; and scores."""
    values, found = scores.topk(min(k, scores.shape[1]))
    return found.where(values.isfinite(), -1).cpu().numpy(), values
