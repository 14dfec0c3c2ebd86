"""The datasets whose columns are known: MovieLens, Coveo and the simulated shop."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from sweeper.datasets.settings.source import Source, with_derived_kinds
from sweeper.datasets.settings.split import SplitKind
from sweeper.settings import SpecPath

if TYPE_CHECKING:
    from nonitem_models.log import FieldKind


Edition = Literal["100k", "1m", "20m", "25m", "latest-small"]


class MovieLens(Source):
    """Ratings as sessions, with pages that show the next movie's genres."""

    kind: Literal["movielens"]
    version: Edition | None = None
    """The edition to download."""
    path: SpecPath | None = None
    """A folder or zip whose files tell the edition. It wins over `version`."""
    pages: Literal["prev", "group"] = "prev"
    """A page before every movie, or only where the genres change."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.version or self.path):
            raise ValueError("needs a version to download, such as 100k, or a path")
        return self

    @property
    def field_kinds(self) -> dict[str, FieldKind]:
        return {"genres": "tags"}

    @property
    def item_field_kinds(self) -> dict[str, FieldKind]:
        return {"genres": "tags"}

    @property
    def default_split(self) -> SplitKind:
        return "users"


class Demo(Source):
    """A simulated shop."""

    kind: Literal["demo"]
    sessions: Annotated[int, Field(ge=1, le=50_000_000)] = 12_000
    items: Annotated[int, Field(ge=20, le=5_000_000)] = 400
    session_length: Annotated[float, Field(ge=2)] = 5
    """The mean number of events in a session."""
    signal: Annotated[float, Field(ge=0, le=1)] = 0.8
    """The share of pages that show what the visitor is after; the others are random."""
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sessions * self.session_length > 200_000_000:
            raise ValueError("would have over 200 million events; lower sessions or session_length")
        return self

    @property
    def field_kinds(self) -> dict[str, FieldKind]:
        return with_derived_kinds({"category": "tags", "query": "vector", "results": "items"})

    @property
    def item_field_kinds(self) -> dict[str, FieldKind]:
        return {"category": "tags"}


class Coveo(Source):
    """The files of the SIGIR 2021 Coveo data challenge."""

    kind: Literal["coveo"]
    path: SpecPath
    """The folder with browsing_train.csv, search_train.csv and sku_to_content.csv."""
    variant: Literal["pageview", "search", "full", "product"] = "pageview"

    @property
    def has_pages(self) -> bool:
        return self.variant != "product"

    @property
    def field_kinds(self) -> dict[str, FieldKind]:
        if self.variant in ("search", "full"):
            return with_derived_kinds({"query": "vector", "results": "items"})
        return {}

    @property
    def item_field_kinds(self) -> dict[str, FieldKind]:
        if self.variant in ("full", "product"):
            return {"tags": "tags", "action": "tags", "price": "tags"}
        return {"tags": "tags"}
