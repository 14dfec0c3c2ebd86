"""What training saw of a log, and how any log's contents become a model's input by it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nonitem_models.log import Contents, Field, Flags, Floats, Ints, Lists, Log, Vectors, spans
from nonitem_models.representations import Representation
from nonitem_models.splits import Spans

PageKey = tuple[str, ...]


def training_counts(log: Log, train: Spans) -> Ints:
    """How often each content occurs in training."""
    return np.bincount(log.events[spans(train.starts, train.stops)], minlength=len(log.contents))


def places_in(known: Sequence[Hashable], keys: Sequence[Hashable]) -> Ints:
    """Each key's place in `known`, or -1. One more -1 follows, so that index -1 stays -1."""
    index = {key: place for place, key in enumerate(known)}
    return np.array([*(index.get(key, -1) for key in keys), -1], np.int64)


@dataclass(frozen=True)
class Candidates:
    """The items seen in training: all that is ever ranked."""

    ids: Sequence[str]
    counts: Ints

    @classmethod
    def fit(cls, contents: Contents, counts: Ints) -> Self:
        is_item = contents.item >= 0
        per_item = np.bincount(contents.item[is_item], counts[is_item]).astype(np.int64)
        seen = np.flatnonzero(per_item)
        return cls([contents.item_ids[item] for item in seen.tolist()], per_item[seen])

    def __len__(self) -> int:
        return len(self.ids)

    def of(self, contents: Contents) -> Ints:
        """Each content's candidate; -1 for pages and other items."""
        return places_in(self.ids, contents.item_ids)[contents.item]


@dataclass(frozen=True)
class Feature:
    """A field that a model maps linearly and adds to the id's embedding."""

    field: str
    of_items: bool
    tags: Sequence[str] | None  # those seen in training; None for a vector
    width: int
    scale: float = 1.0  # gives training's vectors a mean square norm of 1, whatever their unit

    @classmethod
    def fit(cls, name: str, of_items: bool, field: Field, seen: Flags) -> Self:
        rows = np.unique(field.rows[seen])
        if isinstance(field, Vectors):
            square_norms = np.square(field.values[rows], dtype=np.float64).sum(1)
            filled = square_norms[square_norms > 0]
            scale = float(filled.mean() ** -0.5) if len(filled) else 1.0
            return cls(name, of_items, None, field.values.shape[1], scale)
        used = np.unique(field.values[spans(field.offsets[rows], field.offsets[rows + 1])])
        return cls(name, of_items, [field.names[tag] for tag in used.tolist()], len(used))

    def encode(self, contents: Contents) -> tuple[Ints, Ints | Floats]:
        """Each content's row, and the table of rows: vectors, or tags from 1 padded with 0.

        The table's last row is empty, for the contents of the other sort.
        """
        field = (contents.item_fields if self.of_items else contents.fields)[self.field]
        rows = np.where((contents.item >= 0) == self.of_items, field.rows, -1)
        if isinstance(field, Vectors):
            empty = np.zeros((1, self.width), np.float32)
            return rows, np.concatenate([field.values * self.scale, empty], dtype=np.float32)
        lengths = np.append(np.diff(field.offsets), 0)
        table = np.zeros((len(lengths), max(lengths.max(), 1)), np.int32)
        tags = places_in(self.tags or (), field.names)[field.values] + 1
        table[np.arange(table.shape[1]) < lengths[:, None]] = tags
        return rows, table


@dataclass(frozen=True)
class Vocabulary:
    """Tokens are the candidates, then the pages, then the unknown page, the start and the mask."""

    representation: Representation
    candidates: Candidates
    pages: Sequence[PageKey]
    features: Sequence[Feature]

    @classmethod
    def fit(
        cls, log: Log, train: Spans, representation: Representation, item_fields: bool = False
    ) -> Self:
        contents, counts = log.contents, training_counts(log, train)
        seen_pages = (counts > 0) & (contents.item < 0)
        seen_items = (counts > 0) & (contents.item >= 0)
        pages: list[PageKey] = []
        if representation.name in ("upid", "cpid", "pe"):
            rows, keys = page_keys(contents, representation)
            pages = sorted({keys[row] for row in np.unique(rows[seen_pages])})
        features = [
            Feature.fit(name, False, contents.fields[name], seen_pages)
            for name in (representation.fields if representation.name == "pe" else ())
        ] + [
            Feature.fit(name, True, field, seen_items)
            for name, field in (contents.item_fields.items() if item_fields else ())
        ]
        return cls(representation, Candidates.fit(contents, counts), pages, features)

    @property
    def unknown_page(self) -> int:
        return len(self.candidates) + len(self.pages)

    @property
    def start(self) -> int:
        return self.unknown_page + 1

    @property
    def n_tokens(self) -> int:
        return self.start + 2

    def tokens(self, contents: Contents) -> Ints:
        """Each content's token; -1 if a model does not read it.

        An item that training never saw is not read: it has no embedding that could mean anything.
        """
        items = self.candidates.of(contents)
        if self.representation.name == "items_only":
            return items
        rows, keys = page_keys(contents, self.representation)
        if self.representation.name == "first_item":
            known = places_in([(item,) for item in self.candidates.ids], keys)
        else:
            known = places_in(self.pages, keys)
            known[known >= 0] += len(self.candidates)
        pages = np.where(known >= 0, known, self.unknown_page)[rows]
        return np.where(contents.item >= 0, items, pages)


def page_keys(contents: Contents, representation: Representation) -> tuple[Ints, list[PageKey]]:
    """What tells pages apart in this representation: each content's row, and each row's key."""
    if representation.name == "pe":
        return np.zeros(len(contents), np.int32), [()]
    if representation.name == "upid":
        # Pages without an id, at -1, share the last key.
        return contents.page, [*((page,) for page in contents.page_ids), ()]
    field = contents.fields[representation.fields[0]]
    assert isinstance(field, Lists)
    if representation.name == "cpid":
        return field.rows, [field.row(row) for row in range(len(field.offsets) - 1)]
    filled = np.diff(field.offsets) > 0
    first = np.where(filled, np.r_[field.values, -1][field.offsets[:-1]], -1)
    return first[field.rows], [*((item,) for item in field.names), ()]
