"""A nightly's history page, and its summary in Markdown."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import quote

from sweeper.records import Night, NightCell
from sweeper.report import html
from sweeper.report import wording as say
from sweeper.report.charts import (
    COLLAPSED,
    PALETTE,
    Axis,
    Panel,
    Plot,
    Point,
    Series,
    Style,
    points_of,
)
from sweeper.report.sheets import Sheet

LINE = PALETTE[0]
REFERENCE = Style("#30363d", "D", hollow=True, size=1.6)


def sentences(name: str, night: Night) -> list[str]:
    """The verdict, then the cells that it rests on."""
    opening = f"{name}, night {night.number}"
    headline = {
        "reference": f"{opening} is the reference from now on.",
        "passed": f"{opening} passed against night {night.against}.",
        "regression": f"{opening} has a regression against night {night.against}.",
        "not comparable": f"{opening} is not comparable with night {night.against}.",
    }[night.verdict]
    by_cause: dict[tuple[str, str], list[str]] = {}
    for cell in sorted(night.cells, key=lambda cell: cell.verdict != "regression"):
        if cell.why:
            by_cause.setdefault((cell.verdict, cell.why), []).append(cell.name)
    causes = [
        f"{verdict.capitalize()}: {', '.join(names)}: {why}."
        for (verdict, why), names in by_cause.items()
    ]
    advice = ["If that is intended, run with --accept to pin a new reference."]
    return [headline, *causes, *(advice if night.verdict not in ("passed", "reference") else [])]


def markdown(name: str, night: Night) -> str:
    headline, *rest = map(_escaped, sentences(name, night))
    sheet = _cells(night)
    rules = ["---" if sheet.alignment(i) != "r" else "--:" for i in range(len(sheet.header))]
    header, *rows = ([_escaped(str(field)) for field in row] for row in (sheet.header, *sheet.rows))
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rules, *rows))
    return "\n\n".join([f"## {headline}", *rest, table, sheet.caption]) + "\n"


def history(name: str, nights: Sequence[Night], reports: Sequence[Night]) -> str:
    """`reports` are the nights whose own report can be linked to."""
    last = nights[-1]
    alike = [night for night in nights if night.metric == last.metric]
    metric = say.metric_label(last.metric)
    quality = _plot(
        "quality", metric, "Test score, the mean of the seeds.", alike, lambda c: c.score
    )
    speed = _plot(
        "speed",
        "1,000 targets/s",
        "Training speed. It depends on the machine and its load, so it is not judged.",
        nights,
        lambda cell: cell.targets_per_second and cell.targets_per_second / 1000,
    )
    return html.template("nightly.html").render(
        name=name,
        last=last,
        sentences=sentences(name, last),
        sections={
            "Tonight": _cells(last),
            "Quality": quality,
            "Speed": speed,
            "Nights": _nights(nights),
        },
        links={night.number: f"../../{quote(night.sweep)}/report/index.html" for night in reports},
    )


def _cells(night: Night) -> Sheet:
    def change(cell: NightCell) -> str:
        if cell.difference is None:
            return say.NOTHING
        margin = f" \N{PLUS-MINUS SIGN} {say.score(cell.half_width)}" if cell.half_width else ""
        return say.gain(cell.difference) + margin

    rows = [
        [
            cell.name,
            cell.verdict,
            say.NOTHING if cell.score is None else say.score(cell.score),
            change(cell),
            f"{cell.targets_per_second:,.0f}" if cell.targets_per_second else say.NOTHING,
        ]
        for cell in night.cells
    ]
    header = ["Cell", "Verdict", say.metric_label(night.metric), "Change", "Targets/s"]
    caption = "The change is from the reference night, with its 95% interval."
    return Sheet("tonight", caption, header, rows, "ll")


def _nights(nights: Sequence[Night]) -> Sheet:
    rows = [
        [
            str(night.number),
            _when(night),
            night.verdict,
            str(night.against or say.NOTHING),
            ", ".join(cell.name for cell in night.cells if cell.verdict == "regression"),
        ]
        for night in reversed(nights)
    ]
    header = ["Night", "Ended (UTC)", "Verdict", "Against", "Cells that got worse"]
    return Sheet("nights", "", header, rows, "lllln")


def _plot(
    name: str,
    label: str,
    caption: str,
    nights: Sequence[Night],
    value: Callable[[NightCell], float | None],
) -> Plot:
    by_cell: dict[str, list[tuple[Night, NightCell, Point]]] = {}
    for night in nights:
        for cell in night.cells:
            if (y := value(cell)) is not None:
                point = Point(night.number, y, note=f"{_when(night)}: {y:.4g}")
                by_cell.setdefault(cell.name, []).append((night, cell, point))
    panels = [
        Panel(
            title,
            [
                Series(LINE, [point for _, _, point in found]),
                Series(REFERENCE, [point for night, _, point in found if night.accepted]),
                Series(COLLAPSED, [p for _, cell, p in found if cell.verdict == "regression"]),
            ],
        )
        for title, found in by_cell.items()
    ]
    return Plot(
        name=name,
        caption=caption,
        legend={"reference": REFERENCE, "regression": COLLAPSED},
        x=Axis.over("Night", [0.5, *(night.number + 0.5 for night in nights)], "whole"),
        y=Axis.over(label, [0, *(point.y for point in points_of(panels))]),
        panels=panels,
    )


def _when(night: Night) -> str:
    return night.date[:16].replace("T", " ")


def _escaped(text: str) -> str:
    """An underscore within a word is text already."""
    return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
