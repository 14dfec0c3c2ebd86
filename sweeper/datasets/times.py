"""A table's time columns as numbers that sort as the times do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nonitem_models.log import Flags
from sweeper.datasets.coded import TEXT
from sweeper.datasets.engine import compute
from sweeper.datasets.settings import TICKS_PER_SECOND
from sweeper.datasets.tables import Table
from sweeper.errors import InputError

# Since 1970. No number lies between the years 1990 and 2100 in two of the units.
_PLAUSIBLE_SECONDS = (631_152_000, 4_102_444_800)
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_WHOLE = r"^-?\d{1,18}$|^[1-8]\d{18}$"
_DATE = r"^\d{4}[-/]\d"
_ISO = r"""epoch_ns(coalesce(
    try_cast(cell AS TIMESTAMPTZ_NS),
    try_cast(regexp_replace(cell, ' ([+-][\d:]+)$', '\1') AS TIMESTAMPTZ_NS)))"""


@dataclass(frozen=True)
class Times:
    values: NDArray[Any]  # int64 or float64
    ticks_per_second: int | None = None
    tiebreakers: Sequence[NDArray[Any]] = ()


def has_time(table: Table, name: str) -> Flags:
    column = _column(table, name)
    filled = (
        pc.not_equal(column, "")
        if column.type == TEXT
        else pc.invert(column.is_null(nan_is_null=True))
    )
    return np.asarray(filled.fill_null(False))


def read_times(table: Table, names: Sequence[str], time_format: str | None, rows: Flags) -> Times:
    """The times of all rows. Only the flagged `rows` must have one; the others' are arbitrary."""
    times = _parse(table, names[0], time_format, rows)
    tiebreakers = list(times.tiebreakers)
    for name in names[1:]:
        if (missing := rows & ~has_time(table, name)).any():
            table.refuse(missing, f"{name} is empty, but columns.time breaks ties by it")
        column = _column(table, name)
        if column.type != TEXT or re.search(f"{_NUMBER}|{_DATE}", _first(column, rows)):
            later = _parse(table, name, None, rows)
            tiebreakers += [later.values, *later.tiebreakers]
        else:  # such as a time of day, whose hour may lack its leading zero
            padded = pc.replace_substring_regex(column, r"^(\d:)", r"0\1")
            tiebreakers.append(np.asarray(pc.rank(padded, tiebreaker="dense")))
    return Times(times.values, times.ticks_per_second, tiebreakers)


def _column(table: Table, name: str) -> pa.ChunkedArray:
    """As numbers or as timestamps if it was stored so, and otherwise as trimmed text."""
    column = table.data[name]
    kinds = (pa.types.is_signed_integer, pa.types.is_floating, pa.types.is_timestamp)
    if any(is_kind(column.type) for is_kind in kinds):
        return column
    if pa.types.is_nested(column.type):
        raise InputError(f"{table.source}: {name} holds lists or objects, not times")
    return pc.utf8_trim_whitespace(column.cast(TEXT))


def _first(column: pa.ChunkedArray, rows: Flags) -> str:
    return str(column[int(rows.argmax())].as_py())


def _parse(table: Table, name: str, time_format: str | None, rows: Flags) -> Times:
    column = _column(table, name)
    unit = TICKS_PER_SECOND.get(time_format or "")
    tiebreakers: list[NDArray[Any]] = []
    if pa.types.is_timestamp(column.type):
        parsed, unit = (
            column.cast(pa.int64()),
            1000 ** ["s", "ms", "us", "ns"].index(column.type.unit),
        )
        why = "is no time"
    elif time_format and not unit:
        parsed, unit = _by_pattern(column.cast(TEXT), time_format), 10**9
        why = f"does not fit time_format {time_format}"
    elif column.type != TEXT:
        parsed = column.cast(pa.float64() if pa.types.is_floating(column.type) else pa.int64())
        why = "is no time"
    elif unit or re.search(_NUMBER, _first(column, rows)):
        parsed, tiebreakers = _numbers(column)
        why = "is not a number, as the times before it are"
    else:
        parsed, unit = compute(f"try({_ISO})", column), 10**9
        why = (
            "is neither a number nor an ISO 8601 time; set dataset.time_format to its pattern, "
            "such as '%d.%m.%Y %H:%M:%S' for day first or '%m/%d/%Y %H:%M:%S' for month first"
        )
    if (bad := rows & ~np.asarray(pc.is_finite(parsed).fill_null(False))).any():
        table.refuse(bad, f"{name} {_first(column, bad)!r} {why}")
    values = parsed.fill_null(0).to_numpy()
    return Times(values, unit or _unit_by_size(values[rows]), tiebreakers)


def _by_pattern(column: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    try:
        return compute("epoch_ns(try_strptime(cell, $pattern))", column, pattern=pattern)
    except duckdb.Error as error:
        raise InputError(f"dataset.time_format: {error}") from error


def _numbers(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, list[NDArray[Any]]]:
    """Null where a cell is none. Decimals come with their last digits, which a float may lose."""
    if pc.all(pc.match_substring_regex(column, _WHOLE)).as_py():
        return column.cast(pa.int64()), []
    numbers = pc.if_else(pc.match_substring_regex(column, _NUMBER), column, None)
    exact = "try_cast(cell AS DECIMAL(38, 12))"
    lost = compute(f"coalesce(({exact} - try_cast(cell::DOUBLE AS HUGEINT))::DOUBLE, 0)", numbers)
    return numbers.cast(pa.float64()), [lost.to_numpy()]


def _unit_by_size(values: NDArray[Any]) -> int | None:
    low, high = _PLAUSIBLE_SECONDS
    first, last = values.min().item(), values.max().item()
    units = TICKS_PER_SECOND.values()
    return next((unit for unit in units if low * unit <= first and last < high * unit), None)
