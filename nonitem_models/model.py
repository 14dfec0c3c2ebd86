"""What every model is: the shared input layer, an encoder of its own, and a table of outputs."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from nonitem_models.batches import NO_TARGET, Batch
from nonitem_models.layers import init_normal, pick, places_of
from nonitem_models.vocabulary import Vocabulary


@dataclass(frozen=True)
class Shape:
    """What the data tells a model about its size."""

    vocabulary: Vocabulary
    n_outputs: int  # the first tokens can be targets: the items, and perhaps the pages
    max_length: int

    def __deepcopy__(self, memo: object) -> Self:
        """A copy of a model shares it: it never changes, and it holds every id."""
        return self

    @property
    def mask(self) -> int:
        """A token that no event has."""
        return self.vocabulary.n_tokens - 1


class Predictions(NamedTuple):
    states: Tensor  # (n, dim)
    targets: Tensor  # (n,); NO_TARGET in rows that only fill up a shape
    windows: Tensor  # (n,): the row of the batch that each comes from


class Inputs(nn.Module):
    """An event's embedding: its token's, plus a linear map of each feature.

    The maps have no bias, which a page's shared token, or an item's own, would only repeat.
    """

    def __init__(self, vocabulary: Vocabulary, dim: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocabulary.n_tokens, dim)
        self.features = nn.ModuleList(
            nn.Linear(feature.width, dim, bias=False)
            if feature.tags is None
            else nn.EmbeddingBag(feature.width + 1, dim, mode="sum", padding_idx=0)
            for feature in vocabulary.features
        )
        init_normal(self)

    def forward(self, batch: Batch) -> Tensor:
        """(batch, time, dim)"""
        x: Tensor = self.tokens(batch.tokens)
        for linear, values in zip(self.features, batch.features, strict=True):
            x = x + linear(values.flatten(0, 1)).view_as(x)
        return x


class SequenceModel(nn.Module):
    """A subclass takes `(settings, shape)`, and needs no more than `forward`.

    An item's score is a state's dot product with that item's row of `outputs`.
    """

    def __init__(self, shape: Shape, dim: int) -> None:
        super().__init__()
        self.shape = shape
        self.inputs = Inputs(shape.vocabulary, dim)

    def forward(self, batch: Batch) -> Tensor:
        """(batch, time, dim): each position's state, from the entries up to it alone."""
        raise NotImplementedError

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        """The states at `places` of the flattened batch. Override it to skip the others' work."""
        return pick(self(batch), places)

    def predictions(self, batch: Batch) -> Predictions:
        """What a training step learns from."""
        places = places_of(batch.targets != NO_TARGET, batch.n_targets)
        windows = places // batch.tokens.shape[1]
        return Predictions(self.states_at(batch, places), batch.targets.take(places), windows)

    def last_states(self, batch: Batch) -> Tensor:
        """(batch, dim): what each window's next item is scored by."""
        size, time = batch.tokens.shape
        firsts = torch.arange(size, device=batch.tokens.device) * time
        return self.states_at(batch, firsts + batch.lengths - 1)

    def outputs(self, tokens: Tensor | slice) -> tuple[Tensor, Tensor | None]:
        """The rows that score these tokens, and their biases if the model has any."""
        return self.inputs.tokens.weight[tokens], None
