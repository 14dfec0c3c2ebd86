"""`sweeper report`."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table

from sweeper.commands.options import DEFAULT_OUT, Name, Out, TrackingUri
from sweeper.console import console

if TYPE_CHECKING:
    from sweeper.store import Store


def report(name: Name, out: Out = DEFAULT_OUT, tracking_uri: TrackingUri = None) -> None:
    """Build a sweep's report again, from the store alone.

    Example: sweeper report demo
    """
    from sweeper.store import Store

    show_report(Store.open(name, out, tracking_uri), out)


def show_report(store: Store, out: Path) -> None:
    from sweeper.report.build import write_report

    written = write_report(store, out)
    if len(written.overview):
        table = Table(*written.overview.columns, box=box.SIMPLE_HEAD)
        for row in written.overview.itertuples(index=False):
            table.add_row(*map(str, row))
        console.print(table)
    for sentence in written.winners + written.verdict:
        console.print(sentence)
    console.print(f"\nReport: {written.path.resolve()}")
