"""BERT4Rec: Sun et al., "BERT4Rec: Sequential Recommendation with Bidirectional Encoder
Representations from Transformer", 2019."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from nonitem_models.batches import NO_TARGET, Batch
from nonitem_models.layers import Transformer, TransformerSettings, init_normal, places_of
from nonitem_models.model import Predictions, Shape
from nonitem_models.models.placewise import Placewise
from nonitem_models.registry import register
from nonitem_models.settings import require, require_positive, require_share


@dataclass(frozen=True)
class BERTSettings(TransformerSettings):
    dropout: float = 0.1
    mask_share: float = 0.4
    """The chance that a target inside a window is hidden. The one after the window always is."""
    last_only_share: float = 0.1
    """The share of steps that hide only the target after each window."""
    tied: bool = True
    """Score items with their input embeddings, not with a table of its own."""
    recency: float = 1.0
    """What a step of distance takes off the first head's attention; 0 for the published model."""
    init_std: float = 0.1
    """Of the linear maps' starting values. At the published 0.02, little reaches a mask."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "init_std")
        require_share(self, "mask_share", "last_only_share")
        require(self, "recency", self.recency >= 0, "0 or more")


@register("bert4rec", settings=BERTSettings, causal=False, graphs=True)
class BERT4Rec(Placewise):
    """Cloze training of a transformer that looks both ways. Content is hidden with its id.

    `recency` is a departure. A mask knows only its position, so without it the model sits at the
    popularity ranking until its position embeddings have learnt which entries are neighbours.
    """

    def __init__(self, settings: BERTSettings, shape: Shape) -> None:
        super().__init__(shape, settings.dim)
        dim = settings.dim
        self.settings = settings
        self.transformer = Transformer(settings, shape.max_length + 1)
        self.head = nn.Sequential(nn.Linear(dim, dim), nn.GELU(), nn.LayerNorm(dim, 1e-12))
        self.untied = None if settings.tied else nn.Embedding(shape.n_outputs, dim)
        self.bias = nn.Parameter(torch.zeros(shape.n_outputs))
        init_normal(self)
        for part in (self.transformer.blocks, self.head):
            init_normal(part, settings.init_std)

    def embed(self, batch: Batch) -> Tensor:
        x: Tensor = self.inputs(batch)
        return x

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        x = self.embed(batch)
        steps = torch.arange(x.shape[1], device=x.device)
        # Distances count from the entry before, and each head reaches 8 times as far as the last.
        slopes = self.settings.recency / 8.0 ** torch.arange(self.settings.heads, device=x.device)
        penalties = slopes[:, None, None].to(x.dtype) * (steps[:, None] - 1 - steps).abs()
        mask = (-penalties).where(steps < batch.lengths[:, None, None, None], -torch.inf)
        states: Tensor = self.head(self.transformer(x, mask, places))
        return states

    def predictions(self, batch: Batch) -> Predictions:
        own = functional.pad(batch.targets, (1, 0), value=NO_TARGET)  # each entry as a target
        draws = torch.rand(own.shape, device=own.device)
        cloze = torch.rand((), device=own.device) >= self.settings.last_only_share
        share = self.settings.mask_share
        batch, hidden = self._hide(batch, cloze & (draws < share) & (own >= 0))
        # Six standard deviations above the mean. A mask beyond that would go unscored.
        room = len(own) + int(share * batch.n_targets + 3 * batch.n_targets**0.5)
        places = places_of(hidden, min(room, batch.n_targets))
        targets = own.where(hidden, NO_TARGET).take(places)
        return Predictions(self.states_at(batch, places), targets, places // own.shape[1])

    def last_states(self, batch: Batch) -> Tensor:
        return super().last_states(self._hide(batch, False)[0])

    def outputs(self, tokens: Tensor | slice) -> tuple[Tensor, Tensor]:
        return (self.untied or self.inputs.tokens).weight[tokens], self.bias[tokens]

    def _hide(self, batch: Batch, chosen: Tensor | bool) -> tuple[Batch, Tensor]:
        """The batch with a mask after each window and on `chosen` entries; and where masks are."""
        tokens = functional.pad(batch.tokens, (0, 1), value=self.shape.vocabulary.start)
        steps = torch.arange(tokens.shape[1], device=tokens.device)
        hidden = (steps == batch.lengths[:, None]) | chosen
        features = tuple(
            functional.pad(values, (0, 0, 0, 1)).masked_fill(hidden[..., None], 0)
            for values in batch.features
        )
        tokens = tokens.masked_fill(hidden, self.shape.mask)
        return replace(batch, tokens=tokens, features=features, lengths=batch.lengths + 1), hidden
