"""What a sweep costs beside its training, and what a second worker gains.

Usage: python benchmarks/sweeps.py [overhead] [workers] [--trials N]

overhead: trivial trials on one worker, and the driver's memory meanwhile. The peer is Tune with
its stock MLflow callback, on trials that do nothing.
workers: trials of 10 s or more, on one worker and on two. The peer is the same training in one bare
process and in two at once, which shows what the machine's cores allow.
Both time the command as users run it, on the simulated shop.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

TRIVIAL = """
dataset: {kind: demo, sessions: 200, items: 20}
grid: {model: gru4rec, representation: items_only}
train: {epochs: 1, max_length: 4, batch_size: 1024}
models: {gru4rec: {dim: 4, hidden: 4, layers: 1}}
baselines: []
"""
LONG = """
dataset: {kind: demo}
grid: {model: sasrec, representation: items_only}
train: {epochs: 16, patience: 16, max_length: 20}
baselines: []
"""
LONG_TRIALS, STOCK_TRIALS = 20, 8
STOCK = """
import os, sys, time, sweeper
os.environ.update(RAY_AUTH_TOKEN=os.urandom(32).hex(), RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
import ray
from unittest import mock
from ray import tune
from ray._private.node import Node
from ray.air.integrations.mlflow import MLflowLoggerCallback

folder, trials = sys.argv[1], int(sys.argv[2])
with mock.patch.object(Node, "start_api_server"):  # it would probe cloud addresses
    ray.init(num_cpus=1, include_dashboard=False)
callback = MLflowLoggerCallback(f"sqlite:///{folder}/mlflow.db", experiment_name="stock")
started = time.monotonic()
results = tune.Tuner(
    lambda config: {"score": 0},
    tune_config=tune.TuneConfig(num_samples=trials),
    run_config=tune.RunConfig(storage_path=folder, callbacks=[callback], verbose=0),
).fit()
assert not results.errors
print(time.monotonic() - started)
"""
BARE = """
import sys, time, torch
from pathlib import Path
from nonitem_models.predictor import Predictor
from nonitem_models.representations import Representation
from nonitem_models.training import Training
from sweeper.datasets.prepare import prepare
from sweeper.spec.reading import read_spec

torch.set_num_threads(1)
spec = read_spec(Path(sys.argv[1]), [])
data = prepare(spec.dataset, spec.split)
log, train, valid = data.log, data.split.train, data.split.valid
model = Predictor.untrained("sasrec", Representation("items_only"), log, train, spec.train)
print(sum(e.seconds for e in Training(model, log, train, valid, spec.train, spec.evaluation, 0)))
"""


def sweep(spec, trials, cpus):
    """A row for each ended trial with the driver's seconds and memory; its total; the trials."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.yaml").write_text(f"{spec}seeds: {list(range(trials))}")
        command = [sys.executable, "-m", "sweeper.run", "spec.yaml", f"--cpus={cpus}"]
        rows, started = [], time.monotonic()
        with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as driver:
            for line in driver.stdout:
                if re.match(r"Training on|\[.* valid ", line):
                    rows.append((time.monotonic() - started, driver.memory_info().rss / 1e6))
        total = time.monotonic() - started
        assert driver.wait() == 0
        table = pd.read_csv(Path(folder, "sweeps/spec/report/trials.csv"))
    return pd.DataFrame(rows, columns=["seconds", "mb"]), total, table


def at_once(processes, program, *arguments, folder):
    """The mean of the seconds that each prints last."""
    command = [sys.executable, "-c", program, *arguments]
    started = [psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE) for _ in range(processes)]
    return sum(float(each.communicate()[0].split()[-1]) for each in started) / processes


def overhead(trials):
    rows, total, table = sweep(TRIVIAL, trials, cpus=1)
    whole = (total - table.train_seconds.sum()) / trials
    print(f"{trials:,} trivial trials: {total:.0f} s, the last after {rows.seconds.max():.0f} s")
    print(f"outside training, with start-up, evaluation and report: {whole:.3f} s a trial")
    for done in (trials // 10, trials // 2, trials):
        print(f"driver after {done:,} trials: {rows.mb[done]:.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        stock = at_once(1, STOCK, folder, str(STOCK_TRIALS), folder=folder) / STOCK_TRIALS
    print(f"Tune with its MLflow callback: {stock:.1f} s a trial, {stock / whole:.0f}x as much")


def workers():
    times = []
    for cpus in (1, 2):
        rows, total, table = sweep(LONG, LONG_TRIALS, cpus)
        times.append((rows.seconds.max() - rows.seconds.min(), total))
        print(
            f"{cpus} at once: {LONG_TRIALS} trials of {table.train_seconds.mean():.1f} s take "
            f"{times[-1][0]:.1f} s, and the whole command {total:.1f} s"
        )
    (one, whole_one), (two, whole_two) = times
    print(f"two workers: {one / two:.2f}x as fast; the whole command {whole_one / whole_two:.2f}x")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.yaml").write_text(LONG)
        turns = [[at_once(n, BARE, "spec.yaml", folder=folder) for n in (1, 2)] for _ in range(2)]
    alone, beside = map(sum, zip(*turns, strict=True))
    print(f"two bare processes: {2 * alone / beside:.2f}x as fast as one")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["overhead", "workers"])
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    if "overhead" in options.parts:
        overhead(options.trials)
    if "workers" in options.parts:
        workers()
