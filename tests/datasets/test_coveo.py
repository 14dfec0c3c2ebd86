"""Coveo's variants and the challenge's metrics, on invented files."""

import numpy as np
import pytest
from shop_logs import carried, coveo_files, dataset, prepared, sessions

from sweeper.datasets import challenge


@pytest.fixture
def variant(tmp_path):
    path = coveo_files(tmp_path)
    return lambda name, **settings: prepared("coveo", path=path, variant=name, **settings)


@pytest.mark.parametrize(
    ("name", "with_search", "without"),
    [
        ("pageview", "[/home] a a d", "b c"),
        ("search", "[search] a a [search] d", None),
        ("full", "[/home] [search] a a [search] c b d", "b c"),
        ("product", "a a c b d", "b c"),
    ],
)
def test_each_variant_keeps_its_events(name, with_search, without, variant, tmp_path):
    data = variant(name, repeats="keep")
    assert (sessions(data)["s3"], sessions(data).get("t3")) == (with_search, without)
    summary, contents = data.summary, data.log.contents
    assert not any("share its time" in warning for warning in summary.warnings)
    assert summary.dropped["identical to an earlier row"] == 10
    assert summary.read.events - sum(summary.dropped.values()) == summary.kept.events
    declared = dataset("coveo", path=tmp_path, variant=name)
    assert {n: f.kind for n, f in contents.fields.items()} == declared.field_kinds
    assert {n: f.kind for n, f in contents.item_fields.items()} == declared.item_field_kinds


def test_a_search_carries_its_query_and_its_results(variant):
    data = variant("search")
    np.testing.assert_allclose(carried(data, "query")[:2], [[0.5, 1], [-0.25, 4.2e-05]], rtol=1e-6)
    assert carried(data, "results")[:2] == [[], ["b", "c", "a"]]
    assert carried(data, "results.first")[:2] == [[], ["v", "x"]]
    assert carried(data, "results.frequent")[:2] == [[], ["v", "x", "y"]]


def test_product_events_carry_action_and_price(variant):
    data = variant("product", repeats="keep")
    actions = [["detail"], ["add"], ["clicked"], ["clicked"], ["detail"]]
    assert carried(data, "action", of_items=True)[:5] == actions
    assert carried(data, "price", of_items=True)[:5] == [["7.0"], ["7.0"], [], ["1.0"], []]


def test_the_metrics_equal_the_organisers():
    predictions = [list("abc"), list("ccd"), ["a"], [*(f"x{i}" for i in range(20)), "e"]]
    truths = [list("bd"), list("dcd"), [], ["e"]]
    found = challenge.metrics(
        predictions, truths, list("abcdefgh"), {"a": 4, "b": 3, "c": 2, "d": 1}
    )
    expected = {"mrr": 0.208333, "f1_at_20": 0.068182, "coverage_at_20": 0.5}
    assert found == pytest.approx(expected | {"popularity_bias_at_20": 0.216667}, abs=1e-6)
