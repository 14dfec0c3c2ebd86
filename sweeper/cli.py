"""The `sweeper` command."""

import errno
import os
import signal
import sys
import threading
from contextlib import suppress

from typer import Typer

from sweeper.commands.export import export
from sweeper.commands.init import init
from sweeper.commands.inspect import inspect
from sweeper.commands.nightly import nightly
from sweeper.commands.recommend import recommend
from sweeper.commands.report import report
from sweeper.commands.run import run
from sweeper.commands.schema import schema
from sweeper.commands.status import status
from sweeper.commands.ui import ui
from sweeper.errors import InputError

STOP_SECONDS = 6

app = Typer(
    help="Find out whether a shop's non-item pages improve next-item recommendation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in init, inspect, run, status, report, ui, export, recommend, nightly, schema:
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Exits with 2 on bad input or a full disk, and with 130 on Ctrl-C or SIGTERM."""
    for stop in signal.SIGINT, signal.SIGTERM:  # a script's background job inherits a deaf SIGINT
        signal.signal(stop, _interrupt)
    try:
        app(arguments, prog_name="sweeper")
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        where = f" at {error.filename}" if error.filename else ""
        _refuse(f"the disk is full{where}. What is finished is kept; make room, and run again")


def _interrupt(*_: object) -> None:
    """Leaving a Ray that got the signal too can take long. Nothing stored needs a clean exit."""
    deadline = threading.Timer(STOP_SECONDS, os._exit, [130])
    deadline.daemon = True
    deadline.start()
    with suppress(OSError):  # the signal may have ended a pipe's reader too
        os.write(2, b"Interrupted. Finished work is kept; run the command again to go on.\n")
    raise KeyboardInterrupt


def _refuse(why: str) -> None:
    print(f"Error: {why}", file=sys.stderr)
    sys.exit(2)
