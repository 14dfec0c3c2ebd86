"""Files of any format as one table, which knows where each of its rows came from."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from nonitem_models.log import Flags
from sweeper.datasets import json_lines
from sweeper.datasets.coded import CODED_TEXT, TEXT, Coded
from sweeper.datasets.delimited import Delimited, plain_name
from sweeper.datasets.engine import compute
from sweeper.datasets.files import format_of
from sweeper.datasets.settings import Csv, Format
from sweeper.errors import InputError, nearest

MAX_ROWS = 250_000_000


@dataclass(frozen=True)
class Wanted:
    """The columns to read, by the spec's names for them."""

    needed: Collection[str] = ()
    optional: Collection[str] = ()
    times: Collection[str] = ()  # nearly all distinct, so not worth a dictionary
    omissible: Collection[str] = ()  # needed, except as JSON keys, which go unsaid when empty

    def find(self, names: Sequence[str], source: object, keys: bool = False) -> dict[str, int]:
        """Where each stands among `names`. Case and outer spaces count only between twins."""
        found = {}
        for name in [*self.needed, *self.optional]:
            places = [i for i, other in enumerate(names) if other == name] or [
                i for i, other in enumerate(names) if plain_name(other) == plain_name(name)
            ]
            if len(places) > 1:
                raise InputError(f"{source} has {len(places)} columns named {name}; rename one")
            if places:
                found[name] = places[0]
            elif name in self.needed and not (keys and name in self.omissible):
                raise InputError(f"{source} has no column {name}; {nearest(name, names)}")
        return found


@dataclass(frozen=True)
class Table:
    data: pa.Table
    source: str
    where: Callable[[int], str]  # a row's file and line
    warning_on_ties: str | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return int(self.data.num_rows)

    def __contains__(self, name: str) -> bool:
        return name in self.data.column_names

    def text(self, name: str | None) -> Coded:
        """A column as text, with lists as JSON. One that the table lacks is empty."""
        if name is None or name not in self:
            return Coded.empty(len(self))
        column = self.data[name]
        if pa.types.is_floating(column.type):
            numbers = column.to_numpy()
            if (rounded := np.abs(numbers) > 2.0 ** (np.finfo(numbers.dtype).nmant + 1)).any():
                self.refuse(
                    rounded,
                    f"{name} is too long for a float, so it has lost digits; save it as text",
                )
        return Coded.of(_as_text(column))

    def refuse(self, rows: Flags, why: str) -> NoReturn:
        """Stop at the first of the flagged rows."""
        count = np.count_nonzero(rows)
        more = f" ({count:,} rows are like this)" if count > 1 else ""
        raise InputError(f"{self.where(int(rows.argmax()))}: {why}{more}")


def read_table(
    files: Sequence[Path],
    wanted: Wanted,
    format: Format | None = None,
    csv: Csv | None = None,
    *,
    whole: bool = False,
    rename: Callable[[str], str] = str,
) -> Table:
    """The wanted columns of `files`; if `whole`, all, and `wanted` only finds the header."""
    tables = []
    for file in files:
        kind = format_of(file, format)
        try:
            if kind in ("csv", "tsv"):
                tables.append(_delimited(file, csv or Csv(), wanted, whole, rename))
            elif kind == "parquet":
                tables.append(_parquet(file, wanted, whole))
            else:
                tables.append(_json(file, wanted, whole))
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{file} cannot be read as {kind}: {error}") from error
        _refuse_too_many(sum(map(len, tables)), file)
    return joined(tables)


