"""Tables from the stored embeddings: distances between spaces, and t-SNE maps."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from rich.progress import track

from nonitem_models.log import Floats
from sweeper.console import console
from sweeper.files import replace_file
from sweeper.records import Run
from sweeper.report.results import Entry, Results
from sweeper.stats.similarity import distances, unit_rows

SIMILARITY_ITEMS = 500
SIMILARITY_SEEDS = 10  # pairs of trials grow as the square
RANDOM, RANDOM_WIDTH = "random", 64
MAPPED_ITEMS, MAPPED_PAGES, MAPPED_CELLS = 500, 100, 4
TSNE_STEPS = 400


def compared_cells(results: Results) -> list[Entry]:
    """For each model and representation its best noise-0 cell, if there are further axes."""
    kinds: dict[tuple[str, str], list[Entry]] = {}
    for entry in results.at_noise(results.models, 0):
        kinds.setdefault((entry.cell.model, entry.cell.representation), []).append(entry)
    return [best for entries in kinds.values() if (best := results.best(entries))]


def compared_runs(entry: Entry) -> list[Run]:
    return list(entry.finished.values())[:SIMILARITY_SEEDS]


def similarity_table(results: Results) -> pd.DataFrame:
    """A row per pair of trials, and per trial with a random embedding."""
    columns = ["seed", "other", "other_seed", "distance", "items"]
    trials = [(e, run) for e in compared_cells(results) for run in compared_runs(e)]
    if not trials:
        return results.table([], columns)
    random = np.random.default_rng(0)
    ids = results.data_table(trials[0][0].data, "items")["id"]
    sample = ids.sample(min(SIMILARITY_ITEMS, len(ids)), random_state=random)

    def spaces() -> Iterator[Floats]:
        for _, run in trials:
            yield _vectors(results.store.embeddings(run, "item").set_index("id").loc[sample])
        yield random.normal(size=(len(sample), RANDOM_WIDTH))

    matrix = distances(spaces())
    others = [*((entry.name, run.seed) for entry, run in trials), (RANDOM, None)]
    rows = []
    for i, j in combinations(range(len(others)), 2):
        entry, run = trials[i]
        values = [run.seed, *others[j], matrix[i, j], len(sample)]
        rows.append((entry, dict(zip(columns, values, strict=True))))
    return results.table(rows, columns).astype({"seed": "Int64", "other_seed": "Int64"})


def maps(results: Results, cache: Path) -> dict[str, pd.DataFrame]:
    """By title, `id, page, tag, x, y` of the best model's cells, each with its best seed.

    Only the most frequent items are mapped: the rare ones have hardly moved from their start.
    """
    cells = compared_cells(results)
    lead = results.best(entry for entry in cells if entry.has_pages) or results.best(cells)
    if lead is None:
        return {}
    score = f"valid/{results.plan.select}"
    own = [entry for entry in cells if entry.cell.model == lead.cell.model]
    own.sort(key=lambda entry: (entry.has_pages, -entry.mean(score)))
    points = {}
    for entry in own[:MAPPED_CELLS]:
        run = max(entry.finished.values(), key=lambda run: run.metrics[score])
        points[f"{entry.name} seed={run.seed}"] = _points(results, entry, run)

    vectors = {title: unit_rows(_vectors(frame)) for title, frame in points.items()}
    files = {title: cache / f"tsne-{_digest(v)}.npy" for title, v in vectors.items()}
    if todo := [title for title, file in files.items() if not file.exists()]:
        for title in track(todo, "t-SNE of the embeddings", console=console):
            np.save(content := io.BytesIO(), _tsne(vectors[title]))
            replace_file(files[title], content.getvalue())
    for title, frame in points.items():
        frame[["x", "y"]] = np.load(files[title])
    return {title: frame[["id", "page", "tag", "x", "y"]] for title, frame in points.items()}


def _points(results: Results, entry: Entry, run: Run) -> pd.DataFrame:
    items = results.data_table(entry.data, "items").nlargest(MAPPED_ITEMS, "count")
    points = items.merge(results.store.embeddings(run, "item")[["id", "embedding"]], on="id")
    points["page"] = False
    if entry.has_pages and len(pages := results.store.embeddings(run, "page")):
        commonest = pages.head(MAPPED_PAGES).assign(page=True)
        points = pd.concat([points, commonest], ignore_index=True)
    # Of several tags the broadest, unless it is a root that every item has.
    # Without a catalogue only pages have tags.
    tagged = (items if items["tags"].map(len).any() else points[points["page"]])["tags"]
    counts = Counter(tag for tags in tagged for tag in set(tags))
    points["tag"] = [
        max(tags, key=lambda tag: counts[tag] % len(tagged), default="") for tags in points["tags"]
    ]
    return points


def _vectors(frame: pd.DataFrame) -> Floats:
    return np.stack(frame["embedding"].tolist())


def _digest(vectors: Floats) -> str:
    return hashlib.sha256(vectors.tobytes() + str(TSNE_STEPS).encode()).hexdigest()[:16]


def _tsne(vectors: Floats) -> Floats:
    # scikit-learn takes a second to import, which a cached map should not cost.
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

    if len(vectors) < 3:
        return np.eye(len(vectors), 2)
    perplexity = min(30, len(vectors) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=TSNE_STEPS, init="random", random_state=0)
    with threadpool_limits(1):  # threads gain little here, and stall on a busy machine
        layout: Floats = tsne.fit_transform(vectors)
    return layout
