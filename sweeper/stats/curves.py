"""Where a noise curve stops paying. `levels` ascend; NaN stands for nowhere."""

import math
from collections.abc import Sequence


def break_even(levels: Sequence[float], means: Sequence[float], control: float) -> float:
    """The level, linearly interpolated, at which the mean first falls to the control's."""
    for i, mean in enumerate(means):
        if mean <= control:
            if i == 0:
                return levels[0]
            share = (means[i - 1] - control) / (means[i - 1] - mean)
            return levels[i - 1] + share * (levels[i] - levels[i - 1])
    return math.nan


def safe_up_to(levels: Sequence[float], verdicts: Sequence[str | None]) -> float:
    """The highest level up to which every verdict is `better`."""
    safe = math.nan
    for level, verdict in zip(levels, verdicts, strict=True):
        if verdict != "better":
            break
        safe = level
    return safe
