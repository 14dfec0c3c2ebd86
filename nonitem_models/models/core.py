"""CORE: Hou et al., "CORE: Simple and Effective Session-based Recommendation within Consistent
Representation Space", 2022."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from nonitem_models.batches import Batch
from nonitem_models.layers import (
    Dropout,
    Transformer,
    TransformerSettings,
    causal_softmax,
    init_normal,
    pick,
)
from nonitem_models.model import Shape
from nonitem_models.models.placewise import Placewise
from nonitem_models.registry import register
from nonitem_models.settings import require_positive, require_share


@dataclass(frozen=True)
class CORESettings(TransformerSettings):
    dropout: float = 0.1
    temperature: float = 0.07
    """Cosines are divided by it."""
    item_dropout: float = 0.0
    """On the candidates' embeddings. Published: 0.2, here and as `dropout`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "temperature")
        require_share(self, "item_dropout")


@register("core", settings=CORESettings, graphs=True)
class CORE(Placewise):
    """A weighted mean of the input embeddings, scored by cosine; a transformer gives the weights.

    Unlike the published model's, the weights start as the other transformers' do.
    """

    def __init__(self, settings: CORESettings, shape: Shape) -> None:
        super().__init__(shape, settings.dim)
        self.temperature = settings.temperature
        self.drop, self.item_drop = Dropout(settings.dropout), Dropout(settings.item_dropout)
        self.transformer = Transformer(settings, shape.max_length)
        self.weigh = nn.Linear(settings.dim, 1, bias=False)  # a softmax would cancel a bias
        init_normal(self)

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        u = self.drop(self.inputs(batch))
        logits = self.weigh(self.transformer(u)).mT.expand(-1, u.shape[1], -1)
        return functional.normalize(pick(causal_softmax(logits) @ u, places)) / self.temperature

    def outputs(self, tokens: Tensor | slice) -> tuple[Tensor, None]:
        return functional.normalize(self.item_drop(self.inputs.tokens.weight[tokens]), dim=-1), None
