"""A nightly's history. Each night is a sweep of its own, which gets a record when it has ended."""

from itertools import count

from sweeper.records import Night
from sweeper.store import tags
from sweeper.store.sweeps import Store
from sweeper.store.tracking import Tracking

RECORD = "night.json"


class Nights:
    def __init__(self, name: str, tracking: Tracking) -> None:
        self._name, self._tracking = name, tracking
        self._stores: dict[int, Store] = {}
        self.ended: list[Night] = []
        self._deleted: set[str] = set()
        for experiment in tracking.experiments(tags.NIGHT_OF, deleted_too=True):
            if experiment.tags[tags.NIGHT_OF] != name:
                continue
            # A night that was deleted in MLflow leaves the history, but its name stays taken.
            if experiment.lifecycle_stage == "deleted":
                self._deleted.add(experiment.name)
                continue
            with tracking.fetched(experiment.artifact_location, RECORD) as path:
                self.ended.append(Night.model_validate_json(path.read_bytes()))
            self._stores[self.ended[-1].number] = Store(tracking, experiment)
        self.ended.sort(key=lambda night: night.number)

    def upcoming(self) -> tuple[int, str]:
        """Its number and its sweep's name. One that was interrupted keeps them, and is resumed."""
        numbers = count(max(self._stores, default=0) + 1)
        named = ((number, f"{self._name}-night-{number}") for number in numbers)
        return next(pair for pair in named if pair[1] not in self._deleted)

    @property
    def reference(self) -> Night | None:
        return next((night for night in reversed(self.ended) if night.accepted), None)

    def store(self, night: Night) -> Store:
        return self._stores[night.number]

    def has_ended(self, store: Store) -> bool:
        return store.tag(tags.NIGHT_OF) is not None

    def add(self, night: Night, store: Store) -> None:
        record = {RECORD: night.model_dump_json().encode()}
        self._tracking.upload(store.experiment.artifact_location, record)
        store.set_tag(tags.NIGHT_OF, self._name)
        self.ended.append(night)
        self._stores[night.number] = store

    def prune(self, keep: int) -> list[Night]:
        """Delete the runs' artifacts of all but the last `keep` nights and the reference."""
        old = [night for night in self.ended[:-keep] if night is not self.reference]
        for store in map(self.store, old):
            if tags.PRUNED not in store.experiment.tags:
                for kind in ("cell", "trial", "point"):
                    for run in store.search(kind):
                        self._tracking.artifacts(run.info.artifact_uri).delete_artifacts()
                store.set_tag(tags.PRUNED, "true")
        return old
