"""The CSV files, against what a stock MLflow client, pandas and SciPy make of the store."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from report.simulated import TROUBLED, Simulation
from scipy import stats

from sweeper.report import load_tables
from sweeper.report.build import write_report

CELL = ["model", "representation", "noise"]


@pytest.fixture(scope="module")
def csv(troubled):
    return {path.stem: pd.read_csv(path) for path in troubled.path.parent.glob("*.csv")}


@pytest.fixture(scope="module")
def ndcg(csv, out):
    client = MlflowClient(f"sqlite:///{out}/mlflow.db")

    def of(model, representation, noise=0, file="ranks.parquet"):
        """A column per seed, a row per case."""
        trials = rows(csv["trials"], model, representation, noise).query("status != 'failed'")
        ranks = pd.DataFrame(
            {
                trial.seed: pd.read_parquet(
                    f"{client.get_run(trial.run_id).info.artifact_uri}/{file}"
                )["rank"].astype(float)
                for trial in trials.itertuples()
            }
        )
        return (1 / np.log2(ranks + 1)).where(ranks <= 10, 0)

    return of


def rows(table, *cell, **others):
    wanted = dict(zip(CELL, cell, strict=False)) | others
    if "metric" in table:
        wanted.setdefault("metric", "ndcg_at_10")
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]


def row(table, *cell, **others):
    (found,) = rows(table, *cell, **others).itertuples()
    return found


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("trials", "seed key run_id status epochs train_targets train_seconds hr_at_1"),
        ("results", "metric mean sd seeds"),
        ("comparisons", "metric against difference low high p_paired p_crossed p_holm verdict"),
        ("noise", "metric mean low high items_only break_even safe_up_to noise_in"),
        ("slices", "metric slice cases mean control"),
        ("similarity", "seed other other_seed distance items"),
    ],
)
def test_columns(csv, name, columns):
    expected = [*CELL, *columns.split()]
    assert list(csv[name])[: len(expected)] == expected


def test_every_stored_trial_has_its_status(csv):
    assert csv["trials"]["status"].value_counts().to_dict() == {
        "finished": 36,
        "failed": 1,
        "collapsed": 1,
    }
    assert row(csv["trials"], "sasrec", "pe", 0, seed=3).status == "collapsed"


def test_a_collapsed_trial_stays_in_the_mean_and_flags_its_comparisons(csv, ndcg):
    seeds = ndcg("sasrec", "pe").mean()
    result = row(csv["results"], "sasrec", "pe", 0)
    assert (result.mean, result.sd, result.seeds) == pytest.approx((seeds.mean(), seeds.std(), 4))
    flagged = csv["comparisons"].query("collapsed")
    assert set(zip(flagged["representation"], flagged["noise"], strict=True)) == {("pe", 0)}


@pytest.mark.parametrize(("representation", "noise"), [("cpid", 0), ("cpid", 1), ("pe", 1)])
def test_p_paired_is_scipys_on_the_seeds_that_both_finished(csv, ndcg, representation, noise):
    cell = ndcg("sasrec", representation, noise)
    control = ndcg("sasrec", "items_only")[cell.columns]
    expected = stats.ttest_rel(cell.mean(axis=1), control.mean(axis=1)).pvalue
    found = row(csv["comparisons"], "sasrec", representation, noise, against="control")
    assert found.p_paired == pytest.approx(expected, rel=1e-9, abs=0)
    assert found.difference == pytest.approx((cell - control).mean(axis=None))
    assert found.seeds == len(cell.columns)


def test_a_seedless_baseline_meets_every_seed(csv, ndcg):
    counting = ndcg("page_popularity", "pages").iloc[:, 0]
    expected = stats.ttest_rel(ndcg("sasrec", "cpid").mean(axis=1), counting).pvalue
    found = row(csv["comparisons"], "sasrec", "cpid", 0, against="baseline")
    assert (found.rival, found.seeds, found.verdict) == ("page_popularity pages", 3, "better")
    assert found.p_paired == pytest.approx(expected, rel=1e-9, abs=0)


def test_holm_runs_within_metric_noise_and_rival(csv):
    for _, family in csv["comparisons"].groupby(["metric", "noise", "against"]):
        first = family.nsmallest(1, "p_crossed").iloc[0]
        assert first["p_holm"] == pytest.approx(min(1, first["p_crossed"] * len(family)))


def test_unclear_says_what_it_could_have_detected(csv):
    unclear = csv["comparisons"].query("verdict == 'unclear'")
    assert (unclear["detectable"] >= unclear["difference"].abs()).all()
    assert (unclear.dropna()["seeds_needed"] > unclear.dropna()["seeds"]).all()
    assert unclear["seeds_needed"].notna().any()


def test_noise_curves_of_both_kinds(csv, ndcg):
    control = ndcg("sasrec", "items_only").mean(axis=None)
    trained = rows(csv["noise"], "sasrec", "cpid", noise_in="all")
    tested = rows(csv["noise"], "sasrec", "cpid", noise_in="test")
    means = [ndcg("sasrec", "cpid", level).mean(axis=None) for level in (0, 0.3, 1)]
    assert list(trained["mean"]) == pytest.approx(means)
    assert list(trained["items_only"]) == pytest.approx([control] * 3)
    crossing = np.interp(control, means[::-1], [1, 0.3, 0])
    assert list(trained["break_even"]) == pytest.approx([crossing] * 3)
    assert set(trained["safe_up_to"]) == set(tested["safe_up_to"]) == {0.3}
    noisy = ndcg("sasrec", "cpid", file="test_noise_0.3_ranks.parquet")
    assert row(tested, noise=0.3).mean == pytest.approx(noisy.mean(axis=None))


def test_slices(csv, ndcg):
    found = row(csv["slices"], "sasrec", "cpid", 0, slice="item_before")
    assert found.cases == 200
    assert found.mean == pytest.approx(ndcg("sasrec", "cpid")[::3].mean(axis=None))
    assert found.control == pytest.approx(ndcg("sasrec", "items_only")[::3].mean(axis=None))
    assert np.isnan(row(csv["slices"], "sasrec", "cpid", 0, slice="repeat").mean)


def test_seeds_of_one_cell_are_closer_than_a_random_embedding(csv):
    own = rows(csv["similarity"], "sasrec", "cpid", 0).groupby("other")["distance"]
    assert own.max()["sasrec cpid"] < own.min()["random"]
    assert len(csv["similarity"]) == 12 * 11 / 2  # 11 trials and the random embedding


def test_python_gets_the_same_tables(csv, out):
    frame = load_tables("troubled", out).comparisons
    assert list(frame) == list(csv["comparisons"])
    np.testing.assert_allclose(frame["p_holm"], csv["comparisons"]["p_holm"])


def test_a_new_noise_level_changes_no_other_verdict_and_a_dropped_one_is_gone(csv, out):
    try:
        replace(TROUBLED, noise=[0, 1]).fill(out)
        fewer = load_tables("troubled", out).comparisons
    finally:
        TROUBLED.fill(out)
    before = csv["comparisons"].query("noise != 0.3")
    assert list(fewer["rival"]) == list(before["rival"])
    np.testing.assert_allclose(fewer["p_holm"], before["p_holm"])


def test_axes_follow_the_cell_and_stay_empty_where_they_do_not_apply(out):
    axes = {"models.sasrec.dim": [32, 64]}
    Simulation("axes", axes=axes, seeds=[1], baselines=["markov"], items=20).fill(out)
    tables = load_tables("axes", out)
    lines = [line.split(",")[3] for line in tables.csv_files()["trials.csv"].splitlines()]
    assert lines == ["models.sasrec.dim", "32", "32", "64", "64", ""]
    rivals = rows(tables.comparisons, against="control")["rival"]
    assert list(rivals) == [f"sasrec items_only models.sasrec.dim={dim}" for dim in (32, 64)]


def test_embeddings_are_compared_for_ten_seeds_at_most(out):
    many = Simulation(name="many seeds", seeds=range(12), baselines=[], items=20, cases=20)
    table = pd.read_csv(write_report(many.fill(out), out).path.with_name("similarity.csv"))
    assert (set(table.seed), len(table)) == (set(range(10)), 21 * 20 // 2)


def test_a_noise_curve_s_interval_stays_within_the_metric_s_range(out):
    Simulation("two seeds", seeds=[1, 2], luck=1, baselines=[], items=20, cases=20).fill(out)
    table = load_tables("two seeds", out).noise
    assert (table["low"].min(), table["high"].max()) == (0, 1)
    assert table["mean"].between(table["low"], table["high"]).all()


def test_a_difference_s_interval_stays_within_what_is_possible(out):
    Simulation("wide", seeds=[1, 2], luck=1, baselines=[], items=20, cases=20).fill(out)
    table = load_tables("wide", out).comparisons
    assert (table["low"].min(), table["high"].max()) == (-1, 1)
    assert table["difference"].between(table["low"], table["high"]).all()
