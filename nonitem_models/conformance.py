"""What every model must do. Run it with `python -m nonitem_models.conformance my_model.py`."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nonitem_models import plugins
from nonitem_models.batches import NO_TARGET, Batch, Windows
from nonitem_models.log import Contents, Field, Lists, Log, Vectors, offsets_of
from nonitem_models.predictor import Predictor
from nonitem_models.recommender import Recommender
from nonitem_models.registry import registered
from nonitem_models.representations import Representation
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.spelling import nearest
from nonitem_models.splits import by_last
from nonitem_models.training import Training

ITEMS, SESSIONS, LEARNT = 12, 150, 0.9
TRAIN = TrainSettings(max_length=12, batch_size=16, epochs=40, patience=40)
TOLERANCE = 1e-4  # of the largest value compared
WITH_CONTENT = Representation("pe", ("tags", "vector"))


class Nonconforming(AssertionError):
    """A model breaks a promise."""


def planted_log() -> Log:
    """Simulated sessions of random pages, in which page `i` is always followed by item `i`."""
    random = np.random.default_rng(0)
    lengths = 2 * random.integers(3, 10, SESSIONS)
    items = random.integers(ITEMS, size=lengths.sum() // 2)
    events = np.stack([ITEMS + items, items], axis=1).ravel()
    own, none = np.arange(ITEMS), np.full(ITEMS, -1)
    ids, empty = [str(i) for i in own], [()] * ITEMS
    vectors = np.eye(ITEMS + 1, ITEMS, dtype=np.float32)
    fields: dict[str, Field] = {
        "tags": Lists.of("tags", [*empty, *([i] for i in ids)]),
        "vector": Vectors(np.r_[np.full(ITEMS, ITEMS), own], vectors),
        "listed": Lists.of("items", [*empty, *([i] for i in ids)]),
    }
    colours = Lists.of("tags", [*(["red" if i % 2 else "blue"] for i in own), *empty])
    contents = Contents(np.r_[own, none], np.r_[none, own], ids, ids, fields, {"colour": colours})
    return Log(contents, events, np.arange(len(events)), offsets_of(lengths), np.arange(SESSIONS))


class Subject:
    """The model `name` on the planted log."""

    def __init__(self, name: str, settings: Any = None, device: str = "cpu") -> None:
        self.name, self.settings, self.device = name, settings, device
        self.entry = registered()[name]
        self.log = planted_log()
        self.split = by_last(self.log)

    def untrained(self, representation: Representation = WITH_CONTENT) -> Predictor:
        torch.manual_seed(0)
        return Predictor.untrained(
            self.name, representation, self.log, self.split.train, TRAIN, self.settings, self.device
        )

    @torch.no_grad()
    def shaken(self, representation: Representation = WITH_CONTENT) -> Predictor:
        """With noise on its weights: a branch that starts at zero would hide its faults."""
        predictor = self.untrained(representation)
        for weight in predictor.model.eval().parameters():
            weight.add_(torch.randn_like(weight), alpha=0.05)
        return predictor

    def batch(self, predictor: Predictor) -> Batch:
        """Training windows of several lengths."""
        train = self.split.train
        few = replace(train, starts=train.starts[:12], stops=train.stops[:12])
        encoding = predictor.encoding(self.log.contents)
        windows = Windows.for_training(encoding, self.log, few, predictor.shape.n_outputs, TRAIN)
        return windows.batch(next(windows.cuts(len(windows.lengths)))[1])


@torch.no_grad()
def later_events_change_no_state(subject: Subject) -> None:
    predictor = subject.shaken()
    model, batch = predictor.model, subject.batch(predictor)
    steps = torch.arange(batch.tokens.shape[1], device=predictor.device)
    for training in (False, True):
        before = _seeded(model.train(training), batch)
        for step in range(1, len(steps)):
            after = _seeded(model, _edited(batch, steps >= step))
            _same(before[:, :step], after[:, :step], f"entry {step} changed an earlier state")


@torch.no_grad()
def targets_never_reach_their_states(subject: Subject) -> None:
    predictor = subject.shaken()
    model, batch = predictor.model.train(), subject.batch(predictor)
    steps = torch.arange(batch.tokens.shape[1], device=predictor.device)
    before, tried = _seeded(model.predictions, batch), 0
    for step in range(1, len(steps) + 1):
        leads = (steps == step - 1) & (batch.targets != NO_TARGET)
        targets = _other(batch.targets).where(leads, batch.targets)
        after = _seeded(model.predictions, replace(_edited(batch, steps == step), targets=targets))
        hidden = before.targets != after.targets
        tried += int(hidden.sum())
        message = f"the id or content of target {step} reached the state that predicts it"
        _same(before.states[hidden], after.states[hidden], message)
    if not tried:
        raise Nonconforming("its predictions are not of the batch's targets")


@torch.no_grad()
def positions_equal_their_prefixes(subject: Subject) -> None:
    predictor = subject.shaken()
    model, batch = predictor.model, subject.batch(predictor)
    states = model(batch)
    for length in range(1, states.shape[1] + 1):
        rows = batch.lengths >= length
        alone = model.last_states(_cut(batch, rows, length))
        _same(states[rows, length - 1], alone, f"state {length - 1} is not that of its prefix")
    trained = model.predictions(batch).states
    _same(states[batch.targets != NO_TARGET], trained, "training reads other states than forward")


@torch.no_grad()
def padding_and_batch_mates_change_nothing(subject: Subject) -> None:
    predictor = subject.shaken()
    model, batch = predictor.model, subject.batch(predictor)
    together = model.last_states(batch)
    steps = torch.arange(batch.tokens.shape[1], device=predictor.device)
    edited = _edited(batch, steps >= batch.lengths[:, None])
    _same(together, model.last_states(edited), "the padding changed a window's last state")
    for row, length in enumerate(batch.lengths.tolist()):
        alone = model.last_states(_cut(batch, slice(row, row + 1), length))
        _same(together[row], alone[0], "a window's last state depends on its batch")


def content_changes_the_scores(subject: Subject) -> None:
    pairs: dict[Representation, list[Any]] = {
        Representation("upid"): [{"page": i} for i in "01"],
        Representation("cpid", ("tags",)): [{"tags": [i]} for i in "01"],
        Representation("pe", ("tags",)): [{"tags": [i]} for i in "01"],
        Representation("pe", ("vector",)): [{"vector": row} for row in np.eye(2, ITEMS)],
        Representation("first_item", ("listed",)): [{"listed": [i]} for i in "01"],
        Representation("items_only"): ["0", "1"],
    }
    cases = list(pairs.items())
    if subject.entry.item_fields:
        cases.append((WITH_CONTENT, [{"item": "0", "colour": [c]} for c in ("red", "blue")]))
    for representation, events in cases:
        recommender = Recommender(subject.shaken(representation))
        first, second = (_scores(recommender, ["2", "3", event]) for event in events)
        if not (first.isfinite().all() and _differ(first, second)):
            raise Nonconforming(f"with {representation}, {events[0]} and {events[1]} score alike")


def learns_a_planted_rule(subject: Subject) -> None:
    split, evaluation = subject.split, EvaluationSettings(select="hr_at_1")
    run = Training(subject.untrained(), subject.log, split.train, split.valid, TRAIN, evaluation, 0)
    if not any((epoch.valid or 0) >= LEARNT for epoch in run):
        assert run.best is not None
        raise Nonconforming(
            f"each page tells its next item, yet in {TRAIN.epochs} epochs hr_at_1 reached only "
            f"{run.best.valid:.2f} of the {LEARNT} required"
        )


def scores_the_same_after_loading(subject: Subject) -> None:
    saved, history = Recommender(subject.shaken()), ("2", {"tags": ["3"]}, "3", {"tags": ["1"]})
    with tempfile.TemporaryDirectory() as folder:
        saved.save(folder)
        # The plug-in is loaded already; from here it would be known by a path that is soon gone.
        for copy in Path(folder).rglob("*.py"):
            copy.unlink()
        loaded = Recommender.load(folder, subject.device)
    message = "it scores differently once saved and loaded; keep its state in parameters or buffers"
    _same(_scores(saved, history), _scores(loaded, history), message)


Check = Callable[[Subject], None]
CAUSAL_CHECKS: list[Check] = [later_events_change_no_state, positions_equal_their_prefixes]
COMMON_CHECKS: list[Check] = [
    targets_never_reach_their_states,
    padding_and_batch_mates_change_nothing,
    content_changes_the_scores,
    learns_a_planted_rule,
    scores_the_same_after_loading,
]


def check(name: str, settings: Any = None, device: str = "cpu") -> dict[str, str | None]:
    """Each check that applies to the model `name`, with why it failed, or None if it passed."""
    if name not in registered():
        raise ValueError(f"{name} is no model; {nearest(name, registered())}")
    subject = Subject(name, settings, device)
    results: dict[str, str | None] = {}
    for promise in (CAUSAL_CHECKS if subject.entry.causal else []) + COMMON_CHECKS:
        try:
            promise(subject)
            results[promise.__name__] = None
        except Nonconforming as error:
            results[promise.__name__] = str(error)
        except Exception as error:
            results[promise.__name__] = f"{type(error).__name__}: {error}"
    return results


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m nonitem_models.conformance", description=__doc__)
    parser.add_argument("models", nargs="*", help="plug-in files, or names; by default all ours")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args(arguments)
    torch.set_num_threads(1)
    names = [name for given in options.models for name in _names(given, parser)]
    failed = False
    for name in names or registered():
        for promise, why in check(name, device=options.device).items():
            print(f"{name}: {promise.replace('_', ' ')}: {f'FAILED: {why}' if why else 'ok'}")
            failed |= why is not None
    return int(failed)


def _names(given: str, parser: argparse.ArgumentParser) -> list[str]:
    if given in registered():
        return [given]
    if (path := Path(given)).suffix != ".py" or not path.is_file():
        parser.error(
            f"{given} is neither a Python file nor a model; {nearest(given, registered())}"
        )
    plugins.load(path)
    names = [name for name in registered() if plugins.plugin_file(name) == path.absolute()]
    if not names:
        parser.error(f"{given} registers no model; put @register above its class")
    return names


def _seeded(call: Callable[[Batch], Any], batch: Batch) -> Any:
    """With the same dropout and the same masks each time."""
    torch.manual_seed(1)
    return call(batch)


def _other(tokens: Tensor) -> Tensor:
    return (tokens + 1) % ITEMS


def _edited(batch: Batch, where: Tensor) -> Batch:
    """With another id and other content in the flagged entries."""
    features = tuple(
        (values == 0).to(values.dtype).where(where[..., None], values) for values in batch.features
    )
    return replace(batch, tokens=_other(batch.tokens).where(where, batch.tokens), features=features)


def _cut(batch: Batch, rows: Tensor | slice, length: int) -> Batch:
    tokens, features = batch.tokens[rows, :length], (f[rows, :length] for f in batch.features)
    lengths = torch.full_like(tokens[:, 0], length)
    return Batch(tokens, tuple(features), lengths, torch.full_like(tokens, NO_TARGET), 0)


def _scores(recommender: Recommender, history: Sequence[Any]) -> Tensor:
    answer = recommender.recommend(history, ITEMS)
    return torch.tensor(
        [score for _, score in sorted(zip(answer.items, answer.scores, strict=True))]
    )


def _differ(first: Tensor, second: Tensor) -> bool:
    scale = float(first.abs().max()) if first.numel() else 0
    return not torch.allclose(first, second, rtol=0, atol=TOLERANCE * scale)


def _same(first: Tensor, second: Tensor, message: str) -> None:
    if not (first.isfinite().all() and second.isfinite().all()):
        raise Nonconforming("it gave numbers that are NaN or infinite")
    if _differ(first, second):
        raise Nonconforming(message)


if __name__ == "__main__":
    sys.exit(main())
