"""A model of your own: the latest event beside the mean of all so far, through a small network."""

from dataclasses import dataclass

import torch
from torch import nn

from nonitem_models.model import SequenceModel
from nonitem_models.registry import register


@dataclass(frozen=True)
class Settings:
    dim: int = 64


@register("recent_mean", settings=Settings)
class RecentMean(SequenceModel):
    def __init__(self, settings, shape):
        super().__init__(shape, dim := settings.dim)
        self.mix = nn.Sequential(nn.Linear(2 * dim, dim), nn.LayerNorm(dim))

    def forward(self, batch):
        x = self.inputs(batch)  # (batch, time, dim), items and pages alike
        seen = torch.arange(1, x.shape[1] + 1, device=x.device)[:, None]
        return self.mix(torch.cat([x, x.cumsum(1) / seen], dim=2))
