"""LightSANs: Fan et al., "Lighter and Better: Low-Rank Decomposed Self-Attention Networks for
Next-Item Recommendation", 2021."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nonitem_models.batches import Batch
from nonitem_models.layers import Block, Dropout, TransformerSettings, causal_softmax, init_normal
from nonitem_models.model import Shape
from nonitem_models.models.placewise import Placewise
from nonitem_models.registry import register
from nonitem_models.settings import require_positive

# Pooling logits are clamped, so that their exponentials need no shift: a shift by the window's
# maximum would let later entries round earlier ones away.
LOGIT_BOUND = 30


@dataclass(frozen=True)
class LightSANsSettings(TransformerSettings):
    interests: int = 5
    """How many pooled vectors stand for a prefix."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "interests")


class InterestAttention(nn.Module):
    """Attention to each prefix's pooled interests, plus attention by position alone.

    An interest is a weighted mean of keys or values, so both parts come to weights on the
    entries, and the (batch, time, interests, dim) interests need never be formed.
    """

    def __init__(self, settings: LightSANsSettings) -> None:
        super().__init__()
        dim = settings.dim
        self.heads = settings.heads
        self.qkv = nn.Linear(dim, 3 * dim)
        self.pools = nn.Parameter(torch.randn(2, dim, settings.interests))
        self.position_qk = nn.Sequential(nn.LayerNorm(dim, 1e-12), nn.Linear(dim, 2 * dim))
        self.drop = Dropout(settings.dropout)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        q, k, v = self.qkv(x).chunk(3, 2)
        # Each (batch, 1, time, interests).
        k_weights, v_weights = (
            (part @ pool).clamp(-LOGIT_BOUND, LOGIT_BOUND).exp()[:, None]
            for part, pool in zip((k, v), self.pools, strict=True)
        )
        q, k, v, position_q, position_k = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)  # (batch, heads, time, width)
            for part in (q, k, v, *self.position_qk(positions[None]).chunk(2, 2))
        )
        width = q.shape[3]
        logits = (q @ k.mT).tril_() @ k_weights / (k_weights.cumsum(2) * width**0.5)
        # With the interests last, the softmax would run over rows too short to vectorise.
        shares = self.drop(logits.mT.softmax(2)).mT / v_weights.cumsum(2)
        by_position = causal_softmax(position_q @ position_k.mT / (2**0.5 * width))
        heads: Tensor = (shares @ v_weights.mT).tril_().add_(by_position) @ v
        return heads.transpose(1, 2).flatten(2)


@register("lightsans", settings=LightSANsSettings, graphs=True)
class LightSANs(Placewise):
    """A causal variant: the published layer pools and attends over the whole sequence."""

    def __init__(self, settings: LightSANsSettings, shape: Shape) -> None:
        super().__init__(shape, settings.dim)
        self.positions = nn.Embedding(shape.max_length, settings.dim)
        self.norm = nn.LayerNorm(settings.dim, 1e-12)
        self.drop = Dropout(settings.dropout)
        self.blocks = nn.ModuleList(
            Block(settings, InterestAttention(settings)) for _ in range(settings.layers)
        )
        self.last_norm = nn.LayerNorm(settings.dim, 1e-12) if settings.norm_first else nn.Identity()
        init_normal(self)

    def states_at(self, batch: Batch, places: Tensor) -> Tensor:
        x = self.drop(self.norm(self.inputs(batch)))
        positions = self.positions.weight[: x.shape[1]]
        for depth, block in enumerate(self.blocks, 1):
            x = block(x, positions, places if depth == len(self.blocks) else None)
        states: Tensor = self.last_norm(x)
        return states
