"""Noise: pages that no longer belong where they stand."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nonitem_models.log import Log
from nonitem_models.splits import TEST, TRAIN, VALID, Split


def with_noise(
    log: Log, split: Split, level: float, seed: int, parts: Iterable[int] = (TRAIN, VALID, TEST)
) -> Log:
    """Pick each page with probability `level`, and shuffle the picked within each of `parts`.

    The picks depend on `seed` alone, so a higher level picks all that a lower one does.
    """
    if level == 0:
        return log
    events = log.events.copy()
    for part in parts:
        random = np.random.default_rng([seed, part])
        pages = np.flatnonzero((log.items < 0) & (split.parts == part))
        picked = pages[random.random(len(pages)) < level]
        events[picked] = random.permutation(events[picked])
    return replace(log, events=events)
