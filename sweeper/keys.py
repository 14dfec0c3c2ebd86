"""Keys: digests of all that a trial's result depends on."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import nonitem_models
from sweeper.records import Origin

LIBRARY = Path(nonitem_models.__file__).parent

# All that a trial runs, its model aside. A test holds this list to the imports of `trial.py`.
TRAINING_CODE = [
    Path(__file__).with_name("trial.py"),
    *(
        LIBRARY / f"{module}.py"
        for module in (
            *("batches", "graphs", "layers", "log", "losses", "metrics", "model", "noise"),
            *("predictor", "ranking", "representations", "settings", "splits", "training"),
            "vocabulary",
        )
    ),
]

REASONS = {
    "data": "the data changed",
    "settings": "their settings changed",
    "training_code": "the training code changed",
    "model_code": "their model's code changed",
}


def digest(*values: object) -> str:
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def training_code() -> str:
    return _of_files(TRAINING_CODE)


def model_code(model: str, baseline: bool) -> str:
    if baseline:
        return _of_files([LIBRARY / "baselines.py"])
    from nonitem_models.plugins import source_files

    return _of_files(source_files(model))


def why_stale(stored: Origin, planned: Origin) -> str:
    reasons = [
        why for part, why in REASONS.items() if getattr(stored, part) != getattr(planned, part)
    ]
    return " and ".join(reasons) or "their search has another winner, or none yet"


def _of_files(paths: Iterable[Path]) -> str:
    """The same wherever the files lie, and whichever line ends a checkout gave them."""
    return digest([path.read_bytes().splitlines() for path in paths])
