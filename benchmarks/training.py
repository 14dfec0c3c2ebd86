"""SASRec's training targets per second of one core, beside RecTools' at the same shape.

Usage: python benchmarks/training.py [FOLDER OR ZIP OF MOVIELENS-100K]

Both train on the same events, items only, with a full softmax: width 64, feed-forward width 64,
2 layers, 2 heads, dropout 0.2, batch 64. The two take turns, and each one's median epoch counts,
after a first that warms up.
"""

import argparse
import time
from itertools import islice
from statistics import median

import torch
from peers import Peer

from nonitem_models.predictor import Predictor
from nonitem_models.registry import registered
from nonitem_models.representations import Representation
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.splits import Spans
from nonitem_models.training import Training
from nonitem_models.vocabulary import Candidates, training_counts
from sweeper.datasets.prepare import prepare
from sweeper.datasets.settings import MovieLens, SplitSettings

LENGTHS, EPOCHS, TURNS = (50, 200), 3, 2
RECTOOLS_SHAPES = {
    "sasrec": {"dim": 64, "inner": 64, "layers": 2, "heads": 2, "dropout": 0.2},
    "bert4rec": {"dim": 64, "inner": 256, "layers": 2, "heads": 2},
}
ENDLESS = 10**6  # epochs


def movielens(path):
    source = {"path": path} if path else {"version": "100k"}
    return prepare(MovieLens(kind="movielens", **source), SplitSettings(kind="last"))


def candidates_of(data):
    return Candidates.fit(data.log.contents, training_counts(data.log, data.split.train))


def for_peers(data):
    """Each part's `[user, items]` pairs. Items are candidates' numbers; no model reads others."""
    log, candidates = data.log, candidates_of(data)
    items, users = candidates.of(log.contents)[log.events], log.per_event(log.users)

    def histories(part):
        return [
            [int(users[start]), [item for item in items[start:stop].tolist() if item >= 0]]
            for start, stop in zip(part.starts, part.stops, strict=True)
        ]

    parts = {name: histories(getattr(data.split, name)) for name in ("train", "valid", "test")}
    return {"n_items": len(candidates), **parts}


def timed_epochs(data, name, length, shape, seed=0):
    """Trains without end. After each epoch: the predictor, the targets and the CPU seconds."""
    log, train = data.log, data.split.train
    settings = TrainSettings(epochs=ENDLESS, patience=ENDLESS, max_length=length)
    torch.manual_seed(seed)
    own = registered()[name].settings(**shape)
    model = Predictor.untrained(name, Representation("items_only"), log, train, settings, own)
    # The loop's own validation is on the clock, so it gets next to nothing to do.
    one_case = Spans(data.split.valid.starts[:1], data.split.valid.stops[:1])
    training = Training(model, log, train, one_case, settings, EvaluationSettings(), seed)
    started = time.process_time()
    for epoch in training:
        yield model, epoch.targets, time.process_time() - started
        started = time.process_time()


def ours(data, length):
    epochs = timed_epochs(data, "sasrec", length, RECTOOLS_SHAPES["sasrec"])
    return [(targets, seconds) for _, targets, seconds in islice(epochs, EPOCHS)]


def theirs(data, length):
    job = {"model": "sasrec", "length": length, "uncut": True, **for_peers(data)}
    with Peer.started("rectools", **job) as peer:
        return [peer.train() for _ in range(EPOCHS)]


def main():
    torch.set_num_threads(1)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="folder or zip of MovieLens-100K")
    data = movielens(parser.parse_args().path)
    print("length  sweeper/s  RecTools/s  ratio")
    for length in LENGTHS:
        turns = [(ours(data, length), theirs(data, length)) for _ in range(TURNS)]
        own, peer = (
            median(targets / seconds for epochs in side for targets, seconds in epochs[1:])
            for side in zip(*turns, strict=True)
        )
        print(f"{length:6}  {own:9,.0f}  {peer:10,.0f}  {own / peer:4.1f}x", flush=True)


if __name__ == "__main__":
    main()
