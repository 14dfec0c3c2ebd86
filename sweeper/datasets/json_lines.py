"""JSON Lines. Text stays text, even where it looks like a date."""

import glob
import io
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa
from duckdb.sqltypes import BIGINT, BOOLEAN, DOUBLE, VARCHAR, DuckDBPyType

from sweeper.datasets.engine import connect
from sweeper.errors import InputError

_READ = "read_json($path, format = 'newline_delimited', records = true, {})"


def read_json_lines(path: Path) -> pa.Table:
    values = {"path": glob.escape(str(path))}
    if not any(_lines(path)):
        raise InputError(f"{path} is empty")
    try:
        with connect() as database:
            survey = _READ.format("sample_size = -1, map_inference_threshold = -1")
            found = database.sql(f"FROM {survey}", params=values)
            types = {n: str(_plain(t)) for n, t in zip(found.columns, found.types, strict=True)}
            query = f"FROM {_READ.format('columns = $types')}"
            return database.sql(query, params={**values, "types": types}).to_arrow_table()
    except duckdb.Error as error:
        raise InputError(_explain(path, error)) from error


def line_of(path: Path, row: int) -> int:
    return next(islice(_lines(path), row, None))[0]


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with io.BufferedReader(pa.input_stream(path)) as stream:
        yield from ((number, line) for number, line in enumerate(stream, 1) if line.strip())


def _plain(kind: DuckDBPyType) -> DuckDBPyType:
    """`kind`, with text in place of every type that was guessed from text."""
    children = kind.children if kind.id in ("list", "struct") else []
    plain = {name: _plain(child) for name, child in children if isinstance(child, DuckDBPyType)}
    if kind.id == "list":
        return duckdb.list_type(*plain.values())
    if kind.id == "struct":
        return duckdb.struct_type(plain)
    return kind if kind in (BIGINT, BOOLEAN, DOUBLE) else VARCHAR


def _explain(path: Path, error: duckdb.Error) -> str:
    """DuckDB's own line numbers leave out blank lines, so the line is looked up."""
    for number, line in _lines(path):
        try:
            if not isinstance(json.loads(line.decode()), dict):
                raise ValueError("it is not an object")
        except ValueError as cause:
            return (
                f"{path}, line {number}: JSON Lines need one whole object on each line, "
                f"with no array around them, in UTF-8: {getattr(cause, 'msg', cause)}"
            )
    return f"{path} cannot be read: {str(error).splitlines()[0]}"
