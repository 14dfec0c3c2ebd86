"""`sweeper nightly`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from sweeper.commands import options
from sweeper.commands.run import check_places, checked
from sweeper.commands.status import show_failures
from sweeper.errors import InputError
from sweeper.resources import CHECKPOINT_SECONDS, Request


def nightly(
    spec_files: Annotated[list[Path], Argument(metavar="SPEC...", help="The sweeps' YAML files.")],
    accept: Annotated[
        bool, Option("--accept", help="Make this night the reference for later ones.")
    ] = False,
    tolerance: Annotated[
        float, Option(metavar="F", min=0, max=1, help="The share of a score that may be lost.")
    ] = 0.02,
    keep: Annotated[
        int,
        Option(metavar="N", min=1, help="Nights that keep their artifacts, the reference aside."),
    ] = 7,
    gpus: options.Gpus = None,
    gpus_per_trial: options.GpusPerTrial = None,
    cpus: options.Cpus = None,
    address: options.Address = None,
    wait_for_nodes: options.WaitForNodes = 0,
    checkpoint_every: options.CheckpointEvery = CHECKPOINT_SECONDS,
    tracking_uri: options.TrackingUri = None,
    out: options.Out = options.DEFAULT_OUT,
    changes: options.Changes = None,
) -> None:
    """Train afresh, compare with the reference night, and exit with 3 on a regression.

    Example: sweeper nightly search_spaces/nightly.yaml --keep 14
    """
    request = Request(cpus, gpus, gpus_per_trial, address, wait_for_nodes, checkpoint_every)
    specs = [checked(spec_file, changes or [])[:2] for spec_file in spec_files]
    names = [spec.name for spec, _ in specs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two specs are named {twice[0]}; give each a name of its own")
    check_places(request, out, tracking_uri)

    from sweeper.nightly.night import Nightly, Rules

    code = 0
    for one in [Nightly(spec, cells, request) for spec, cells in specs]:
        night, standing = one.run(Rules(accept, tolerance, keep), out, tracking_uri)
        show_failures(standing)
        code = max(code, 3 if night.verdict == "regression" else 1 if standing.failed else 0)
    raise Exit(code)
