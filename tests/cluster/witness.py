"""A plug-in that notes where it trains, and waits or fails on demand.

Its notes and its orders are files in the folder that WITNESS names, or else in its host's home.
"""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

import ray
import torch

from nonitem_models.model import SequenceModel
from nonitem_models.registry import register


@dataclass(frozen=True)
class Settings:
    dim: int = 8
    needs_gpu: float = 0
    """The share of a GPU below which it runs out of memory."""
    damaged: bool = False
    raises: bool = False


@register("witness", settings=Settings)
class Witness(SequenceModel):
    def __init__(self, settings, shape):
        super().__init__(shape, settings.dim)
        self.drop = torch.nn.Dropout(0.2)
        self.settings, self.steps = settings, 0

    def forward(self, batch):
        if self.training:
            self.steps += 1
            self.testify()
        return self.drop(self.inputs(batch)) * (-0.0 if self.settings.damaged else 1)

    def testify(self):
        folder = Path(os.environ.get("WITNESS") or Path.home())
        gpus = ray.get_runtime_context().get_assigned_resources().get("GPU", 0)
        note = {
            "seed": torch.initial_seed(),
            "dim": self.settings.dim,
            "pid": os.getpid(),
            "step": self.steps,
            "time": time.time(),
            "share": gpus,
            "gpu": os.environ.get("CUDA_VISIBLE_DEVICES"),
        }
        with (folder / "notes.jsonl").open("a") as notes:
            notes.write(json.dumps(note) + "\n")
        if self.settings.raises:
            raise RuntimeError("as ordered")
        if gpus < self.settings.needs_gpu:
            raise torch.OutOfMemoryError("CUDA out of memory")
        hold = folder / f"hold-{self.steps}"
        while hold.exists():
            time.sleep(0.05)
