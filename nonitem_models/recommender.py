"""Recommending with a saved model."""

import json
import threading
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from nonitem_models import saving
from nonitem_models.histories import History, HistoryReader, Schema
from nonitem_models.log import Contents, Flags, Ints, Lists, Log, Vectors, offsets_of
from nonitem_models.predictor import Predictor
from nonitem_models.ranking import Ranker, best
from nonitem_models.splits import Spans

OPTIONS = "recommender.json"


@dataclass(frozen=True)
class Recommendation:
    items: list[str]  # best first
    scores: list[float]  # comparable within this list only
    unknown_items: int  # item events that were left out, since training never saw the item
    unknown_pages: int  # page events with an id, a set of tags or a tag that training never saw
    popular: bool  # nothing in the history was usable: the scores are the counts in training


class Recommender:
    """Answers from histories of raw ids, with the very code that evaluated the model."""

    def __init__(
        self, predictor: Predictor, schema: Schema | None = None, mask_seen: bool = False
    ) -> None:
        self.predictor, self.schema, self.mask_seen = predictor, schema or Schema(), mask_seen
        self._reader = HistoryReader(predictor.shape.vocabulary, self.schema)
        self._lock = threading.Lock()  # the predictor remembers the last log's encoding

    @classmethod
    def load(cls, folder: str | Path, device: str = "cpu") -> Self:
        """Open an export. One of a user's own model holds that model's code, which is run."""
        folder = Path(folder)
        if not (folder / saving.DESCRIPTION).is_file():
            raise ValueError(f"{folder} holds no saved model; `sweeper export` writes one")
        predictor = saving.from_folder(folder, device)
        if not (folder / OPTIONS).exists():
            return cls(predictor)
        options = json.loads((folder / OPTIONS).read_bytes())
        return cls(predictor, Schema(**options["schema"]), options["mask_seen"])

    def save(self, folder: str | Path) -> None:
        options = {"schema": asdict(self.schema), "mask_seen": self.mask_seen}
        files = saving.to_files(self.predictor) | {OPTIONS: json.dumps(options).encode()}
        for name, content in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def recommend(
        self, history: History, k: int = 10, mask_seen: bool | None = None
    ) -> Recommendation:
        """The `k` best items to follow `history`, whose events are oldest first.

        `mask_seen` leaves out the history's own items; by default as the model was evaluated.
        """
        return self.recommend_many([history], k, mask_seen)[0]

    def recommend_many(
        self, histories: Iterable[History], k: int = 10, mask_seen: bool | None = None
    ) -> list[Recommendation]:
        log, read = self._reader(histories)
        return self.recommend_log(log, k, mask_seen, read)

    def recommend_log(
        self, log: Log, k: int = 10, mask_seen: bool | None = None, histories: Spans | None = None
    ) -> list[Recommendation]:
        """An answer for each session of `log`, or for each of these `histories` in it.

        The log is read as it is: merge repeats and drop items' own page views beforehand.
        """
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
            raise ValueError(f"k is {k!r}; set it to a whole number above 0")
        if histories is None:
            histories = Spans(log.offsets[:-1], log.offsets[1:])
        log = replace(log, contents=self._checked(log.contents))
        ids, lists = self.predictor.candidates.ids, {}
        with self._lock:
            masked = self.mask_seen if mask_seen is None else mask_seen
            for numbers, scores in Ranker(self.predictor, log, histories, masked).scores():
                found, values = best(scores, k)
                for number, top, row in zip(numbers, found.tolist(), values.tolist(), strict=True):
                    items = [ids[candidate] for candidate in top if candidate >= 0]
                    lists[number] = items, row[: len(items)]
            blank = self.predictor.blank(log, histories)
            unknown = [_count(flags, log, histories) for flags in self._unknown(log.contents)]
        return [
            Recommendation(*lists[number], int(items), int(pages), bool(popular))
            for number, (items, pages, popular) in enumerate(zip(*unknown, blank, strict=True))
        ]

    def _checked(self, contents: Contents) -> Contents:
        """Refuse contents without the model's fields. A vector field can be empty throughout."""
        both = {False: dict(contents.fields), True: dict(contents.item_fields)}
        for of_items, fields in both.items():
            for name, kind in self._reader.reads(of_items).items():
                field = fields.get(name)
                if field is None or (field.kind == "vector") != (kind == "vector"):
                    raise ValueError(f"the model reads the {kind} field {name}; the log has none")
                if isinstance(field, Vectors):
                    rows, given = field.values.shape
                    if given not in (0, width := self._reader.widths[of_items, name]):
                        raise ValueError(f"{name} has {given} numbers; the model reads {width}")
                    if not given:
                        fields[name] = replace(field, values=np.zeros((rows, width), np.float32))
        return replace(contents, fields=both[False], item_fields=both[True])

    def _unknown(self, contents: Contents) -> tuple[Flags, Flags]:
        """The contents that are unknown items, and those that are unknown pages."""
        vocabulary = self.predictor.shape.vocabulary
        tokens = self.predictor.encoding(contents).tokens[:-1]
        pages = tokens == vocabulary.unknown_page
        for feature in vocabulary.features:
            if not feature.of_items and isinstance(field := contents.fields[feature.field], Lists):
                known = np.count_nonzero(feature.encode(contents)[1][:-1], axis=1)
                pages |= (known < np.diff(field.offsets))[field.rows] & (contents.item < 0)
        return (contents.item >= 0) & (tokens < 0), pages


def _count(flagged: Flags, log: Log, histories: Spans) -> Ints:
    """How many events of each history have a flagged content."""
    counted = offsets_of(flagged[log.events])
    counts: Ints = counted[histories.stops] - counted[histories.starts]
    return counts
