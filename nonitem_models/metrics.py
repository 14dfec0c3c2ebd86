"""From ranks to metrics. A rank counts from 1; `MISS` marks a target that is no candidate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nonitem_models.log import Floats, Ints

MISS = 0


@dataclass(frozen=True)
class Ranking:
    ranks: Ints  # (cases,)
    top: Ints  # (cases, k): the best candidates, best first; -1 where fewer than k are left


def case_metrics(cutoffs: Sequence[int]) -> list[str]:
    """The metrics that each case has a value of, so that they can be compared in pairs."""
    return [*_at(cutoffs, "hr", "ndcg"), "mrr", *_at(cutoffs, "mrr")]


def list_metrics(cutoffs: Sequence[int]) -> list[str]:
    """The metrics of what is recommended, whatever the target."""
    return _at(cutoffs, "coverage", "popularity_bias")


def per_case(metric: str, ranks: Ints) -> Floats:
    """One of `case_metrics` for each rank, in the shape of `ranks`."""
    name, _, cutoff = metric.partition("_at_")
    hit = (ranks != MISS) & (ranks <= int(cutoff) if cutoff else True)
    rank = np.maximum(ranks, 1).astype(np.float64)
    values: Floats = hit / (np.log2(rank + 1) if name == "ndcg" else rank if name == "mrr" else 1.0)
    return values


def coverage(top: Ints, n_items: int) -> float:
    """The share of `n_items` that some list holds."""
    return len(np.unique(top[top >= 0])) / n_items


def popularity_bias(top: Ints, item_counts: Ints) -> float:
    """The listed items' share of all training events, averaged within and then over the lists."""
    shares = np.where(top >= 0, item_counts[top] / item_counts.sum(), 0)
    return float((shares.sum(1) / np.maximum((top >= 0).sum(1), 1)).mean())


def summarise(ranking: Ranking, cutoffs: Sequence[int], item_counts: Ints) -> dict[str, float]:
    """Every metric, over all cases. `item_counts` are the candidates' counts in training."""
    metrics = {name: float(per_case(name, ranking.ranks).mean()) for name in case_metrics(cutoffs)}
    for k in cutoffs:
        metrics[f"coverage_at_{k}"] = coverage(ranking.top[:, :k], len(item_counts))
        metrics[f"popularity_bias_at_{k}"] = popularity_bias(ranking.top[:, :k], item_counts)
    return metrics


def _at(cutoffs: Sequence[int], *names: str) -> list[str]:
    return [f"{name}_at_{k}" for name in names for k in cutoffs]
