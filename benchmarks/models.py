"""Training speed and peak memory of every model: python benchmarks/models.py [--device cuda]

Each model trains for one epoch in a process of its own, with `pe` and its defaults, on simulated
sessions of MovieLens-100K's shape with a page before every item. On a CPU it gets one thread, the
clock is the process's CPU time, and memory is its peak resident size, PyTorch's own included.
On a GPU they are wall time and the peak of allocated tensors.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from nonitem_models.log import Contents, Lists, Log, offsets_of
from nonitem_models.predictor import Predictor
from nonitem_models.registry import registered
from nonitem_models.representations import Representation
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.splits import Spans, by_last
from nonitem_models.training import Training

SESSIONS, ITEMS, ITEM_EVENTS, SHORTEST, TAGS = 943, 1682, 100_000, 20, 19


def simulated_log() -> Log:
    random = np.random.default_rng(0)
    shares = random.gamma(0.75, size=SESSIONS)
    lengths = SHORTEST + random.multinomial(
        ITEM_EVENTS - SHORTEST * SESSIONS, shares / shares.sum()
    )
    popularity = 1 / (np.arange(ITEMS) + 50)
    items = random.choice(ITEMS, ITEM_EVENTS, p=popularity / popularity.sum())
    events = np.stack([ITEMS + items, items], axis=1).ravel()
    genres = [random.choice(TAGS, min(random.geometric(0.55), 6)).astype(str) for _ in range(ITEMS)]
    tags = {"genres": Lists.of("tags", genres * 2)}
    own, none, ids = np.arange(ITEMS), np.full(ITEMS, -1), [str(item) for item in range(ITEMS)]
    contents = Contents(np.r_[own, none], np.r_[none, own], ids, ids, tags, tags)
    offsets = offsets_of(2 * lengths)
    return Log(contents, events, np.arange(len(events)), offsets, np.arange(SESSIONS))


def measure(name: str, length: int, device: str) -> tuple[int, float, int]:
    """An epoch's targets and seconds, and the peak in bytes."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    log, settings = simulated_log(), TrainSettings(max_length=length, epochs=1)
    split = by_last(log)
    representation = Representation("pe", ("genres",))
    predictor = Predictor.untrained(name, representation, log, split.train, settings, None, device)
    clock = time.process_time if device == "cpu" else time.perf_counter
    one_case = Spans(split.valid.starts[:1], split.valid.stops[:1])
    warm_up = Spans(split.train.starts[:4], split.train.stops[:4])
    for train in (warm_up if device == "cpu" else split.train, split.train):
        training = Training(predictor, log, train, one_case, settings, EvaluationSettings(), 0)
        started = clock()
        (epoch,) = training
        seconds = clock() - started
    if device != "cpu":
        return epoch.targets, seconds, torch.cuda.max_memory_allocated(device)
    unit = 1 if sys.platform == "darwin" else 1024
    return epoch.targets, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--lengths", type=int, nargs="+", default=[50, 200])
    parser.add_argument("--models", nargs="+", choices=list(registered()), default=registered())
    options = parser.parse_args()
    if options.device != "cpu" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU here; use --device cpu")
    print(f"torch {torch.__version__}, {options.device}\n")
    print("| model | length | targets/s | times slower than SASRec | s/epoch | peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    context = multiprocessing.get_context("spawn")
    for length in options.lengths:
        rates = {}
        for name in dict.fromkeys(["sasrec", *options.models]):
            with ProcessPoolExecutor(1, context) as pool:
                targets, seconds, peak = pool.submit(measure, name, length, options.device).result()
            rates[name] = targets / seconds
            print(
                f"| {name} | {length} | {rates[name]:,.0f} | {rates['sasrec'] / rates[name]:.1f} "
                f"| {seconds:.1f} | {peak / 1e6:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
