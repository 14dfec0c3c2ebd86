from dataclasses import replace

import pandas as pd
import pytest
from report.simulated import Simulation

from sweeper.records import Dimension, Outcome, PlannedSearch, Point
from sweeper.report import search as search_report
from sweeper.report.build import write_report
from sweeper.report.results import Results
from sweeper.report.tables import Tables
from sweeper.report.view import View
from sweeper.spec.reading import read_spec
from sweeper.store.writing import Result, Writer

SWEEP = Simulation("tuned", seeds=[1, 2], baselines=[], items=20)
SPACE = {
    "train.lr": Dimension(low=0.001, high=0.1),
    "models.sasrec.dim": Dimension(choices=[8, 16]),
}
# The last lies beyond the budget: it is left from a larger search.
TRIES = [
    (0.001, 8, "finished", 0.2),
    (0.1, 16, "failed", None),
    (0.02, 16, "finished", 0.5),
    (0.002, 8, "stopped", 0.1),
    (0.01, 8, "finished", 0.4),
    (0.03, 16, "finished", 0.9),
]


@pytest.fixture(scope="module")
def store(out):
    store, plan = SWEEP.fill(out), SWEEP.plan()
    searches = [
        PlannedSearch(
            cell=trial.cell,
            origin=trial.origin,
            budget=5,
            defaults={"train.lr": 0.001, "models.sasrec.dim": 8},
            space=SPACE,
            winner=2,
        )
        for trial in plan.trials[::2]
    ]
    for search in searches:
        for number, (*values, status, score) in enumerate(TRIES):
            values = dict(zip(SPACE, values, strict=True))
            point = Point(
                number=number,
                values=values,
                status=status,
                score=score,
                checks=[],
                epochs=3,
                seconds=1,
            )
            Writer(store).write(Result.of_point(search, {}, point, Outcome()))
    spec = {
        "dataset": {"kind": "demo"},
        "grid": {"model": ["sasrec"], "representation": ["cpid"]},
        "search": {"trials": 5},
    }
    store.write_plan(plan.model_copy(update={"searches": searches, "spec": spec}), {})
    return store


def test_the_search_is_set_beside_the_fresh_seeds(store):
    results = Results(store)
    view = View(results, Tables.of(results), "ndcg_at_10")
    runs = [run for run in store.runs().values() if run.cell_name == "sasrec cpid"]
    fresh = sum(run.metrics["valid/ndcg_at_10"] for run in runs) / 2
    expected = ["5 of 5", "1", "1", "0.2000", "0.5000", f"{fresh:.4f}", f"{0.5 - fresh:+.4f}"]
    assert search_report.optimism(view).rows[1] == ["sasrec cpid", *expected]
    assert search_report.winners(view).rows[1] == ["sasrec cpid", "0.02 (0.001)", "16 (8)"]
    best_so_far = search_report.progress(view).panels[0].series[1].points
    assert {point.x: point.y for point in best_so_far} == {0: 0.2, 2: 0.5, 3: 0.5, 4: 0.5}
    assert len(search_report.importances(results).rows) == 2


def test_its_files_come_and_go_with_it(store, out):
    folder = write_report(store, out).path.parent
    points = pd.read_csv(folder / "search.csv").query("representation == 'cpid'")
    assert list(points["train.lr"]) == [lr for lr, *_ in TRIES[:5]]
    assert list(points["winner"]) == [False, False, True, False, False]

    spec = read_spec(folder / "winners.yaml")
    assert (spec.name, spec.search) == ("tuned_winners", None)
    assert [(override.cell["representation"], override.set) for override in spec.overrides] == [
        (name, {"train.lr": 0.02, "models.sasrec.dim": 16}) for name in ("items_only", "cpid")
    ]

    write_report(replace(SWEEP, models=[], baselines=["markov"]).fill(out), out)
    assert not [*folder.glob("search*"), *folder.glob("winners*")]
