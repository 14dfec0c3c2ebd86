"""The figures of embeddings: t-SNE maps and heat maps of distances."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import pandas as pd

from sweeper.report import wording as say
from sweeper.report.charts import (
    PALETTE,
    Axis,
    HeatMaps,
    Matrix,
    Panel,
    Plot,
    Point,
    Series,
    Style,
    palette,
)
from sweeper.report.embeddings import RANDOM, compared_cells, compared_runs
from sweeper.report.results import Results

OTHER = Style("#c4c9cf", "o")

Trial = tuple[str, int | None]  # a cell's name, or `RANDOM`, and a seed


def tsne(maps: dict[str, pd.DataFrame]) -> Plot | None:
    if not maps:
        return None
    counts = Counter(tag for frame in maps.values() for tag in frame["tag"] if tag)
    common = palette(tag for tag, _ in counts.most_common(len(PALETTE)))
    styles = {tag: style.dots for tag, style in common.items()}
    panels = []
    for title, frame in maps.items():
        # A map has no units, so each fills its panel.
        place = frame[["x", "y"]]
        place = ((place - place.min()) / (place.max() - place.min())).fillna(0.5)
        groups = defaultdict(list)
        for row in say.rows(frame.assign(x=place["x"], y=place["y"]).sort_values("page")):
            style = styles.get(row["tag"], OTHER)
            style = replace(style, size=1.1 if row["page"] else 0.6, outlined=row["page"])
            note = f"{'page' if row['page'] else 'item'} {row['id']} {row['tag']}"
            groups[style].append(Point(row["x"], row["y"], note=note))
        panels.append(Panel(title, [Series(style, points) for style, points in groups.items()]))
    items = max(int((~frame["page"]).sum()) for frame in maps.values())
    pages = max(int(frame["page"].sum()) for frame in maps.values())
    untagged = any(tag not in styles for frame in maps.values() for tag in frame["tag"])
    axis = Axis.over("", [0, 1], "none")
    return Plot(
        name="tsne",
        caption=f"t-SNE of the {items:,} most frequent items"
        + (f" and, larger and outlined, the {pages:,} most frequent pages" if pages else "")
        + ", by their broadest tag. Neighbours are alike; longer distances mean little.",
        legend=styles | ({"other or no tag": OTHER} if untagged and styles else {}),
        x=axis,
        y=axis,
        panels=panels,
    )


def similarity(results: Results, table: pd.DataFrame) -> Iterator[HeatMaps]:
    if table.empty:
        return
    distance: dict[tuple[Trial, Trial], float] = {}
    for row in say.rows(table):
        one, other = (row["cell"], row["seed"]), (row["other"], row["other_seed"])
        distance[one, other] = distance[other, one] = row["distance"]

    def between(ones: list[Trial], others: list[Trial]) -> float:
        pairs = [(a, b) for a in ones for b in others if a != b]
        # Trials of one seed may start from the same weights, and would look alike for that.
        pairs = [(a, b) for a, b in pairs if a[1] != b[1]] or pairs
        return fmean(distance[pair] for pair in pairs) if pairs else math.nan

    def matrix(title: str, sets: dict[str, list[Trial]]) -> Matrix:
        groups: list[list[Trial]] = [*sets.values(), [(RANDOM, None)]]
        return Matrix(title, [*sets, RANDOM], [[between(a, b) for b in groups] for a in groups])

    cells = compared_cells(results)
    by_model: dict[str, dict[str, list[Trial]]] = defaultdict(dict)
    by_representation: dict[str, dict[str, list[Trial]]] = defaultdict(dict)
    for entry in cells:
        model, representation = entry.cell.model, entry.cell.representation
        trials = [(entry.name, run.seed) for run in compared_runs(entry)]
        by_model[model][representation] = by_representation[representation][model] = trials
    by_seed = {
        entry.name: {f"seed {run.seed}": [(entry.name, run.seed)] for run in compared_runs(entry)}
        for entry in filter(None, [results.best(cells)])
    }
    across = {"representations": by_model, "models": by_representation, "seeds": by_seed}
    high = float(table["distance"].max())
    for what, panels in across.items():
        if matrices := [matrix(title, sets) for title, sets in panels.items() if len(sets) > 1]:
            diagonal = "" if what == "seeds" else " The diagonal compares seeds of one cell."
            yield HeatMaps(
                name=f"similarity_{what}",
                caption=f"Distance between item embeddings across {what}, on "
                f"{table['items'].iloc[0]:,} sampled items; 0 is the same space.{diagonal}",
                panels=matrices,
                high=high,
            )
