"""Charts as vector PDF, at the width of a journal's page."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis as MplAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from sweeper.report import wording as say
from sweeper.report.charts import Axis, Chart, HeatMaps, Plot, Strips, Style

WIDTH = 7  # inches
GRID = "#e3e6ea"
SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a tag with two dollar signs is no formula
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
}


def render(chart: Chart) -> bytes:
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()  # whatever the user's matplotlibrc says, such as `text.usetex`
        mpl.rcParams.update(SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(layout="constrained")
        match chart:
            case Plot():
                _plot(figure, chart)
            case Strips():
                _strips(figure, chart)
            case HeatMaps():
                _heat_maps(figure, chart)
        if chart.legend:
            _legend(figure, chart.legend)
        figure.savefig(content := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return content.getvalue()


def _plot(figure: Figure, plot: Plot) -> None:
    columns = min(len(plot.panels), 3 if len(plot.panels) in (5, 6, 9) else 4)
    grid = _grid(figure, len(plot.panels), columns, aspect=0.8 if plot.x.ticks else 1.05)
    for i, (axes, panel) in enumerate(zip(grid, plot.panels, strict=True)):
        for series in panel.series:
            if band := series.bounded:
                x, low, high = zip(*((p.x, p.low, p.high) for p in band), strict=True)
                axes.fill_between(x, low, high, color=series.style.colour, alpha=0.15, linewidth=0)
            x, y = zip(*((p.x, p.y) for p in series.points), strict=True)
            axes.plot(x, y, **_look(series.style))
        axes.set_title(_short(panel.title, 110 // columns))
        axes.set(xlim=(plot.x.low, plot.x.high), ylim=(plot.y.low, plot.y.high))
        _ticks(axes.xaxis, plot.x, labelled=i + columns >= len(grid))
        _ticks(axes.yaxis, plot.y, labelled=i % columns == 0)
        axes.grid(axis="y", color=GRID, linewidth=0.5)
        if not plot.x.ticks:
            axes.spines[:].set(visible=True, color=GRID)


def _strips(figure: Figure, strips: Strips) -> None:
    rows = range(len(strips.panels))
    figure.set_size_inches(0.8 * WIDTH, 0.55 + 0.19 * len(rows))
    axes = figure.add_subplot()
    for row, panel in enumerate(strips.panels):
        for series in panel.series:
            for point in series.bounded:
                axes.plot([point.low, point.high], [row, row], color=series.style.colour, lw=1.2)
            x = [point.x for point in series.points]
            axes.plot(x, [row] * len(x), **_look(series.style))
        beside = axes.get_yaxis_transform()
        axes.text(1.02, row, panel.aside, transform=beside, va="center", fontsize=7)
    axes.axvline(0, color="#555", linewidth=0.6, zorder=1)
    axes.set(xlim=(strips.x.low, strips.x.high), ylim=(len(rows) - 0.4, -0.6))
    axes.set_yticks(rows, [_short(panel.title, 50) for panel in strips.panels])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(color=GRID, linewidth=0.5)
    _ticks(axes.xaxis, strips.x, labelled=True)


def _heat_maps(figure: Figure, maps: HeatMaps) -> None:
    size = max(len(matrix.labels) for matrix in maps.panels)
    columns = min(len(maps.panels), 3 if size <= 4 else 2 if size <= 9 else 1)
    grid = _grid(figure, len(maps.panels), columns, aspect=0.85)
    for axes, matrix in zip(grid, maps.panels, strict=True):
        for y, row in enumerate(matrix.values):
            for x, value in enumerate(row):
                if math.isfinite(value):
                    fill = maps.shade(value)
                    field = Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="white")
                    axes.add_artist(field).set_in_layout(False)
                    text = axes.text(x, y, say.distance(value), ha="center", va="center")
                    text.set(fontsize=6, in_layout=False)
        places, labels = range(len(matrix.labels)), [_short(text, 20) for text in matrix.labels]
        axes.set_title(_short(matrix.title, 40))
        axes.set(xlim=(-0.5, len(places) - 0.5), ylim=(len(places) - 0.5, -0.5))
        axes.set_xticks(places, labels, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(places, labels)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)


def _grid(figure: Figure, panels: int, columns: int, aspect: float) -> Sequence[Axes]:
    rows = math.ceil(panels / columns)
    width = WIDTH if columns > 1 else 0.6 * WIDTH
    figure.set_size_inches(width, 0.2 + rows * aspect * width / columns)
    return [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def _ticks(drawn: MplAxis, axis: Axis, labelled: bool) -> None:
    drawn.set_ticks(list(axis.ticks), [text if labelled else "" for text in axis.ticks.values()])
    drawn.set_label_text(axis.label if labelled else "")


def _legend(figure: Figure, legend: dict[str, Style]) -> None:
    labels = [_short(label, 40) for label in legend]
    width, height = figure.get_size_inches()
    columns = max(1, int(width / (0.6 + 0.06 * max(map(len, labels)))))
    figure.set_size_inches(width, height + 0.1 + 0.17 * math.ceil(len(labels) / columns))
    handles = [Line2D([], [], **_look(style)) for style in legend.values()]
    figure.legend(
        handles, labels, loc="outside upper center", ncols=columns, frameon=False, handlelength=2.6
    )


def _look(style: Style) -> dict[str, Any]:
    return {
        "color": style.colour,
        "linestyle": "none" if style.dashes is None else (0, style.dashes) if style.dashes else "-",
        "linewidth": 1.2 * style.size,
        "marker": style.marker,
        "markersize": 3.8 * style.size,
        "markerfacecolor": "none" if style.hollow else style.colour,
        "markeredgecolor": "black" if style.outlined else style.colour,
        "markeredgewidth": 0.7 if style.hollow or style.outlined else 0,
    }


def _short(text: str, most: int) -> str:
    """A long label would squeeze the axes to nothing. Its two ends tell it from its like."""
    half = (most - 1) // 2
    return text if len(text) <= most else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
