"""An exported model's answers for sessions that are given as the log gave them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nonitem_models.recommender import Recommendation, Recommender
from sweeper.datasets import challenge, coveo, protocol
from sweeper.datasets.live import read_live
from sweeper.datasets.reading import Reading
from sweeper.datasets.settings import Coveo, Dataset, Events
from sweeper.errors import InputError
from sweeper.records import DATASET
from sweeper.spec.checking import check


@dataclass(frozen=True)
class Exported:
    recommender: Recommender
    dataset: Dataset

    @classmethod
    def load(cls, folder: Path, catalog: Path | None = None) -> Self:
        """`catalog` replaces the path that the catalogue had in training."""
        if not (folder / DATASET).is_file():
            raise InputError(f"{folder} is no exported model; `sweeper export` writes one")
        try:
            given = json.loads((folder / DATASET).read_bytes())
            recommender = Recommender.load(folder)
        except (OSError, ValueError) as error:
            raise InputError(f"{folder} cannot be opened; export it again: {error}") from error
        dataset = check(Dataset, given, str(folder / DATASET))
        if catalog and isinstance(dataset, Events):
            if dataset.catalog is None:
                raise InputError("--catalog is given, but the model was trained without one")
            moved = dataset.catalog.model_copy(update={"path": catalog.resolve()})
            dataset = dataset.model_copy(update={"catalog": moved})
        elif catalog:
            dataset = dataset.model_copy(update={"path": catalog.resolve()})
        return cls(recommender, dataset)

    def is_challenge(self, events: Path) -> bool:
        return isinstance(self.dataset, Coveo) and events.suffix.lower() == ".json"

    def for_sessions(self, events: Path, k: int) -> dict[str, Recommendation]:
        """By session id. Nothing is dropped for being rare or short, nor the last pages."""
        vocabulary = self.recommender.predictor.shape.vocabulary
        with_catalog = any(feature.of_items for feature in vocabulary.features) or any(
            "." in field for field in vocabulary.representation.fields
        )
        return self._answer(read_live(self.dataset, events, with_catalog), events, k)

    def submission(self, test_file: Path, k: int) -> list[challenge.Case]:
        """The Coveo challenge's cases, each with its `label`."""
        assert isinstance(self.dataset, Coveo)
        cases = challenge.read_cases(test_file, "query", dict)
        answers = self._answer(challenge.as_reading(self.dataset, cases, test_file), test_file, k)
        popular = self.recommender.recommend([], k)
        labels = [answers.get(str(position), popular).items for position in range(len(cases))]
        return challenge.submission(cases, labels)

    def scores(self, submission: Sequence[challenge.Case], truth_file: Path) -> dict[str, float]:
        assert isinstance(self.dataset, Coveo)
        truths = challenge.read_cases(truth_file, "label", str)
        if len(truths) != len(submission):
            raise InputError(
                f"{truth_file} has {len(truths):,} cases and the test file {len(submission):,}; "
                "they are matched by position"
            )
        return challenge.metrics(
            [case["label"] for case in submission],
            [case["label"] for case in truths],
            coveo.read_products(self.dataset).ids.values.to_pylist(),
            challenge.popularity(self.dataset),
        )

    def _answer(self, reading: Reading, source: Path, k: int) -> dict[str, Recommendation]:
        reading = protocol.apply(protocol.tidying(self.dataset), reading)
        try:
            answers = (
                self.recommender.recommend_log(reading.log, k) if reading.log.n_sessions else []
            )
        except ValueError as error:
            raise InputError(f"{source}: {error}") from error
        found = dict(zip(reading.session_ids.to_pylist(), answers, strict=True))
        popular = self.recommender.recommend([], k)
        return found | dict.fromkeys(reading.empty_sessions.to_pylist(), popular)
