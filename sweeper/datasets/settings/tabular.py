"""The datasets whose columns the spec names: users' own logs, and RecBole's files."""

import codecs
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    ValidationInfo,
    model_validator,
)

from sweeper.datasets.settings.source import Source, with_derived_kinds
from sweeper.settings import Settings, SpecPath, one_or_more

if TYPE_CHECKING:
    from nonitem_models.log import FieldKind


Format = Literal["csv", "tsv", "parquet", "jsonl"]
TICKS_PER_SECOND = {
    "seconds": 1,
    "milliseconds": 10**3,
    "microseconds": 10**6,
    "nanoseconds": 10**9,
}


def _as_text(value: Any) -> Any:
    """YAML reads `1` and `true` as a number and a flag, where the log's cells are text."""
    return str(value).lower() if isinstance(value, int | float) else value


def _is_time_format(value: str) -> str:
    if "%" not in value and value not in TICKS_PER_SECOND:
        units = ", ".join(TICKS_PER_SECOND)
        raise ValueError(f"must be a strptime pattern such as '%d.%m.%Y %H:%M', or one of {units}")
    return value


def _is_gap(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)? ?(s|m|min|h|d)", value):
        return value
    if isinstance(value, int | float) and value > 0:
        return value
    raise ValueError("must be a pause such as 90s, 30m, 12h or 1d")


def _as_codec(value: str) -> str:
    try:
        return codecs.lookup(value).name
    except LookupError:
        raise ValueError("is no encoding; try utf-8, cp1252, latin-1 or utf-16") from None


def _as_tab(value: Any) -> Any:
    """Outside double quotes, YAML leaves a backslash as it is."""
    return "\t" if value == "\\t" else value


def _folder_beside_spec(name: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("folder", Path()) / Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text, str | float | bool)]
Texts = Annotated[tuple[Text, ...], Field(min_length=1), one_or_more(Text)]
FieldName = Annotated[str, Field(pattern=r"^[\w-]+$")]


class Columns(Settings):
    session: Text | None = None
    """Without it, each user's events are one session, or are cut by `session_gap`."""
    time: Texts
    """One column, or several: the later ones break ties."""
    item: Text
    page: Text | None = None
    user: Text | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.session or self.user):
            raise ValueError("needs session or user: the column that tells whose events these are")
        return self


class Rows(Settings):
    """The rows whose `column` holds one of `values`."""

    column: Text
    values: Texts


class FieldSettings(Settings):
    column: Text
    type: Literal["tags", "vector", "text", "items"]
    separator: Annotated[str, Field(min_length=1)] | None = None
    """Between the parts of a cell. Lists in brackets need none."""

    @property
    def kind(self) -> FieldKind:
        return "vector" if self.type == "text" else self.type


class Csv(Settings):
    separator: Annotated[str, Field(pattern=r"^[\t -~]$"), BeforeValidator(_as_tab)] | None = None
    """One character. By default a comma, tab, semicolon or bar, whichever the header has."""
    skip: NonNegativeInt | None = None
    """The number of lines above the header."""
    encoding: Annotated[str, AfterValidator(_as_codec)] = "utf-8"


class Catalog(Settings):
    path: SpecPath
    item: Text
    tags: Text | None = None
    separator: Annotated[str, Field(min_length=1)] | None = None
    format: Format | None = None
    csv: Csv | None = None
    """By default only the log's encoding carries over."""


class Tabular(Source):
    """A log in tables, whose columns the spec names."""

    columns: Columns
    item_events: Rows | None = None
    """By default the rows that have an item."""
    page_events: Rows | None = None
    """By default the other rows, if they name no item."""
    fields: dict[FieldName, FieldSettings] = {}
    """What pages carry."""
    item_fields: dict[FieldName, FieldSettings] = {}
    """What items carry, from the row or else from the catalogue."""
    time_format: Annotated[str, AfterValidator(_is_time_format)] | None = None
    """A strptime pattern, or what numbers count: seconds, milliseconds, microseconds, ..."""
    session_gap: Annotated[str | float, BeforeValidator(_is_gap)] | None = None
    """A longer pause starts a new session: 90s, 30m, 12h or 1d."""
    text_model: Annotated[str, AfterValidator(_folder_beside_spec)] = (
        "sentence-transformers/all-MiniLM-L6-v2"
    )
    """Embeds the fields of type text: a name on the Hugging Face hub, or a folder."""

    @property
    def has_catalog_tags(self) -> bool:
        raise NotImplementedError

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if self.columns.page == self.columns.item and not self.item_events:
            raise ValueError("has items and pages in one column; say which is which: item_events")
        if self.has_catalog_tags and "tags" in self.item_fields:
            raise ValueError("has an item field named tags, as the catalogue's are; rename it")
        return self

    @property
    def field_kinds(self) -> dict[str, FieldKind]:
        kinds = {name: field.kind for name, field in self.fields.items()}
        return with_derived_kinds(kinds) if self.has_catalog_tags else kinds

    @property
    def item_field_kinds(self) -> dict[str, FieldKind]:
        kinds: dict[str, FieldKind] = {"tags": "tags"} if self.has_catalog_tags else {}
        return kinds | {name: field.kind for name, field in self.item_fields.items()}


class Events(Tabular):
    """Your own log."""

    kind: Literal["events"]
    path: SpecPath
    """A file, a folder of files or a glob."""
    format: Format | None = None
    """Needed only where the file's name does not tell."""
    csv: Csv = Csv()
    catalog: Catalog | None = None
    sql: str | None = None
    """One SELECT that reshapes the table `log` before the columns are read."""
    tables: dict[FieldName, SpecPath] = {}
    """More files for `sql`, by table name."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tables and not self.sql:
            raise ValueError("has tables but no sql that reads them")
        if "log" in map(str.lower, self.tables):
            raise ValueError("has a table named log, which is the name of path; rename it")
        return self

    @property
    def has_pages(self) -> bool:
        return bool(self.columns.page or self.page_events or self.fields)

    @property
    def has_catalog_tags(self) -> bool:
        return bool(self.catalog and self.catalog.tags)


class RecBoleColumns(Columns):
    user: Text | None = "user_id"
    time: Texts = ("timestamp",)
    item: Text = "item_id"


class RecBole(Tabular):
    """RecBole's atomic files. Columns are named without their `:type`."""

    kind: Literal["recbole"]
    path: SpecPath
    """The folder with NAME.inter and NAME.item, or the .inter file."""
    columns: RecBoleColumns = RecBoleColumns()
    parts: tuple[Text, Text, Text] | None = None
    """Names the parts of NAME.PART.inter, where they are not train, valid(ation) and test."""
    tags: Text | None = None
    """The column of NAME.item with the items' tags."""
    separator: Annotated[str, Field(min_length=1)] = " "
    """Between the parts of a token_seq or float_seq cell."""

    @property
    def has_pages(self) -> bool:
        return bool(self.columns.page or self.item_events or self.page_events or self.fields)

    @property
    def has_catalog_tags(self) -> bool:
        return bool(self.tags)
