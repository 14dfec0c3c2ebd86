"""Caser: Tang and Wang, "Personalized Top-N Sequential Recommendation via Convolutional Sequence
Embedding", 2018."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from nonitem_models.batches import Batch
from nonitem_models.layers import Dropout, pick
from nonitem_models.model import Shape
from nonitem_models.models.placewise import Placewise
from nonitem_models.registry import register
from nonitem_models.settings import require_positive, require_share


@dataclass(frozen=True)
class CaserSettings:
    dim: int = 64
    window: int = 5
    """How many of the most recent entries the filters see."""
    vertical: int = 4
    """Filters that weigh the window's rows."""
    horizontal: int = 8
    """Filters of each height, from 1 to `window`."""
    dropout: float = 0.4
    norms: bool = True
    """A layer norm on the inputs, and one in place of the published model's last ReLU."""

    def __post_init__(self) -> None:
        require_positive(self, "dim", "window", "vertical", "horizontal")
        require_share(self, "dropout")


@register("caser", settings=CaserSettings, graphs=True)
class Caser(Placewise):
    """Filters over a sliding window. There is no user vector, since test users can be unseen."""

    def __init__(self, settings: CaserSettings, shape: Shape) -> None:
        super().__init__(shape, settings.dim)
        dim, window = settings.dim, settings.window
        self.window = window
        self.norm = nn.LayerNorm(dim) if settings.norms else nn.Identity()
        self.vertical = nn.Linear(window, settings.vertical)
        self.horizontal = nn.ModuleList(
            nn.Linear(height * dim, settings.horizontal) for height in range(1, window + 1)
        )
        self.head = nn.Sequential(
            Dropout(settings.dropout),
            nn.Linear(settings.vertical * dim + settings.horizontal * window, dim),
            nn.ReLU(),
            nn.Linear(dim, dim),
            nn.LayerNorm(dim) if settings.norms else nn.ReLU(),
        )

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        time, reach = batch.tokens.shape[1], self.window - 1
        x = functional.pad(self.norm(self.inputs(batch)), (0, 0, reach, 0))
        oldest = places + places // time * reach
        rows = torch.arange(self.window, device=x.device)[:, None] + oldest
        windows = pick(x, rows.T.flatten()).view(len(places), -1)  # (places, window * dim)
        dim = x.shape[2]
        vertical = torch.baddbmm(
            self.vertical.bias[:, None],
            self.vertical.weight.expand(len(places), -1, -1),
            windows.view(len(places), self.window, dim),
        )
        # Every filter at every offset is a row of one matrix, with zeros where it does not reach.
        shifted = [
            functional.pad(linear.get_parameter("weight"), (offset * dim, (spare - offset) * dim))
            for spare, linear in zip(range(reach, -1, -1), self.horizontal, strict=True)
            for offset in range(spare + 1)
        ]
        responses = (torch.cat(shifted) @ windows.T).view(len(shifted), -1, len(places))
        peaks = torch.cat([part.amax(0) for part in responses.split(list(range(reach + 1, 0, -1)))])
        biases = torch.cat([linear.get_parameter("bias") for linear in self.horizontal])
        states: Tensor = self.head(torch.cat([vertical.flatten(1), (peaks.T + biases).relu()], 1))
        return states
