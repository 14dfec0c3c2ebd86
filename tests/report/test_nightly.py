"""Nights of simulated outcomes, judged against a reference."""

from dataclasses import replace

import pytest
from report.simulated import AWKWARD, Simulation

from sweeper.nightly import pages
from sweeper.nightly.judging import judged
from sweeper.report.results import Results
from sweeper.store.nights import Nights

USUAL = Simulation(name="usual night", baselines=["popularity"], items=60)


@pytest.fixture(scope="module")
def reference(out):
    results = Results(USUAL.fill(out))
    return judged(1, results, None, 0.02, accept=False), results


def night(out, reference, tolerance=0.02, accept=False, **changes):
    results = Results(replace(USUAL, name=str(changes), **changes).fill(out))
    return judged(2, results, reference, tolerance, accept)


@pytest.mark.parametrize(
    ("changes", "verdict", "why"),
    [
        ({}, "passed", ""),
        ({"gain": 1.5}, "passed", ""),
        ({"gain": 1.19}, "passed", ""),
        ({"gain": 1}, "regression", "its score fell by"),
        ({"gain": 1, "seeds": [1]}, "regression", "its score fell by"),
        ({"failed": [("sasrec cpid", 2)]}, "regression", "1 trial failed"),
        ({"collapsed": [("sasrec cpid", 2)]}, "regression", "1 trial collapsed"),
        ({"seeds": [8, 9]}, "not comparable", "no seed finished in both nights"),
    ],
    ids=str,
)
def test_a_night_is_judged_cell_by_cell(out, reference, changes, verdict, why):
    tonight = night(out, reference, **changes)
    cell = next(cell for cell in tonight.cells if cell.name == "sasrec cpid")
    assert (tonight.verdict, cell.verdict) == (verdict, verdict)
    assert cell.why.startswith(why) and bool(cell.why) == bool(why)


def test_a_drop_counts_only_beyond_the_tolerance_and_beyond_chance(out, reference):
    assert night(out, reference, tolerance=0.5, gain=1).verdict == "passed"
    unlucky = night(out, reference, luck=0.3)
    assert unlucky.verdict == "passed"
    assert any("could be chance" in cell.why for cell in unlucky.cells)


def test_only_accepting_moves_the_reference(out, reference):
    nights = Nights("pinned", reference[1].store.tracking)
    nights.add(reference[0], reference[1].store)
    for number, accept in (2, False), (3, True), (4, False):
        store = replace(USUAL, name=f"pinned-night-{number}", gain=1).fill(out)
        nights.add(judged(number, Results(store), reference, 0.02, accept), store)
    stored = Nights("pinned", store.tracking)
    assert [n.verdict for n in stored.ended] == [
        "reference",
        "regression",
        "reference",
        "regression",
    ]
    assert (stored.reference.number, stored.upcoming()) == (3, (5, "pinned-night-5"))
    assert [n.number for n in stored.prune(keep=1)] == [1, 2]


def test_names_stay_text_on_both_pages(reference, page, tmp_path):
    first = reference[0]
    name = f"{AWKWARD[0]} a|b *c*"
    first = first.model_copy(update={"cells": [first.cells[0].model_copy(update={"name": name})]})
    assert r"| \<script\>alert(1)\</script\> a\|b \*c\* |" in pages.markdown("n", first)
    (tmp_path / "index.html").write_text(pages.history(name, [first], []))
    page.goto((tmp_path / "index.html").as_uri())
    assert page.inner_text("h1") == f"{name}, night 1 is the reference from now on."
    assert page.locator(".chart").count() == 2
    assert (page.errors, len(page.requests)) == ([], 1)
