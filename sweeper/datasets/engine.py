"""DuckDB, set up to give the same answer everywhere and to stay off the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa


@contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    with TemporaryDirectory(prefix="sweeper-") as spill:
        config: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "arrow_large_buffer_size": True,
            "temp_directory": spill,
        }
        with duckdb.connect(config=config) as database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield database


def compute(expression: str, column: pa.Array | pa.ChunkedArray, **values: str) -> pa.ChunkedArray:
    """An SQL expression of `cell` and the `$values`, for each cell of `column`."""
    with connect() as database:
        database.register("cells", pa.table({"cell": column}))
        return database.sql(f"SELECT {expression} FROM cells", params=values).to_arrow_table()[0]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
