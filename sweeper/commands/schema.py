"""`sweeper schema`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option


def schema(
    plugin: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Add a model's settings. May be repeated.")
    ] = None,
) -> None:
    """Print the JSON Schema of a spec, which gives editors completion.

    Example: sweeper schema --plugin my_model.py > search_spaces/schema.json
    """
    from sweeper.spec.models import load_plugins

    load_plugins(plugin or [])
    print(schema_text(), end="")


def schema_text() -> str:
    from sweeper.schema import spec_schema

    return json.dumps(spec_schema(), indent=2) + "\n"
