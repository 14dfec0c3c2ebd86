"""The way to an MLflow store, in a folder or on a server: its runs, its files and its failures."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils import get_results_from_paginated_fn
from mlflow.utils.file_utils import local_file_uri_to_path
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from sweeper import chatter, credentials
from sweeper.errors import InputError
from sweeper.store import embedded, tags

chatter.divert("mlflow")  # its errors reach the user as ours
chatter.divert("urllib3")

FAILURES = (MlflowException, RequestException, SQLAlchemyError, sqlite3.Error)
PAGE_SIZE = 1000


class Tracking:
    def __init__(self, out: Path, uri: str | None = None) -> None:
        """Without `uri`, the store in `out`, which is created if there is none."""
        self._out, self._given = out, uri or ""
        self.served = self._given.lower().startswith(("http://", "https://"))
        self.shown = credentials.shown(uri) if uri else str(out)
        if self.served:
            # In the address, they would be part of every error and artifact location.
            if login := credentials.login(self._given):
                os.environ["MLFLOW_TRACKING_USERNAME"] = login[0]
                os.environ["MLFLOW_TRACKING_PASSWORD"] = login[1]
            uri = credentials.without_login(self._given)
        elif uri is not None and "://" not in uri:
            raise InputError(
                "--tracking-uri is no address; write it like http://mlflow:5000, "
                "or name a folder with --out"
            )
        with self.reaching(ImportError):
            self._uri = uri or embedded.uri(out)
            self.client = MlflowClient(self._uri)

    @contextmanager
    def reaching(self, *also: type[Exception]) -> Iterator[None]:
        """Tells the store's failures in plain words."""
        failures: tuple[type[Exception], ...] = (*FAILURES, *also)
        try:
            yield
        except failures as error:
            raise InputError(
                f"the MLflow store at {self.shown} cannot be used: {self.why(error)}"
            ) from None

    def probe(self) -> None:
        """Raises `InputError` unless the store answers. Making a client asks no server."""
        with self.reaching():
            self.client.search_experiments(max_results=1)

    def why(self, error: BaseException) -> str:
        """The first cause of `error`, on one line and without credentials."""
        while (cause := error.__cause__ or error.__context__) is not None:
            error = cause
        text = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return " ".join(credentials.scrubbed(text, self._given).split())[:300]

    def artifact_location(self, name: str) -> str | None:
        """For a new experiment. A server chooses its own."""
        return None if self.served else embedded.artifact_location(self._out, name)

    def experiments(self, tag: str, deleted_too: bool = False) -> list[Experiment]:
        """Those that have this tag."""
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        found = _all_pages(partial(self.client.search_experiments, view))
        return [experiment for experiment in found if tag in experiment.tags]

    def runs(self, experiment: Experiment, kind: str, *conditions: str) -> list[Run]:
        query = " AND ".join([f"tags.`{tags.KIND}` = '{kind}'", *conditions])
        return _all_pages(partial(self.client.search_runs, [experiment.experiment_id], query))

    def artifacts(self, location: str) -> ArtifactRepository:
        return get_artifact_repository(location, self._uri)

    def upload(self, location: str, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                path = Path(folder, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            self.artifacts(location).log_artifacts(folder)

    @contextmanager
    def fetched(self, location: str, name: str) -> Iterator[Path]:
        """An artifact as a local file. MLflow's own download costs 13 ms even where it is one."""
        if location.startswith(("file:", "/")):
            yield Path(local_file_uri_to_path(location), name)
            return
        with tempfile.TemporaryDirectory() as folder, self.reaching():
            yield Path(self.artifacts(location).download_artifacts(name, folder))


def _all_pages[Found: (Experiment, Run)](search: Callable[..., list[Found]]) -> list[Found]:
    """Read to the end first: pages go by offset, so a caller's deletions would shift them."""
    found: list[Found] = get_results_from_paginated_fn(
        lambda size, token: search(max_results=size, page_token=token), PAGE_SIZE
    )
    return found
