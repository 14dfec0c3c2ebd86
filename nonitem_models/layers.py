"""Parts that several models share."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from nonitem_models.settings import require, require_positive, require_share


class Dropout(nn.Module):
    """Dropout whose CPU masks are cut from random bytes, so `p` is rounded to a 256th there."""

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        if not x.is_cpu:
            return functional.dropout(x, self.p)
        dropped = min(round(self.p * 256), 255)
        words = torch.empty((x.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.uint8)[: x.numel()].view(x.shape).to(x.dtype)
        return x * draws.ge_(dropped).mul_(256 / (256 - dropped))


def pick(states: Tensor, places: Tensor) -> Tensor:
    """(batch, time, dim) -> (places, dim), where places count along the flattened batch."""
    return states.flatten(0, 1).index_select(0, places)


def places_of(flags: Tensor, room: int) -> Tensor:
    """Where a (batch, time) tensor is true, along the flattened batch.

    Counting them would make a GPU wait. It gives `room` places, filled up with unflagged ones.
    """
    if flags.is_cpu:
        return flags.flatten().nonzero().squeeze(1)
    return flags.flatten().argsort(descending=True, stable=True)[:room]


def causal_softmax(logits: Tensor) -> Tensor:
    """(..., time, time): row `t` is a softmax over the columns up to `t`."""
    return (logits + logits.new_full(logits.shape[-2:], -torch.inf).triu(1)).softmax(-1)


def init_normal(module: nn.Module, std: float = 0.02) -> None:
    """Start every linear map and embedding as a transformer's."""
    for part in module.modules():
        if isinstance(part, nn.Linear | nn.Embedding | nn.EmbeddingBag):
            nn.init.normal_(part.weight, std=std)
        if isinstance(part, nn.Linear) and part.bias is not None:
            nn.init.zeros_(part.bias)


@dataclass(frozen=True)
class TransformerSettings:
    dim: int = 64
    inner: int = 256
    """The feed-forward width."""
    layers: int = 2
    heads: int = 2
    dropout: float = 0.2
    norm_first: bool = True
    """Normalise before each part of a block. The published models do it after the residual."""

    def __post_init__(self) -> None:
        require_positive(self, "dim", "inner", "layers", "heads")
        require(self, "heads", self.dim % self.heads == 0, f"a divisor of dim ({self.dim})")
        require_share(self, "dropout")


class SelfAttention(nn.Module):
    """Causal, unless given a mask. No dropout on its weights: that would leave the fused kernel."""

    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.qkv = nn.Linear(settings.dim, 3 * settings.dim)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        # (batch, time, 3 * dim) -> 3 of (batch, heads, time, dim / heads)
        q, k, v = (
            h.transpose(1, 2) for h in self.qkv(x).unflatten(2, (3, self.heads, -1)).unbind(2)
        )
        heads = functional.scaled_dot_product_attention(q, k, v, mask, is_causal=mask is None)
        return heads.transpose(1, 2).flatten(2)


class Block(nn.Module):
    """A transformer block around `attention`, which maps (batch, time, dim) to the same."""

    def __init__(self, settings: TransformerSettings, attention: nn.Module) -> None:
        super().__init__()
        dim = settings.dim
        self.norm_first = settings.norm_first
        self.attention = attention
        self.join = nn.Linear(dim, dim)
        self.feed = nn.Sequential(
            nn.Linear(dim, settings.inner), nn.GELU(), nn.Linear(settings.inner, dim)
        )
        self.attention_norm, self.feed_norm = nn.LayerNorm(dim, 1e-12), nn.LayerNorm(dim, 1e-12)
        self.drop = Dropout(settings.dropout)

    def forward(self, x: Tensor, context: Tensor | None, places: Tensor | None = None) -> Tensor:
        """`context` goes to the attention. With `places`, only those states are finished."""
        heads = self.attention(self.attention_norm(x) if self.norm_first else x, context)
        if places is not None:
            x, heads = pick(x, places), pick(heads, places)
        x = x + self.drop(self.join(heads))
        x = x if self.norm_first else self.attention_norm(x)
        x = x + self.drop(self.feed(self.feed_norm(x) if self.norm_first else x))
        out: Tensor = x if self.norm_first else self.feed_norm(x)
        return out


class Transformer(nn.Module):
    """Learned positions, then blocks: (batch, time, dim) -> the same, or (places, dim)."""

    def __init__(self, settings: TransformerSettings, n_positions: int) -> None:
        super().__init__()
        self.positions = nn.Embedding(n_positions, settings.dim)
        self.norm = nn.LayerNorm(settings.dim, 1e-12)
        self.drop = Dropout(settings.dropout)
        self.blocks = nn.ModuleList(
            Block(settings, SelfAttention(settings)) for _ in range(settings.layers)
        )
        self.last_norm = nn.LayerNorm(settings.dim, 1e-12) if settings.norm_first else nn.Identity()

    def forward(
        self, x: Tensor, mask: Tensor | None = None, places: Tensor | None = None
    ) -> Tensor:
        x = self.drop(self.norm(x + self.positions.weight[: x.shape[1]]))
        for depth, block in enumerate(self.blocks, 1):
            x = block(x, mask, places if depth == len(self.blocks) else None)
        states: Tensor = self.last_norm(x)
        return states
