"""Windows over sessions, by one rule for training and evaluation, and batches cut from them.

A session is read as the start token and then its events. The window for a target is the
`max_length` entries before it. Training steps back from a session's last target, window by window.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from nonitem_models.log import Contents, Ints, Log, latest, offsets_of, spans
from nonitem_models.settings import TrainSettings
from nonitem_models.splits import Spans
from nonitem_models.vocabulary import Vocabulary

NO_TARGET = -1
START = -1  # as a content: `Encoding` puts its row last


@dataclass(frozen=True)
class Batch:
    """Windows, padded on the right with start tokens."""

    tokens: Tensor  # (batch, time)
    features: tuple[Tensor, ...]  # each (batch, time, width): vectors, or tags; zeros for none
    lengths: Tensor  # (batch,), at least 1
    targets: Tensor  # (batch, time): the token that follows, or NO_TARGET; none in evaluation
    n_targets: int  # known without asking the device; more than there are, in a widened cut


class Cut(NamedTuple):
    """Which windows make a batch, and its shape."""

    windows: Tensor  # (batch, 2): begins and lengths
    time: int
    n_targets: int


class Encoding:
    """A log's contents as a model reads them, on its device."""

    def __init__(self, vocabulary: Vocabulary, contents: Contents, device: torch.device) -> None:
        self.contents = contents
        self.device = device
        self.tokens = np.append(vocabulary.tokens(contents), vocabulary.start)
        self._tokens = self.put(self.tokens)
        self._features = [
            (self.put(np.r_[rows, -1]), self.put(table))
            for rows, table in (feature.encode(contents) for feature in vocabulary.features)
        ]

    def put(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def __call__(self, events: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        return self._tokens[events], tuple(table[rows[events]] for rows, table in self._features)

    def stream(self, log: Log, sessions: Spans) -> tuple[Ints, Ints]:
        """The sessions' readable events end to end, each after a start, and their offsets."""
        events = log.events[spans(sessions.starts, sessions.stops)].astype(np.int32, copy=False)
        read = (self.tokens >= 0)[events]
        offsets = offsets_of(read)[offsets_of(sessions.stops - sessions.starts)]
        return np.insert(events[read], offsets[:-1], START), offsets + np.arange(len(offsets))


class Windows:
    """Window `w` is `lengths[w]` entries of a stream from `begins[w]` on."""

    def __init__(
        self, encoding: Encoding, stream: Ints, begins: Ints, lengths: Ints, follows: Ints
    ) -> None:
        self.lengths = lengths
        self.follows = follows  # per entry: the target that follows it, or NO_TARGET
        counted = offsets_of(follows != NO_TARGET)
        self._n_targets = counted[begins + lengths] - counted[begins]
        self._encoding = encoding
        self._stream, self._follows = encoding.put(stream), encoding.put(follows)
        self._windows = encoding.put(np.stack([begins, lengths], axis=1))

    @classmethod
    def for_scoring(cls, encoding: Encoding, log: Log, histories: Spans, max_length: int) -> Self:
        """One window for each history: its end."""
        stream, offsets = encoding.stream(log, histories)
        begins = _begins(offsets[:-1], offsets[1:], max_length)
        follows = np.full(len(stream), NO_TARGET, np.int32)
        return cls(encoding, stream, begins, offsets[1:] - begins, follows)

    @classmethod
    def for_training(
        cls, encoding: Encoding, log: Log, train: Spans, n_outputs: int, settings: TrainSettings
    ) -> Self:
        """Windows in which each target, a token below `n_outputs`, follows exactly one entry."""
        stream, offsets = encoding.stream(log, train)
        # A page that stands as its first item is still a page, and no target.
        is_item = np.append(log.contents.item >= 0, False)
        borrowed = ~is_item & np.isin(encoding.tokens, encoding.tokens[is_item])
        outputs = np.where((encoding.tokens < n_outputs) & ~borrowed, encoding.tokens, NO_TARGET)
        targets = outputs.astype(np.int32)[stream]
        if settings.targets == "last":
            targets[np.isin(np.arange(len(targets)), offsets[1:] - 1, invert=True)] = NO_TARGET
        last_target = latest(targets != NO_TARGET)
        firsts, ends, found = offsets[:-1], last_target[offsets[1:] - 1], []
        while (left := ends > firsts).any():
            firsts, ends = firsts[left], ends[left]
            begins = _begins(firsts, ends, settings.max_length)
            found.append((begins, ends - begins))
            ends = last_target[begins]
        begins, lengths = np.concatenate(found, axis=1)
        return cls(encoding, stream, begins, lengths, np.roll(targets, -1))

    def cuts(
        self, size: int, random: np.random.Generator | None = None
    ) -> Iterator[tuple[Ints, Cut]]:
        """Windows of like length together, with their numbers; shuffled if given `random`."""
        order = np.argsort(self.lengths + (random.random(len(self.lengths)) if random else 0))
        windows = self._windows[self._encoding.put(order)]
        firsts = np.arange(0, len(order), size)
        for first in random.permutation(firsts) if random else firsts:
            chosen = order[first : first + size]
            time, n_targets = int(self.lengths[chosen[-1]]), int(self._n_targets[chosen].sum())
            yield chosen, Cut(windows[first : first + size], time, n_targets)

    def batch(self, cut: Cut) -> Batch:
        begins, lengths = cut.windows.unbind(1)
        steps = torch.arange(cut.time, device=lengths.device)
        # Padding reads the stream's first entry, which is a start.
        padding = steps >= lengths[:, None]
        entries = (begins[:, None] + steps).masked_fill_(padding, 0)
        tokens, features = self._encoding(self._stream[entries])
        targets = self._follows[entries].long().masked_fill_(padding, NO_TARGET)
        return Batch(tokens, features, lengths, targets, cut.n_targets)


def _begins(firsts: Ints, ends: Ints, max_length: int) -> Ints:
    return np.maximum(firsts, ends - max_length)
