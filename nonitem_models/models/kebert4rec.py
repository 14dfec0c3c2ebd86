"""KeBERT4Rec: Fischer et al., "Integrating Keywords into BERT4Rec for Sequential Recommendation",
2020."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from nonitem_models.batches import Batch
from nonitem_models.model import Shape
from nonitem_models.models.bert4rec import BERT4Rec, BERTSettings
from nonitem_models.registry import register
from nonitem_models.settings import require


@dataclass(frozen=True)
class KeBERTSettings(BERTSettings):
    tied: bool = False
    variant: Literal["single", "multi"] = "multi"
    """One linear map of all attributes joined end to end, or the sum of one map for each."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "variant", self.variant in ("single", "multi"), "single or multi")


@register("kebert4rec", settings=KeBERTSettings, causal=False, item_fields=True, graphs=True)
class KeBERT4Rec(BERT4Rec):
    """BERT4Rec whose items also bring their attributes, which are hidden with the id.

    A map of joined attributes is the sum of its blocks of columns, so the variants differ in the
    number of biases, and in the input width that the starting values are scaled by.
    """

    def __init__(self, settings: KeBERTSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        pairs = zip(shape.vocabulary.features, self.inputs.features, strict=True)
        attributes = [(feature.width, linear) for feature, linear in pairs if feature.of_items]
        single, joined = settings.variant == "single", sum(width for width, _ in attributes)
        self.biases = nn.Parameter(torch.zeros(1 if single else len(attributes), settings.dim))
        for width, linear in attributes:
            bound = max(joined if single else width, 1) ** -0.5
            nn.init.uniform_(linear.get_parameter("weight"), -bound, bound)

    def embed(self, batch: Batch) -> Tensor:
        return super().embed(batch) + self.biases.sum(0)
