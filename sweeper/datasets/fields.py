"""From cells of text to what pages and items carry: tags, lists of items and vectors."""

import re
from collections.abc import Callable
from typing import Literal, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nonitem_models.log import Field, Flags, Floats, Lists, Vectors, offsets_of
from sweeper.datasets.coded import TEXT, Coded, dense_ranks, first_rows
from sweeper.datasets.engine import compute
from sweeper.datasets.settings import FieldSettings
from sweeper.datasets.text import embed

Refuse = Callable[[Flags, str], NoReturn]  # stops at the first row with one of the flagged cells

_BRACKETS = "starts_with(cell, '[') AND ends_with(cell, ']')"
# JSON goes first for its escapes. DuckDB's own cast reads Python's single quotes, and bare words.
_LIST = f"""list_filter(list_transform(coalesce(
    CASE WHEN {_BRACKETS} THEN CASE
        WHEN contains(cell, '"') AND json_valid(cell) THEN from_json(cell, '["VARCHAR"]')
        ELSE try_cast(cell AS VARCHAR[]) END END,
    CASE WHEN $separator = '' THEN [cell] ELSE string_split(cell, $separator) END
), lambda part: trim(part)), lambda part: part <> '')"""
_VECTOR = f"""try_cast(CASE
    WHEN trim(cell, '[] ') = '' THEN []
    WHEN {_BRACKETS} AND contains(cell, ',') THEN string_split(trim(cell, '[] '), ',')
    ELSE regexp_split_to_array(trim(cell, '[] '), $between) END AS FLOAT[])"""


def parse_field(cells: Coded, settings: FieldSettings, text_model: str, refuse: Refuse) -> Field:
    """The field with a row for each of `cells.values`, and a last one for the empty cell.

    Lists and vectors are numbered in sorted order, however their cells spelt them.
    """
    if settings.type == "text":
        return _distinct_vectors(embed(cells.values.to_pylist(), text_model))
    if settings.type == "vector":
        return _distinct_vectors(_vectors(cells, settings, refuse))
    return parse_lists(cells.values, settings.type, settings.separator)


def parse_lists(cells: pa.Array, kind: Literal["tags", "items"], separator: str | None) -> Lists:
    expression = f"list_sort(list_distinct({_LIST}))" if kind == "tags" else _LIST
    with_empty = pa.concat_arrays([cells, pa.array([""], TEXT)])
    lists = compute(expression, with_empty, separator=separator or "").combine_chunks()
    names = Coded.of(pa.chunked_array([lists.flatten()]))
    offsets = offsets_of(pc.list_value_length(lists).to_numpy())
    # Big-endian codes compare as bytes the way the lists compare.
    buffers = [None, pa.py_buffer(offsets * 4), pa.py_buffer(names.codes.astype(">i4"))]
    rows = dense_ranks(pa.Array.from_buffers(pa.large_binary(), len(lists), buffers))
    distinct = pa.LargeListArray.from_arrays(offsets, names.codes).take(first_rows(rows))
    values = distinct.flatten().to_numpy()
    return Lists(kind, rows, distinct.offsets.to_numpy(), values, names.values.to_pylist())


def _vectors(cells: Coded, settings: FieldSettings, refuse: Refuse) -> Floats:
    between = rf"\s*{re.escape(settings.separator or ',')}\s*|\s+"
    lists = compute(_VECTOR, cells.values, between=between).combine_chunks()
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    numbers = lists.flatten().to_numpy(zero_copy_only=False)
    bad = np.array(lists.is_null())
    bad[np.repeat(np.arange(len(lists)), lengths)[~np.isfinite(numbers)]] = True
    if bad.any():
        refuse(bad, f"{settings.column} is not a vector of finite numbers, such as [0.5, -1.25]")
    by_row = lengths[cells.codes[cells.filled]]
    by_row = by_row[by_row > 0]
    if not len(by_row):
        return np.zeros((len(lists), 0), np.float32)
    counts = np.bincount(by_row)
    width = int(by_row[np.argmax(counts[by_row] == counts.max())])  # the commonest, then the first
    if (odd := (lengths > 0) & (lengths != width)).any():
        refuse(odd, f"{settings.column} is a vector of another length than the others' {width}")
    vectors = np.zeros((len(lists), width), np.float32)
    vectors[lengths > 0] = numbers.reshape(-1, width)
    return vectors


def _distinct_vectors(vectors: Floats) -> Vectors:
    width = vectors.shape[1]
    if not width:
        return Vectors(np.zeros(len(vectors) + 1, np.int32), np.zeros((1, 0), np.float32))
    vectors = np.vstack([vectors, np.zeros(width)], dtype=np.float32) + 0  # turns -0.0 into 0.0
    buffers = [None, pa.py_buffer(vectors)]
    rows = dense_ranks(pa.Array.from_buffers(pa.binary(4 * width), len(vectors), buffers))
    return Vectors(rows, vectors[first_rows(rows)])
