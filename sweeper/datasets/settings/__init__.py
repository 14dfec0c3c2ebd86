"""The `dataset` and `split` sections of a spec. Nothing here touches data."""

from typing import Annotated

from pydantic import Field

from sweeper.datasets.settings.built_in import Coveo, Demo, MovieLens
from sweeper.datasets.settings.source import Source, derived_names
from sweeper.datasets.settings.split import SplitKind, SplitSettings
from sweeper.datasets.settings.tabular import (
    TICKS_PER_SECOND,
    Columns,
    Csv,
    Events,
    FieldSettings,
    Format,
    RecBole,
    Rows,
    Tabular,
)

__all__ = [
    "TICKS_PER_SECOND",
    "Columns",
    "Coveo",
    "Csv",
    "Dataset",
    "Demo",
    "Events",
    "FieldSettings",
    "Format",
    "MovieLens",
    "RecBole",
    "Rows",
    "Source",
    "SplitKind",
    "SplitSettings",
    "Tabular",
    "derived_names",
]

Dataset = Annotated[MovieLens | Demo | Events | RecBole | Coveo, Field(discriminator="kind")]
