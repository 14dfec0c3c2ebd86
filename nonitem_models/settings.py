"""How a model is trained and judged. Needs no torch, so that a spec is checked quickly."""

from dataclasses import dataclass
from typing import Literal

from nonitem_models.metrics import case_metrics

MAX_LENGTH_LIMIT = 10_000


class SettingError(ValueError):
    """A setting's value is impossible."""

    def __init__(self, key: str, value: object, fix: str) -> None:
        super().__init__(f"{key} is {value}; set it to {fix}")


def require(settings: object, key: str, holds: bool, fix: str) -> None:
    """For `__post_init__`: refuse the value of `key` unless the condition `holds`."""
    if not holds:
        raise SettingError(key, getattr(settings, key), fix)


def require_positive(settings: object, *keys: str) -> None:
    for key in keys:
        require(settings, key, getattr(settings, key) > 0, "a number above 0")


def require_share(settings: object, *keys: str) -> None:
    for key in keys:
        require(settings, key, 0 <= getattr(settings, key) < 1, "at least 0 and less than 1")


@dataclass(frozen=True)
class TrainSettings:
    epochs: int = 100
    """The most passes over the training data."""
    patience: int = 6
    """Stop after this many validations without a new best."""
    validate_every: int = 1
    """Epochs between validations. The last epoch is always validated."""
    max_length: int = 200
    """How many of the most recent events a model reads."""
    batch_size: int = 64
    """Windows per step."""
    lr: float = 4e-3
    betas: tuple[float, float] = (0.9, 0.999)
    weight_decay: float = 0.0
    optimizer: Literal["adamw", "adam"] = "adamw"
    """`adam` adds the weight decay to the gradient, as L2; `adamw` keeps it apart."""
    average_epochs: float = 1.0
    """Validate and keep a moving average of the weights over about this many epochs; 0 for none."""
    targets: Literal["items", "all", "last"] = "items"
    """Every item; every event, pages too; or each session's last item, pages in the softmax."""
    loss: Literal["ce", "sampled", "bce"] = "ce"
    """Softmax over all items; over `negatives` sampled ones; or binary, with one negative."""
    negatives: int = 1024
    """Items drawn per step for the `sampled` loss."""

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "patience", "validate_every", "max_length")
        require_positive(self, "batch_size", "lr", "negatives")
        require(self, "max_length", self.max_length <= MAX_LENGTH_LIMIT, "10000 or less")
        require(self, "weight_decay", self.weight_decay >= 0, "0 or more")
        require(self, "average_epochs", self.average_epochs >= 0, "0 or more")
        require(self, "betas", all(0 <= beta < 1 for beta in self.betas), "two numbers in [0, 1)")


@dataclass(frozen=True)
class EvaluationSettings:
    k: tuple[int, ...] = (1, 5, 10)
    """The metrics' cutoffs."""
    select: str = "ndcg_at_10"
    """The metric that early stopping, search and the verdict go by."""
    mask_seen: bool = False
    """Take a history's own items out of its candidates. A repeated target is then a miss."""
    test_noise: tuple[float, ...] = ()
    """Also score each noise-0 model with this much noise in the test pages."""

    def __post_init__(self) -> None:
        cutoffs_fit = bool(self.k) and all(1 <= k <= 1000 for k in self.k)
        require(self, "k", cutoffs_fit, "a list of cutoffs from 1 to 1000, such as [1, 5, 10]")
        require(self, "k", len(set(self.k)) == len(self.k), "a list without repeats")
        metrics = case_metrics(self.k)
        require(self, "select", self.select in metrics, f"one of {', '.join(metrics)}")
        levels_fit = all(0 <= level <= 1 for level in self.test_noise)
        require(self, "test_noise", levels_fit, "a list of levels from 0 to 1")
