"""SASRec's training targets per second of one core, beside RecTools' at the same shape.

Usage: python benchmarks/training.py [FOLDER OR ZIP OF MOVIELENS-100K]

Both train on the same events, items only, with a full softmax: width 64, feed-forward width 64,
2 layers, 2 heads, dropout 0.2, batch 64. The two take turns, and each one's median epoch counts,
after a first that warms up.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pandas as pd
import torch
from peers import python_with

from nonitem_models.layers import TransformerSettings
from nonitem_models.log import spans
from nonitem_models.predictor import Predictor
from nonitem_models.representations import Representation
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.splits import Spans
from nonitem_models.training import Training
from sweeper.datasets.prepare import prepare
from sweeper.datasets.settings import MovieLens, SplitSettings

LENGTHS, EPOCHS, TURNS = (50, 200), 3, 2


def ours(data, length):
    log, train = data.log, data.split.train
    settings = TrainSettings(epochs=EPOCHS, max_length=length)
    shape = TransformerSettings(inner=64)
    model = Predictor.untrained("sasrec", Representation("items_only"), log, train, settings, shape)
    one_case = Spans(data.split.valid.starts[:1], data.split.valid.stops[:1])
    epochs, started = [], time.process_time()
    for epoch in Training(model, log, train, one_case, settings, EvaluationSettings(), seed=0):
        epochs.append((epoch.targets, time.process_time() - started))
        started = time.process_time()
    return epochs


def theirs(events, length):
    python = python_with("rectools", "rectools[torch]==0.19.0")
    side = Path(__file__).with_name("rectools_side.py")
    command = [python, "-W", "ignore", side, events, str(length), str(EPOCHS)]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def main():
    torch.set_num_threads(1)
    source = {"path": sys.argv[1]} if len(sys.argv) > 1 else {"version": "100k"}
    data = prepare(MovieLens(kind="movielens", **source), SplitSettings(kind="last"))
    log, at = data.log, spans(data.split.train.starts, data.split.train.stops)
    frame = pd.DataFrame({"user_id": log.per_event(log.users)[at], "item_id": log.items[at]})
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder, "events.csv")
        frame[frame.item_id >= 0].to_csv(events, index=False)
        print("length  sweeper/s  RecTools/s  ratio")
        for length in LENGTHS:
            turns = [(ours(data, length), theirs(events, length)) for _ in range(TURNS)]
            own, peer = (
                median(targets / seconds for epochs in side for targets, seconds in epochs[1:])
                for side in zip(*turns, strict=True)
            )
            print(f"{length:6}  {own:9,.0f}  {peer:10,.0f}  {own / peer:4.1f}x", flush=True)


if __name__ == "__main__":
    main()
