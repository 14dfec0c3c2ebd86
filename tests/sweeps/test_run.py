"""One sweep through real Ray and MLflow, then changed and run again. The tests go in order."""

import ipaddress
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from commands import RUN, SWEEPER, finished, outcome_of
from mlflow import MlflowClient

from sweeper.datasets.prepare import prepare
from sweeper.grid import recipes
from sweeper.jobs import Data
from sweeper.plan import KeyedCell
from sweeper.spec.reading import read_spec
from sweeper.store import Store
from sweeper.trial import Trial

SPEC = """
dataset: {kind: demo, sessions: 400, items: 40}
plugins: [trouble.py]
grid:
  model: [trouble, sasrec]
  representation: [pe]
  models.trouble.fault: [raises, diverges, flat]
seeds: [1, 2]
train: {epochs: 2, max_length: 8}
models: {sasrec: {dim: 8, inner: 8, layers: 1}}
evaluation: {test_noise: [1]}
baselines: [popularity]
"""
HEALTHY = ["spec.yaml", "--set", "grid.models.trouble.fault=[flat]"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a sweep")
    (folder / "spec.yaml").write_text(SPEC)
    shutil.copy(Path(__file__).with_name("trouble.py"), folder)
    return folder


@pytest.fixture(scope="module")
def first(folder):
    """What the first run printed. It is traced where strace is installed."""
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", "trace"]
    (folder / "early.py").write_text("import ray  # it must keep to loopback all the same")
    command = [*RUN, "spec.yaml", "--set=plugins=[trouble.py, early.py]"]
    return finished([*(strace if shutil.which("strace") else []), *command], folder, 1)


def trials(folder):
    return pd.read_csv(folder / "sweeps/spec/report/trials.csv")


def test_failed_trials_stop_no_others_and_say_why(first, folder):
    table = trials(folder)
    failed = table[table.status == "failed"]
    assert (len(table), len(failed)) == (17, 8)
    assert set(failed["models.trouble.fault"]) == {"raises", "diverges"}
    assert "RuntimeError: out of [bold] luck" in first
    assert "the loss became NaN or infinite in epoch 1" in first
    assert first.rstrip().endswith(str(folder / "sweeps/spec/report/index.html"))
    status = finished([*SWEEPER, "status", "spec"], folder)
    assert "17 trials; 9 finished, 8 failed, 0 stale, 0 missing" in status


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_address_but_loopback_is_tried_or_listened_on(first, folder):
    trace = (folder / "trace").read_text()
    found = re.findall(r'inet_addr\("([^"]+)"|inet_pton\(AF_INET6, "([^"]+)"', trace)
    addresses = {(v4 or v6).removeprefix("::ffff:") for v4, v6 in found}
    assert "127.0.0.1" in addresses
    assert [a for a in addresses if not ipaddress.ip_address(a).is_loopback] == []


def test_a_stock_client_finds_cells_trials_and_artifacts(first, folder):
    client = MlflowClient(f"sqlite:///{folder}/sweeps/mlflow.db")
    found = client.search_runs([client.get_experiment_by_name("spec").experiment_id])
    runs = {run.info.run_name: run for run in found}
    cell, seeds = runs["sasrec pe"], [runs[f"sasrec pe seed={seed}"] for seed in (1, 2)]
    assert {run.data.tags["mlflow.parentRunId"] for run in seeds} == {cell.info.run_id}
    one, two = (run.data.metrics["test/mrr"] for run in seeds)
    assert cell.data.metrics["test/mrr"] == pytest.approx((one + two) / 2)
    assert cell.data.metrics["test/mrr_sd"] == pytest.approx(abs(one - two) / 2**0.5)
    assert cell.data.metrics["seeds"] == 2

    trial = seeds[0]
    assert trial.data.params.items() >= {"seed": "1", "models.sasrec.dim": "8"}.items()
    assert [m.step for m in client.get_metric_history(trial.info.run_id, "curve/loss")] == [1, 2]
    assert trial.data.metrics["test_noise_1/mrr"] != one
    files = Path(client.download_artifacts(trial.info.run_id, ""))
    ranks = pd.read_parquet(files / "ranks.parquet")
    assert (1 / ranks["rank"]).fillna(0).mean() == pytest.approx(one)
    items, pages = (pd.read_parquet(files / f"{of}_embeddings.parquet") for of in ("item", "page"))
    assert (items.id[0], len(items.embedding[0]), len(pages.embedding[0])) == ("item-00", 8, 8)
    assert (files / "model" / "weights.safetensors").exists()


def test_equal_scores_get_the_worst_rank(first, folder):
    store = Store.open("spec", folder / "sweeps")
    run = next(
        r for r in store.runs().values() if r.cell_name.startswith("trouble pe") and not r.error
    )
    candidates = store.plan().data[run.origin.data].candidates
    assert set(store.ranks(run)) - {0} == {candidates}


def test_a_worker_that_ran_other_trials_gives_the_same_weights_as_a_fresh_one(
    first, folder, tmp_path
):
    spec = read_spec(
        folder / "spec.yaml", ["plugins=[]", "grid={model: sasrec, representation: pe}"]
    )
    prepared = prepare(spec.dataset, spec.split)
    job = KeyedCell.of(recipes(spec)[-1], prepared.digest).job(2)
    files = outcome_of(Trial(Data(prepared.log, prepared.split), job)).files
    store = Store.open("spec", folder / "sweeps")
    for name in ("ranks.parquet", "model/weights.safetensors"):
        assert store.download(store.runs()[job.key], name, tmp_path).read_bytes() == files[name]


def test_a_finished_sweep_trains_nothing_and_starts_no_ray(first, folder):
    before = set(trials(folder).run_id)
    printed = finished([RUN[0], "-X", "importtime", *RUN[1:], *HEALTHY], folder)
    assert "9 trials: 9 finished, 0 to run" in printed
    assert re.search(r"\| +mlflow$", printed, re.M) and not re.search(r"\| +ray$", printed, re.M)
    assert set(trials(folder).run_id) < before


def test_a_new_seed_and_an_edited_plug_in_train_only_their_own_trials(first, folder):
    before = set(trials(folder).run_id)
    with (folder / "trouble.py").open("a") as plugin:
        plugin.write("# edited\n")
    printed = finished([*RUN, *HEALTHY, "--set", "seeds=[1, 2, 3]"], folder)
    assert "4 stale, because their model's code changed: trouble items_only" in printed
    table = trials(folder)
    assert len(table) == 13
    assert list(~table.run_id.isin(before)) == list((table.seed == 3) | (table.model == "trouble"))
    assert "left out since `seeds` lacks them: seeds [3]" in finished([*RUN, *HEALTHY], folder)


def test_a_worker_that_dies_fails_its_trial_alone(folder):
    changes = [
        "name=crash",
        "seeds=[1]",
        "baselines=[]",
        "grid={model: trouble, representation: items_only, models.trouble.fault: [crashes, none]}",
    ]
    printed = finished([*RUN, "spec.yaml", *(f"--set={change}" for change in changes)], folder, 1)
    assert "its worker died 3 times" in printed
    table = pd.read_csv(folder / "sweeps/crash/report/trials.csv")
    assert list(table.status) == ["failed", "finished"]
    assert "ActorDiedError" not in printed
    logged = (folder / "sweeps/crash/libraries.log").read_text()
    assert "ActorDiedError" in logged and "Failed to fetch metrics" not in logged
