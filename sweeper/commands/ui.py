"""`sweeper ui`."""

from typing import Annotated

from typer import Option

from sweeper import credentials
from sweeper.commands.options import DEFAULT_OUT, Out, TrackingUri
from sweeper.console import console

Port = Annotated[
    int | None,
    Option(min=0, max=65535, metavar="N", help="By default 5000, or a free one if that is taken."),
]


def ui(out: Out = DEFAULT_OUT, tracking_uri: TrackingUri = None, port: Port = None) -> None:
    """Browse and compare the stored runs in MLflow, on this machine only.

    Example: sweeper ui --out sweeps
    """
    if tracking_uri and tracking_uri.startswith(("http://", "https://")):
        console.print(f"That server has a UI of its own: {credentials.shown(tracking_uri)}")
        return
    from sweeper.ui import serve

    serve(out, tracking_uri, port, lambda url: console.print(f"MLflow: {url}  (Ctrl-C stops it)"))
