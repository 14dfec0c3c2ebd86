"""What a figure shows, apart from how it is drawn: as HTML for every metric, as PDF for one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str = ""  # as Matplotlib names them; empty for none
    dashes: tuple[float, ...] | None = None  # None for no line, empty for a solid one
    hollow: bool = False
    size: float = 1
    outlined: bool = False

    @property
    def dots(self) -> Style:
        return replace(self, dashes=None)

    @property
    def line(self) -> Style:
        return replace(self, marker="")


# Okabe and Ito's colours survive colour blindness; markers and dashes survive greyscale.
PALETTE = [
    Style("#0072b2", "o", ()),
    Style("#e69f00", "s", (5, 1.5)),
    Style("#009e73", "^", (3, 1, 1, 1)),
    Style("#cc79a7", "D", (2, 1)),
    Style("#56b4e9", "v", (7, 1, 1, 1)),
    Style("#d55e00", "P", (3, 1, 1, 1, 1, 1)),
    Style("#332288", "<", (8, 2)),
    Style("#999933", ">", (1, 1)),
]
CONTROL = Style("#30363d", "", (3, 2))
BASELINE = Style("#858c94", "", (1, 1.5))
COLLAPSED = Style("#d55e00", "X", size=1.2)
VERDICTS = {
    "better": Style("#0072b2", "^", size=1.2),
    "unclear": Style("#6a737d", "o", hollow=True, size=1.1),
    "worse": Style("#d55e00", "v", size=1.2),
}


def palette(names: Iterable[str]) -> dict[str, Style]:
    """A style per distinct name. Past the eighth, colours come again with other markers."""
    n = len(PALETTE)
    return {
        name: replace(PALETTE[(i + i // n) % n], colour=PALETTE[i % n].colour)
        for i, name in enumerate(dict.fromkeys(names))
    }


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: dict[float, str]

    @classmethod
    def over(
        cls,
        label: str,
        values: Iterable[float],
        unit: Literal["number", "whole", "percent", "none"] = "number",
    ) -> Axis:
        """With round ticks, and a margin around the finite `values`."""
        finite = [value for value in values if math.isfinite(value)] or [0]
        low, high = min(finite), max(finite)
        margin = 0.04 * (high - low) or 0.1 * abs(high) or 0.1
        low, high = low - margin, high + margin
        steps = [1, 2.5, 5, 10] if unit == "percent" else [1, 2, 5, 10]
        locator = MaxNLocator(6, steps=steps, integer=unit == "whole")
        ticks = [
            round(float(t), 12) + 0.0 for t in locator.tick_values(low, high) if low <= t <= high
        ]
        decimals = next((d for d in range(12) if all(round(t, d) == t for t in ticks)), 12)
        names = {t: f"{100 * t:g}%" if unit == "percent" else f"{t:,.{decimals}f}" for t in ticks}
        return cls(label, low, high, {} if unit == "none" else names)

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Point:
    x: float
    y: float = 0
    low: float = math.nan  # an interval: of y in a plot, of x in a strip
    high: float = math.nan
    note: str = ""  # shown under the pointer


@dataclass(frozen=True)
class Series:
    style: Style
    points: Sequence[Point]

    @property
    def bounded(self) -> list[Point]:
        return [point for point in self.points if math.isfinite(point.low)]


@dataclass(frozen=True)
class Panel:
    title: str
    series: Sequence[Series]
    aside: str = ""


@dataclass(frozen=True, kw_only=True)
class Chart:
    name: str  # of its PDF file
    caption: str
    legend: dict[str, Style] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Plot(Chart):
    """Small multiples on shared axes."""

    x: Axis
    y: Axis
    panels: Sequence[Panel]


@dataclass(frozen=True, kw_only=True)
class Strips(Chart):
    """Each panel is one labelled row along a shared axis."""

    x: Axis
    panels: Sequence[Panel]


@dataclass(frozen=True)
class Matrix:
    title: str
    labels: Sequence[str]  # of rows and columns alike
    values: Sequence[Sequence[float]]  # NaN where there is none


@dataclass(frozen=True, kw_only=True)
class HeatMaps(Chart):
    panels: Sequence[Matrix]
    high: float

    def shade(self, value: float) -> str:
        """One hue, darker with the value, and light enough for black text."""
        return to_hex(colormaps["Blues"](0.6 * value / self.high if self.high else 0.0))


def points_of(panels: Iterable[Panel]) -> list[Point]:
    return [point for panel in panels for series in panel.series for point in series.points]
