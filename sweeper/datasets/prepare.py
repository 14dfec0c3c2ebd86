"""From a spec's `dataset` and `split` to what trials and reports need."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import nonitem_models
from nonitem_models.log import Log, Vectors
from sweeper.datasets import cache, coveo, demo, events, movielens, protocol, recbole
from sweeper.datasets.cases import case_flags, item_counts
from sweeper.datasets.files import digest_of_files
from sweeper.datasets.leaks import leak_signs
from sweeper.datasets.listed import item_tags
from sweeper.datasets.prepared import Prepared, digest_of, from_arrays, to_arrays
from sweeper.datasets.reading import Reading
from sweeper.datasets.settings import (
    Coveo,
    Dataset,
    Demo,
    Events,
    MovieLens,
    RecBole,
    SplitSettings,
    Tabular,
)
from sweeper.datasets.text import model_files
from sweeper.errors import InputError
from sweeper.records import Counts, DataSummary

__all__ = ["Prepared", "data_tables", "prepare"]

Files = Mapping[str, list[Path]]
_PATHS: dict[str, Any] = {"path": True, "tables": True, "catalog": {"path"}}


def prepare(dataset: Dataset, split: SplitSettings) -> Prepared:
    """Read, filter and split, or take the result from the cache.

    Raises `InputError` for bad files and for a split without cases.
    """
    if isinstance(dataset, Demo):
        return _filter_and_split(demo.read_demo(dataset), dataset, split)
    try:
        files = _files(dataset)
        stamps = _stamps(files)
        entry = cache.entry("prepared", *_origin(dataset, split, files))
        if arrays := cache.load(entry):
            return from_arrays(arrays)
        prepared = _filter_and_split(_read(dataset, files), dataset, split)
        # A log that grew meanwhile is no longer the one that the entry is named after.
        if _stamps(_files(dataset)) == stamps:
            cache.save(entry, to_arrays(prepared))
    except OSError as error:
        raise InputError(f"the dataset cannot be read: {error}") from error
    return prepared


def _files(dataset: MovieLens | Events | RecBole | Coveo) -> Files:
    match dataset:
        case MovieLens():
            return movielens.files_of(dataset)
        case Events():
            return events.files_of(dataset)
        case RecBole():
            return recbole.files_of(dataset)
        case Coveo():
            return coveo.files_of(dataset)


def _read(dataset: MovieLens | Events | RecBole | Coveo, files: Files) -> Reading:
    match dataset:
        case MovieLens():
            return movielens.read_movielens(dataset.path or files["path"][0])
        case Events():
            return events.read_events(dataset)
        case RecBole():
            return recbole.read_recbole(dataset)
        case Coveo():
            return coveo.read_coveo(dataset)


def _stamps(files: Files) -> list[tuple[Path, int, int]]:
    return [(f, f.stat().st_size, f.stat().st_mtime_ns) for found in files.values() for f in found]


def _origin(dataset: Dataset, split: SplitSettings, files: Files) -> list[object]:
    """All that prepared data depends on: settings, bytes and code, but no path."""
    library = Path(nonitem_models.__file__).parent
    code = sorted(Path(__file__).parent.rglob("*.py"))
    code += [library / name for name in ("log.py", "filters.py", "splits.py")]
    if isinstance(dataset, Tabular):
        code += model_files(dataset.text_model)
    return [
        dataset.model_dump(mode="json", exclude=_PATHS),
        split.model_dump(mode="json"),
        {key: digest_of_files(found) for key, found in files.items()},
        digest_of_files(code),
        [version(package) for package in ("duckdb", "numpy", "pyarrow")],
    ]


def _filter_and_split(reading: Reading, dataset: Dataset, split: SplitSettings) -> Prepared:
    read = _counts(reading.log, sum(reading.dropped.values()), len(reading.empty_sessions))
    reading = replace(reading, warnings=[*reading.warnings, *_empty_fields(reading.log)])
    reading = protocol.apply(protocol.filtering(dataset), reading)
    kind = split.kind or (
        "time" if split.cuts else "files" if reading.cuts else dataset.default_split
    )
    divide = protocol.splitter(reading, kind, split)
    log, warnings = reading.log, list(reading.warnings)
    if isinstance(dataset, MovieLens):
        log = movielens.with_pages(log, grouped=dataset.pages == "group")
        warnings.append(movielens.WARNING)
    elif dataset.has_pages and (log.items >= 0).all():
        warnings.append("No page is left in the log, so every representation equals items_only.")
    else:
        warnings += leak_signs(log).warnings()
    parts = divide(log)
    protocol.require_cases(log, parts, kind, reading.dropped)
    summary = DataSummary(
        description=reading.description,
        read=read,
        kept=_counts(log),
        dropped=reading.dropped,
        candidates=int(np.count_nonzero(item_counts(log, parts))),
        valid_cases=len(parts.valid),
        test_cases=len(parts.test),
        warnings=warnings,
    )
    return Prepared(log, parts, digest_of(log, parts), summary, reading.session_ids)


def _empty_fields(log: Log) -> Iterator[str]:
    """Warnings. An empty field of vectors is refused, since it has no width to give a model."""
    for name, field in [*log.contents.fields.items(), *log.contents.item_fields.items()]:
        if isinstance(field, Vectors) and not field.values.shape[1]:
            raise InputError(f"the field {name} is empty on every event; check its column")
        if not len(field.values):
            yield f"The field {name} is empty on every event; check its column or its catalogue."


def data_tables(prepared: Prepared) -> dict[str, pd.DataFrame]:
    """`cases`: the test cases in order, with their slices. `items`: the candidates."""
    log, split = prepared.log, prepared.split
    ids = np.array(log.contents.item_ids, object)
    sessions = np.searchsorted(log.offsets, split.test.starts)
    counts = item_counts(log, split)
    candidates = np.flatnonzero(counts)
    cases = {
        "case": np.arange(len(split.test)),
        "session": prepared.session_ids.take(sessions).to_pylist(),
        "target": ids[log.items[split.test.stops]],
        **case_flags(log, split, split.test),
    }
    items = {
        "id": ids[candidates],
        "count": counts[candidates],
        "tags": item_tags(log.contents, candidates),
    }
    return {"cases": pd.DataFrame(cases), "items": pd.DataFrame(items)}


def _counts(log: Log, other_rows: int = 0, other_sessions: int = 0) -> Counts:
    per_item = np.bincount(log.items + 1)[1:]
    return Counts(
        events=len(log.events) + other_rows,
        sessions=log.n_sessions + other_sessions,
        item_events=int(per_item.sum()),
        page_events=len(log.events) - int(per_item.sum()),
        items=int(np.count_nonzero(per_item)),
    )
