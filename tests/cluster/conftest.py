import pytest
from commands import RUN, finished
from sweeping import furnish, scores


@pytest.fixture(scope="session")
def expected(tmp_path_factory):
    """The results of the sweep on one machine, when nothing disturbs it."""
    folder = furnish(tmp_path_factory.mktemp("undisturbed"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WITNESS", str(folder))
        finished([*RUN, "spec.yaml"], folder)
    return scores(folder)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WITNESS", str(tmp_path))
    return furnish(tmp_path)
