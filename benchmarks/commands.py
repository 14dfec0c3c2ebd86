"""Every command's wall time, on simulated shops with short and long sessions, small and large.

Usage: python benchmarks/commands.py [start] [shops] [--events N...] [--cpus N]

start: the median of five starts that train nothing. The peer is `import torch`.
shops: each command once. The sweep trains a small SASRec for one epoch with each representation, so
that what surrounds training shows.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

SWEEPER = str(Path(sys.executable).with_name("sweeper"))
RANDOM_SYNDS = Path(__file__).parents[1] / "search_spaces" / "random_synds.yaml"
SHOP = """
dataset: {{kind: demo, sessions: {sessions}, session_length: {length}, items: 2000}}
grid: {{model: sasrec, representation: [upid, cpid, pe, "pe:query", first_item]}}
seeds: [1]
train: {{epochs: 1, batch_size: {batch}}}
models: {{sasrec: {{dim: 16, inner: 16, layers: 1, heads: 1}}}}
"""
PYTHON = """
from nonitem_models import Recommender
histories = [[f"item-{{(i + j) % 2000:04d}}" for j in range({length})] for i in range({sessions})]
Recommender.load("model").recommend_many(histories)
"""
ASKED_EVENTS = 100_000


def seconds(command, folder, code=0):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return time.perf_counter() - started


def start(folder):
    Path(folder, "misspelt.yaml").write_text("dataset: {kind: demo}\ngird: {}")
    commands = {
        "import torch": ([sys.executable, "-c", "import torch"], 0),
        "--help": ([SWEEPER, "--help"], 0),
        "a refused spec": ([SWEEPER, "run", "misspelt.yaml"], 2),
        "--dry-run of 920 trials": ([SWEEPER, "run", RANDOM_SYNDS, "--dry-run"], 0),
    }
    turns = [[seconds(c, folder, code) for c, code in commands.values()] for _ in range(5)]
    for name, times in zip(commands, zip(*turns, strict=True), strict=True):
        print(f"{name}: {median(times):.2f} s")


def shop(folder, events, length, cpus):
    spec = SHOP.format(sessions=events // length, length=length, batch=64 if length > 50 else 1024)
    Path(folder, "shop.yaml").write_text(spec)
    asked = np.arange(ASKED_EVENTS)
    items = [f"item-{item:04d}" for item in asked * 7 % 2000]
    frame = pd.DataFrame({"session": asked // length, "time": asked, "item": items})
    frame.to_csv(Path(folder, "asked.csv"), index=False)
    program = PYTHON.format(length=length, sessions=ASKED_EVENTS // length)
    commands = {
        "inspect": [SWEEPER, "inspect", "shop.yaml"],
        "run": [SWEEPER, "run", "shop.yaml", f"--cpus={cpus}"],
        "run again": [SWEEPER, "run", "shop.yaml"],
        "status": [SWEEPER, "status", "shop"],
        "report": [SWEEPER, "report", "shop"],
        "export": [SWEEPER, "export", "shop", "--to", "model"],
        "recommend": [SWEEPER, "recommend", "model", "--events", "asked.csv"],
        "Python": [sys.executable, "-c", program],
    }
    print(f"{events:,} events in sessions of {length}")
    for name, command in commands.items():
        print(f"  {name}: {seconds(command, folder):.1f} s", flush=True)
    trials = pd.read_csv(Path(folder, "sweeps/shop/report/trials.csv")).query("epochs > 0")
    for trial in trials.itertuples():
        rate = trial.train_targets / trial.train_seconds
        print(f"  {trial.representation}: trains {trial.train_seconds:.1f} s, {rate:,.0f}/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["start", "shops"])
    parser.add_argument("--events", type=int, nargs="+", default=[100_000, 10_000_000])
    parser.add_argument("--cpus", type=int, default=1)
    options = parser.parse_args()
    if "start" in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            start(folder)
    for events in options.events if "shops" in options.parts else ():
        for length in (5, 500):
            with tempfile.TemporaryDirectory() as folder:
                shop(folder, events, length, options.cpus)
