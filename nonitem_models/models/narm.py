"""NARM: Li et al., "Neural Attentive Session-based Recommendation", 2017."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from nonitem_models.batches import Batch
from nonitem_models.layers import Dropout, pick
from nonitem_models.model import Shape
from nonitem_models.models.gru4rec import GRUSettings, Recurrence
from nonitem_models.models.placewise import Placewise
from nonitem_models.registry import register

# Gate values per chunk: what a CPU's cache holds, and what keeps a GPU busy.
CPU_CHUNK, GPU_CHUNK = 2**18, 2**26


@dataclass(frozen=True)
class NARMSettings(GRUSettings):
    average: bool = True
    """Divide the attention's sum by its number of terms. As published, it grows with them."""


class AdditiveScores(torch.autograd.Function):
    """`v . sigmoid(query + key)` as (batch, queries, time), for keys up to each query's step.

    Entries for later keys are arbitrary. The (batch, queries, time, hidden) gates never exist
    whole: they are formed in chunks, and once more for the gradient.
    """

    @staticmethod
    def forward(ctx: Any, queries: Tensor, keys: Tensor, v: Tensor, steps: list[int]) -> Tensor:
        ctx.save_for_backward(queries, keys, v)
        ctx.steps = steps
        scores = queries.new_zeros(*queries.shape[:2], keys.shape[1])
        for chunk, seen, gates in _gates(queries, keys, steps):
            scores[:, chunk, seen] = gates @ v
        return scores

    @staticmethod
    def backward(ctx: Any, *d_scores: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        queries, keys, v = ctx.saved_tensors
        d_queries, d_keys, d_v = map(torch.zeros_like, (queries, keys, v))
        for chunk, seen, gates in _gates(queries, keys, ctx.steps):
            d_chunk = d_scores[0][:, chunk, seen]
            d_v += d_chunk.flatten() @ gates.flatten(0, 2)
            d_sums = gates.addcmul_(gates, gates, value=-1).mul_(d_chunk[..., None])
            d_queries[:, chunk] = d_sums.sum(2)
            d_keys[:, seen] += d_sums.sum(1) if d_sums.shape[1] > 1 else d_sums[:, 0]
        return d_queries * v, d_keys * v, d_v, None


def _gates(
    queries: Tensor, keys: Tensor, steps: list[int]
) -> Iterator[tuple[slice, slice, Tensor]]:
    size = max((CPU_CHUNK if keys.is_cpu else GPU_CHUNK) // keys.numel(), 1)
    for first in range(0, len(steps), size):
        chunk = slice(first, first + size)
        seen = slice(steps[chunk][-1] + 1)
        yield chunk, seen, (queries[:, chunk, None] + keys[:, None, seen]).sigmoid_()


@register("narm", settings=NARMSettings, graphs=True)
class NARM(Placewise):
    """A GRU's state, joined with a weighted sum of its states so far.

    `norms` and `average` are departures: set both to false for the published model.
    """

    def __init__(self, settings: NARMSettings, shape: Shape) -> None:
        super().__init__(shape, settings.dim)
        hidden = settings.hidden
        self.average = settings.average
        self.recurrence = Recurrence(settings)
        self.key, self.query = (nn.Linear(hidden, hidden, bias=False) for _ in range(2))
        self.v = nn.Linear(hidden, 1, bias=False)
        self.drop = Dropout(settings.dropout)
        self.out = nn.Linear(2 * hidden, settings.dim, bias=False)
        self.norm = nn.LayerNorm(settings.dim) if settings.norms else nn.Identity()
        for linear in (self.key, self.query, self.v, self.out):
            nn.init.xavier_normal_(linear.weight)

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        g = self.recurrence(self.inputs(batch))
        time = g.shape[1]
        if self.training and not g.is_cpu:  # to find fewer steps, a GPU would have to wait
            steps, columns, listed = torch.arange(time, device=g.device), places % time, range(time)
        else:  # only the steps at which some window needs a state ask
            steps, columns = (places % time).unique(return_inverse=True)
            listed = steps.tolist()
        asking = g.index_select(1, steps)
        v = self.v.weight[0]
        scores = AdditiveScores.apply(self.query(asking), self.key(g), v, list(listed))
        shares = (torch.arange(time, device=g.device) <= steps[:, None]).to(g.dtype)
        if self.average:
            shares /= steps[:, None] + 1
        joined = torch.cat([(scores * shares) @ g, asking], 2)
        joined = pick(joined, places // time * len(steps) + columns)
        states: Tensor = self.norm(self.out(self.drop(joined)))
        return states
