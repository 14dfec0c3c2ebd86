import re

import pytest
from report.simulated import Simulation

from sweeper.report.html import render
from sweeper.report.outline import Outline
from sweeper.report.results import Results
from sweeper.report.tables import Tables
from sweeper.report.verdict import verdict

CASES = {
    "helps": ({}, "Pages help.", "It beats counting. Against markov"),
    "hurts": ({"gain": -1.2}, "Pages hurt.", "best cell on validation is sasrec items_only"),
    "no effect": ({"gain": 0}, "It is unclear whether pages help.", "or more would have shown"),
    "one seed": ({"seeds": [1]}, "It is unclear whether pages help.", "One seed cannot tell"),
    "no pages": (
        {"representations": ["items_only"], "patience": 0},
        "This sweep has no model with pages, so it cannot say whether they help.",
        "3 of 3 trained models peaked in their last epoch",
    ),
    "baselines alone": (
        {"models": [], "noise": [0, 1], "baselines": ["markov", "page_popularity"]},
        "Only baselines have results, so this says nothing about models.",
        "markov, is worse than page_popularity",
    ),
    "nothing yet": (
        {"baselines": [], "seeds": [1], "missing": [("sasrec cpid", 1), ("sasrec items_only", 1)]},
        "No trial has finished, so there is nothing to compare.",
        "lacks 2 of its 2 trials",
    ),
    "control failed": (
        {"seeds": [1], "failed": [("sasrec items_only", 1)]},
        "No cell with pages can be compared with its control.",
        "1 of 3 trials failed",
    ),
    "control collapsed": (
        {
            "gain": 0,
            "baselines": ["popularity"],
            "collapsed": [("sasrec items_only", s) for s in (1, 2, 3)],
        },
        "Pages help, but collapsed trials may explain it.",
        "3 of 7 trials collapsed",
    ),
    "weak control": (
        {"collapsed": [("sasrec items_only", s) for s in (1, 2, 3)]},
        "Pages help.",
        "Without pages the model scores below markov",
    ),
    "pure noise helps": (
        {"noise": [1], "gain_from_position": 1},
        "Pages help at 100% noise.",
        "A gain remains in 1 cell with every page shuffled",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_says_what_the_sweep_shows_and_no_more(name, out):
    settings, headline, finding = CASES[name]
    results = Results(Simulation(name, **{"baselines": ["markov"], **settings}).fill(out))
    outline = Outline(results, Tables.of(results), maps={})
    answer = verdict(outline.main)
    assert answer.headline == headline
    assert finding in " ".join(answer.sentences)
    page = render(outline, answer, files=[])
    assert f"<h1>{headline}</h1>" in page
    assert "nan" not in page.partition("</style>")[2]


def test_an_unfinished_sweep_says_so_first(troubled):
    assert troubled.verdict[0] == "So far, pages help in 1 of 2 cells."
    text = " ".join(troubled.verdict)
    assert "lacks 1 of its 39 trials" in text
    assert re.search("up to 30% of the pages shuffled, [^;]*; at 100% there is no clear gain", text)
    assert "weak control" not in text
    assert list(troubled.overview["verdict"]) == ["", "better", "unclear", "", "", ""]
