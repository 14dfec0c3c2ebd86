"""The report: store -> tables -> figures -> HTML and LaTeX."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sweeper.report.tables import Tables


def load_tables(name: str, out: str | Path = "sweeps", tracking_uri: str | None = None) -> Tables:
    """The tables of the sweep `name` as DataFrames, computed from the store."""
    from sweeper.report.results import Results
    from sweeper.report.tables import Tables
    from sweeper.store import Store

    return Tables.of(Results(Store.open(name, Path(out), tracking_uri)))
