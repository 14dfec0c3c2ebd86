"""`sweeper init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

import sweeper
from sweeper.commands.schema import schema_text
from sweeper.console import console, count
from sweeper.errors import InputError

SPECS = "search_spaces"
SCHEMA = "schema.json"


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where the specs go.")] = Path(SPECS),
) -> None:
    """Write out the shipped specs, and their schema for editors. No file is overwritten.

    Example: sweeper init && sweeper run search_spaces/demo.yaml
    """
    hint = f"# yaml-language-server: $schema={SCHEMA}\n".encode()
    files = {path.name: hint + path.read_bytes() for path in sorted(_shipped().glob("*.yaml"))}
    files[SCHEMA] = schema_text().encode()
    kept = [name for name in files if (folder / name).exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in files.keys() - kept:
            (folder / name).write_bytes(files[name])
    except OSError as error:
        raise InputError(f"{folder} cannot be written to: {error.strerror}") from None
    console.print(f"Wrote {count(len(files) - len(kept), 'file')} to {folder}.")
    if kept:
        console.print(f"Left as they were: {', '.join(kept)}.")
    console.print(f"Try: sweeper run {shlex.quote(str(folder / 'demo.yaml'))}")
    console.print(f"For your own log, edit {folder / 'own_log.yaml'}.")


def _shipped() -> Path:
    """A wheel has them inside the package, and a checkout beside it."""
    package = Path(sweeper.__file__).parent
    return package / SPECS if (package / SPECS).exists() else package.parent / SPECS
