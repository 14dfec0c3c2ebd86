"""Baselines that need no model. They count in training only, and break ties by item frequency."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from nonitem_models.log import Flags, Ints, Lists, Log, latest, spans
from nonitem_models.ranking import Blocks, block_rows
from nonitem_models.representations import Representation
from nonitem_models.splits import Spans
from nonitem_models.vocabulary import Candidates, places_in, training_counts


@dataclass(frozen=True)
class Preferences:
    """Items that come before all others, in each of several contexts. Higher is better."""

    contexts: Ints  # per history; -1 for none
    rows: Ints
    items: Ints  # as candidates; no item twice in a row
    strengths: Ints


class Baseline:
    """Ranks by frequency alone; subclasses put some items first.

    It scores the log on which it was counted, or that log with other noise.
    """

    def __init__(self, log: Log, train: Spans, representation: Representation) -> None:
        self.candidates = Candidates.fit(log.contents, training_counts(log, train))
        self._candidate = self.candidates.of(log.contents)
        self._log, self._train, self._representation = log, train, representation

    def preferences(self, log: Log, histories: Spans) -> Preferences:
        nothing = np.zeros(0, np.int64)
        return Preferences(np.full(len(histories), -1), nothing, nothing, nothing)

    def bind(self, log: Log, histories: Spans) -> Callable[[], Blocks]:
        n_items = len(self.candidates)
        # Scores are places in an order, never counts: those would not fit a float32 exactly.
        frequency = np.unique(self.candidates.counts, return_inverse=True)[1]
        given = self.preferences(log, histories)
        keys = given.strengths.astype(np.int64) * n_items + frequency[given.items]
        places = (n_items + np.unique(keys, return_inverse=True)[1]).astype(np.float32)
        n_rows = max(given.rows.max(initial=0), given.contexts.max(initial=0)) + 2
        table = sparse.csr_array((places, (given.rows, given.items)), (n_rows, n_items))

        def blocks() -> Blocks:
            size = block_rows(self.candidates)
            for first in range(0, len(histories), size):
                numbers = np.arange(first, min(first + size, len(histories)))
                scores = np.tile(frequency.astype(np.float32), (len(numbers), 1))
                preferred = table[given.contexts[numbers]].tocoo()
                scores[preferred.coords] = preferred.data
                yield numbers, torch.from_numpy(scores)

        return blocks

    def _followers(
        self, context: Ints, sort: Callable[[Log], Flags], log: Log, cases: Spans
    ) -> Preferences:
        """Items by how often the latest event of this `sort` before them had the same `context`."""
        train = self._train
        at = spans(train.starts, train.stops)
        sessions = Spans(np.repeat(train.starts, train.stops - train.starts), at)
        rows = _context(self._log, sessions, context, sort(self._log))
        items = self._candidate[self._log.events[at]]
        counted = (rows >= 0) & (items >= 0)
        pairs = rows[counted].astype(np.int64) * len(self.candidates) + items[counted]
        pairs, counts = np.unique(pairs, return_counts=True)
        contexts = _context(log, cases, context, sort(log))
        rows, items = np.divmod(pairs, len(self.candidates))
        return Preferences(contexts, rows, items, counts)


class Markov(Baseline):
    """Frequency directly after the history's most recent item, pages aside."""

    def preferences(self, log: Log, histories: Spans) -> Preferences:
        return self._followers(self._candidate, lambda log: log.items >= 0, log, histories)


class PagePopularity(Baseline):
    """Frequency among the items whose most recent page had the same tag set, or else id."""

    def preferences(self, log: Log, histories: Spans) -> Preferences:
        fields = self._representation.fields
        context = log.contents.fields[fields[0]].rows if fields else log.contents.page
        return self._followers(context, lambda log: log.items < 0, log, histories)


class Recent(Baseline):
    """The history's own items, newest first."""

    def preferences(self, log: Log, histories: Spans) -> Preferences:
        newest_first = spans(histories.starts, histories.stops)[::-1]
        numbers = np.arange(len(histories))
        rows = np.repeat(numbers, histories.stops - histories.starts)[::-1]
        ages = histories.stops[rows] - newest_first
        return _in_order(numbers, rows, self._candidate[log.events[newest_first]], ages)


class Listed(Baseline):
    """The list of the history's most recent page, in its order."""

    def preferences(self, log: Log, histories: Spans) -> Preferences:
        field = log.contents.fields[self._representation.fields[0]]
        assert isinstance(field, Lists)
        contexts = _context(log, histories, field.rows, log.items < 0)
        lists = np.unique(contexts[contexts >= 0])
        at = spans(field.offsets[lists], field.offsets[lists + 1])
        rows = np.repeat(lists, np.diff(field.offsets)[lists])
        items = places_in(self.candidates.ids, field.names)[field.values[at]]
        return _in_order(contexts, rows, items, at - field.offsets[rows])


BASELINES: dict[str, type[Baseline]] = {
    "popularity": Baseline,
    "markov": Markov,
    "page_popularity": PagePopularity,
    "recent": Recent,
    "listed": Listed,
}


def _context(log: Log, histories: Spans, of_content: Ints, flags: Flags) -> Ints:
    """The value of each history's last flagged event; -1 if it has none."""
    last = np.r_[-1, latest(flags)][histories.stops]
    values: Ints = np.where(last >= histories.starts, of_content[log.events[last]], -1)
    return values


def _in_order(contexts: Ints, rows: Ints, items: Ints, places: Ints) -> Preferences:
    """Items by their first place in a row, for places that rise within each row."""
    known = np.flatnonzero(items >= 0)
    pairs = rows[known].astype(np.int64) * (items.max(initial=0) + 1) + items[known]
    first = known[np.unique(pairs, return_index=True)[1]]
    return Preferences(contexts, rows[first], items[first], -places[first])
