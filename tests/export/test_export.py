"""From a real sweep on simulated data, plug-ins included, to an export that answers."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import pytest

from nonitem_models import Recommender
from nonitem_models.log import Vectors
from nonitem_models.metrics import MISS
from sweeper.cli import main
from sweeper.datasets.prepare import prepare
from sweeper.errors import InputError
from sweeper.export import export
from sweeper.spec.reading import read_spec
from sweeper.store import Store

EXAMPLE = Path(__file__).parents[2] / "examples" / "recent_mean.py"
SPEC = """
dataset: {kind: demo, sessions: 600, items: 40}
grid:
  model: [not_a_number, indifferent, recent_mean, kebert4rec]
  representation: ["pe:category+query"]
seeds: [1, 2]
train: {epochs: 2, max_length: 6}
models: {kebert4rec: {dim: 16, inner: 16}}
evaluation: {mask_seen: true}
baselines: [popularity]
plugins: [recent_mean.py, not_a_number.py, indifferent.py]
"""
HISTORY = ["unheard of", {"page": "/search", "query": None, "category": ["unheard of"]}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    (folder / "shop.yaml").write_text(SPEC)
    for name, factor in {"recent_mean": 1, "indifferent": 0, "not_a_number": "torch.nan"}.items():
        source = EXAMPLE.read_text().replace("recent_mean", name)
        (folder / f"{name}.py").write_text(source.replace("return ", f"return {factor} * "))
    command = [sys.executable, "-m", "sweeper.run", "shop.yaml", "--cpus", "1"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    return folder


@pytest.fixture(scope="module")
def store(folder):
    return Store.open("shop", folder / "sweeps")


@pytest.fixture(scope="module")
def cases(folder):
    """Each test case's history as a user would write it, and its target."""
    spec = read_spec(folder / "shop.yaml", [])
    prepared = prepare(spec.dataset, spec.split)
    log, contents = prepared.log, prepared.log.contents

    def raw(content):
        if contents.item[content] >= 0:
            return contents.item_ids[contents.item[content]]
        return {"page": contents.page_ids[contents.page[content]]} | {
            name: field.values[field.rows[content]].tolist()
            if isinstance(field, Vectors)
            else list(field.row(field.rows[content]))
            for name, field in contents.fields.items()
        }

    return [
        ([raw(content) for content in log.events[start:stop]], raw(log.events[stop]))
        for start, stop in zip(prepared.split.test.starts, prepared.split.test.stops, strict=True)
    ]


@pytest.fixture(scope="module")
def exported(store, folder):
    export(store, folder / "model", ["recent_mean pe:category+query"])
    return folder / "model"


def runs_of(store, model):
    return [run for run in store.runs().values() if run.cell_name.startswith(model)]


def test_model_that_yields_nan_fails_plainly_and_the_sweep_goes_on(store):
    failed = [run for run in store.runs().values() if run.error]
    assert failed == runs_of(store, "not_a_number")
    assert len(failed) == 4
    assert all(run.error.startswith("the loss became NaN or infinite in epoch 1") for run in failed)
    assert len(store.runs()) == len(store.plan().trials)


def test_equal_scores_get_the_worst_rank(store, cases):
    (run, *_) = runs_of(store, "indifferent pe")
    candidates = set(store.data_table(run.origin.data, "items")["id"])
    expected = []
    for history, target in cases:
        left = candidates - {event for event in history if isinstance(event, str)}
        expected.append(len(left) if target in left else MISS)
    assert store.ranks(run).tolist() == expected
    assert run.metrics["test/hr_at_10"] == 0


@pytest.mark.parametrize("cell", ["recent_mean pe", "kebert4rec pe", "kebert4rec items_only"])
def test_export_ranks_each_target_where_the_store_has_it(cell, store, cases, tmp_path):
    done = export(store, tmp_path, [cell.replace("pe", "pe:category+query")])
    answers = Recommender.load(tmp_path).recommend_many([history for history, _ in cases], k=1000)
    ranks = [
        answer.items.index(target) + 1 if target in answer.items else MISS
        for answer, (_, target) in zip(answers, cases, strict=True)
    ]
    assert done.cell.name.startswith(cell)
    assert len(set(ranks)) > 10
    assert ranks == store.ranks(done.run).tolist()


