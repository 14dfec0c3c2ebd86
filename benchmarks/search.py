"""What stopping weak points saves: python benchmarks/search.py FOLDER [--set KEY=VALUE]...

Searches SASRec's settings on the simulated shop with three search seeds, each with and without
`stop_weak`. FOLDER keeps the sweeps, so the benchmark can be interrupted.
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from sweeper.report import load_tables

SPEC = """
dataset: {kind: demo, sessions: 6000}
split: {kind: time, valid: 0.25, test: 0.05}
grid: {model: sasrec, representation: items_only}
seeds: [1]
train: {max_length: 20, batch_size: 128}
models: {sasrec: {inner: 64, layers: 1}}
baselines: []
search:
  trials: 20
  space:
    train.lr: {low: 1e-4, high: 3e-2, log: true}
    models.sasrec.dropout: {low: 0, high: 0.5}
    models.sasrec.dim: [16, 32, 64]
"""


def search(folder, seed, stop_weak, changes):
    name = f"seed{seed}-{'stopping' if stop_weak else 'whole'}"
    own = [f"name={name}", f"search.seed={seed}", f"search.stop_weak={stop_weak}"]
    command = [sys.executable, "-m", "sweeper.run", "spec.yaml", *(f"--set={c}" for c in own)]
    subprocess.run([*command, *changes], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    points = load_tables(name, folder / "sweeps").search
    best = points.score[points.status == "finished"].max()
    return {"stop_weak": stop_weak, "seed": seed, "best": best, "epochs": points.epochs.sum()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "spec.yaml").write_text(SPEC)
    table = pd.DataFrame(
        search(folder, seed, stop, sys.argv[2:]) for stop in (True, False) for seed in range(3)
    )
    print(table.to_string(index=False))
    print(table.groupby("stop_weak").best.agg(["mean", "std"]).round(4))
    epochs = table.groupby("stop_weak").epochs.sum()
    print(f"Stopping trains {epochs[True] / epochs[False]:.0%} of the epochs.")
