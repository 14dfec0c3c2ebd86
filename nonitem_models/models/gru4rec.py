"""GRU4Rec: Hidasi et al., "Session-based Recommendations with Recurrent Neural Networks", 2016."""

from dataclasses import dataclass

from torch import Tensor, nn

from nonitem_models.batches import Batch
from nonitem_models.layers import Dropout, pick
from nonitem_models.model import Shape
from nonitem_models.models.placewise import Placewise
from nonitem_models.registry import register
from nonitem_models.settings import require_positive, require_share


@dataclass(frozen=True)
class GRUSettings:
    dim: int = 64
    hidden: int = 64
    layers: int = 2
    dropout: float = 0.2
    norms: bool = True
    """Layer norms before and after the GRU. The published model has none, and starts slowly."""

    def __post_init__(self) -> None:
        require_positive(self, "dim", "hidden", "layers")
        require_share(self, "dropout")


class Recurrence(nn.Module):
    """(batch, time, dim) -> (batch, time, hidden)"""

    def __init__(self, settings: GRUSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.dim) if settings.norms else nn.Identity()
        self.drop = Dropout(settings.dropout)
        self.gru = nn.GRU(
            settings.dim, settings.hidden, settings.layers, bias=False, batch_first=True
        )
        for weight in self.gru.parameters():
            nn.init.xavier_uniform_(weight)

    def forward(self, x: Tensor) -> Tensor:
        states: Tensor = self.gru(self.drop(self.norm(x)))[0]
        return states


@register("gru4rec", settings=GRUSettings, graphs=True)
class GRU4Rec(Placewise):
    """A GRU whose states are mapped back to the embeddings' width, and scored against them."""

    def __init__(self, settings: GRUSettings, shape: Shape) -> None:
        super().__init__(shape, settings.dim)
        self.recurrence = Recurrence(settings)
        self.out = nn.Linear(settings.hidden, settings.dim)
        self.norm = nn.LayerNorm(settings.dim) if settings.norms else nn.Identity()

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        states: Tensor = self.norm(self.out(pick(self.recurrence(self.inputs(batch)), places)))
        return states