def test_command_exports_the_best_cell_and_seed_by_validation(store, folder, tmp_path, capsys):
    scores = {}
    for run in store.runs().values():
        if run.error is None and run.seed is not None:
            scores.setdefault(run.cell_name, {})[run.seed] = run.metrics["valid/ndcg_at_10"]
    cell = max(scores, key=lambda name: fmean(scores[name].values()))
    seed = max(scores[cell], key=scores[cell].get)
    with pytest.raises(SystemExit, match="0"):
        main(["export", "shop", "--to", str(tmp_path / "new"), "--out", str(folder / "sweeps")])
    told = capsys.readouterr().out
    assert f"Exported {cell}, seed {seed}," in told
    assert "4 of the 16 trials to choose from have not finished" in told
    assert "code has changed" not in told
    assert json.loads((tmp_path / "new" / "dataset.json").read_text())["items"] == 40


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["kebert4rek", "items_only"], "did you mean kebert4rec items_only"),
        (["popularity"], "fits no model at noise 0"),
        (["model=not_a_number"], "no trial of not_a_number .* has finished"),
    ],
)
def test_cell_without_a_model_is_refused(words, told, store, tmp_path):
    with pytest.raises(InputError, match=told):
        export(store, tmp_path / "new", words)
    assert not (tmp_path / "new").exists()


def test_an_earlier_export_is_replaced_and_nothing_else(store, exported, tmp_path):
    target = shutil.copytree(exported, tmp_path / "model")
    for path in (target / "notes.txt", target / "code" / "notes.txt"):
        path.write_text("mine")
        for to, told in [(target, r"holds .*notes\.txt"), (path, "is a file"), (tmp_path, "holds")]:
            with pytest.raises(InputError, match=told):
                export(store, to)
        assert path.read_text() == "mine"
        path.unlink()
    export(store, target, ["kebert4rec"])
    assert Recommender.load(target).predictor.name == "kebert4rec"
    assert not (target / "plugin").exists()


def test_export_holds_no_pickle_and_fetches_no_sweeper(exported):
    suffixes = {path.suffix for path in exported.rglob("*") if "__pycache__" not in path.parts}
    assert suffixes <= {"", ".json", ".py", ".safetensors", ".txt", ".typed", ".yaml"}
    required = {line.split("==")[0] for line in (exported / "requirements.txt").read_text().split()}
    assert required == {"mlflow", "numpy", "safetensors", "scipy", "torch"}


def test_export_loads_with_its_own_copy_of_the_library_alone(exported):
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["sweeper", "mlflow", "ray", "pandas", "pydantic", "pyarrow"]))
sys.path.insert(0, "code")
import nonitem_models
assert "code" in nonitem_models.__file__
print(nonitem_models.Recommender.load(".").recommend({HISTORY}).items)"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=exported, capture_output=True, text=True
    )
    assert done.stdout.strip() == str(Recommender.load(exported).recommend(HISTORY).items), done


def test_mlflow_serves_the_export(exported, cases, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    histories = [cases[0][0], cases[1][0], HISTORY, []]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(histories):
        body = {"dataframe_records": [{"history": h} for h in histories], "params": {"k": 3}}
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations",
            json.dumps(body).encode(),
            {"Content-Type": "application/json"},
        )
        return json.load(opener.open(request, timeout=60))["predictions"]

    command = [
        "mlflow",
        "models",
        "serve",
        "-m",
        exported,
        "--env-manager",
        "local",
        "-p",
        str(port),
    ]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    server = subprocess.Popen(command, cwd=tmp_path, env=env, start_new_session=True)
    try:
        deadline = time.monotonic() + 300
        while server.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        served = ask(histories)
        with pytest.raises(urllib.error.HTTPError) as refused:
            ask([[{"categry": ["shoes"]}]])
        assert refused.value.code == 400
        assert "did you mean category" in refused.value.read().decode()
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    expected = Recommender.load(exported).recommend_many(histories, k=3)
    assert served == [asdict(a) | {"scores": pytest.approx(a.scores, abs=1e-5)} for a in expected]
