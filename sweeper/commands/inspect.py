"""`sweeper inspect`."""

from typing import Annotated

from typer import Option

from sweeper.commands.options import DEFAULT_OUT, Changes, Out, SpecFile
from sweeper.console import console
from sweeper.errors import InputError


def inspect(
    spec_file: SpecFile,
    as_json: Annotated[bool, Option("--json", help="Print all figures as JSON.")] = False,
    out: Out = DEFAULT_OUT,
    changes: Changes = None,
) -> None:
    """Show what a spec's log holds, and whether a sweep is worth running. Trains nothing.

    Example: sweeper inspect search_spaces/demo.yaml
    """
    from sweeper.spec.reading import read_spec

    spec = read_spec(spec_file, changes or [])

    from sweeper import inspection, inspection_output
    from sweeper.files import replace_file

    found, plot = inspection.inspect(spec), None
    if found.hyptrails:
        plot = out.resolve() / spec.name / "hyptrails.pdf"
        try:
            replace_file(plot, inspection_output.draw(found.hyptrails))
        except OSError as error:
            raise InputError(f"{plot} cannot be written: {error.strerror}; change --out") from None
    if as_json:
        print(found.model_dump_json(indent=2))
        return
    for part in inspection_output.describe(found, spec.evaluation, plot):
        console.print(part)
