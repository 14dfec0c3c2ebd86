"""A plug-in with models that misbehave."""

import os
from dataclasses import dataclass

import torch

from nonitem_models.model import SequenceModel
from nonitem_models.registry import register


@dataclass(frozen=True)
class Settings:
    fault: str = "none"


@register("trouble", settings=Settings)
class Trouble(SequenceModel):
    def __init__(self, settings, shape):
        super().__init__(shape, 8)
        self.fault = settings.fault

    def forward(self, batch):
        if self.fault == "crashes":
            os._exit(1)
        if self.fault == "raises":
            # What the worker's next trial must not inherit.
            torch.set_default_dtype(torch.float64)
            torch.set_grad_enabled(False)
            torch.set_num_threads(2)
            raise RuntimeError("out of [bold] luck")
        return self.inputs(batch) * {"none": 1, "diverges": torch.nan, "flat": 0}[self.fault]
