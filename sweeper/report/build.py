"""Writes a sweep's report from the store."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sweeper.console import console
from sweeper.files import replace_file
from sweeper.report import embeddings, html, latex, pdf, search
from sweeper.report.outline import Outline
from sweeper.report.results import Results
from sweeper.report.tables import Tables
from sweeper.report.verdict import overview, verdict
from sweeper.store import Store

INDEX = "index.html"


@dataclass(frozen=True)
class Report:
    path: Path  # index.html
    verdict: list[str]  # plain sentences, the answer first
    overview: pd.DataFrame  # text columns, on the selecting metric
    winners: list[str]  # a sentence for each search that has ended


def write_report(store: Store, out: Path) -> Report:
    """Write `out/NAME/report/`, and show it in MLflow as an artifact of the best cell."""
    folder, cache = out / store.name / "report", out / store.name / "cache"
    results = Results(store)
    tables = Tables.of(results)
    outline = Outline(results, tables, embeddings.maps(results, cache))
    answer = verdict(outline.main)

    files = {name: text.encode() for name, text in tables.csv_files().items()}
    files["tables.tex"] = latex.render(outline.paper_sheets()).encode()
    if spec := search.winners_spec(results):
        files["winners.yaml"] = spec.encode()
    files |= {f"{chart.name}.pdf": pdf.render(chart) for chart in outline.charts()}
    files[INDEX] = html.render(outline, answer, files).encode()
    _replace_all(folder, files, cache / "files.txt")
    if results.winner:
        try:
            store.write_report(next(iter(results.winner.finished.values())), files)
        except Exception as error:  # whoever may only read the store still gets a report
            console.print(f"The report could not be added to MLflow: {store.tracking.why(error)}")
    winners = search.winner_sentences(results)
    return Report(folder / INDEX, answer.sentences, overview(outline.main), winners)


def _replace_all(folder: Path, files: dict[str, bytes], listing: Path) -> None:
    """A file of an earlier plan must not outlive it, and the user's own files must."""
    earlier = listing.read_text().split() if listing.exists() else []
    for path in folder.glob("*"):
        if path.name in earlier and path.name not in files:
            path.unlink()
    replace_file(listing, "\n".join(files).encode())
    for name, content in files.items():
        replace_file(folder / name, content)
