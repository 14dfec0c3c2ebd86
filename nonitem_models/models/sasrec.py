"""SASRec: Kang and McAuley, "Self-Attentive Sequential Recommendation", 2018."""

from torch import Tensor

from nonitem_models.batches import Batch
from nonitem_models.layers import Transformer, TransformerSettings, init_normal
from nonitem_models.model import SequenceModel, Shape
from nonitem_models.registry import register


@register("sasrec", settings=TransformerSettings, graphs=True)
class SASRec(SequenceModel):
    """Causal transformer blocks. Unlike the paper's, the attention weights get no dropout."""

    def __init__(self, settings: TransformerSettings, shape: Shape) -> None:
        super().__init__(shape, settings.dim)
        self.transformer = Transformer(settings, shape.max_length)
        init_normal(self.transformer)

    def forward(self, batch: Batch) -> Tensor:
        states: Tensor = self.transformer(self.inputs(batch))
        return states

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        states: Tensor = self.transformer(self.inputs(batch), places=places)
        return states
