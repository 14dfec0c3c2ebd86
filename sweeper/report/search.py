"""What a hyperparameter search found, and how far its own score can be trusted."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ruamel.yaml import YAML

from sweeper.report import wording as say
from sweeper.report.charts import CONTROL, Axis, Chart, Panel, Plot, Point, Series, points_of
from sweeper.report.figures import score_axis, variant_styles
from sweeper.report.results import Results
from sweeper.report.sheets import Sheet
from sweeper.report.view import View
from sweeper.spec.sections import MAX_NAME_LENGTH


def blocks(view: View) -> Iterator[Chart | Sheet | None]:
    """`view` is that of the selecting metric, the only one that a search sees."""
    if view.results.searches:
        yield from (progress(view), optimism(view), winners(view), importances(view.results))


def progress(view: View) -> Plot | None:
    searches = view.results.searches
    styles = variant_styles(view, [s.entry.variant for s in searches if s.entry.has_pages])
    styles["items_only"] = replace(CONTROL, marker="o")
    series: dict[str, list[Series]] = defaultdict(list)
    for search in searches:
        style = styles[search.entry.variant]
        tried: list[Point] = []
        best: list[Point] = []
        for point in search.points:
            if point.score is None:
                continue
            values = _settings(point.values)
            note = f"point {point.number}, {point.status}: {say.score(point.score)}; {values}"
            tried.append(Point(point.number, point.score, note=note))
            record = [best[-1].y] if best else []
            best += [Point(point.number, y) for y in record]  # a step, not a slope
            if point.status == "finished":
                best.append(Point(point.number, max([point.score, *record])))
        lines = [
            Series(replace(style.dots, hollow=True, size=0.7), tried),
            Series(style.line, best),
        ]
        series[search.entry.group] += [line for line in lines if line.points]
    panels = [Panel(group, lines) for group, lines in series.items() if lines]
    if not panels:
        return None
    return Plot(
        name="search",
        caption="Each point that the search tried, and the best so far. A line that still climbs "
        "at its end asks for a larger budget.",
        legend={search.entry.variant: styles[search.entry.variant] for search in searches},
        x=Axis.over("Point", [point.x for point in points_of(panels)], "whole"),
        y=score_axis(f"Validation {view.label}", panels),
        panels=panels,
    )


def optimism(view: View) -> Sheet:
    rows = []
    for search in view.results.searches:
        statuses = [point.status for point in search.points]
        own = search.winner.score if search.winner else None
        fresh = search.entry.mean(f"valid/{view.metric}") if search.entry.finished else None
        at_defaults = (p for p in search.points if p.values == search.plan.defaults)
        default = next((p.score for p in at_defaults if p.status == "finished"), None)
        rows.append(
            [
                search.entry.label,
                f"{len(statuses)} of {search.plan.budget}",
                *(str(statuses.count(status)) for status in ("stopped", "failed")),
                *(say.NOTHING if x is None else say.score(x) for x in (default, own, fresh)),
                say.NOTHING if own is None or fresh is None else say.gain(own - fresh),
            ]
        )
    caption = (
        f"Validation {view.label} of the defaults and of the winner as the search saw them, and of "
        "the winner trained afresh on other seeds. The best of many tries is partly luck, so only "
        "the fresh seeds enter the other tables."
    )
    header = ["Cell", "Points", "Stopped", "Failed", "Defaults", "Winner", "Fresh", "Overstated by"]
    return Sheet("search-scores", caption, header, rows)


def winners(view: View) -> Sheet | None:
    won = [(search, search.winner) for search in view.results.searches if search.winner]
    settings = view.results.searched
    rows = [
        [
            search.entry.label,
            *(
                f"{_setting(point.values[name])} ({_setting(search.plan.defaults.get(name))})"
                if name in point.values
                else say.NOTHING
                for name in settings
            ),
        ]
        for search, point in won
    ]
    caption = "The settings that won each search; in brackets the defaults."
    return Sheet("search-winners", caption, ["Cell", *settings], rows) if rows else None


def importances(results: Results) -> Sheet | None:
    from sweeper.search.study import importance  # Optuna is slow to import

    settings = results.searched
    rows = [
        [
            search.entry.label,
            *(f"{shares[name]:.0%}" if name in shares else say.NOTHING for name in settings),
        ]
        for search in results.searches
        if len(search.plan.space) > 1 and (shares := importance(search.plan.space, search.points))
    ]
    caption = (
        "Importance: each setting's share in telling the best points from the rest. With few "
        "points it is a rough guide."
    )
    return Sheet("search-importance", caption, ["Cell", *settings], rows) if rows else None


def winners_spec(results: Results) -> str | None:
    """A spec that trains the winners without a search. None until every search has one."""
    found = [(search.plan.cell, search.winner) for search in results.searches if search.winner]
    if not found or len(found) < len(results.searches):
        return None
    spec = {key: value for key, value in results.plan.spec.items() if key != "search"}
    spec["name"] = f"{results.plan.name[: MAX_NAME_LENGTH - len('_winners')]}_winners"
    spec["overrides"] = [*spec.get("overrides", [])]
    for cell, point in found:
        which = {"model": cell.model, "representation": cell.representation, **cell.axes}
        spec["overrides"].append({"cell": which, "set": dict(point.values)})
    yaml = YAML()
    yaml.default_flow_style, yaml.width = None, 1000
    yaml.dump(spec, text := io.StringIO())
    return text.getvalue()


def winner_sentences(results: Results) -> list[str]:
    return [
        f"The search for {search.entry.label} chose {_settings(search.winner.values)}."
        for search in results.searches
        if search.winner
    ]


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_setting(value)}" for name, value in values.items())


def _setting(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
