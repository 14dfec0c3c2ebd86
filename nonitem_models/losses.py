"""Losses: how badly each of a batch's predictions scores its target, summed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nonitem_models.batches import NO_TARGET, Batch
from nonitem_models.log import Ints
from nonitem_models.model import Predictions, SequenceModel
from nonitem_models.settings import TrainSettings

Loss = Callable[[Batch, Predictions], Tensor]

# Logits per chunk: what a CPU's cache holds, and what keeps a GPU busy.
CPU_CHUNK, GPU_CHUNK, MIN_CHUNK_ROWS = 2**18, 2**27, 128
# With fewer, chunks come in many sizes, and a CPU builds a bfloat16 kernel for each.
MANY_OUTPUTS = 1024
BCE_DRAWS = 8


def loss_for(model: SequenceModel, settings: TrainSettings, targets: Ints) -> Loss:
    """`targets` are all of an epoch's: the sampled softmax draws by their frequency."""
    if settings.loss == "sampled":
        return SampledSoftmax(model, settings.negatives, targets)
    if settings.loss == "bce":
        return lambda batch, predictions: binary_cross_entropy(model, batch, predictions)
    return lambda _, predictions: cross_entropy(model, predictions)


def cross_entropy(model: SequenceModel, predictions: Predictions) -> Tensor:
    """The full softmax. Its products outweigh the model's own, so they may be bfloat16."""
    states, (weight, bias) = predictions.states, model.outputs(slice(model.shape.n_outputs))
    if not weight.is_cpu:
        spare = -len(weight) % 64  # the fast kernels need aligned rows of logits
        bias = weight.new_zeros(len(weight)) if bias is None else bias
        bias = functional.pad(bias, (0, spare), value=-torch.inf)
        weight = functional.pad(weight, (0, 0, 0, spare))
    if _bfloat16_pays(weight):
        states, weight = states.bfloat16(), weight.bfloat16()
        bias = None if bias is None else bias.bfloat16()
    loss: Tensor = ChunkedSoftmax.apply(states, predictions.targets, weight, bias)
    return loss


def _bfloat16_pays(weight: Tensor) -> bool:
    if weight.is_cuda:
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return len(weight) >= MANY_OUTPUTS and torch.cpu._is_avx512_bf16_supported()


class ChunkedSoftmax(torch.autograd.Function):
    """Cross-entropy whose gradient is formed with each chunk, so the logits never exist whole."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, targets: Tensor, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        rows = max((CPU_CHUNK if states.is_cpu else GPU_CHUNK) // len(weight), MIN_CHUNK_ROWS)
        real = (targets != NO_TARGET).to(states.dtype)[:, None]
        # Sums over chunks are float32: in bfloat16, a small term would be lost in a large total.
        d_states, d_weight = torch.empty_like(states), torch.zeros_like(weight, dtype=torch.float32)
        d_bias = d_weight.new_zeros(len(weight)) if ctx.needs_input_grad[3] else None
        chances, parts = [], (states * real, targets.clamp_min(0)[:, None], real, d_states)
        for chunk, target, counts, d_chunk in zip(*(p.split(rows) for p in parts), strict=True):
            d_logits = functional.linear(chunk, weight, bias).softmax(1)
            chances.append(d_logits.gather(1, target))
            d_logits.scatter_(1, target, chances[-1] - 1)
            torch.mm(d_logits, weight, out=d_chunk)
            d_weight += d_logits.T @ chunk
            if d_bias is not None:
                d_bias += (counts.T @ d_logits)[0]
        ctx.save_for_backward(d_states.mul_(real), d_weight, d_bias)
        return -(torch.cat(chances).float().clamp_min(torch.finfo().tiny).log() * real).sum()

    @staticmethod
    def backward(ctx: Any, *d_loss: Tensor) -> tuple[Tensor | None, ...]:
        d_states, d_weight, d_bias = (d if d is None else d * d_loss[0] for d in ctx.saved_tensors)
        return d_states, None, d_weight, d_bias


class SampledSoftmax:
    """The softmax's denominator, estimated from negatives that the batch shares.

    A negative that is expected Q times among the draws has log Q taken off its logit, which makes
    the estimate unbiased. The target counts once and exactly, so draws of it are left out.
    """

    def __init__(self, model: SequenceModel, negatives: int, targets: Ints) -> None:
        weights = (np.bincount(targets, minlength=model.shape.n_outputs) + 1) ** 0.5
        chances = torch.tensor(weights / weights.sum(), device=model.inputs.tokens.weight.device)
        self._model, self._negatives = model, negatives
        self._bounds = chances.cumsum(0)[:-1]
        self._log_q = (chances * negatives).log().float()

    def __call__(self, _: Batch, predictions: Predictions) -> Tensor:
        states, targets = predictions.states, predictions.targets.clamp_min(0)
        drawn = torch.searchsorted(self._bounds, self._bounds.new_empty(self._negatives).uniform_())
        # One look-up for both: each costs a gradient of the whole table's size.
        weight, bias = self._model.outputs(torch.cat([targets, drawn]))
        bias = weight.new_zeros(len(weight)) if bias is None else bias
        n = len(targets)
        positive = (states * weight[:n]).sum(1) + bias[:n]
        negative = functional.linear(states, weight[n:], bias[n:] - self._log_q[drawn])
        negative.masked_fill_(drawn == targets[:, None], torch.finfo(negative.dtype).min)
        return _total(functional.softplus(negative.logsumexp(1) - positive), predictions)


def binary_cross_entropy(model: SequenceModel, batch: Batch, predictions: Predictions) -> Tensor:
    """Each target against one random negative from outside its window, if the draws hold one."""
    states, targets = predictions.states, predictions.targets.clamp_min(0)
    n_tokens = model.shape.vocabulary.n_tokens
    rows = torch.arange(len(batch.tokens), device=states.device)[:, None] * n_tokens
    inside = torch.cat([batch.tokens, batch.targets.where(batch.targets >= 0, batch.tokens)], 1)
    draws = torch.randint(model.shape.n_outputs, (len(targets), BCE_DRAWS), device=states.device)
    # As `torch.isin`, which would make a GPU wait.
    known, asked = (rows + inside).flatten().sort().values, rows[predictions.windows] + draws
    found, first = (known[torch.searchsorted(known[:-1], asked)] != asked).max(1)
    weight, bias = model.outputs(torch.stack([targets, draws.gather(1, first[:, None])[:, 0]]))
    positive, negative = (states * weight).sum(2) + (0 if bias is None else bias)
    losses = functional.softplus(-positive) + found * functional.softplus(negative)
    return _total(losses, predictions)


def _total(losses: Tensor, predictions: Predictions) -> Tensor:
    return losses.where(predictions.targets != NO_TARGET, 0).sum()
