import signal
from pathlib import Path

import pytest

from sweeper.cli import main
from sweeper.grid import recipes
from sweeper.spec.reading import read_spec

SHIPPED = Path(__file__).parents[2] / "search_spaces"
SPEC = "dataset: {kind: demo}\ngrid: {model: [sasrec], representation: [cpid]}\n"
NO_PAGES = "dataset={kind: events, path: a.csv, columns: {session: s, time: t, item: i}}"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """`sweeper run` in an empty folder: the exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)
    on_term = signal.getsignal(signal.SIGTERM)

    def run(text, *arguments):
        Path("spec.yaml").write_text(text)
        with pytest.raises(SystemExit) as end:
            main(["run", "spec.yaml", *arguments])
        assert [path.name for path in tmp_path.iterdir()] == ["spec.yaml"]
        return end.value.code, "".join(capsys.readouterr())

    yield run
    signal.signal(signal.SIGTERM, on_term)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("seedz=[1]", "spec.yaml: seedz is not a known key; did you mean seeds?"),
        ("train.epoch=3", "train.epoch is not a known key; did you mean epochs?"),
        ("dataset.session=3", "dataset.session is not a known key; did you mean sessions?"),
        ("dataset.kind=movielense", "did you mean movielens?"),
        ("dataset=null", "dataset is missing"),
        ("dataset={kind: movielens, path: nowhere}", "nowhere"),
        ("train.lr=0", "train.lr is 0.0; set it to a number above 0"),
        ("train.lr=.nan", "train.lr is nan"),
        ("train.epochs=many", "train.epochs is 'many'; it should be a valid integer"),
        ("train=5", "train is 5; it should hold keys with values"),
        ("models.sasrec.head=2", "models.sasrec.head is not a known key; did you mean heads?"),
        ("models.sasrec.heads=3", "models.sasrec.heads is 3; set it to a divisor of dim (64)"),
        ("models.sasrek.dim=8", "did you mean sasrec?"),
        ("evaluation.k=[20]", "evaluation.select is ndcg_at_10; set it to one of hr_at_20"),
        ("grid.model=SASRec", "did you mean sasrec?"),
        ("grid.model=markov", "list it under baselines"),
        ("grid.model=[]", "grid.model is empty"),
        ("grid.representaton=[pe]", "did you mean representation?"),
        ("grid.representation=cpid:query", "query is no field of type tags"),
        ("grid.noise=[0, 10]", "grid.noise is 10; it should be less than or equal to 1"),
        ("grid.train.lrr=[1]", "grid.train.lrr is not a known key; did you mean lr?"),
        ("grid.split.seed=[1, 2]", "grid.split.seed would change the cases"),
        ("grid.dataset.pages=[prev]", "needs a dataset whose pages are made"),
        (NO_PAGES, "grid.representation has cpid, but the log has no pages"),
        ("seeds=[1, 1]", "seeds has 1 twice"),
        ("name=../up", "it names a folder"),
        ("baselines=[markow]", "did you mean markov?"),
        ("plugins=[mine.py]", "mine.py, which does not exist"),
        ("overrides=[{cell: {model: core}, set: {train.lr: 1}}]", "which the grid lacks"),
        ("epochs", "is not KEY=VALUE"),
        ("search.space.train.lrr=[1]", "search.space.train.lrr is not a known key"),
        ("search.space.train.lr={low: 2, high: 1}", "make low the smaller"),
        ("search.space.train.lr={low: 0, high: 1, log: true}", "set it above 0"),
        ("search.space.train.lr=[fast]", "search.space.train.lr is 'fast'"),
        ("search.space.models.sasrec.dim={low: 0.5, high: 9}", "a valid integer"),
        ("search.space.models.sasrec.dropout={low: 0, high: 1.5}", "a range that goes too far"),
        ("search.space.models.sasrec.heads=[3, 5]", "has no possible point"),
        ("search={seeds: [42], space: {train.lr: [1]}}", "seeds that did not choose it"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause_and_nothing_is_written(run, change, message):
    code, printed = run(SPEC, "--set", change)
    assert (code, message in printed) == (2, True), printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPEC + "grid: {}\n", 'spec.yaml, line 3: found duplicate key "grid"'),
        (SPEC + "seeds: [1\n", "spec.yaml, line 4"),
        (SPEC + "train:\n\tlr: 1\n", "spec.yaml, line 4"),
        ("", "is no spec"),
        (SPEC + "a: &a [*a]", "nested over 20 deep"),
    ],
)
def test_bad_yaml_is_refused_with_its_line(run, text, message):
    code, printed = run(text)
    assert (code, message in printed) == (2, True), printed


@pytest.mark.parametrize(
    "option", [("--gpus", "800"), ("--cpus", "9999"), ("--gpus-per-trial", "1.5")], ids=str
)
def test_more_than_the_machine_has_is_refused(run, option):
    code, printed = run(SPEC, *option)
    assert (code, " is ".join(option) in printed) == (2, True), printed


def test_the_noise_study_counts_920_trials_without_its_data(run):
    code, printed = run((SHIPPED / "random_synds.yaml").read_text(), "--dry-run")
    assert code == 0
    assert "920 trials (184 cells x 5 seeds), and 53 baseline runs" in printed


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.name)
def test_every_shipped_spec_is_valid(run, path):
    code, printed = run(path.read_text(), "--dry-run")
    assert code == 0, printed


def cells(tmp_path, *changes, text=SPEC):
    (tmp_path / "spec.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    spec = read_spec(tmp_path / "spec.yaml", ["baselines=[]", *changes])
    return {recipe.cell.name: recipe for recipe in recipes(spec)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert cells(tmp_path, text=SPEC.replace("\n", "\r\n").encode(encoding)) == cells(tmp_path)


def test_cells_that_come_out_equal_are_one(tmp_path):
    found = cells(
        tmp_path,
        "grid.model=[sasrec, gru4rec]",
        "grid.representation=[cpid, 'cpid:category', items_only]",
        "grid.noise=[0.5]",
        "grid.models.sasrec.dropout=[0, 0.0, 1e-1]",
    )
    assert list(found) == [
        "sasrec items_only models.sasrec.dropout=0.0",
        "sasrec cpid noise=0.5 models.sasrec.dropout=0.0",
        "sasrec items_only models.sasrec.dropout=0.1",
        "sasrec cpid noise=0.5 models.sasrec.dropout=0.1",
        "gru4rec items_only",
        "gru4rec cpid noise=0.5",
    ]
    assert [r.settings.get("models.sasrec.dropout") for r in found.values()][1:4] == [0, 0.1, 0.1]


def test_prev_and_group_share_their_control(tmp_path):
    found = cells(
        tmp_path, "dataset={kind: movielens, version: 1m}", "grid.dataset.pages=[group, prev]"
    )
    assert {name: recipe.dataset.pages for name, recipe in found.items()} == {
        "sasrec items_only": "prev",
        "sasrec cpid dataset.pages=group": "group",
        "sasrec cpid dataset.pages=prev": "prev",
    }


def test_an_override_touches_its_cells_alone(tmp_path):
    override = "overrides=[{cell: {representation: cpid}, set: {train.lr: 0.5}}]"
    found = cells(tmp_path, override, "train.lr=0.1", "grid.noise=[0, 1]")
    assert [recipe.settings["train.lr"] for recipe in found.values()] == [0.1, 0.5, 0.5]


def test_paths_start_at_the_spec(tmp_path):
    found = cells(tmp_path, "dataset={kind: movielens, path: data/ml}")
    assert found["sasrec cpid"].dataset.path == tmp_path / "data" / "ml"


def test_an_empty_path_is_not_the_working_directory(run):
    code, printed = run(SPEC, "--set", NO_PAGES, "--set", "dataset.path=", "--dry-run")
    assert code == 2
    assert "dataset.path is missing" in printed
