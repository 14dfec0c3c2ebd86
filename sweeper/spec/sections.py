"""The keys of a spec, and their types."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)

from nonitem_models.settings import EvaluationSettings, TrainSettings
from sweeper.datasets.settings import Dataset, SplitSettings
from sweeper.settings import Settings, SpecPath, one_or_more, refuse_unknown

MAX_NAME_LENGTH = 100


def strict_keys(section: Any) -> Any:
    """The dataclass `section`, as a type that refuses keys it does not have."""
    return Annotated[section, _known_keys(section)]


def _known_keys(section: Any) -> BeforeValidator:
    names = [field.name for field in fields(section)]
    return BeforeValidator(lambda given: refuse_unknown({} if given is None else given, names))


def _distinct(values: list[Any]) -> list[Any]:
    for place, value in enumerate(values):
        if value in values[:place]:
            raise ValueError(f"has {value} twice; name each once")
    return values


Values = Annotated[list[Any], Field(min_length=1), one_or_more(Any)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seeds = Annotated[list[Seed], Field(min_length=1), AfterValidator(_distinct)]


class Range(Settings):
    """All numbers from `low` to `high`: whole ones, if the setting takes no others."""

    low: int | float
    high: int | float
    log: bool = False
    """Spread the points evenly over the orders of magnitude."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"has low {self.low} and high {self.high}; make low the smaller")
        if self.log and self.low <= 0:
            raise ValueError(f"has low {self.low}; with log: true, set it above 0")
        return self


Dimension = Annotated[
    Annotated[Range, Tag("<range>")] | Annotated[Values, Tag("<choices>")],
    Discriminator(lambda given: "<range>" if isinstance(given, dict | Range) else "<choices>"),
]


class Search(Settings):
    """Tunes every noise-0 cell, the controls too, before they are compared."""

    trials: Annotated[int, Field(ge=1, le=1000)] = 30
    """Points for each cell."""
    space: Annotated[dict[str, Dimension], Field(min_length=1)]
    """A range or a list of choices for any `train.*` and `models.*` settings."""
    sampler: Literal["tpe", "random"] = "tpe"
    seed: Seed = 0
    """Decides which points are proposed."""
    seeds: Seeds = [1000]
    """A point's score is the mean of training it on these. None may be one of the sweep's seeds."""
    stop_weak: bool = True
    """Stop a point early when it lags behind those before it."""
    max_minutes: PositiveFloat | None = None
    """Begin no further point of a cell once its points have trained for this long in all."""
    parallel: PositiveInt = 4
    """The most points of one cell that train at once."""


class Override(Settings):
    """Settings for some cells only."""

    cell: dict[str, Any]
    """The values of `model`, `representation` or other axes that those cells have."""
    set: dict[str, Any]
    """Any `train.*` and `models.*` settings."""


class Spec(Settings):
    name: Annotated[
        str, Field(max_length=MAX_NAME_LENGTH, pattern=r"^[^./\\\x00-\x1f][^/\\\x00-\x1f]*$")
    ]
    """Names the sweep and its folder. By default the file's stem."""
    dataset: Dataset
    split: SplitSettings = SplitSettings()
    grid: dict[str, Values]
    """Lists for `model`, `representation`, `noise`, `dataset.pages`, `train.*` and `models.*`."""
    seeds: Seeds = [212, 6, 10, 404, 42]
    train: Annotated[TrainSettings, _known_keys(TrainSettings)] = TrainSettings()
    models: dict[str, dict[str, Any]] = {}
    """Each model's own settings."""
    evaluation: Annotated[EvaluationSettings, _known_keys(EvaluationSettings)] = (
        EvaluationSettings()
    )
    baselines: Annotated[list[str], AfterValidator(_distinct)] | None = None
    """By default all that apply."""
    plugins: Annotated[list[SpecPath], one_or_more(Path)] = []
    """Python files that register further models."""
    search: Search | None = None
    overrides: list[Override] = []
