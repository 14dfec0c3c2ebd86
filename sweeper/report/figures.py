"""The figures of scores: gains, noise, seeds and training. None where there is nothing to draw."""

from collections import defaultdict
from dataclasses import replace

from sweeper.report import wording as say
from sweeper.report.charts import (
    BASELINE,
    COLLAPSED,
    CONTROL,
    PALETTE,
    VERDICTS,
    Axis,
    Panel,
    Plot,
    Point,
    Series,
    Strips,
    Style,
    palette,
    points_of,
)
from sweeper.report.view import View
from sweeper.report.wording import Row


def gains(view: View) -> Strips | None:
    panels = []
    for entry, row in view.gains.items():
        note = f"{say.gain(row['difference'])} ({say.interval(row)})"
        point = Point(row["difference"], 0, row["low"], row["high"], note)
        aside = f"{say.gain(row['difference'])} {row['verdict']}{say.DAGGER * row['collapsed']}"
        panels.append(Panel(entry.label, [Series(VERDICTS[row["verdict"]], [point])], aside))
    if not panels:
        return None
    values = [value for p in points_of(panels) for value in (p.x, p.low, p.high)]
    return Strips(
        name="gains",
        caption="Each cell less the same model without pages, with its 95% interval. Verdicts "
        "allow for the number of cells, so an interval can miss zero and still be unclear.",
        x=Axis.over(f"Gain in {view.label}", [0, *values]),
        panels=panels,
    )


def noise(view: View, noise_in: str) -> Plot | None:
    found = view.curves(noise_in)
    models = [(curve, rows) for curve, rows in found if not curve.first.cell.baseline]
    counting = [(c, rows) for c, rows in found if c.first.cell.baseline]
    if models:
        counting = [(c, rows) for c, rows in counting if c.first.cell.model == "page_popularity"]
    if not found:
        return None
    levels = [level for curve, _ in found for level in curve.points]
    styles = variant_styles(view, [curve.first.variant for curve, _ in models])
    legend: dict[str, Style] = {}
    series: dict[str, list[Series]] = defaultdict(list)
    for curve, rows in models:
        variant, control = curve.first.variant, rows[0]["items_only"]
        legend[variant] = styles[variant]
        if not series[curve.first.group] and view.results.control(curve.first):
            ends = [Point(min(levels), control), Point(max(levels), control)]
            series[curve.first.group].append(Series(CONTROL, ends))
        series[curve.first.group].append(Series(styles[variant], _noise_points(variant, rows)))
    if models:
        legend["items_only"] = CONTROL
    for (curve, rows), other in zip(
        counting, palette(c.first.name for c, _ in counting).values(), strict=True
    ):
        style = replace(BASELINE, dashes=other.dashes or BASELINE.dashes) if models else other
        legend[curve.first.label] = style
        for group in list(series) or ["Baselines"]:
            series[group].insert(0, Series(style, _noise_points(curve.first.label, rows)))
    panels = [Panel(group, lines) for group, lines in series.items()]
    trained = noise_in == "all"
    return Plot(
        name="noise" if trained else "test_noise",
        caption=(
            "Trained and tested with a share of the pages shuffled."
            if trained
            else "Trained on clean pages, then tested with a share of them shuffled."
        )
        + " Bands are 95% intervals over seeds and test cases.",
        legend=legend,
        x=Axis.over("Pages shuffled" if trained else "Test pages shuffled", levels, "percent"),
        y=score_axis(view.label, panels),
        panels=panels,
    )


def seeds(view: View) -> Strips | None:
    trial, results = replace(PALETTE[0].dots, hollow=True), view.results
    legend, panels = {"one seed": trial}, []
    for entry in [*view.models, *view.baselines] if view.models else []:
        series = []
        for seed, run in entry.finished.items():
            value = run.metrics[f"test/{view.metric}"]
            style = trial
            if run.key in results.collapsed:
                style = legend["collapsed"] = COLLAPSED
            if seed is None:
                style = legend["no seed"] = Style(BASELINE.colour, "s")
            note = say.score(value) if seed is None else f"seed {seed}: {say.score(value)}"
            series.append(Series(style, [Point(value, note=note)]))
        panels.append(Panel(entry.label, series))
    if not panels:
        return None
    return Strips(
        name="seeds",
        caption="Every trial's test score. A gap that is small beside this spread may be luck.",
        legend=legend,
        x=Axis.over(view.label, [point.x for point in points_of(panels)]),
        panels=panels,
    )


def learning(view: View) -> Plot | None:
    """Of the selecting metric, the only one that is taken after every epoch."""
    styles = variant_styles(view, []) | {"items_only": CONTROL}
    panels = []
    for group, entries in view.groups.items():
        series = []
        for entry in entries:
            for run in entry.finished.values():
                curve = view.results.store.curve(run).dropna(subset="valid")
                points = [Point(*xy) for xy in zip(curve["epoch"], curve["valid"], strict=True)]
                style = styles[entry.variant]
                alone = replace(style.dots, marker=style.marker or "o")
                series.append(
                    Series(replace(style.line, size=0.7) if points[1:] else alone, points)
                )
        panels.append(Panel(group, series))
    if not panels:
        return None
    return Plot(
        name="learning",
        caption=f"Validation {view.label} after each epoch, a line per seed. A line that still "
        "climbs at its end needed more epochs.",
        legend={entry.variant: styles[entry.variant].line for entry in view.models},
        x=Axis.over("Epoch", [point.x for point in points_of(panels)], "whole"),
        y=score_axis(f"Validation {view.label}", panels),
        panels=panels,
    )


def cost(view: View) -> Plot | None:
    styles = {name: s.dots for name, s in palette(e.cell.model for e in view.models).items()}
    series = []
    for entry in view.models:
        seconds, mean = entry.mean("train_seconds"), view.means[entry.name]["mean"]
        point = Point(seconds, mean, note=f"{entry.label}: {say.score(mean)} in {seconds:,.1f} s")
        style = replace(styles[entry.cell.model], hollow=not entry.has_pages, size=1.2)
        series.append(Series(style, [point]))
    if not series:
        return None
    panels = [Panel("", series)]
    return Plot(
        name="cost",
        caption="Test score against training time, a point per cell. Times depend on what else "
        "the machine was doing.",
        legend=styles | {"hollow: no pages": Style(CONTROL.colour, "o", hollow=True)},
        x=Axis.over("Seconds of training per trial", [0, *(p.x for p in points_of(panels))]),
        y=score_axis(view.label, panels),
        panels=panels,
    )


def variant_styles(view: View, more: list[str]) -> dict[str, Style]:
    """A representation looks the same in every figure."""
    return palette([*(e.variant for e in view.results.entries.values() if e.cell.control), *more])


def _noise_points(label: str, rows: list[Row]) -> list[Point]:
    return [
        Point(
            row["noise"],
            row["mean"],
            row["low"],
            row["high"],
            note=f"{label} at {say.percent(row['noise'])}: {say.score(row['mean'])}",
        )
        for row in rows
    ]


def score_axis(label: str, panels: list[Panel]) -> Axis:
    """Few seeds make wide bands. They are cut off before they flatten the curves."""
    points = points_of(panels)
    top = 1.2 * max(point.y for point in points)
    return Axis.over(label, [0, *(v for p in points for v in (p.y, min(p.high, top)))])
