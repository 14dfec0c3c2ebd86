"""`sweeper status`."""

from collections import Counter
from typing import TYPE_CHECKING

from sweeper.commands.options import DEFAULT_OUT, Name, Out, TrackingUri
from sweeper.console import console, count

if TYPE_CHECKING:
    from sweeper.plan import Standing


def status(name: Name, out: Out = DEFAULT_OUT, tracking_uri: TrackingUri = None) -> None:
    """Count the finished, failed, stale and missing trials of a sweep's latest run.

    Example: sweeper status demo
    """
    from sweeper.plan import Standing
    from sweeper.store import Store
    from sweeper.store.outbox import waiting

    store = Store.open(name, out, tracking_uri)
    plan = store.plan()
    standing = Standing.of(plan, store.runs())
    console.print(
        f"{name}: {count(len(plan.trials), 'trial')}; {len(standing.finished)} finished, "
        f"{len(standing.failed)} failed, {len(standing.stale)} stale, "
        f"{len(standing.missing)} missing."
    )
    if results := waiting(out / name):
        console.print(f"On disk, for `run` to store: {count(len(results), 'more result')}.")
    points = store.points() if plan.searches else {}
    for search in plan.searches:
        tried = sum(point.number < search.budget for point in points.get(search.origin, []))
        winner = "no winner yet" if search.winner is None else f"point {search.winner} won"
        console.print(f"Search of {search.cell.name}: {tried} of {search.budget} points, {winner}.")
    for line in standing.stale_lines():
        console.print(line)
    show_failures(standing)


def show_failures(standing: Standing) -> None:
    by_cause = Counter((trial.cell.name, error) for trial, error in standing.failed)
    for (cell, error), trials in by_cause.items():
        console.print(f"Failed: {count(trials, 'trial')} of {cell}: {error}")
