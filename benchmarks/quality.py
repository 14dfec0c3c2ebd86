"""How soon each model reaches the best validation NDCG@10 of RecBole's, or of RecTools'.

Usage: python benchmarks/quality.py [FOLDER OR ZIP OF MOVIELENS-100K] [OPTIONS]

MovieLens-100K, items only, split `last`, one core. The clock is the CPU time of training, without
set-up or evaluation. Both sides get the same training events and cases. A peer hands back scores,
which our `Ranker` ranks as it does ours: among all items seen in training, none masked, with ties
against the target and a target outside them a miss.

RecBole trains for 10 minutes with each model's defaults, its own augmentation, loader and loop, and
is validated every 30 s. Its batch is 256: the default of 2048 leaves one core very few steps. Its
Caser keeps the user embedding. Our models have their defaults.

RecTools trains at our width, depth and batch size, with its default learning rate, for 5 minutes or
until 100 s have brought no new best, and is validated after each epoch. It keeps only the last
window of a user's events, so each window of a history is given to it as a user; `--uncut` gives it
whole histories instead. Here ours trains on past the target until its default patience runs out,
and each side is tested at its best validation.

A peer is validated less often where that would take over a tenth of the time. It runs with one
seed. Ours is validated after each epoch, and its figures are medians of three seeds.
"""

import argparse
import json
import math
import os
import time
import zlib
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import torch
from peers import Peer
from training import RECTOOLS_SHAPES, candidates_of, for_peers, movielens, timed_epochs

from nonitem_models.metrics import per_case
from nonitem_models.ranking import Ranker
from nonitem_models.settings import TrainSettings
from nonitem_models.vocabulary import Candidates

MODELS = ("sasrec", "bert4rec", "gru4rec", "narm", "caser", "nextitnet", "core", "lightsans")
SEEDS = (0, 1, 2)


class Plan(NamedTuple):
    runs: list[tuple[str, int]]  # model and length
    seconds: float
    validate_every: float  # seconds
    patience: float  # seconds
    shapes: dict[str, dict]  # where ours departs from its defaults
    tested: bool


PLANS = {
    "recbole": Plan([(model, 50) for model in MODELS], 600, 30, math.inf, {}, False),
    "rectools": Plan(
        [("sasrec", 50), ("sasrec", 200), ("bert4rec", 50)], 300, 0, 100, RECTOOLS_SHAPES, True
    ),
}


class Point(NamedTuple):
    seconds: float
    valid: float
    test: float | None  # only at a new best


@dataclass(frozen=True)
class Given:
    """A peer's scores, as a scorer."""

    candidates: Candidates
    scores: np.ndarray

    def bind(self, _log, histories):
        return lambda: [(np.arange(len(histories)), torch.from_numpy(self.scores))]


def ndcg(data, scorer, part):
    ranks = Ranker(scorer, data.log, getattr(data.split, part)).rank().ranks
    return float(per_case("ndcg_at_10", ranks).mean())


def best(curve):
    """The first of the highest points."""
    return max(curve, key=lambda point: point.valid)


def their_curve(data, name, job, limit):
    plan, candidates = PLANS[name], candidates_of(data)
    curve, seconds, pause = [], 0, plan.validate_every
    with Peer.started(name, **job) as peer:

        def judge(part):
            return ndcg(data, Given(candidates, peer.scores(part)), part)

        while seconds < limit and (not curve or seconds - best(curve).seconds < plan.patience):
            seconds += peer.train(min(pause, limit - seconds))[1]
            started = time.perf_counter()
            valid = judge("valid")
            pause = max(plan.validate_every, 10 * (time.perf_counter() - started))
            improved = not curve or valid > best(curve).valid
            curve.append(Point(seconds, valid, judge("test") if improved else None))
    return curve


def kept_curve(folder, data, name, job, limit):
    """A file's name covers the job and its events, so no other run is taken for this one."""
    if not folder:
        return their_curve(data, name, job, limit)
    digest = zlib.crc32(json.dumps(job).encode())
    path = folder / f"{name}-{job['model']}-{job['length']}-{limit:g}s-{digest:08x}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        curve, aside = their_curve(data, name, job, limit), path.with_suffix(f".{os.getpid()}")
        aside.write_text(json.dumps([point._asdict() for point in curve], indent=1))
        aside.replace(path)
    return [Point(**point) for point in json.loads(path.read_text())]


def our_curve(data, plan, model, length, seed, target, cap):
    curve, seconds = [], 0
    patience = TrainSettings().patience if plan.tested else 0
    for predictor, _, taken in timed_epochs(data, model, length, plan.shapes.get(model, {}), seed):
        seconds += taken
        valid = ndcg(data, predictor, "valid")
        due = plan.tested and (not curve or valid > best(curve).valid)
        curve.append(Point(seconds, valid, ndcg(data, predictor, "test") if due else None))
        waited = len(curve) - 1 - curve.index(best(curve))
        if seconds >= cap or (best(curve).valid >= target and waited >= patience):
            return curve


def our_cells(curves, theirs, tested):
    times = [
        next((point.seconds for point in curve if point.valid >= theirs.valid), math.inf)
        for curve in curves
    ]
    seconds, bests = median(times), [best(curve) for curve in curves]
    reached, valid = seconds < math.inf, median(point.valid for point in bests)
    return [
        f"{seconds:.1f}" if reached else "not reached",
        ", ".join(f"{each:.1f}" if each < math.inf else "-" for each in times),
        f"{theirs.seconds / seconds:.1f}x" if reached else "",
        f"{valid:.4f}" if tested or not reached else "",
        f"{median(point.test for point in bests):.4f}" if tested else "",
    ]


def arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("path", nargs="?", help="folder or zip of MovieLens-100K")
    add("--peer", choices=PLANS, help="default: both")
    add("--models", nargs="+", choices=MODELS, default=MODELS, metavar="MODEL")
    add("--seconds", type=float, help="a peer's training; default: RecBole 600, RecTools 300")
    add("--cap", type=float, default=120, help="our training, in seconds per seed; default: 120")
    add("--curves", type=Path, metavar="DIR", help="keep the peers' curves here, and reuse them")
    add("--peers-only", action="store_true", help="leave our side out")
    add("--uncut", action="store_true", help="give RecTools whole histories")
    options = parser.parse_args()
    if options.seconds is not None and not options.seconds > 0:
        parser.error("--seconds must be above 0")
    return options


def row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    options = arguments()
    torch.set_num_threads(1)
    data = movielens(options.path)
    events = for_peers(data)
    header = ["peer", "model", "length", "trained, s", "its best", "at, s", "its test"]
    if not options.peers_only:
        header += ["ours there, s", "by seed", "ratio", "our best", "our test"]
    row(header)
    row(["---"] * len(header))
    for name in [options.peer] if options.peer else PLANS:
        plan, uncut = PLANS[name], options.uncut and name == "rectools"
        for model, length in plan.runs:
            if model not in options.models:
                continue
            job = {"model": model, "length": length, "uncut": uncut, **events}
            curve = kept_curve(options.curves, data, name, job, options.seconds or plan.seconds)
            top = best(curve)
            cells = [f"{name}, uncut" if uncut else name, model, str(length)]
            cells += [f"{curve[-1].seconds:.0f}", f"{top.valid:.4f}", f"{top.seconds:.1f}"]
            cells += [f"{top.test:.4f}"]
            if not options.peers_only:
                curves = [
                    our_curve(data, plan, model, length, seed, top.valid, options.cap)
                    for seed in SEEDS
                ]
                cells += our_cells(curves, top, plan.tested)
            row(cells)


if __name__ == "__main__":
    main()
