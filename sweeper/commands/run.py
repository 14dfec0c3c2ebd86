"""`sweeper run`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from sweeper.commands import options
from sweeper.commands.report import show_report
from sweeper.commands.status import show_failures
from sweeper.console import console, count
from sweeper.errors import InputError
from sweeper.resources import CHECKPOINT_SECONDS, Machine, Request

if TYPE_CHECKING:
    from sweeper.grid import Recipe
    from sweeper.spec.sections import Spec


def run(
    spec_file: options.SpecFile,
    gpus: options.Gpus = None,
    gpus_per_trial: options.GpusPerTrial = None,
    cpus: options.Cpus = None,
    address: options.Address = None,
    wait_for_nodes: options.WaitForNodes = 0,
    checkpoint_every: options.CheckpointEvery = CHECKPOINT_SECONDS,
    tracking_uri: options.TrackingUri = None,
    out: options.Out = options.DEFAULT_OUT,
    changes: options.Changes = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List and count the trials. Needs no data.")
    ] = False,
) -> None:
    """Run the trials that are missing, then report.

    Example: sweeper run search_spaces/demo.yaml --set train.epochs=5
    """
    request = Request(cpus, gpus, gpus_per_trial, address, wait_for_nodes, checkpoint_every)
    spec, cells, searched = checked(spec_file, changes or [])
    if dry_run:
        _list(spec, cells, searched)
        return
    check_places(request, out, tracking_uri)

    from sweeper.sweep import Sweep

    with Sweep(spec, cells, request).run(spec.name, out, tracking_uri) as (store, standing):
        show_failures(standing)
        show_report(store, out)
    raise Exit(1 if standing.failed else 0)


def checked(spec_file: Path, changes: Sequence[str]) -> tuple[Spec, list[Recipe], int]:
    """The spec, its cells, and how many of them are searched."""
    from sweeper.grid import recipes
    from sweeper.plan import resolved_fields
    from sweeper.search.space import Space
    from sweeper.spec.checking import SpecError
    from sweeper.spec.reading import read_spec

    spec = read_spec(spec_file, changes)
    try:
        cells = recipes(spec)
        searched = {r.cell.without_noise.name for r in cells if Space.of(spec, r)}
    except SpecError as error:
        raise InputError(f"{spec_file}: {error}") from None
    if fields := resolved_fields(cells):
        console.print(f"Fields: {', '.join(f'{k} uses {v}' for k, v in fields.items())}.")
    return spec, cells, len(searched)


def check_places(request: Request, out: Path, tracking_uri: str | None) -> None:
    """Refuse what cannot run or be stored, before any data is read."""
    if request.address:
        from sweeper.cluster.address import answering

        answering(request.address)
    elif short := request.shortfall([Machine.this()]):
        raise InputError(f"{short}; leave the option out to use what there is")
    if tracking_uri is not None:
        from sweeper.store.tracking import Tracking

        Tracking(out, tracking_uri).probe()


def _list(spec: Spec, cells: list[Recipe], searched: int) -> None:
    for recipe in cells:
        seeds = ", ".join(str(seed) for seed in recipe.seeds if seed is not None)
        console.print(f"  {recipe.cell.name}: {f'seeds {seeds}' if seeds else 'once'}")
    models = [recipe for recipe in cells if not recipe.cell.baseline]
    baselines = sum(len(recipe.seeds) for recipe in cells if recipe.cell.baseline)
    if spec.search and searched:
        console.print(
            f"First a search of {spec.search.trials} points for each of {searched} cells."
        )
    console.print(
        f"{spec.name}: {count(len(models) * len(spec.seeds), 'trial')} "
        f"({count(len(models), 'cell')} x {count(len(spec.seeds), 'seed')}), "
        f"and {count(baselines, 'baseline run')}."
    )
