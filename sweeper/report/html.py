"""Pages of HTML, each one file with no request of its own."""

from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from sweeper.console import count
from sweeper.report import wording as say
from sweeper.report.charts import HeatMaps, Plot, Series, Strips
from sweeper.report.outline import Folded, Outline
from sweeper.report.sheets import Sheet
from sweeper.report.verdict import Verdict


def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("sweeper.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(say=say, count=count, line_path=_line_path, band_path=_band_path)
    environment.filters["percent"] = lambda share: f"{100 * share:.2f}%"
    for kind in Plot, Strips, HeatMaps, Sheet, Folded:
        environment.tests[kind.__name__] = lambda block, kind=kind: isinstance(block, kind)
    return environment.get_template(name)


def render(outline: Outline, verdict: Verdict, files: Iterable[str]) -> str:
    """`files` lie beside the page, which links to them."""
    results = outline.results
    summaries = results.plan.data.values()
    return template("index.html").render(
        outline=outline,
        results=results,
        verdict=verdict,
        files=list(files),
        descriptions=list(dict.fromkeys(summary.description for summary in summaries)),
        test_cases=max(summary.test_cases for summary in summaries),
        warnings=list(dict.fromkeys(text for summary in summaries for text in summary.warnings)),
    )


def _line_path(plot: Plot, series: Series) -> str:
    return _path(plot, ((point.x, point.y) for point in series.points))


def _band_path(plot: Plot, series: Series) -> str:
    lower = [(point.x, point.low) for point in series.bounded]
    upper = [(point.x, point.high) for point in reversed(series.bounded)]
    return _path(plot, lower + upper)


def _path(plot: Plot, points: Iterable[tuple[float, float]]) -> str:
    """In a box of 1000 by 1000, which the browser stretches over the panel."""
    shares = ((plot.x.share(x), 1 - plot.y.share(y)) for x, y in points)
    return " ".join(f"{1000 * x:.0f},{1000 * y:.0f}" for x, y in shares)
