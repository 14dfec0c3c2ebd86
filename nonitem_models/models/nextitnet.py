"""NextItNet: Yuan et al., "A Simple Convolutional Generative Network for Next Item
Recommendation", 2019."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from nonitem_models.batches import Batch
from nonitem_models.layers import Dropout, pick
from nonitem_models.model import Shape
from nonitem_models.models.placewise import Placewise
from nonitem_models.registry import register
from nonitem_models.settings import require, require_positive, require_share


@dataclass(frozen=True)
class NextItNetSettings:
    dim: int = 64
    dilations: tuple[int, ...] = (1, 4) * 5
    """One residual block for each."""
    kernel: int = 3
    dropout: float = 0.2
    """On the inputs. The published model has none."""
    norms: bool = True
    """Layer norms on the inputs and the output, and blocks that start quiet. Not as published."""

    def __post_init__(self) -> None:
        require_positive(self, "dim", "kernel")
        require_share(self, "dropout")
        require(self, "dilations", min(self.dilations, default=0) > 0, "a list such as [1, 4]")


class ShiftedProducts(torch.autograd.Function):
    """`y[i] = bias + sum(x[i - tap * shift] @ weight[tap])`, with no copy of `x` and no padding."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, shift: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.taps = [(tap, tap * shift) for tap in range(1, len(weight)) if tap * shift < len(x)]
        y = torch.addmm(bias, x, weight[0])
        for tap, back in ctx.taps:
            y[back:].addmm_(x[:-back], weight[tap])
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (x, weight), (d_y,) = ctx.saved_tensors, gradients
        d_x, d_weight = d_y @ weight[0].T, torch.zeros_like(weight)
        d_weight[0] = x.T @ d_y
        for tap, back in ctx.taps:
            d_x[:-back].addmm_(d_y[back:], weight[tap].T)
            d_weight[tap] = x[:-back].T @ d_y[back:]
        return d_x, d_weight, d_y.sum(0), None


class Convolution(nn.Module):
    """Causal convolution, norm and ReLU. Rows are (time * batch, dim), so a delay is a slice."""

    def __init__(self, settings: NextItNetSettings, dilation: int, gain: float = 1) -> None:
        super().__init__()
        dim, bound = settings.dim, (settings.kernel * settings.dim) ** -0.5
        self.dilation = dilation
        self.weight = nn.Parameter(torch.empty(settings.kernel, dim, dim).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(dim))
        self.norm = nn.LayerNorm(dim, 1e-8)
        nn.init.constant_(self.norm.weight, gain)

    def forward(self, x: Tensor, batch_size: int) -> Tensor:
        y = ShiftedProducts.apply(x, self.weight, self.bias, self.dilation * batch_size)
        return torch.relu_(self.norm(y))


@register("nextitnet", settings=NextItNetSettings, graphs=True)
class NextItNet(Placewise):
    """Residual blocks of dilated causal convolutions, read at the last entry, not at padding."""

    def __init__(self, settings: NextItNetSettings, shape: Shape) -> None:
        super().__init__(shape, settings.dim)
        self.norm, self.last_norm = (
            nn.LayerNorm(settings.dim) if settings.norms else nn.Identity() for _ in range(2)
        )
        self.drop = Dropout(settings.dropout)
        # At full gain the blocks' outputs, all positive, add up and drown the input.
        gain = 1 / len(settings.dilations) if settings.norms else 1
        self.firsts = nn.ModuleList(Convolution(settings, r) for r in settings.dilations)
        self.seconds = nn.ModuleList(Convolution(settings, 2 * r, gain) for r in settings.dilations)
        self.out = nn.Linear(settings.dim, settings.dim)

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        size, time = batch.tokens.shape
        x = self.drop(self.norm(self.inputs(batch))).transpose(0, 1).flatten(0, 1)
        for first, second in zip(self.firsts, self.seconds, strict=True):
            x = x + second(first(x, size), size)
        x = pick(x.view(time, size, -1), places % time * size + places // time)
        states: Tensor = self.last_norm(self.out(x))
        return states
