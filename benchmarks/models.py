"""Training speed and peak memory of every model on one core: python benchmarks/models.py

Each model trains for one epoch in a process of its own, with `pe` and its defaults, on simulated
sessions of MovieLens-100K's shape with a page before every item, and then ranks the validation
cases. The clock is the process's CPU time, and memory its peak resident size, PyTorch's included.

With `--catalogue`, SASRec does so on 500,000 items with the sampled softmax.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import torch
from simulated import simulated_log

from nonitem_models.predictor import Predictor
from nonitem_models.ranking import Ranker
from nonitem_models.registry import registered
from nonitem_models.representations import Representation
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.splits import Spans, by_last
from nonitem_models.training import Training

# Sessions, items and item events.
MOVIELENS, CATALOGUE = (943, 1682, 100_000), (10_000, 510_000, 1_200_000)


def measure(name, settings, size):
    """An epoch's targets and seconds, a validation's seconds, the peak in bytes, the candidates."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    log = simulated_log(*size)
    split = by_last(log)
    representation = Representation("pe", ("genres",))
    predictor = Predictor.untrained(name, representation, log, split.train, settings)
    one_case = Spans(split.valid.starts[:1], split.valid.stops[:1])
    warm_up = Spans(split.train.starts[:4], split.train.stops[:4])
    for train in (warm_up, split.train):
        training = Training(predictor, log, train, one_case, settings, EvaluationSettings(), 0)
        started = time.process_time()
        (epoch,) = training
        seconds = time.process_time() - started
    ranker, started = Ranker(predictor, log, split.valid), time.process_time()
    ranker.rank()
    validation = time.process_time() - started
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return epoch.targets, seconds, validation, peak, len(predictor.candidates)


def models(names, lengths):
    print("| model | length | targets/s | times slower | validation's share | peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for length in lengths:
        rates, settings = {}, TrainSettings(max_length=length, epochs=1)
        for name in dict.fromkeys(["sasrec", *names]):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                measured = pool.submit(measure, name, settings, MOVIELENS).result()
            targets, seconds, validation, peak, _ = measured
            rates[name] = targets / seconds
            print(
                f"| {name} | {length} | {rates[name]:,.0f} | {rates['sasrec'] / rates[name]:.1f} "
                f"| {validation / (seconds + validation):.0%} | {peak / 1e6:,.0f} |",
                flush=True,
            )


def catalogue():
    settings = TrainSettings(epochs=1, loss="sampled")
    targets, seconds, validation, peak, items = measure("sasrec", settings, CATALOGUE)
    print(f"{items:,} items: {targets / seconds:,.0f} targets/s, peak {peak / 1e9:.2f} GB")
    print(f"ranking all of them for {CATALOGUE[0]:,} cases: {validation:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="+", default=[50, 200])
    parser.add_argument("--models", nargs="+", choices=list(registered()), default=registered())
    parser.add_argument("--catalogue", action="store_true")
    options = parser.parse_args()
    if options.catalogue:
        catalogue()
    else:
        models(options.models, options.lengths)
