"""The MLflow store that lives in a folder: `mlflow.db` beside `artifacts/`."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from sweeper.errors import InputError

DATABASE, ARTIFACTS = "mlflow.db", "artifacts"


def require(out: Path) -> None:
    if not (out / DATABASE).exists():
        raise InputError(
            f"{out} holds no sweeps; name your run's folder with --out, or its server with "
            "--tracking-uri"
        )


def uri(out: Path) -> str:
    """The tracking address of the store in `out`: created if new, mended if it was moved."""
    out = out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".store.lock"):
        if not (out / DATABASE).exists():
            _create(out)
        _mend_paths(out)
    return _address(out / DATABASE)


def artifact_location(out: Path, name: str) -> str:
    return (out.resolve() / ARTIFACTS / name).as_uri()


def _address(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"


def _create(out: Path) -> None:
    """Build it aside, since a database whose creation was cut short cannot be opened again."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    for abandoned in out.glob(".new-*"):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(dir=out, prefix=".new-") as folder:
        database = Path(folder, DATABASE)
        SqlAlchemyStore(_address(database), (out / ARTIFACTS).as_uri()).engine.dispose()
        database.rename(out / DATABASE)


def _mend_paths(out: Path) -> None:
    """MLflow stores absolute locations, and has no call to change them."""
    with closing(sqlite3.connect(out / DATABASE, timeout=60)) as database, database:
        sweeps = database.execute(
            "SELECT experiment_id, artifact_location FROM experiments "
            "JOIN experiment_tags USING (experiment_id) WHERE key = 'sweeper.format'"
        )
        for experiment, old in sweeps.fetchall():
            # The folder keeps its first name when the experiment is renamed in MLflow.
            new = f"{(out / ARTIFACTS).as_uri()}/{old.rpartition('/')[2]}"
            if old == new or not old.startswith("file:"):
                continue
            values = {"old": old, "new": new, "id": experiment}
            database.execute(
                "UPDATE experiments SET artifact_location = :new WHERE experiment_id = :id", values
            )
            database.execute(
                "UPDATE runs SET artifact_uri = :new || substr(artifact_uri, length(:old) + 1) "
                "WHERE experiment_id = :id",
                values,
            )
