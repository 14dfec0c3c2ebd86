import logging

import pytest
from commands import SWEEPER, finished

from sweeper import chatter, credentials


@pytest.mark.parametrize(
    ("uri", "login", "shown"),
    [
        ("https://host:5000/path", None, "https://host:5000/path"),
        ("https://me:s%40me@host", ("me", "s@me"), "https://host"),
        (
            "http://me@example.org:a@b/c:d@host:5000",
            ("me@example.org", "a@b/c:d"),
            "http://host:5000",
        ),
        ("http://token@host:5000", ("token", ""), "http://host:5000"),
        ("postgresql://db/mlflow?password=sesame", None, "postgresql://db/mlflow"),
    ],
)
def test_a_login_is_taken_out_of_its_address(uri, login, shown):
    assert (credentials.login(uri), credentials.shown(uri)) == (login, shown)


def test_a_library_s_quotes_are_scrubbed():
    uri = "postgresql://me:open%20sesame@db/mlflow"
    text = f"{uri} refused 'open sesame'"
    assert credentials.scrubbed(text, uri) == "postgresql://db/mlflow refused '***'"


@pytest.mark.parametrize("scheme", ["http", "nonsense"])
def test_a_store_that_cannot_be_used_is_named_without_its_password(tmp_path, scheme):
    uri = f"{scheme}://me:sesame@127.0.0.1:1/store"
    printed = finished([*SWEEPER, "status", "any", "--tracking-uri", uri], tmp_path, 2)
    assert f"the MLflow store at {scheme}://127.0.0.1:1/store cannot be used" in printed
    assert "sesame" not in printed


def test_a_librarys_warning_reaches_the_log_file_alone_and_without_the_password(tmp_path, capsys):
    uri = "postgresql://me:sesame@db/mlflow"
    chatter.divert("a library")
    with chatter.kept_in(tmp_path / "log", uri):
        logging.getLogger("a library.part").warning("cannot reach %s", uri)
    logging.getLogger("a library").error("afterwards")
    assert (tmp_path / "log").read_text().endswith("part: cannot reach postgresql://db/mlflow\n")
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("command", ["run", "nightly"])
def test_such_a_store_is_refused_before_data_is_read_or_a_folder_made(command, tmp_path):
    (tmp_path / "spec.yaml").write_text("{dataset: {kind: coveo, path: absent}, grid: {}}")
    words = [command, "spec.yaml", "--tracking-uri", "http://127.0.0.1:1"]
    assert "cannot be used" in finished([*SWEEPER, *words], tmp_path, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["spec.yaml"]
