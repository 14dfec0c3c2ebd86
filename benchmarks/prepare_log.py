"""Time and memory of preparing a log from CSV, beside RecBole's loader on the same events.

    python benchmarks/prepare_log.py FOLDER [--events 2000000 20000000] [--recbole-up-to EVENTS]

The logs are simulated shops with 50,000 items, in time order as a server writes them. FOLDER
keeps them (2.2 GB for 20 million events) for the next call.
Every measurement is a fresh process: wall time with start-up and imports, and peak memory.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from peers import python_with

WRITE = """
import sys, duckdb, numpy as np, pyarrow as pa
from sweeper.datasets.demo import read_demo
from sweeper.datasets.settings import Demo
folder, events = sys.argv[1], int(sys.argv[2])
duckdb.sql("SET enable_progress_bar = false")
log = read_demo(Demo(kind="demo", sessions=events // 8, session_length=8, items=50_000)).log
contents, tags = log.contents, log.contents.fields["category"]
rows = pa.table({"s": log.per_event(log.users), "t": log.times, "c": log.events})
kinds = pa.table({
    "c": np.arange(len(contents)),
    "sku": [contents.item_ids[i] if i >= 0 else None for i in contents.item],
    "url": [contents.page_ids[p] if p >= 0 else None for p in contents.page],
    "category": ["/".join(tags.row(row)) or None for row in tags.rows],
})
table = duckdb.sql('''
    SELECT left(md5(s::VARCHAR), 16) AS session, t * 1000 + s % 1000 AS time, sku,
        coalesce(url, '/p/' || sku) AS url, category
    FROM rows JOIN kinds USING (c) ORDER BY time, s''')
table.write_csv(f"{folder}/log.csv")
table.project(
    'session AS "user_id:token", coalesce(sku, url) AS "item_id:token", time AS "timestamp:float"'
).write_csv(f"{folder}/log.inter", sep="\\t")
"""
SWEEPER = """
import sys
from sweeper.datasets.prepare import prepare
from sweeper.datasets.settings import Events, SplitSettings
prepare(Events(
    kind="events",
    path=f"{sys.argv[1]}/log.csv",
    columns={"session": "session", "time": "time", "item": "sku", "page": "url"},
    fields={"category": {"column": "category", "type": "tags", "separator": "/"}},
), SplitSettings())
"""
# `build` orders and splits, and for a sequential model also lays out the histories.
RECBOLE = """
import sys, warnings
warnings.simplefilter("ignore")
from recbole.config import Config
from recbole.data import create_dataset
create_dataset(Config("SASRec", "log", config_dict={
    "data_path": sys.argv.pop(),
    "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
    "train_neg_sample_args": None,
    "use_gpu": False,
})).build()
"""


def measure(python: str, code: str, *arguments: object, folder: Path) -> tuple[float, float]:
    """Seconds and gigabytes."""
    environment = os.environ | {"SWEEPER_CACHE": str(folder / "cache")}
    start = time.perf_counter()
    process = subprocess.Popen([python, "-c", code, *map(str, arguments)], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{python} failed on {folder}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--recbole-up-to", type=int, default=2_000_000, metavar="EVENTS")
    options = parser.parse_args()

    print("| events | loader | seconds | GB | time / sweeper's | memory / sweeper's |")
    print("|---|---|---|---|---|---|")
    for events in options.events:
        folder = options.folder.resolve() / str(events) / "log"
        if not (folder / "log.inter").exists():
            folder.mkdir(parents=True, exist_ok=True)
            measure(sys.executable, WRITE, folder, events, folder=folder)
        shutil.rmtree(folder / "cache", ignore_errors=True)
        runs = {
            "sweeper, from CSV": (sys.executable, SWEEPER, folder),
            "sweeper, from its cache": (sys.executable, SWEEPER, folder),
        }
        if events <= options.recbole_up_to:
            python = python_with("recbole", "recbole==1.2.1", "numpy<2")
            runs["RecBole"] = (python, RECBOLE, folder.parent)
        first = None
        for name, command in runs.items():
            seconds, memory = measure(*command, folder=folder)
            first = first or (seconds, memory)
            ratios = f"{seconds / first[0]:.2f} | {memory / first[1]:.2f}"
            print(f"| {events:,} | {name} | {seconds:.1f} | {memory:.2f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
