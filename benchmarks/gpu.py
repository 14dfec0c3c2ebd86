"""Training on a GPU at MovieLens-20M's shape: python benchmarks/gpu.py. Needs the library alone.

The sessions are simulated: 27,000 items, a page before each, length 200, batch 64, a full softmax,
and a tenth of MovieLens-20M's users unless `--share` says otherwise. Kernels are the repeatable
ones, as in a sweep. The third epoch counts, by wall time, when its shapes are recorded already.
The peer is the same model with plain steps in place of CUDA graphs, on a quarter of those users.
"""

import argparse
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from unittest import mock

import torch
from simulated import simulated_log

from nonitem_models.predictor import Predictor
from nonitem_models.registry import registered
from nonitem_models.representations import Representation
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.splits import by_users
from nonitem_models.training import Training

USERS, ITEMS, RATINGS, GPUS, SHARING = 138_493, 27_000, 20_000_263, 8, 4
MODELS = ["sasrec", "gru4rec", "caser", "narm", "nextitnet", "bert4rec", "core", "lightsans"]
# The trials that `random_synds.yaml` has of each model.
TRIALS = {
    Representation("items_only"): 5,
    Representation("cpid", ("genres",)): 55,
    Representation("pe", ("genres",)): 55,
}


@cache
def data(share):
    log = simulated_log(int(USERS * share), ITEMS, int(RATINGS * share))
    return log, by_users(log, valid=0.1, test=0.1, seed=0)


def begun(name, representation, share):
    """A training's epochs from the third on."""
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.set_num_threads(1)
    torch.manual_seed(0)
    (log, split), settings = data(share), TrainSettings(patience=100)
    model = Predictor.untrained(name, representation, log, split.train, settings, None, "cuda")
    epochs = iter(Training(model, log, split.train, split.valid, settings, EvaluationSettings(), 0))
    next(epochs), next(epochs)
    return epochs


def timed(epochs):
    """The next epoch's targets per second, and its seconds with validation."""
    started = time.perf_counter()
    epoch = next(epochs)
    return epoch.targets / epoch.seconds, time.perf_counter() - started


def beside_others(share, barrier):
    epochs = begun("sasrec", Representation("pe", ("genres",)), share)
    barrier.wait()
    started = time.monotonic()
    return sum(next(epochs).targets for _ in range(3)), started, time.monotonic()


def shared(share):
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(SHARING, context) as pool:
        runs = pool.map(beside_others, [share] * SHARING, [manager.Barrier(SHARING)] * SHARING)
        targets, starts, ends = zip(*runs, strict=True)
    rate = sum(targets) / (max(ends) - min(starts))
    print(f"{SHARING} trials of sasrec with pe at once, with validation: {rate / 1e6:.2f}M/s")


def table(names, share):
    print("| model | M targets/s: items_only | cpid | pe | pe over plain steps | GB |")
    print("|---|--:|--:|--:|--:|--:|")
    round_seconds = 0
    for name in names:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        rates = []
        for representation, trials in TRIALS.items():
            rate, seconds = timed(begun(name, representation, share))
            rates.append(rate)
            round_seconds += trials * seconds / share
        peak = torch.cuda.max_memory_reserved()
        plain = {name: replace(registered()[name], graphs=False)}
        with mock.patch("nonitem_models.training.registered", return_value=plain):
            slow, _ = timed(begun(name, representation, share / 4))
        millions = " | ".join(f"{rate / 1e6:.2f}" for rate in rates)
        print(f"| {name} | {millions} | {rates[-1] / slow:.1f}x | {peak / 1e9:.1f} |", flush=True)
    minutes = round_seconds / GPUS / 60
    print(f"one epoch of their trials in random_synds.yaml on {GPUS} GPUs: {minutes:.1f} min")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(registered()), default=MODELS)
    parser.add_argument("--share", type=float, default=0.1)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU here")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    table(options.models, options.share)
    shared(options.share)
