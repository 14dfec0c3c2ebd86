"""The manual's Python runs as it is written, in a folder with a sweep `demo` and a `model`."""

import doctest
import re
from pathlib import Path
from textwrap import dedent

import pytest
from logs import log_of
from report.simulated import Simulation
from shop_logs import prepared, write

from nonitem_models import conformance
from nonitem_models.predictor import Predictor
from nonitem_models.recommender import Recommender
from nonitem_models.representations import Representation
from nonitem_models.settings import TrainSettings

ROOT = Path(__file__).parent.parent
FENCED = re.compile(r"^( *)(```+|~~~+)([^\n]*)\n(.*?)^\1\2$", re.DOTALL | re.MULTILINE)
BLOCKS = [
    (page.name, language, dedent(code))
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for _, _, language, code in FENCED.findall(page.read_text())
]
SNIPPETS = [(page, code) for page, language, code in BLOCKS if language == "python"]

# Holds once a page's snippets have run. A function that they only define is called here.
OUTCOMES = {
    "architecture.md": lambda ndcg_of_sasrec, **_: (
        ndcg_of_sasrec(log_of(*["/p a /q b /r c /p a /q b /r c"] * 8)) > 0.9
    ),
    "export.md": lambda answer, **_: (len(answer.items), answer.unknown_items) == (3, 1),
    "models.md": lambda **_: not any(conformance.check("recent_mean").values()),
    "report.md": lambda tables, **_: "control" in set(tables.comparisons["against"]),
    "running.md": lambda trials, **_: len(trials) == 4,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    Simulation("demo", seeds=[1, 2], baselines=[], items=20, cases=20).fill(folder / "sweeps")

    movies = {50: "Action", 181: "Action", 588: "Animation|Children's|Musical", 596: "Musical"}
    listed = [f"{movie},title,{genres}" for movie, genres in movies.items()]
    rated = [f"{user},{movie},5,{movie}" for user in range(20) for movie in movies]
    write(folder / "movies.csv", "\n".join(["movieId,title,genres", *listed]))
    write(folder / "ratings.csv", "\n".join(["userId,movieId,rating,timestamp", *rated]))
    data = prepared("movielens", path=folder)
    cpid, settings = Representation("cpid", ("genres",)), TrainSettings(max_length=8)
    predictor = Predictor.untrained("caser", cpid, data.log, data.split.train, settings)
    Recommender(predictor).save(folder / "model")
    return folder


@pytest.fixture
def inside(folder, monkeypatch):
    import mlflow  # after sweeper, which turns off its usage reports

    monkeypatch.chdir(folder)
    yield
    mlflow.set_tracking_uri(None)


@pytest.mark.parametrize("page", dict(SNIPPETS))
def test_a_page_s_snippets_run_in_order(page, inside):
    names = {"__name__": "__main__"}
    for code in (code for own, code in SNIPPETS if own == page):
        if code.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            names = session.globs
        else:
            exec(compile(code, page, "exec"), names)
    assert page not in OUTCOMES or OUTCOMES[page](**names)


def test_the_manuals_model_is_the_example_file():
    assert (ROOT / "examples/recent_mean.py").read_text().endswith(dict(SNIPPETS)["models.md"])


def test_no_python_is_left_out():
    python = re.compile(r"^(>>> |import \w|from [\w.]+ import |def \w+\(|class \w+[(:])", re.M)
    for page, language, code in BLOCKS:
        if language != "python":
            assert not language.strip().lower().startswith("py"), f"{page}: mark it as python"
            assert not python.search(code), f"{page}: mark it as python"
        elif re.search(r"^(def|class) ", code, re.M):
            assert page in OUTCOMES, f"{page}: use in OUTCOMES what it defines"
    assert OUTCOMES.keys() <= dict(SNIPPETS).keys()
