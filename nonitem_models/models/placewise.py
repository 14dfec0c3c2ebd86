"""The base of models that finish only the states that are asked for."""

import torch
from torch import Tensor

from nonitem_models.batches import Batch
from nonitem_models.model import SequenceModel


class Placewise(SequenceModel):
    """A subclass writes `states_at`, and `forward` asks it for every place."""

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        places = torch.arange(batch.tokens.numel(), device=batch.tokens.device)
        return self.states_at(batch, places).reshape(*batch.tokens.shape, -1)
