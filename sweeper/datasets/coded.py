"""Columns of text as small numbers, numbered so that the order of rows does not matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nonitem_models.log import Flags, Ints

TEXT = pa.large_string()
CODED_TEXT = pa.dictionary(pa.int32(), TEXT)


@dataclass(frozen=True)
class Coded:
    codes: Ints  # for each row, into `values`; -1 for an empty cell
    values: pa.Array  # distinct, sorted, without outer spaces

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self:
        """From text, plain or as a dictionary."""
        if not pa.types.is_dictionary(column.type):
            column = column.cast(TEXT).dictionary_encode()
        whole = column.combine_chunks()
        trimmed = pc.utf8_trim_whitespace(whole.dictionary.cast(TEXT)).fill_null("")
        ranks = dense_ranks(trimmed)
        values = trimmed.take(first_rows(ranks))
        if len(values) and not values[0].as_py():
            ranks, values = ranks - 1, values[1:]
        return cls(pick(ranks, whole.indices.cast(pa.int32()).fill_null(-1).to_numpy()), values)

    @classmethod
    def empty(cls, rows: int) -> Self:
        return cls(np.full(rows, -1, np.int32), pa.array([], TEXT))

    @property
    def filled(self) -> Flags:
        return self.codes >= 0

    def only(self, rows: Flags) -> Self:
        """With all other rows emptied, and without the values that only they held."""
        codes = np.where(rows, self.codes, -1)
        used = np.zeros(len(self.values) + 1, np.bool_)
        used[codes] = True
        renumbered = np.cumsum(used[:-1], dtype=np.int32) - 1
        return type(self)(pick(renumbered, codes), self.values.filter(used[:-1]))

    def column(self) -> pa.Array:
        return pa.DictionaryArray.from_arrays(self.codes, self.values, mask=self.codes < 0)


def pick(values: NDArray[Any], codes: Ints, empty: object = -1) -> NDArray[Any]:
    """`values[codes]`, with `empty` where a code is -1."""
    picked: NDArray[Any] = np.append(values, np.array(empty, values.dtype))[codes]
    return picked


def dense_ranks(values: pa.Array) -> Ints:
    """Each value's place among the distinct ones in sorted order, from 0."""
    ranks: Ints = pc.rank(values, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    return ranks


def first_rows(codes: Ints) -> Ints:
    """For codes that run from 0 without a gap, the first row that holds each."""
    rows = np.full(codes.max(initial=-1) + 1, len(codes))
    np.minimum.at(rows, codes, np.arange(len(codes)))
    return rows


def combinations(columns: Sequence[Ints]) -> Ints:
    """A number for each distinct row of these codes (from -1 up), in sorted order from 0."""
    key, size = np.zeros(len(columns[0]), np.int64), 1
    for codes in columns:
        width = int(codes.max(initial=0)) + 2
        if size * width >= 2**63:
            key, size = pd.factorize(key, sort=True)[0], len(key)
        key *= width
        key += codes + 1
        size *= width
    return pd.factorize(key, sort=True)[0].astype(np.int32)
