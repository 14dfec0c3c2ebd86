"""Three ways to divide a log into training events, validation cases and test cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nonitem_models.log import Ints, Log, latest

TRAIN, VALID, TEST = 0, 1, 2


@dataclass(frozen=True)
class Spans:
    """Openings of sessions: the events from `starts[i]` up to, and without, `stops[i]`.

    As cases they are the histories, and the event at `stops[i]` is the held-out item.
    """

    starts: Ints
    stops: Ints

    def __len__(self) -> int:
        return len(self.starts)


@dataclass(frozen=True)
class Split:
    parts: Ints  # TRAIN, VALID or TEST for each event; never falling within a session
    train: Spans
    valid: Spans
    test: Spans


def by_users(log: Log, valid: float, test: float, seed: int) -> Split:
    """Deal whole users to the parts. A held-out session's last item is its case."""
    users, user_of_session = np.unique(log.users, return_inverse=True)
    n_valid, n_test = round(len(users) * valid), round(len(users) * test)
    place = np.random.default_rng(seed).permutation(len(users))
    part = np.select([place < n_test, place < n_test + n_valid], [TEST, VALID], TRAIN)
    return _split(log, log.per_event(part[user_of_session].astype(np.int8)))


def by_time(log: Log, first_cut: float, second_cut: float) -> Split:
    """Train on what precedes the first cut. A session's last item in a later window is a case."""
    return _split(log, (log.times >= first_cut).astype(np.int8) + (log.times >= second_cut))


def cuts_by_share(times: NDArray[Any], valid: float, test: float) -> tuple[float, float]:
    """The instants from which on about these shares of `times` are validation and test."""
    places = [min(round(len(times) * (1 - late)), len(times) - 1) for late in (valid + test, test)]
    first, second = np.partition(times, places)[places].tolist()
    return first, second


def by_last(log: Log) -> Split:
    """In sessions of three items or more, hold out the last for test and the one before it."""
    is_item = log.items >= 0
    # An event belongs with the next item at or after it, so count the items from there on.
    seen = np.cumsum(is_item)
    to_come = log.per_event(seen[log.offsets[1:] - 1]) - seen + is_item
    long_enough = log.per_event(log.per_session(is_item) >= 3)
    return _split(log, (long_enough * (TEST - np.clip(to_come - 1, 0, 2))).astype(np.int8))


def _split(log: Log, parts: Ints) -> Split:
    starts = log.offsets[:-1]
    last_item = latest(log.items >= 0)

    def last_item_of(part: int) -> Ints:
        """Per session; -1 where that part of it has no item."""
        stops = starts + log.per_session(parts <= part)
        found = last_item[stops - 1]
        return np.where((found >= starts) & (found < stops) & (parts[found] == part), found, -1)

    def cases(part: int) -> Spans:
        targets = last_item_of(part)
        return Spans(starts[targets > starts], targets[targets > starts])

    last = last_item_of(TRAIN)
    return Split(parts, Spans(starts[last >= 0], last[last >= 0] + 1), cases(VALID), cases(TEST))
