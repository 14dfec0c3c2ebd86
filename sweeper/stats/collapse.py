"""Seeds that fell apart in training, which a mean over seeds would hide."""

import numpy as np

from nonitem_models.log import Floats

STANDARD_ERRORS = 3


def collapses(valid: Floats, popularity: Floats | None = None) -> list[str | None]:
    """Why each seed of one cell counts as collapsed, or None where it does not.

    `valid` is the selecting metric as (seeds, validation cases), `popularity` the baseline's.
    """
    floors = {"below half of its cell's best seed": valid[valid.mean(1).argmax()] / 2}
    if popularity is not None:
        floors["below the popularity baseline"] = popularity
    return [
        next((why for why, floor in floors.items() if _clearly_negative(seed - floor)), None)
        for seed in valid
    ]


def _clearly_negative(differences: Floats) -> bool:
    if len(differences) < 2:
        return False
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return bool(differences.mean() < -STANDARD_ERRORS * error)
