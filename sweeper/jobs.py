"""What a worker is asked to do."""

from dataclasses import dataclass
from typing import Any, Protocol

from nonitem_models.log import Log
from nonitem_models.representations import Representation
from nonitem_models.splits import Split
from sweeper.records import Outcome


@dataclass(frozen=True)
class Data:
    log: Log
    split: Split


@dataclass(frozen=True)
class Probe:
    """Makes a job a search's point: scored on validation cases alone, and nothing kept."""

    seeds: list[int]
    hurdles: dict[int, float]  # by epoch: stop there, unless the best score so far is this high


@dataclass(frozen=True)
class Job:
    key: str
    name: str
    data: str  # the prepared data's digest
    model: str
    baseline: bool
    representation: Representation
    noise: float
    seed: int
    settings: dict[str, Any]  # by dotted key
    plugin: tuple[str, bytes] | None  # the name and source of the file that registers the model
    probe: Probe | None = None


class Source(Protocol):
    """Where jobs come from, and their outcomes go."""

    def next_job(self) -> Job | None:
        """None if there is none, at least until another is done."""

    def done(self, job: Job, outcome: Outcome) -> None: ...