def joined(tables: Sequence[Table]) -> Table:
    """One below the other. A column that some of them lack is empty there."""
    source = tables[0].source + (f" and {len(tables) - 1} more" if len(tables) > 1 else "")
    starts = [0, *accumulate(map(len, tables))]
    places = [table.where for table in tables]

    def where(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return places[part](row - starts[part])

    parts = [table.data for table in tables]
    for name in {name for part in parts for name in part.column_names}:
        # A file whose ids all look like numbers may have been saved with them as numbers.
        kinds = {part[name].type for part in parts if name in part.column_names}
        if len(kinds) > 1 and any(map(_is_text, kinds)):
            parts = [_with_text(part, name) for part in parts]
    try:
        return Table(pa.concat_tables(parts, promote_options="permissive"), source, where)
    except pa.ArrowException as error:
        raise InputError(f"{source}: the files' columns differ in type: {error}") from error


def selected(data: pa.Table, found: dict[str, int]) -> pa.Table:
    return data.select(list(found.values())).rename_columns(list(found))


def _delimited(
    path: Path, options: Csv, wanted: Wanted, whole: bool, rename: Callable[[str], str]
) -> Table:
    file = Delimited.open(path, options, [*wanted.needed, *wanted.optional], rename)
    if whole:
        Wanted(optional=[*wanted.needed, *wanted.optional]).find(file.names, path)  # refuses twins
        found = {name: i for i, name in enumerate(file.names) if name}
    else:
        found = wanted.find(file.names, path)
    types = {i: TEXT if whole or name in wanted.times else CODED_TEXT for name, i in found.items()}
    schema = pa.schema({str(i): kind for i, kind in types.items()})
    data = _gather(file.batches(types), schema, path)
    data = selected(data, {name: list(types).index(i) for name, i in found.items()})
    return Table(data, str(path), lambda row: f"{path}, line {file.line_of(row)}")


def _parquet(path: Path, wanted: Wanted, whole: bool) -> Table:
    schema = pyarrow.parquet.read_schema(path)
    _refuse_too_many(pyarrow.parquet.read_metadata(path).num_rows, path)
    found = {n: i for i, n in enumerate(schema.names)} if whole else wanted.find(schema.names, path)
    names = list(dict.fromkeys(schema.names[i] for i in found.values()))
    repetitive = [schema.names[i] for name, i in found.items() if name not in wanted.times]
    repetitive = [name for name in repetitive if not whole and _is_text(schema.field(name).type)]
    data = pyarrow.parquet.ParquetFile(path, read_dictionary=repetitive).read(names)
    data = selected(data, {name: names.index(schema.names[i]) for name, i in found.items()})
    return Table(data, str(path), lambda row: f"{path}, row {row + 1}")


def _json(path: Path, wanted: Wanted, whole: bool) -> Table:
    data = json_lines.read_json_lines(path)
    if not whole:
        data = selected(data, wanted.find(data.column_names, path, keys=True))
    return Table(data, str(path), partial(_json_line, path))


def _json_line(path: Path, row: int) -> str:
    return f"{path}, line {json_lines.line_of(path, row)}"


def _gather(batches: Iterable[pa.RecordBatch], schema: pa.Schema, path: Path) -> pa.Table:
    gathered, rows = [], 0
    for batch in batches:
        gathered.append(batch)
        rows += batch.num_rows
        _refuse_too_many(rows, path)
    return pa.Table.from_batches(gathered, schema)


def _refuse_too_many(rows: int, path: Path) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path}: the log has over {MAX_ROWS:,} rows; give a shorter period")


def _is_text(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in (pa.string(), TEXT)


def _with_text(data: pa.Table, name: str) -> pa.Table:
    if name not in data.column_names:
        return data
    return data.set_column(data.column_names.index(name), name, _as_text(data[name]).cast(TEXT))


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if _is_text(column.type):
        return column
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        return compute("to_json(cell)::VARCHAR", column)
    if pa.types.is_floating(column.type):
        # pandas saves whole numbers as floats as soon as one cell of their column is empty.
        whole = "CASE WHEN cell = trunc(cell) THEN try_cast(cell AS HUGEINT)::VARCHAR END"
        return compute(
            f"CASE WHEN NOT isnan(cell) THEN coalesce({whole}, cell::VARCHAR) END", column
        )
    return compute("cell::VARCHAR", column)
