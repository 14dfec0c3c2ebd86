"""Histories of raw ids and pages, turned into a log that the code of evaluation can score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nonitem_models.filters import merge_repeats
from nonitem_models.log import Contents, Field, FieldKind, Ints, Lists, Log, Vectors, offsets_of
from nonitem_models.spelling import nearest
from nonitem_models.splits import Spans
from nonitem_models.vocabulary import Vocabulary, places_in

Event = str | int | Mapping[str, Any]
"""An item's id; `{"item": id, FIELD: value}`; or a page, `{"page": id, FIELD: value}`."""
History = Iterable[Event]


@dataclass(frozen=True)
class Schema:
    """What the events of the training log could carry, and how they were read."""

    fields: Mapping[str, FieldKind] = field(default_factory=dict)
    item_fields: Mapping[str, FieldKind] = field(default_factory=dict)
    merge_repeats: bool = True
    item_tags: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """By field and item: the tags of an item event that brings none."""


class Content(NamedTuple):
    is_item: bool
    id: str
    values: frozenset[tuple[str, tuple[Any, ...]]]  # of the fields that are not empty


class HistoryReader:
    def __init__(self, vocabulary: Vocabulary, schema: Schema) -> None:
        self._schema = schema
        representation = vocabulary.representation
        kind: FieldKind = "items" if representation.name == "first_item" else "tags"
        # The fields that the model reads, and the vectors' widths, by whether items carry them.
        self._read = {False: dict.fromkeys(representation.fields, kind), True: {}}
        self.widths: dict[tuple[bool, str], int] = {}
        for feature in vocabulary.features:
            is_vector = feature.tags is None
            self._read[feature.of_items][feature.field] = "vector" if is_vector else "tags"
            if is_vector:
                self.widths[feature.of_items, feature.field] = feature.width
        self._kinds = {
            False: {**schema.fields, **self._read[False]},
            True: {**schema.item_fields, **self._read[True]},
        }

    def reads(self, of_items: bool) -> Mapping[str, FieldKind]:
        return self._read[of_items]

    def __call__(self, histories: Iterable[History]) -> tuple[Log, Spans]:
        """Raises ValueError, naming the history and the event, for one that is malformed."""
        known: dict[Content, int] = {}
        events: list[int] = []
        lengths = []
        for number, history in enumerate(histories):
            if not _is_list(history):
                raise ValueError(f"history {number} is {history!r}; make it a list of events")
            before = len(events)
            for place, event in enumerate(history):
                try:
                    events.append(known.setdefault(self._content(event), len(known)))
                except ValueError as error:
                    raise ValueError(f"history {number}, event {place}: {error}") from None
            lengths.append(len(events) - before)
        kept = np.array(lengths, np.int64)
        filled = np.flatnonzero(kept)  # a log's sessions are never empty
        stream, offsets = np.array(events, np.int32), offsets_of(kept[filled])
        log = Log(self._contents(list(known)), stream, np.arange(len(events)), offsets, filled)
        if self._schema.merge_repeats:
            log = merge_repeats(log)
        kept[filled] = np.diff(log.offsets)
        offsets = offsets_of(kept)
        return log, Spans(offsets[:-1], offsets[1:])

    def _content(self, event: Event) -> Content:
        given: dict[str, Any] = dict(event) if isinstance(event, Mapping) else {"item": _id(event)}
        item, page = given.pop("item", None), given.pop("page", None)
        if isinstance(given.get("fields"), Mapping):  # for fields that are named item or page
            given |= given.pop("fields")
        is_item = item is not None
        own_id = _id(item) if is_item else "" if page is None else _id(page)
        kinds = self._kinds[is_item]
        values = {}
        if is_item:
            values = {name: tuple(t.get(own_id, ())) for name, t in self._schema.item_tags.items()}
        for name, value in given.items():
            if value is None:
                continue
            if name not in kinds:
                hint = nearest(name, ["item", "page", *kinds])
                raise ValueError(f"{name} is no field of {'items' if is_item else 'pages'}; {hint}")
            values[name] = self._value(is_item, name, value)
        for name in self._read[is_item]:
            listing, dot, _ = name.partition(".")
            if dot and values.get(listing) and name not in values:
                raise ValueError(
                    f"the model reads {name}, tags that the catalogue gives to the page's "
                    f"{listing}; add them to the page as a list"
                )
        return Content(is_item, own_id, frozenset(pair for pair in values.items() if pair[1]))

    def _value(self, is_item: bool, name: str, value: Any) -> tuple[Any, ...]:
        kind = self._kinds[is_item][name]
        if not _is_list(value):
            parts = {"tags": "tags", "items": "item ids", "vector": "numbers"}[kind]
            raise ValueError(f"{name} is {value!r}; make it a list of {parts}")
        if kind != "vector":
            ids = [_id(part) for part in value]
            return tuple(sorted(set(ids)) if kind == "tags" else ids)
        try:
            with np.errstate(over="ignore"):
                vector = np.array([float(number) for number in value], np.float32)
        except (TypeError, ValueError):
            vector = np.array([np.nan], np.float32)
        if not np.isfinite(vector).all():
            raise ValueError(f"{name} must hold finite numbers only")
        if len(vector) not in (0, width := self.widths.get((is_item, name), len(vector))):
            raise ValueError(f"{name} has {len(vector)} numbers; the model reads {width}")
        return tuple(vector.tolist()) if vector.any() else ()

    def _contents(self, contents: list[Content]) -> Contents:
        def ids(of_items: bool) -> tuple[Ints, list[str]]:
            own = [c.id if c.is_item == of_items else None for c in contents]
            names = sorted({name for name in own if name is not None})
            return places_in(names, own)[:-1], names

        def column(of_items: bool, name: str, kind: FieldKind) -> Field:
            cells = [
                dict(c.values).get(name, ()) if c.is_item == of_items else () for c in contents
            ]
            if kind != "vector":
                return Lists.of(kind, cells)
            values = np.zeros((len(cells), self.widths[of_items, name]), np.float32)
            for row, cell in zip(values, cells, strict=True):
                row[: len(cell)] = cell
            return Vectors(np.arange(len(cells)), values)

        (item, item_ids), (page, page_ids) = ids(True), ids(False)
        fields, item_fields = (
            {name: column(of_items, name, kind) for name, kind in self._read[of_items].items()}
            for of_items in (False, True)
        )
        return Contents(item, page, item_ids, page_ids, fields, item_fields)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _id(value: object) -> str:
    """Ids are text. A float is refused: 7.0 would quietly miss the item 7."""
    if isinstance(value, bool) or not isinstance(value, str | int | np.integer):
        raise ValueError(f"{value!r} is no id; give text or a whole number")
    return str(value)
