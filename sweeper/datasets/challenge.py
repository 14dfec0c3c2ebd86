"""The Coveo challenge's own files and metrics: a test file in, a submission out."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nonitem_models.metrics import coverage, popularity_bias
from sweeper.datasets import coveo
from sweeper.datasets.coded import CODED_TEXT, TEXT
from sweeper.datasets.reading import Reading
from sweeper.datasets.settings import Coveo
from sweeper.datasets.tables import Table
from sweeper.errors import InputError

CUTOFF = 20
Case = dict[str, Any]


def read_cases(path: Path, key: str, holds: type) -> list[Case]:
    """A JSON array of objects, each with a list of `holds` under `key`."""
    try:
        cases = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(cases, list) or not cases:
        raise InputError(f'{path} must be a JSON array of cases, each with a list "{key}"')
    for number, case in enumerate(cases, 1):
        values = case.get(key) if isinstance(case, dict) else None
        if not isinstance(values, list) or not all(isinstance(value, holds) for value in values):
            what = "events" if holds is dict else "product ids"
            raise InputError(f'{path}, case {number}: "{key}" must be a list of {what}')
    return cases


def as_reading(dataset: Coveo, cases: Sequence[Case], path: Path) -> Reading:
    """The cases as sessions, whose ids are their positions: two cases may share a session."""

    def table(columns: Sequence[str], searches: bool) -> Table:
        events = [
            event | {coveo.SESSION: position}
            for position, case in enumerate(cases)
            for event in case["query"]
            if bool(event.get("is_search")) == searches
        ]
        data = {
            name: pa.array(
                [_cell(e.get(name)) for e in events], TEXT if name == coveo.TIME else CODED_TEXT
            )
            for name in columns
        }
        return Table(
            pa.table(data), str(path), lambda row: f"{path}, case {events[row][coveo.SESSION] + 1}"
        )

    browsing, searches = table(coveo.BROWSING, False), table(coveo.SEARCHING, True)
    return coveo.as_coveo_log(dataset, browsing, searches, live=True)


def submission(cases: Sequence[Case], labels: Sequence[Sequence[str]]) -> list[Case]:
    return [case | {"label": list(label)} for case, label in zip(cases, labels, strict=True)]


def popularity(dataset: Coveo) -> dict[str, int]:
    """Each product's events in the browsing file."""
    products = coveo.read_product_events(dataset)
    counts = np.bincount(products.codes + 1)[1:]
    return dict(zip(products.values.to_pylist(), counts.tolist(), strict=True))


def metrics(
    predictions: Sequence[Sequence[str]],
    truths: Sequence[Sequence[str]],
    catalog: Sequence[str],
    counts: Mapping[str, int],
) -> dict[str, float]:
    """As the organisers define them: means over all cases, of lists cut to 20."""
    lists = [list(listed[:CUTOFF]) for listed in predictions]
    reciprocal_ranks, f1s = [], []
    for listed, truth in zip(lists, truths, strict=True):
        reciprocal_ranks.append(
            1 / (listed.index(truth[0]) + 1) if truth and truth[0] in listed else 0
        )
        # The harmonic mean of hits / 20 and hits / distinct true products.
        f1s.append(2 * len(set(listed) & set(truth)) / (CUTOFF + len(set(truth))))

    products = list(
        dict.fromkeys([*catalog, *counts, *(sku for listed in lists for sku in listed)])
    )
    place = {sku: i for i, sku in enumerate(products)}
    top = np.array([[place[sku] for sku in row] + [-1] * (CUTOFF - len(row)) for row in lists])
    return {
        "mrr": float(np.mean(reciprocal_ranks)),
        "f1_at_20": float(np.mean(f1s)),
        "coverage_at_20": coverage(np.where(top < len(catalog), top, -1), len(catalog)),
        "popularity_bias_at_20": popularity_bias(
            top, np.array([counts.get(p, 0) for p in products])
        ),
    }


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
