"""What a store holds: the plan of a sweep, and what became of its trials."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = "1"
DATASET = "dataset.json"  # in an export: the spec's `dataset`

Part = Literal["valid", "test"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Cell(Record):
    """One point of the grid, a control or a baseline."""

    model: str
    representation: str  # as the spec spells it; `pages` for a baseline that reads them
    noise: float
    axes: dict[str, Any] = {}  # the grid's other axes, without those that cannot touch this cell
    baseline: bool = False

    @property
    def name(self) -> str:
        """Readable, and unique within a plan."""
        noise = [f"noise={self.noise:g}"] if self.noise else []
        axes = [f"{axis}={value}" for axis, value in self.axes.items()]
        return " ".join([self.model, self.representation, *noise, *axes])

    @property
    def without_noise(self) -> Cell:
        return self.model_copy(update={"noise": 0.0})

    @property
    def control(self) -> Cell | None:
        """The cell to compare with. Baselines and controls have none."""
        if self.baseline or self.representation == "items_only":
            return None
        axes = {axis: value for axis, value in self.axes.items() if axis != "dataset.pages"}
        return Cell(model=self.model, representation="items_only", noise=0, axes=axes)


class Origin(Record):
    """Digests of all that a trial's result depends on, apart from its seed."""

    data: str
    settings: str
    training_code: str
    model_code: str


class PlannedTrial(Record):
    cell: Cell
    seed: int | None  # None where no seed can change the result: a baseline without noise
    key: str
    origin: Origin


class Dimension(Record):
    """What a search may set one setting to: one of `choices`, or else a number in a range."""

    choices: list[Any] | None = None
    low: float = 0
    high: float = 0
    log: bool = False
    whole: bool = False


class PlannedSearch(Record):
    """The search that serves a noise-0 cell and its noise curve."""

    cell: Cell
    origin: Origin  # the cell's own
    budget: int  # points
    defaults: dict[str, Any]  # what the searched settings would be without a search
    space: dict[str, Dimension]  # those of the spec's that touch this cell
    winner: int | None = None  # a point's number, once the search has ended


class Point(Record):
    """One try of a search. It knows validation scores alone."""

    number: int  # from 0, in the order proposed
    values: dict[str, Any]
    status: Literal["finished", "stopped", "failed"]  # stopped: early, for being weak
    score: float | None  # the selecting metric at the best epoch, averaged over the search's seeds
    checks: list[float]  # the first seed's best score so far, at each check for weakness
    epochs: int
    seconds: float
    error: str | None = None


class Counts(Record):
    events: int
    sessions: int
    item_events: int
    page_events: int
    items: int


class DataSummary(Record):
    """What preparing a log did to it."""

    description: str  # a short phrase; simulated data says that it is
    read: Counts
    kept: Counts
    dropped: dict[str, int]  # events, by reason in plain words
    candidates: int
    valid_cases: int
    test_cases: int
    warnings: list[str] = []  # whole sentences, which the report repeats


class Plan(Record):
    name: str
    spec: dict[str, Any]  # with every default filled in
    axes: list[str]  # beyond model, representation and noise
    seeds: list[int]
    k: list[int]
    select: str
    test_noise: list[float]
    resolved: dict[str, str]  # the fields that were chosen for the user: {"cpid": "cpid:genres"}
    trials: list[PlannedTrial]
    searches: list[PlannedSearch] = []
    data: dict[str, DataSummary]  # by `Origin.data`; several where `dataset.pages` is an axis


@dataclass(frozen=True)
class Outcome:
    """What a trial hands to the store."""

    error: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    curve: list[dict[str, float]] = field(default_factory=list)  # a row per epoch
    files: dict[str, bytes] = field(default_factory=dict)  # artifacts, by path
    versions: dict[str, str] = field(default_factory=dict)
    out_of_memory: bool = False  # on its GPU; with more of one it might succeed


@dataclass(frozen=True)
class Run:
    """A trial as it is stored.

    `metrics` of a finished one: `valid/METRIC`, `test/METRIC`, `test_noise_LEVEL/METRIC`, `epochs`,
    `best_epoch`, `train_targets`, `train_seconds` and `trial_seconds`.
    """

    run_id: str
    key: str
    cell_name: str
    seed: int | None
    origin: Origin
    error: str | None  # None if it finished
    metrics: dict[str, float]
    versions: dict[str, str]
    artifact_uri: str


def ranks_file(part: Part, test_noise: float = 0) -> str:
    """The artifact with columns `case, rank`."""
    if part == "valid":
        return "valid_ranks.parquet"
    return f"{noisy_part(test_noise)}_ranks.parquet" if test_noise else "ranks.parquet"


def noisy_part(test_noise: float) -> str:
    """What stands for `test` in the names of metrics that were taken on noisy test pages."""
    return f"test_noise_{test_noise:g}"


NightVerdict = Literal["passed", "regression", "not comparable", "reference"]


class NightCell(Record):
    """How a cell did in one night, on the selecting metric's test score."""

    name: str
    score: float | None  # the mean of its finished seeds
    targets_per_second: float | None
    failed: int
    collapsed: int
    verdict: NightVerdict
    why: str = ""
    difference: float | None = None  # from the reference night, with its 95% interval
    half_width: float | None = None


class Night(Record):
    number: int  # from 1
    sweep: str
    date: str  # ISO 8601, in UTC
    metric: str
    against: int | None  # the reference night that it was compared with
    accepted: bool  # it is the reference for later nights
    verdict: NightVerdict
    cells: list[NightCell]
