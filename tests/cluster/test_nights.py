"""One nightly, night after night. The tests go in order."""

import pytest
from commands import SWEEPER, finished
from sweeping import furnish, notes

NIGHTLY = [*SWEEPER, "nightly", "spec.yaml", "--keep=2", "--cpus=1", "--set=grid.model=witness"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = furnish(tmp_path_factory.mktemp("nights"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WITNESS", str(folder))
        yield folder


def page(folder, name):
    return (folder / "sweeps/spec/nightly" / name).read_text()


def test_three_unchanged_nights_train_afresh_and_pass(folder):
    assert "spec, night 1 is the reference from now on" in finished(NIGHTLY, folder)
    for night in (2, 3):
        assert f"spec, night {night} passed against night 1" in finished(NIGHTLY, folder)
    assert len(notes(folder)) == 3 * 4 * 6
    assert page(folder, "summary.md").count("| passed |") == 3


def test_a_damaged_model_exits_3_and_is_named(folder):
    printed = finished([*NIGHTLY, "--set=models.witness.damaged=true"], folder, 3)
    for text in (printed, page(folder, "summary.md"), page(folder, "index.html")):
        assert "night 4 has a regression against night 1" in text
        assert "Regression: witness pe: 2 trials collapsed" in text
        assert "to 0.0000 (their settings changed)" in text


def test_changed_data_is_not_comparable(folder):
    printed = finished([*NIGHTLY, "--set=dataset.seed=7"], folder)
    assert "night 5 is not comparable with night 1" in printed
    assert "the data changed" in printed
    assert "passed" not in page(folder, "summary.md")


def test_old_nights_lose_their_artifacts_but_not_the_reference(folder):
    artifacts = folder / "sweeps/artifacts"
    whole = {path.parts[-4] for path in artifacts.glob("*/*/artifacts/ranks.parquet")}
    assert whole == {"spec-night-1", "spec-night-4", "spec-night-5"}
    assert page(folder, "index.html").count("Report of night") == 3
    assert "were deleted to save space" in finished([*SWEEPER, "report", "spec-night-2"], folder, 2)
