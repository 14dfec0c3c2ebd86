import math
import random
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from commands import RUN, finished, outcome_of
from mlflow import MlflowClient

from sweeper.datasets.prepare import prepare
from sweeper.grid import recipes
from sweeper.jobs import Data
from sweeper.plan import KeyedCell
from sweeper.records import Outcome
from sweeper.search.space import Space
from sweeper.search.study import importance
from sweeper.search.tuning import Tuning
from sweeper.spec.reading import read_spec
from sweeper.trial import Trial

SPEC = """
dataset: {kind: demo, sessions: 400, items: 40}
grid: {model: [sasrec], representation: [cpid], noise: [0, 1]}
seeds: [1]
train: {epochs: 5, max_length: 8, lr: 1e-4}
models: {sasrec: {dim: 8, inner: 8, layers: 1}}
baselines: []
search:
  trials: 6
  space:
    train.lr: {low: 1e-4, high: 0.3, log: true}
    models.sasrec.heads: [1, 2, 3]
"""


@pytest.fixture
def tunings(tmp_path):
    """The searches of the control and of the cell, for the spec with these changes."""
    (tmp_path / "spec.yaml").write_text(SPEC)

    def tunings(*changes, stored=()):
        spec = read_spec(tmp_path / "spec.yaml", changes)
        cells = [KeyedCell.of(recipe, "data", "search") for recipe in recipes(spec)[:2]]
        return [Tuning(cell, spec.search, Space.of(spec, cell.recipe), stored) for cell in cells]

    return tunings


def peaked(job):
    """A made-up trial that is best at a learning rate of 0.01, and diverges above 0.1."""
    if job.settings["train.lr"] > 0.1:
        return Outcome(error="diverged")
    score = 1 / (1 + abs(math.log10(job.settings["train.lr"]) + 2))
    epochs = next((epoch for epoch, hurdle in job.probe.hurdles.items() if score < hurdle), 10)
    metrics = {"valid/ndcg_at_10": score, "epochs": epochs, "trial_seconds": 60}
    return Outcome(metrics=metrics | {"stopped": epochs != 10}, curve=[{"valid": score}] * epochs)


def drive(tuning, train=peaked, order=0, limit=math.inf):
    """Begin every job that is ready, and end them in a random order. Gives the points ended."""
    running, ended, draw = [], [], random.Random(order)
    while not tuning.ended and len(ended) < limit:
        running += iter(tuning.next_job, None)
        job = running.pop(draw.randrange(len(running)))
        ended.append(tuning.done(job, train(job)))
    return ended


def test_a_search_spends_its_budget_on_new_and_possible_points(tunings):
    tuning = tunings("search.trials=30")[0]
    drive(tuning)
    points = tuning.points
    assert len({str(point.values) for point in points}) == len(points) == 30
    assert {point.values["models.sasrec.heads"] for point in points} == {1, 2}
    assert points[0].values == {"train.lr": 1e-4, "models.sasrec.heads": 2}
    assert {point.status for point in points} == {"finished", "stopped", "failed"}
    assert tuning.winner.values["train.lr"] == pytest.approx(0.01, rel=0.25)
    assert importance(tuning.space.dimensions, points)["train.lr"] > 0.6


def test_tpe_learns_where_to_look_and_random_does_not(tunings):
    def late_score(sampler):
        changes = "search.trials=30", f"search.sampler={sampler}"
        searches = [drive(tunings(*changes, f"search.seed={seed}")[0]) for seed in range(4)]
        return np.mean([point.score or 0 for points in searches for point in points[15:]])

    assert late_score("tpe") > late_score("random") + 0.1


@pytest.mark.parametrize("order", range(1, 4))
def test_timing_interruption_and_a_raised_budget_change_no_point(tunings, order):
    whole = tunings("search.trials=14")[0]
    drive(whole)
    stored = drive(tunings("search.trials=10")[0], order=order, limit=7)
    stored += drive(tunings("search.trials=10", stored=stored)[0], order=order)
    assert len(stored) == 10
    assert tunings("search.trials=10", stored=stored)[0].ended
    raised = tunings("search.trials=14", stored=stored)[0]
    assert len(drive(raised, order=order)) == 4
    assert raised.points == whole.points


