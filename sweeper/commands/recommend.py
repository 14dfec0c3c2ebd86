"""`sweeper recommend`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sweeper.errors import InputError


def recommend(
    folder: Annotated[Path, Argument(metavar="DIR", help="What `sweeper export` wrote.")],
    events: Annotated[
        Path,
        Option(metavar="FILE", help="Sessions in the log's own columns, or Coveo's test file."),
    ],
    k: Annotated[
        int | None,
        Option(
            "-k", metavar="N", min=1, help="Items per session: 10, or 20 for Coveo's test file."
        ),
    ] = None,
    catalog: Annotated[
        Path | None,
        Option(metavar="PATH", help="The catalogue, or the dataset's folder, if it has moved."),
    ] = None,
    truth: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labels for Coveo's test file: print the challenge's metrics."),
    ] = None,
) -> None:
    """Print the top items for each session, as a line of JSON.

    Example: sweeper recommend model --events today.csv -k 5
    """
    from sweeper.datasets.challenge import CUTOFF
    from sweeper.recommend import Exported

    exported = Exported.load(folder, catalog)
    if exported.is_challenge(events):
        submission = exported.submission(events, k or CUTOFF)
        print(json.dumps(exported.scores(submission, truth) if truth else submission))
    elif truth:
        raise InputError("--truth needs a model trained on Coveo, and the challenge's .json file")
    else:
        for session, answer in exported.for_sessions(events, k or 10).items():
            print(json.dumps({"session": session, **asdict(answer)}))
