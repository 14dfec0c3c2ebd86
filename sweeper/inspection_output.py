"""An inspection for people: lines and tables for the terminal, and the plot of HypTrails."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich import box
from rich.table import Table

from nonitem_models.settings import EvaluationSettings
from sweeper.inspection import HypTrails, Inspection
from sweeper.report import pdf
from sweeper.report.charts import Axis, Panel, Plot, Point, Series, palette


def describe(
    found: Inspection, evaluation: EvaluationSettings, plot: Path | None
) -> Iterator[str | Table]:
    yield f"{found.name}: {found.description}"
    counts = [[name, *(f"{n:,}" for _, n in getattr(found, name))] for name in ("read", "kept")]
    yield _table(["", *type(found.read).model_fields], counts)
    yield from (f"Dropped {count:,}: {reason}" for reason, count in found.dropped.items())
    lengths, shares = found.session_lengths, found.shares
    yield (
        f"Events in a session: {lengths['mean']:.1f} on average, median {lengths['median']:g}, "
        f"nine in ten up to {lengths['p90']:,.0f}, longest {lengths['max']:,.0f}."
    )
    yield (
        f"Cases: {found.valid_cases:,} for validation and {found.test_cases:,} for test, "
        f"among {found.candidates:,} candidates."
    )
    yield (
        f"Test targets: {shares['page_before']:.1%} directly follow a page, {shares['repeat']:.1%} "
        f"repeat an item of their session, {shares['unseen_target']:.1%} are unseen in training."
    )

    k = max(evaluation.k)
    metrics = list(dict.fromkeys([evaluation.select, f"hr_at_{k}", f"ndcg_at_{k}", "mrr"]))
    scores = [[name, *(f"{row[m]:.4f}" for m in metrics)] for name, row in found.baselines.items()]
    yield _table([f"on {found.scored_cases:,} validation cases", *metrics], scores)
    if trails := found.hyptrails:
        yield (
            f"HypTrails on {trails.field} ({trails.states:,} states): the {trails.best} hypothesis "
            f"fits best. {trails.to_own_tags:.0%} of the items after a page have its tags; "
            f"{trails.by_chance:.0%} would by chance.\nPlot: {plot}"
        )
    else:
        yield (
            "HypTrails does not apply: no page has the tags of an item. Items get tags from "
            "dataset.catalog or dataset.item_fields."
        )
    yield from (f"Warning: {warning}" for warning in found.warnings)
    yield f"\n{found.verdict}"


def draw(trails: HypTrails) -> bytes:
    """As a PDF file."""
    styles = palette(trails.evidence)
    series = [
        Series(styles[name], [Point(place, value) for place, value in enumerate(values)])
        for name, values in trails.evidence.items()
    ]
    ticks = {float(place): str(k) for place, k in enumerate(trails.k)}
    return pdf.render(
        Plot(
            name="hyptrails",
            caption="Log evidence of each hypothesis; higher is better.",
            legend=styles,
            x=Axis("Strength of belief, k", -0.3, len(ticks) - 0.7, ticks),
            y=Axis.over("Log evidence", (v for values in trails.evidence.values() for v in values)),
            panels=[Panel(f"HypTrails on {trails.field}", series)],
        )
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(header[0], box=box.SIMPLE_HEAD)
    for name in header[1:]:
        table.add_column(name, justify="right")
    for row in rows:
        table.add_row(*row)
    return table
