"""Sweeps with simulated outcomes, written through the real store. No model is trained."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from nonitem_models.metrics import MISS, Ranking, summarise
from sweeper.records import (
    Cell,
    Counts,
    DataSummary,
    Origin,
    Outcome,
    Plan,
    PlannedTrial,
    Run,
    noisy_part,
    ranks_file,
)
from sweeper.store import Store
from sweeper.store.tracking import Tracking
from sweeper.store.writing import Result, Writer

CUTOFFS = [1, 5, 10]
WIDTH = 64
GENRES = ["Action", "Comedy", "Drama", "Horror", "Musical", "Romance", "Thriller", "War", "Western"]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def generator(*parts: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*parts), 16))


@dataclass
class Simulation:
    """A case's rank follows from its difficulty, the cell's skill, the run's luck and chance."""

    name: str = "simulated"
    models: Sequence[str] = ("sasrec",)
    representations: Sequence[str] = ("cpid",)
    noise: Sequence[float] = (0,)
    test_noise: Sequence[float] = ()
    seeds: Sequence[int] = (1, 2, 3)
    axes: dict[str, list[object]] = field(default_factory=dict)
    baselines: Sequence[str] = ("popularity", "markov", "page_popularity")
    cases: int = 600
    items: int = 300
    tags: Sequence[str] = tuple(GENRES)
    gain: float = 1.2  # in skill, from clean pages
    gain_from_position: float = 0  # what no noise takes away
    patience: int = 3
    luck: float = 0.03
    warnings: Sequence[str] = ()
    # Trials by (cell name, seed).
    missing: Sequence[tuple[str, int]] = ()
    failed: Sequence[tuple[str, int]] = ()
    collapsed: Sequence[tuple[str, int]] = ()
    error: str = "a score is not finite"

    def fill(self, out: Path) -> Store:
        """Store the plan, and those of its trials that the store lacks."""
        store = Store.create(self.name, Tracking(out))
        plan = self.plan()
        store.write_plan(plan, {"data": {"cases": self._cases(), "items": self._items()}})
        stored, writer = store.runs(), Writer(store)
        for trial in plan.trials:
            if trial.key not in stored and (trial.cell.name, trial.seed) not in self.missing:
                params = trial.cell.model_dump(include={"model", "representation", "noise"})
                writer.write(Result.of_trial(trial, params, self._outcome(trial)))
        stored = store.runs()
        by_cell: dict[str, list[Run]] = {}
        for trial in plan.trials:
            if trial.key in stored and stored[trial.key].error is None:
                by_cell.setdefault(trial.cell.name, []).append(stored[trial.key])
        writer.summarise_cells(list(by_cell.values()))
        return store

    def plan(self) -> Plan:
        trials = []
        for cell in {cell.name: cell for cell in self._cells()}.values():
            origin = Origin(
                data="data", settings=digest(cell.name), training_code="a", model_code="b"
            )
            for seed in [None] if cell.baseline and not cell.noise else self.seeds:
                key = digest(cell.name, seed)
                trials.append(PlannedTrial(cell=cell, seed=seed, key=key, origin=origin))
        n = self.cases
        kept = Counts(
            events=30 * n, sessions=3 * n, item_events=18 * n, page_events=12 * n, items=self.items
        )
        summary = DataSummary(
            description="simulated outcomes",
            read=kept.model_copy(update={"events": 31 * n, "page_events": 13 * n}),
            kept=kept,
            dropped={"pages after a session's last item": n},
            candidates=self.items,
            valid_cases=n,
            test_cases=n,
            warnings=list(self.warnings),
        )
        return Plan(
            name=self.name,
            spec={"name": self.name, "grid": {"model": list(self.models)}, "tags": list(self.tags)},
            axes=list(self.axes),
            seeds=list(self.seeds),
            k=CUTOFFS,
            select="ndcg_at_10",
            test_noise=list(self.test_noise),
            resolved={"cpid": "cpid:genres"},
            trials=trials,
            data={"data": summary},
        )

    def _cells(self) -> Iterator[Cell]:
        grid = product(self.models, self.representations, self.noise, *self.axes.values())
        for model, representation, noise, *values in grid:
            axes = dict(zip(self.axes, values, strict=True))
            cell = Cell(model=model, representation=representation, noise=noise, axes=axes)
            yield from filter(None, [cell.control, cell])
        for model in self.baselines:
            reads_pages = model == "page_popularity"
            for noise in self.noise if reads_pages else [0]:
                representation = "pages" if reads_pages else "items_only"
                yield Cell(model=model, representation=representation, noise=noise, baseline=True)

    def _cases(self) -> pd.DataFrame:
        case = np.arange(self.cases)
        slices = {
            "page_before": case % 3 > 0,
            "item_before": case % 3 == 0,
            "no_item_before": case % 12 == 1,
            "repeat": case < 0,
            "unseen_target": case % 50 == 0,
        }
        return pd.DataFrame({"case": case, "session": case.astype(str), "target": "0", **slices})

    def _items(self) -> pd.DataFrame:
        item = np.arange(self.items)
        tags = [[self.tags[i % len(self.tags)]] for i in item]
        return pd.DataFrame({"id": item.astype(str), "count": self.items - item, "tags": tags})

    def _ranks(self, trial: PlannedTrial, part: str, noise: float) -> np.ndarray:
        cell, case = trial.cell, np.arange(self.cases)
        random = generator(trial.key, part)
        skill = {"popularity": -1.2, "markov": -0.4, "page_popularity": -0.5}.get(cell.model)
        if skill is None:
            skill = generator(cell.model).uniform(0, 0.4) + generator(trial.key).normal(
                0, self.luck
            )
        if cell.representation != "items_only":
            use = generator(cell.model, cell.representation).uniform(0.7, 1.1)
            skill += self.gain * (use * (1 - noise) - 0.08 * noise) * np.where(case % 3, 1.3, 0.4)
            skill += self.gain_from_position
        if (cell.name, trial.seed) in self.collapsed:
            skill = -2.5
        ease = skill + generator(part).normal(0, 1, self.cases) + random.normal(0, 0.6, self.cases)
        ranks = np.ceil(np.exp(3.4 - 1.3 * ease)).clip(1, self.items).astype(np.int32)
        return np.where(case % 50 == 0, MISS, ranks)

    def _outcome(self, trial: PlannedTrial) -> Outcome:
        cell, random = trial.cell, generator(trial.key, "outcome")
        if (cell.name, trial.seed) in self.failed:
            return Outcome(error=self.error)
        parts = [
            ("valid", ranks_file("valid"), cell.noise),
            ("test", ranks_file("test"), cell.noise),
        ]
        if cell.control and not cell.noise:
            parts += [(noisy_part(x), ranks_file("test", x), x) for x in self.test_noise]
        metrics, frames = {}, {}
        for part, file, noise in parts:
            ranks = self._ranks(trial, part.partition("_")[0], noise)
            top = random.integers(self.items, size=(20, max(CUTOFFS)))
            scores = summarise(Ranking(ranks, top), CUTOFFS, self.items - np.arange(self.items))
            metrics |= {f"{part}/{name}": value for name, value in scores.items()}
            rank = pd.Series(ranks, dtype="Int32").mask(ranks == MISS)
            frames[file] = pd.DataFrame({"case": np.arange(self.cases), "rank": rank})
        epoch = np.arange(1, 1 if cell.baseline else random.integers(12, 20))
        pace = generator(cell.model, "pace").uniform(1, 9) * (1.6 if cell.control else 1)
        valid = metrics["valid/ndcg_at_10"] * (1 - 0.7**epoch)
        curve = pd.DataFrame({"epoch": epoch, "seconds": pace, "loss": 6 / epoch, "valid": valid})
        metrics |= {
            "epochs": len(epoch),
            "best_epoch": len(epoch) - self.patience,
            "train_targets": 1000 * len(epoch),
            "train_seconds": pace * len(epoch),
        }
        if not cell.baseline:
            frames["curve.parquet"] = curve
            if not cell.noise:  # the report reads no others, and they would fill a disk
                frames |= self._embeddings(trial)
        files = {name: frame.to_parquet() for name, frame in frames.items()}
        return Outcome(None, metrics, curve.to_dict("records"), files, {"sweeper": "simulated"})

    def _embeddings(self, trial: PlannedTrial) -> dict[str, pd.DataFrame]:
        random, n_tags = generator(trial.key, "embeddings"), len(self.tags)
        centres = generator(trial.cell.model, "centres").normal(size=(n_tags, WIDTH))

        def near(n: int, pull: float) -> list[np.ndarray]:
            vectors = pull * centres[np.arange(n) % n_tags] + random.normal(size=(n, WIDTH))
            return list(vectors.astype(np.float32))

        pull = 1.2 if trial.cell.control else 0.3
        items = {"id": np.arange(self.items).astype(str), "embedding": near(self.items, pull)}
        pages = {"id": self.tags, "embedding": near(n_tags, 2), "tags": [[t] for t in self.tags]}
        return {
            "item_embeddings.parquet": pd.DataFrame(items),
            "page_embeddings.parquet": pd.DataFrame(pages)[: n_tags if trial.cell.control else 0],
        }


TROUBLED = Simulation(
    name="troubled",
    representations=["cpid", "pe"],
    noise=[0, 0.3, 1],
    test_noise=[0.3, 1],
    seeds=[1, 2, 3, 4],
    items=120,
    failed=[("sasrec cpid", 2)],
    collapsed=[("sasrec pe", 3)],
    missing=[("sasrec pe noise=1", 1)],
    warnings=["These pages give the answer away."],
)

AWKWARD = ["<script>alert(1)</script>", "50%_&", "=1+1", r"$\oops{$ #~^", "_größe 中"]
HOSTILE = Simulation(
    name="<b>50%_&",
    models=AWKWARD[:3],
    representations=[f"pe:{AWKWARD[3]}"],
    seeds=[1, 2],
    axes={"train.loss": ["@x"]},
    baselines=["markov"],
    items=30,
    tags=AWKWARD,
    warnings=AWKWARD[:1],
    failed=[("=1+1 items_only train.loss=@x", 2)],
    error=AWKWARD[0],
)
