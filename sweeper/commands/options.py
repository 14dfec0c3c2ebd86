"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_OUT = Path("sweeps")

SpecFile = Annotated[Path, Argument(metavar="SPEC", help="The sweep's YAML file.")]
Name = Annotated[str, Argument(metavar="NAME", help="The sweep's name.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder with the store and the reports.")]
TrackingUri = Annotated[
    str | None, Option(metavar="URI", help="An MLflow server to use instead of the folder's store.")
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key of the spec. May be repeated."),
]
Gpus = Annotated[
    int | None, Option(metavar="N", min=0, help="The most GPUs to use. By default all.")
]
GpusPerTrial = Annotated[
    float | None,
    Option(metavar="F", help="A trial's share of a GPU. By default up to 4 share one."),
]
Cpus = Annotated[
    int | None, Option(metavar="N", min=1, help="The most cores to use. By default all.")
]
Address = Annotated[
    str | None,
    Option(metavar="RAY", help="The Ray cluster that this machine is in: auto or HOST:PORT."),
]
WaitForNodes = Annotated[
    float,
    Option(
        metavar="SECONDS", min=0, help="How long the cluster may take to reach --gpus and --cpus."
    ),
]
CheckpointEvery = Annotated[
    float, Option(metavar="SECONDS", min=0, help="How often a running trial saves its state.")
]
