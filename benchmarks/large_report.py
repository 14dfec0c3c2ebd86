"""Time and memory of the report of a large sweep, beside the cost of only reading its store.

    python benchmarks/large_report.py FOLDER

The outcomes are simulated: 920 model trials with 14,000 cases and 27,000 items, and their
baselines. FOLDER keeps the store (1.5 GB, some minutes to fill) for the next call.
"""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from report.simulated import Simulation

SWEEP = Simulation(
    name="large",
    models=["gru4rec", "caser", "narm", "nextitnet", "sasrec", "bert4rec", "core", "lightsans"],
    representations=["cpid", "pe"],
    noise=[level / 10 for level in range(11)],
    seeds=[212, 6, 10, 404, 42],
    cases=14_000,
    items=27_000,
    collapsed=[("bert4rec pe", 6), ("narm cpid noise=0.3", 10)],
)

OPEN = """
import sys
from pathlib import Path
from sweeper.store import Store
out = Path(sys.argv[1])
store = Store.open("large", out)
"""
READ = """
runs = store.runs()
for trial in store.plan().trials:
    store.ranks(runs[trial.key]), store.ranks(runs[trial.key], "valid")
"""
REPORT = """
from sweeper.report.build import write_report
write_report(store, out)
"""
PEAK = """
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def measure(code: str, out: Path) -> dict[str, float]:
    """Of a fresh process, its imports included."""
    start, before = time.perf_counter(), os.times()
    printed = subprocess.check_output([sys.executable, "-c", OPEN + code + PEAK, out])
    after = os.times()
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": sum(after[2:4]) - sum(before[2:4]),
        "peak_gb": int(printed.split()[-1]) * 1024 / 1e9,
    }


def main(out: Path) -> None:
    SWEEP.fill(out)
    # The stale trials of a dropped seed push planned ones past MLflow's first 1,000 runs.
    replace(SWEEP, seeds=[0]).fill(out)
    store = SWEEP.fill(out)
    shutil.rmtree(out / SWEEP.name, ignore_errors=True)

    steps = {"read all ranks (floor)": READ, "first report": REPORT, "report again": REPORT}
    table = pd.DataFrame({name: measure(code, out) for name, code in steps.items()}).T
    table["times_floor"] = table["seconds"] / table["seconds"].iloc[0]
    print(table.round(2).to_string())

    planned = len(store.plan().trials)
    reported = len(pd.read_csv(out / SWEEP.name / "report" / "trials.csv"))
    print(f"{len(store.runs())} trials stored, {planned} planned, {reported} reported")
    if reported != planned:
        sys.exit("the report lost trials")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