def test_a_small_space_ends_when_it_is_exhausted(tunings):
    space = "search.space={models.sasrec.heads: {low: 1, high: 9}, train.betas: [[0.5, 0.9]]}"
    points = drive(tunings(space, "search.trials=50")[0])
    assert sorted(point.values["models.sasrec.heads"] for point in points) == [1, 2, 4, 8]


def test_a_time_limit_ends_a_search_for_good(tunings):
    changes = (
        "search.max_minutes=3",
        "search.parallel=1",
        "search.space.train.lr={low: 1e-4, high: 0.1}",
    )
    points = drive(tunings(*changes)[0])
    assert len(points) == 3
    assert tunings(*changes, stored=points)[0].ended


def test_weak_points_run_on_if_asked_to(tunings):
    points = drive(tunings("search.trials=12", "search.stop_weak=false")[0])
    assert "stopped" not in {point.status for point in points}


@pytest.fixture
def data(tunings, tmp_path):
    spec = read_spec(tmp_path / "spec.yaml")
    prepared = prepare(spec.dataset, spec.split)
    return Data(prepared.log, prepared.split)


def searched(tunings, data, *changes):
    """Both searches, with real training."""
    found = tunings(*changes)
    for tuning in found:
        drive(tuning, lambda job: outcome_of(Trial(data, job)))
    return found


def test_other_test_targets_change_no_score_and_no_winner(tunings, data):
    events, targets = data.log.events.copy(), data.split.test.stops
    events[targets] = (events[targets] + 7) % 40
    changed = Data(replace(data.log, events=events), data.split)
    for one, other in zip(searched(tunings, data), searched(tunings, changed), strict=True):
        assert [(p.values, p.score) for p in one.points] == [
            (p.values, p.score) for p in other.points
        ]
        assert one.winner.values == other.winner.values != one.points[0].values


def test_a_point_scores_the_mean_of_its_seeds(tunings, data):
    one, two, both = (
        searched(tunings, data, "search.trials=1", f"search.seeds={seeds}")[1].winner.score
        for seeds in ([7], [8], [7, 8])
    )
    assert one != two
    assert both == pytest.approx((one + two) / 2)


@pytest.mark.parametrize(("seeds", "stopped"), [([7], False), ([7, 8], True)])
def test_a_point_is_stopped_at_its_last_epoch_only_if_seeds_are_left(seeds, stopped, tunings, data):
    tuning = tunings("train.epochs=3", "train.lr=0.03", f"search.seeds={seeds}")[0]
    points = drive(tuning, lambda job: outcome_of(Trial(data, job)))
    assert any(point.status == "stopped" for point in points) == stopped


def test_a_killed_search_ends_as_an_undisturbed_one(tunings, data, tmp_path):
    with subprocess.Popen(
        [*RUN, "spec.yaml"], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            next(line for line in run.stdout if line.startswith("[5/12]"))
        finally:
            run.kill()
    printed = finished([*RUN, "spec.yaml"], tmp_path)
    assert any(f"{kept} points finished" in printed for kept in range(5, 12))

    report = tmp_path / "sweeps/spec/report"
    client = MlflowClient(f"sqlite:///{tmp_path}/sweeps/mlflow.db")
    found = client.search_runs([client.get_experiment_by_name("spec").experiment_id])
    runs = {run.info.run_name: run for run in found}
    points = [run for run in found if "point" in run.data.params]
    assert len(points) == 12
    assert not [name for run in points for name in run.data.metrics if "test" in name]
    assert (
        runs["sasrec cpid point=3"].data.tags["mlflow.parentRunId"]
        == runs["sasrec cpid"].info.run_id
    )
    assert len(pd.read_csv(report / "trials.csv")) == 3

    control, cell = searched(tunings, data)
    table = pd.read_csv(report / "search.csv")
    expected = [point.values["train.lr"] for point in control.points + cell.points]
    assert list(table["train.lr"]) == pytest.approx(expected)
    winners = {r.cell.name: r.settings for r in recipes(read_spec(report / "winners.yaml"))}
    for name, tuning in (("items_only", control), ("cpid", cell), ("cpid noise=1", cell)):
        lr = tuning.winner.values["train.lr"]
        assert float(runs[f"sasrec {name} seed=1"].data.params["train.lr"]) == lr
        assert f"train.lr={lr:.3g}" in printed
        assert winners[f"sasrec {name}"]["train.lr"] == lr
