"""`sweeper export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sweeper.commands.options import DEFAULT_OUT, Name, Out, TrackingUri
from sweeper.console import console


def export(
    name: Name,
    to: Annotated[Path, Option(metavar="DIR", help="A new folder, or an earlier export.")],
    cell: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="Choose among the cells with these words: 'sasrec pe'."),
    ] = None,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Save a sweep's best model by validation, for Python and for `mlflow models serve`.

    Example: sweeper export demo --to model --cell 'sasrec pe'
    """
    from sweeper import export as exporting
    from sweeper.store import Store

    done = exporting.export(Store.open(name, out, tracking_uri), to, cell or [])
    valid, test = (done.run.metrics[f"{part}/{done.select}"] for part in ("valid", "test"))
    console.print(
        f"Exported {done.cell.name}, seed {done.run.seed}, to {to.resolve()}: "
        f"{done.select} is {valid:.4f} on validation and {test:.4f} on test cases."
    )
    for note in done.notes:
        console.print(f"Warning: {note}")
