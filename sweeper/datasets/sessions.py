"""From rows in any order to sessions in time order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nonitem_models.log import Flags, Ints, latest
from sweeper.datasets.coded import TEXT, Coded, combinations, first_rows
from sweeper.datasets.times import Times
from sweeper.errors import InputError

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True)
class Sessions:
    rows: Ints  # of the table, session by session
    offsets: Ints
    users: Ints
    ids: pa.Array
    warnings: list[str]


def in_order(groups: Ints, keys: Sequence[NDArray[Any]]) -> Ints:
    """The rows by group and then by `keys`. Rows that are equal in all of them keep their order."""
    by_keys = np.lexsort(keys[::-1])
    # Sorting values is several times as fast as a stable sort of positions.
    packed = groups[by_keys].astype(np.int64) << 32
    packed |= np.arange(len(packed))
    packed.sort()
    packed &= 0xFFFFFFFF
    return by_keys.take(packed)


def find_sessions(
    session: Coded | None, user: Coded, times: Times, placed: Flags, gap: str | float | None
) -> Sessions:
    """The `placed` rows by session, or by user if there is none, and cut at longer pauses."""
    warnings: list[str] = []
    if session is None:
        session = user
    elif len(user.values):
        session, warnings = _one_user_each(session.only(placed), user)
    groups = np.where(placed, session.codes, -1)
    rows = in_order(groups, [times.values, *times.tiebreakers])[np.count_nonzero(~placed) :]
    groups = groups[rows]
    opens = np.r_[True, groups[1:] != groups[:-1]]
    cuts = opens.copy()
    if gap is not None:
        cuts[1:] |= np.diff(times.values[rows]) > _in_ticks(gap, times.ticks_per_second)
    starts = np.flatnonzero(cuts)

    ids = session.values.take(groups[starts])
    if gap is not None:
        ids = _joined(ids, pa.array(np.arange(len(starts)) - latest(opens[starts]) + 1), "#")
    users = _owners(session, user)[groups[starts]].astype(np.int64)
    nameless = len(user.values) + groups[starts]
    users = np.where(users >= 0, users, nameless)
    return Sessions(rows, np.r_[starts, len(rows)], users, ids, warnings)


def _owners(session: Coded, user: Coded) -> Ints:
    """A user of each session, even if only its later rows name one; -1 if none does."""
    owners = np.full(len(session.values) + 1, -1, np.int32)
    if len(user.values):
        np.maximum.at(owners, session.codes, user.codes)
    return owners


def _one_user_each(session: Coded, user: Coded) -> tuple[Coded, list[str]]:
    """Sessions that several users share, as where each user's are numbered from 1, come apart."""
    foreign = session.filled & user.filled & (_owners(session, user)[session.codes] != user.codes)
    if not foreign.any():
        return session, []
    shared = np.isin(session.codes, session.codes[foreign])
    users = np.where(shared, user.codes, -1)
    pairs = combinations([session.codes, users])
    rows = first_rows(pairs)
    names = Coded(session.codes[rows], session.values).column().cast(TEXT)
    owners = Coded(users[rows], user.values).column()
    ids = pc.coalesce(_joined(owners, names, "/"), names)
    warning = (
        f"{len(np.unique(session.codes[foreign])):,} session ids occur with more than one user, "
        "so each user's part counts as a session of its own."
    )
    return Coded(pairs, ids), [warning]


def _joined(left: pa.Array, right: pa.Array, between: str) -> pa.Array:
    return pc.binary_join_element_wise(left.cast(TEXT), right.cast(TEXT), pa.scalar(between, TEXT))


def _in_ticks(gap: str | float, ticks_per_second: int | None) -> float:
    if not isinstance(gap, str):
        if ticks_per_second and ticks_per_second > 1:
            raise InputError(f"dataset.session_gap needs a unit, such as {gap:g}s or {gap:g}m")
        return gap
    if ticks_per_second is None:
        raise InputError(
            f"dataset.session_gap is {gap}, but the log's times are numbers of no known unit; "
            "set dataset.time_format to seconds or milliseconds"
        )
    number, unit, _ = re.split(r" ?([a-z]+)", gap)
    return float(number) * _SECONDS[unit] * ticks_per_second
