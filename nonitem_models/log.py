"""A log of sessions, as flat arrays. An event points into a table of distinct contents."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
FieldKind = Literal["tags", "vector", "items"]


def offsets_of(lengths: Ints | Flags | Sequence[int]) -> Ints:
    """Where consecutive runs of these lengths begin, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Ints, stops: Ints) -> Ints:
    """`arange(start, stop)` for each pair, joined."""
    lengths = stops - starts
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def latest(flags: Flags) -> Ints:
    """For each position, the last flagged position at or before it; -1 where there is none."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


@dataclass(frozen=True)
class Lists:
    """A field whose cells are sets of tags, or ranked lists of item ids.

    Content `c` carries list `r = rows[c]`, which is `values[offsets[r]:offsets[r + 1]]` as indices
    into `names`. No list stands twice, and a content that carries nothing has the empty list.
    Tags are distinct and sorted by name within their list.
    """

    kind: Literal["tags", "items"]
    rows: Ints
    offsets: Ints
    values: Ints
    names: Sequence[str]

    @classmethod
    def of(cls, kind: Literal["tags", "items"], cells: Iterable[Iterable[str]]) -> Self:
        """The field with one of `cells` for each content."""
        lists: dict[tuple[str, ...], int] = {}
        keys = (tuple(sorted(set(cell)) if kind == "tags" else cell) for cell in cells)
        rows = np.array([lists.setdefault(key, len(lists)) for key in keys], np.int32)
        names = sorted({name for key in lists for name in key})
        index = {name: i for i, name in enumerate(names)}
        values = np.array([index[name] for key in lists for name in key], np.int32)
        return cls(kind, rows, offsets_of([len(key) for key in lists]), values, names)

    def row(self, row: int) -> tuple[str, ...]:
        return tuple(self.names[i] for i in self.values[self.offsets[row] : self.offsets[row + 1]])


@dataclass(frozen=True)
class Vectors:
    """A field of vectors. Content `c` carries `values[rows[c]]`: zeros if it carries nothing."""

    rows: Ints
    values: Floats  # (distinct vectors, width)
    kind: Literal["vector"] = "vector"


Field = Lists | Vectors


@dataclass(frozen=True)
class Contents:
    """All that an event can be. A content is an item where `item >= 0`, and a page otherwise."""

    item: Ints  # into `item_ids`, or -1
    page: Ints  # into `page_ids`, or -1; for an item, the page on which it was seen
    item_ids: Sequence[str]
    page_ids: Sequence[str]
    fields: Mapping[str, Field] = field(default_factory=dict)  # what pages carry, as declared
    item_fields: Mapping[str, Field] = field(default_factory=dict)  # what items carry

    def __len__(self) -> int:
        return len(self.item)


@dataclass(frozen=True)
class Log:
    """Session `s` is `events[offsets[s]:offsets[s + 1]]`, in time order, and is never empty."""

    contents: Contents
    events: Ints  # into `contents`
    times: NDArray[Any]  # per event, int64 or float64
    offsets: Ints
    users: Ints  # per session; the session's own number where the log names no users
    ticks_per_second: int | None = None  # where `times` are known to count from 1970, UTC

    @cached_property
    def items(self) -> Ints:
        """Each event's item; -1 for a page."""
        return self.contents.item[self.events]

    @property
    def n_sessions(self) -> int:
        return len(self.offsets) - 1

    def per_event(self, per_session: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_session, np.diff(self.offsets))

    def per_session(self, flags: Flags) -> Ints:
        """How many flagged events each session has."""
        return np.diff(offsets_of(flags)[self.offsets])

    def keep(self, flags: Flags) -> Self:
        """The flagged events alone. Sessions left without an event go too."""
        lengths = self.per_session(flags)
        return replace(
            self,
            events=self.events[flags],
            times=self.times[flags],
            offsets=offsets_of(lengths[lengths > 0]),
            users=self.users[lengths > 0],
        )
