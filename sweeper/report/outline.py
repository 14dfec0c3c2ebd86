"""What the report shows, in which order. A new section is one more entry in `sections`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from sweeper.console import count
from sweeper.report import embedding_figures, figures, provenance, search, sheets
from sweeper.report.charts import Chart
from sweeper.report.results import Results
from sweeper.report.sheets import Sheet
from sweeper.report.tables import Tables
from sweeper.report.view import View


@dataclass(frozen=True)
class Folded:
    """A table for the reader who asks for it."""

    title: str
    sheet: Sheet


Block = Chart | Sheet | Folded | str


@dataclass(frozen=True)
class Section:
    anchor: str  # its name in the menu, too
    title: str
    by_metric: dict[str, list[Block]]  # the reader sees one metric's at a time
    fixed: list[Block]


class Outline:
    def __init__(self, results: Results, tables: Tables, maps: dict[str, pd.DataFrame]) -> None:
        self.results = results
        self.views = {metric: View(results, tables, metric) for metric in results.metrics}
        self.main = main = self.views[results.plan.select]
        heat_maps = embedding_figures.similarity(results, tables.similarity)
        sections = [
            self._section("Scores", "Scores", lambda v: [sheets.scores(v), sheets.baselines(v)]),
            self._section("Gains", "What pages add", _gains),
            self._section("Noise", "How much noise the gain survives", _noise),
            self._section("Slices", "Where the scores come from", lambda v: [sheets.slices(v)]),
            self._section("Seeds", "Each seed", lambda v: [figures.seeds(v)]),
            self._section(
                "Training", "Training", lambda v: [figures.cost(v)], [figures.learning(main)]
            ),
            self._section("Search", "Hyperparameter search", fixed=search.blocks(main)),
            self._section(
                "Embeddings", "Embeddings", fixed=[embedding_figures.tsne(maps), *heat_maps]
            ),
            self._section(
                "Problems", "Failed, collapsed and missing trials", fixed=_problems(main)
            ),
            self._section("Data", "Data, settings and versions", fixed=_provenance(results)),
        ]
        self.sections = [s for s in sections if s.fixed or s.by_metric[main.metric]]

    def charts(self) -> list[Chart]:
        """Those of the selecting metric."""
        blocks = (b for s in self.sections for b in [*s.by_metric[self.main.metric], *s.fixed])
        return [block for block in blocks if isinstance(block, Chart)]

    def paper_sheets(self) -> list[Sheet]:
        main, results = self.main, self.results
        # At a cutoff of 1 all three metrics are the same number.
        usual = [m for m in results.case_metrics if not m.startswith("mrr_at") and m != "ndcg_at_1"]
        found = [
            sheets.scores(main),
            sheets.all_metrics([self.views[metric] for metric in usual]),
            sheets.gains(main),
            sheets.noise(main, "all"),
            sheets.noise(main, "test"),
            sheets.slices(main),
            search.winners(main),
            *provenance.data(results),
        ]
        return [sheet for sheet in found if sheet]

    def _section(
        self,
        anchor: str,
        title: str,
        by_metric: Callable[[View], Iterable[Block | None]] = lambda view: (),
        fixed: Iterable[Block | None] = (),
    ) -> Section:
        blocks = {name: [b for b in by_metric(view) if b] for name, view in self.views.items()}
        if blocks[self.main.metric]:
            for name, view in self.views.items():
                none = f"{view.label} has no value per test case, so it is not compared."
                blocks[name] = blocks[name] or [none]
        return Section(anchor, title, blocks, [block for block in fixed if block])


def _gains(view: View) -> Iterator[Block | None]:
    yield figures.gains(view)
    for rival, words in sheets.RIVALS.items():
        yield _folded(f"Tests against {words}", sheets.against(view, rival))
    yield _folded("Where the two tests disagree", sheets.disagreements(view))


def _noise(view: View) -> Iterator[Block | None]:
    for noise_in in ("all", "test"):
        yield figures.noise(view, noise_in)
        yield sheets.noise(view, noise_in)


def _problems(view: View) -> Iterator[Block | None]:
    found = list(provenance.problems(view))
    for sheet in found:
        yield sheet if len(sheet.rows) <= 12 else _folded(sheet.name.capitalize(), sheet)
    if not found:
        yield "Every trial finished, and none collapsed."
    if stale := view.results.stale:
        yield f"Left out: {count(stale, 'stored trial')} that the latest plan does not ask for."


def _provenance(results: Results) -> Iterator[Block]:
    yield from provenance.data(results)
    yield Folded("Settings", provenance.settings(results))
    yield Folded("Versions", provenance.versions(results))


def _folded(title: str, sheet: Sheet | None) -> Folded | None:
    return Folded(title, sheet) if sheet else None
