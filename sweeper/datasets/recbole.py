"""RecBole's atomic files: NAME.inter, or NAME.PART.inter for three parts, and NAME.item."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sweeper.datasets.catalog import Products
from sweeper.datasets.events import as_log, catalog_columns, wanted_columns
from sweeper.datasets.reading import Reading
from sweeper.datasets.settings import Csv, FieldSettings, RecBole
from sweeper.datasets.tables import Table, Wanted, joined, read_table
from sweeper.datasets.times import Times
from sweeper.errors import InputError

_TYPES = ("token", "token_seq", "float", "float_seq")
_USUAL_PARTS = (("train", "valid", "test"), ("train", "validation", "test"))


def files_of(dataset: RecBole) -> dict[str, list[Path]]:
    events = _event_files(dataset)
    files = {"path": events}
    name = events[0].with_suffix("") if len(events) > 1 else events[0]
    if name.with_suffix(".item").is_file():
        files["catalog"] = [name.with_suffix(".item")]
    elif dataset.tags:
        raise InputError(f"dataset.tags needs {name.with_suffix('.item')}, which does not exist")
    return files


def read_recbole(dataset: RecBole, live: Sequence[Path] = ()) -> Reading:
    """The dataset's own events, or the sessions in progress in the files `live`."""
    files = files_of(dataset) if not live or dataset.tags or dataset.item_fields else {}
    dataset = _with_defaults(dataset)
    products = None
    if "catalog" in files and (dataset.tags or dataset.item_fields):
        item = dataset.columns.item
        table = _atomic(files["catalog"][0], catalog_columns(dataset, item, dataset.tags))
        products = Products(table, item, dataset.tags, dataset.separator)
    parts = [_atomic(file, wanted_columns(dataset)) for file in live or files["path"]]
    table, description = joined(parts), "a log in RecBole's atomic files"
    if live or len(parts) == 1:
        return as_log(table, dataset, products, description, live=bool(live))

    # The files decide what is held out, whatever their times say: so the times become ranks, and
    # each file's come after those of the file before it.
    part = np.repeat(np.arange(len(parts)), [len(part) for part in parts])

    def by_part(times: Times) -> Times:
        ranks = np.unique(times.values, return_inverse=True)[1]
        return Times(part * len(table) + ranks, None, times.tiebreakers)

    if dataset.session_gap:
        raise InputError("dataset.session_gap cannot cut pre-split files; remove it")
    reading = as_log(table, dataset, products, description, retime=by_part)
    return replace(reading, cuts=(len(table), 2 * len(table)))


def _event_files(dataset: RecBole) -> list[Path]:
    folder = dataset.path
    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        raise InputError(f"dataset.path: {folder} does not exist")
    found = sorted(folder.glob("*.inter"))
    for parts in [dataset.parts] if dataset.parts else _USUAL_PARTS:
        matches = [[f for f in found if f.name.endswith(f".{part}.inter")] for part in parts]
        if all(len(files) == 1 for files in matches):
            return [files[0] for files in matches]
    if len(found) == 1 and not dataset.parts:
        return found
    names = ", ".join(file.name for file in found) or "none"
    raise InputError(
        f"dataset.path: {folder} must hold one NAME.inter, or NAME.PART.inter for train, valid "
        f"and test (dataset.parts names others); it has {names}"
    )


def _with_defaults(dataset: RecBole) -> RecBole:
    """As RecBole writes them: one separator throughout, and pages in the items' column."""

    def separated(fields: dict[str, FieldSettings]) -> dict[str, FieldSettings]:
        return {
            name: field.model_copy(update={"separator": field.separator or dataset.separator})
            for name, field in fields.items()
        }

    columns = dataset.columns
    if dataset.item_events and not columns.page:
        columns = columns.model_copy(update={"page": columns.item})
    fields = {"fields": separated(dataset.fields), "item_fields": separated(dataset.item_fields)}
    return dataset.model_copy(update={"columns": columns, **fields})


def _atomic(file: Path, wanted: Wanted) -> Table:
    def untyped(cell: str) -> str:
        name, _, kind = cell.rpartition(":")
        if kind not in _TYPES or not name:
            raise InputError(
                f"{file}, line 1: {cell!r} is not NAME:TYPE with a type of {', '.join(_TYPES)}"
            )
        if name == "item_id_list":
            raise InputError(f"{file} has a row for each prefix; give one row for each event")
        return name

    return read_table([file], wanted, "tsv", Csv(separator="\t", skip=0), rename=untyped)
